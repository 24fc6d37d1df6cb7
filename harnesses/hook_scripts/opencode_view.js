// OpenCode's interface plugin. Only that thread knows of /new and /sessions, so this tells opencode.js.
import { createEffect, createRoot } from "solid-js";

export default {
  id: "roost",
  async tui({ route, lifecycle }) {
    const channel = new BroadcastChannel("roost");
    const tell = () => {
      const { name, params } = route.current;
      if (name === "home") channel.postMessage({});
      // With --continue, a stand-in is shown until the latest session has been found.
      else if (name === "session" && params.sessionID.startsWith("ses")) channel.postMessage({ session: params.sessionID });
    };
    channel.onmessage = tell; // The other plugin asks if it is the second to load.
    createRoot((dispose) => {
      createEffect(tell);
      lifecycle.onDispose(() => {
        dispose();
        channel.close();
      });
    });
  },
};
