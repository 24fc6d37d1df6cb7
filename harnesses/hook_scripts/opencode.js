// OpenCode's server plugin: appends what the agent does to the file in $ROOST_HOOKS. See harnesses/hooks.py.
import { appendFileSync } from "node:fs";

const LONG_WAIT = 30_000; // Its own back-off stays under this. More means that the provider named a time.

// A nested OpenCode inherits this plugin, so it must not inherit the file. The plugin can be loaded more than once.
const shared = (globalThis[Symbol.for("roost")] ??= { file: process.env.ROOST_HOOKS });
delete process.env.ROOST_HOOKS;

class Reporter {
  client;
  shown; // The conversation on the screen. The home screen has none.
  followed; // The conversation whose turn Roost was last told of, even if the person has since looked away.
  turns = new Map(); // Those under way, by conversation.
  parents = new Map(); // A sub-agent has a session of its own.
  queue = Promise.resolve();

  // Events keep their order though some need a look-up, and none can fail the agent.
  inOrder(work) {
    return (this.queue = this.queue.then(work).catch(() => {}));
  }

  write(event, fields) {
    appendFileSync(shared.file, JSON.stringify({ event, conversation: this.shown, ...fields }) + "\n");
  }

  async rootOf(id) {
    if (!this.parents.has(id)) this.parents.set(id, (await this.client.session.get({ path: { id } })).data?.parentID);
    return this.parents.get(id) ? this.rootOf(this.parents.get(id)) : id;
  }

  async show(id) {
    const root = id && (await this.rootOf(id));
    if (root === this.shown) return;
    this.shown = root;
    this.write("switched");
    if (this.turns.has(root)) this.follow(root);
  }

  begin(id) {
    if (!this.turns.has(id)) this.turns.set(id, { asked: new Map(), answer: new Map() });
    return this.turns.get(id);
  }

  follow(id) {
    const { asked, retry } = this.turns.get((this.followed = id));
    if (asked.size) this.write("blocked", { text: [...asked.values()][0] });
    else if (retry) this.write("retrying", { text: retry.message, resets: retry.next / 1000 });
    else this.write("working");
  }

  changed(id) {
    if (id === this.shown || id === this.followed) this.follow(id);
  }

  async prompted(id, parts) {
    const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
    if (!typed.length || (await this.rootOf(id)) !== id) return;
    await this.show(id);
    this.begin((this.followed = id));
    this.write("prompt", { text: typed.map((part) => part.text).join("\n") });
    const { asked, retry } = this.turns.get(id);
    if (asked.size || retry) this.follow(id);
  }

  end(id, { error, refused, retry, answer }) {
    this.turns.delete(id);
    if (id !== this.followed) return;
    const text = error?.data?.message ?? error?.name;
    // Neither a refusal nor Esc during a retry's wait raises an error.
    if (error ? error.name === "MessageAbortedError" : refused || retry !== undefined) this.write("interrupted");
    else if (error) this.write(error.data?.statusCode === 429 ? "limited" : "error", { text });
    else this.write("done", { text: [...answer.values()].join("\n\n") });
  }

  status(id, status) {
    const known = this.turns.get(id);
    if (status.type === "idle") return known && this.end(id, known);
    const turn = this.begin(id);
    const waited = turn.retry;
    // False during a short wait, which counts as working.
    turn.retry = status.type !== "retry" ? undefined : status.next - Date.now() > LONG_WAIT && status;
    if (!known || waited || turn.retry) this.changed(id);
  }

  async event({ type, properties: about }) {
    const id = about?.sessionID;
    if (!id) return;
    if (type === "session.created") return this.parents.set(id, about.info.parentID);
    const root = await this.rootOf(id);
    if (type === "session.status" && id === root) return this.status(id, about.status);
    const turn = this.turns.get(root);
    if (!turn) return;

    if (type === "permission.asked") {
      turn.asked.set(about.id, `${about.permission}: ${about.patterns.join(", ")}`);
      this.changed(root);
    } else if (type === "question.asked") {
      turn.asked.set(about.id, about.questions[0]?.question);
      this.changed(root);
    } else if (["permission.replied", "question.replied", "question.rejected"].includes(type)) {
      turn.refused = about.reply === "reject" || type === "question.rejected";
      if (turn.asked.delete(about.requestID)) this.changed(root);
    } else if (id !== root) {
      return;
    } else if (type === "session.error") {
      turn.error = about.error;
    } else if (type === "message.updated" && about.info.role === "assistant" && !about.info.time.completed) {
      // A further step: the turn has got past any error or refusal.
      if (turn.step !== about.info.id) Object.assign(turn, { step: about.info.id, error: undefined, refused: false });
    } else if (type === "message.part.updated" && about.part.type === "text" && about.part.messageID === turn.step) {
      if (turn.answered !== turn.step) Object.assign(turn, { answered: turn.step, answer: new Map() });
      turn.answer.set(about.part.id, about.part.text);
    }
  }
}

// Outside its project it asks before it reads. If the person has forbidden that, their word stands.
function allowShelf(config) {
  const permission = (config.permission ??= {});
  const theirs = permission.external_directory ?? {};
  if (!process.env.ROOST_SHELF || typeof permission !== "object" || theirs === "deny" || theirs["*"] === "deny") return;
  const rules = typeof theirs === "string" ? { "*": theirs } : theirs;
  permission.external_directory = { ...rules, [`${process.env.ROOST_SHELF}/*`]: "allow" };
}

export const Roost = async ({ client }) => {
  if (!shared.file) return {};
  if (!shared.reporter) {
    const first = (shared.reporter = new Reporter());
    const view = new BroadcastChannel("roost"); // From opencode_view.js.
    view.onmessage = ({ data }) => first.inOrder(() => first.show(data.session));
    view.unref?.();
    view.postMessage({ ask: true });
    first.inOrder(() => first.write("started"));
  }
  const { reporter } = shared;
  reporter.client = client;
  return {
    config: async (config) => allowShelf(config),
    event: async ({ event }) => void reporter.inOrder(() => reporter.event(event)),
    "chat.message": async ({ sessionID }, { parts }) =>
      void reporter.inOrder(() => reporter.prompted(sessionID, parts)),
  };
};
