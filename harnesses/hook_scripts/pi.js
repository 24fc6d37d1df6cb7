// pi's extension: appends what the agent does to the file in $ROOST_HOOKS. See harnesses/hooks.py.
import { subscribe } from "node:diagnostics_channel";
import { appendFileSync } from "node:fs";
import { AgentSession } from "@mariozechner/pi-coding-agent";

const LONG_WAIT = 30; // Seconds. A shorter wait is part of working.
const LIMIT = /\b429\b|rate.?limit|usage limit|too many requests/i;
const DIALOGS = ["select", "confirm", "input", "editor", "custom"];

// Nothing here may fail the agent.
const quietly =
  (work) =>
  (...given) => {
    try {
      work(...given);
    } catch {}
  };

class Reporter {
  sessions = new WeakMap(); // By their managers, which is all that an extension is shown of them.
  watched = new WeakSet();
  manager;
  session;
  turn;
  timer;

  constructor(file) {
    this.file = file;
    // Extensions hear that a run has ended, but not that pi is about to retry or to compact. The session knows.
    const { sessions } = this;
    const { bindExtensions } = AgentSession.prototype;
    AgentSession.prototype.bindExtensions = function (...given) {
      sessions.set(this.sessionManager, this);
      return bindExtensions.apply(this, given);
    };
    // The providers' libraries wait out a Retry-After in silence, however long.
    subscribe("undici:request:headers", quietly(({ response }) => this.responded(response)));
  }

  write = quietly((event, fields) => {
    const where = { conversation: this.manager.getSessionId(), transcript: this.manager.getSessionFile() };
    appendFileSync(this.file, JSON.stringify({ event, ...where, ...fields }) + "\n");
  });

  opened({ sessionManager, ui }) {
    const first = !this.manager;
    if (this.turn) this.end("interrupted");
    this.manager = sessionManager;
    this.session = this.sessions.get(sessionManager);
    if (first) this.write("started");
    this.write("switched");
    if (this.isNew(this.session)) this.watchSession(this.session);
    if (this.isNew(ui)) for (const name of DIALOGS) this.watchDialog(ui, name);
  }

  isNew(thing) {
    return thing && !this.watched.has(thing) && this.watched.add(thing);
  }

  watchSession(session) {
    session.subscribe(
      quietly((event) => {
        if (event.type === "compaction_start") this.working();
        if (event.type === "compaction_end") this.settle(event.willRetry ? 1000 : 0);
        if (event.finalError === "Retry cancelled") this.turn.last = { stopReason: "aborted" };
      }),
    );
    // A prompt can end without a run: there is no key for the model, or another extension deals with it.
    const prompt = session.prompt.bind(session);
    session.prompt = async (...given) => {
      try {
        return await prompt(...given);
      } catch (error) {
        if (this.turn) this.turn.last = { stopReason: "error", errorMessage: error?.message };
        throw error;
      } finally {
        if (!session.isStreaming) this.timer ??= setTimeout(quietly(() => this.settle()));
      }
    };
  }

  // pi asks nothing by itself, but other extensions do.
  watchDialog(ui, name) {
    const open = ui[name];
    ui[name] = async (...given) => {
      const { turn } = this;
      if (turn) this.write("blocked", { text: typeof given[0] === "string" ? given[0] : "an extension's dialog" });
      try {
        return await open.apply(ui, given);
      } finally {
        if (turn && turn === this.turn) this.write("working");
      }
    };
  }

  prompted(text) {
    this.turn ??= {};
    this.write("prompt", { text });
  }

  working() {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (!this.turn) this.write("working");
    this.turn ??= {};
  }

  responded({ statusCode, headers }) {
    if (!this.turn?.requesting) return;
    const at = headers.findIndex((each, index) => index % 2 === 0 && String(each).toLowerCase() === "retry-after");
    const after = statusCode === 429 && at >= 0 ? String(headers[at + 1]) : "0";
    const resets = Number.isNaN(Number(after)) ? Date.parse(after) / 1000 : Date.now() / 1000 + Number(after);
    const waited = this.turn.resets;
    this.turn.resets = resets - Date.now() / 1000 > LONG_WAIT ? resets : undefined;
    if (this.turn.resets) this.write("retrying", { text: "429 Too Many Requests", resets });
    else if (waited) this.write("working");
  }

  // Report the turn's end once pi has nothing more to do by itself.
  settle(delay = 0) {
    clearTimeout(this.timer);
    const check = () => {
      this.timer = undefined;
      if (!this.turn) return;
      if (this.session?.isStreaming || this.session?.isRetrying || this.session?.isCompacting) return this.settle(50);
      const { last: { stopReason, errorMessage, content = [] } = {}, resets } = this.turn;
      const answer = content.filter((block) => block.type === "text").map((block) => block.text);
      if (stopReason === "aborted") this.end("interrupted");
      else if (stopReason !== "error") this.end("done", { text: answer.join("\n\n") });
      else if (LIMIT.test(errorMessage)) this.end("limited", { text: errorMessage, resets });
      else this.end("error", { text: errorMessage });
    };
    this.timer = setTimeout(quietly(check), delay);
  }

  end(event, fields) {
    this.turn = undefined;
    this.write(event, fields);
  }
}

export default function (pi) {
  // pi loads its extensions afresh for each conversation. A nested pi must not inherit the file.
  const file = process.env.ROOST_HOOKS;
  const reporter = (globalThis[Symbol.for("roost")] ??= file && new Reporter(file));
  delete process.env.ROOST_HOOKS;
  if (!reporter) return;

  // A sub-agent in this process may load the same extensions, but has no interface.
  pi.on("session_start", quietly((_, context) => (context.hasUI || !reporter.manager) && reporter.opened(context)));
  const isOwn = (context) => context.sessionManager === reporter.manager;
  const on = (name, handle) => pi.on(name, quietly((event, context) => isOwn(context) && handle(event, reporter.turn)));

  on("input", ({ text }) => reporter.prompted(text));
  on("agent_start", () => reporter.working());
  on("before_provider_request", (_, turn) => (turn.requesting = true));
  on("after_provider_response", (_, turn) => (turn.requesting = false));
  on("agent_end", ({ messages }, turn) => {
    Object.assign(turn, { requesting: false, last: messages.findLast(({ role }) => role === "assistant") });
    reporter.settle();
  });
}
