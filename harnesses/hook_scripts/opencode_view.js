// OpenCode's interface plugin. Only that thread knows of /new and /sessions, so this tells opencode.js.
import { createEffect, createRoot } from "solid-js";

export default {
  id: "roost",
  async tui({ route, lifecycle }) {
    const channel = new BroadcastChannel("roost");
    const tell = () => {
      const { name, params } = route.current;
      const session = params?.sessionID;
      // Only a real id counts: with --continue, the route is set before the latest session has been found.
      if (name === "home" || session?.startsWith("ses")) channel.postMessage({ session });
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
