// OpenCode's plugin for a headless run. It prints what `run` keeps to itself: the model, and a wait for a limit.
import { writeSync } from "node:fs";

// A nested OpenCode inherits this plugin, and its output is not ours. The plugin can be loaded more than once.
const shared = (globalThis[Symbol.for("roost-headless")] ??= { ours: process.env.ROOST_HEADLESS });
delete process.env.ROOST_HEADLESS;

function print(type, fields) {
  try {
    if (shared.ours) writeSync(1, JSON.stringify({ type, ...fields }) + "\n");
  } catch {}
}

export const Roost = async () => ({
  // The last rule that fits counts, and an agent's come after the person's. So repeat what they deny by name.
  config: async (config) => {
    const ours = config.agent?.roost?.permission ?? {};
    for (const [tool, rules] of Object.entries(ours)) {
      const theirs = config.permission?.[tool];
      if (rules === "deny" || typeof theirs !== "object") continue;
      const denied = Object.entries(theirs).filter(([pattern, action]) => action === "deny" && pattern !== "*");
      const kept = Object.entries(rules === "allow" ? { "*": rules } : rules).filter(([own]) => own === "*" || theirs[own] !== "deny");
      ours[tool] = Object.fromEntries([...kept, ...denied]);
    }
  },
  event: async ({ event: { type, properties: about } }) => {
    if (type === "session.status" && about.status.type === "retry") {
      print("roost_retry", { message: about.status.message, seconds: (about.status.next - Date.now()) / 1000 });
    } else if (type === "message.updated" && about.info.role === "assistant" && !about.info.time.completed) {
      print("roost_model", { session: about.info.sessionID, model: about.info.modelID });
    }
  },
});
