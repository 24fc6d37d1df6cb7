// pi's extension for a headless run. The providers' libraries wait out a Retry-After in silence, so this prints it.
import { subscribe } from "node:diagnostics_channel";
import { writeSync } from "node:fs";

export default function (pi) {
  let requesting = false; // Other requests, such as an extension's, say nothing of the model's limits.
  pi.on("before_provider_request", () => void (requesting = true));
  pi.on("after_provider_response", () => void (requesting = false));

  subscribe("undici:request:headers", ({ response: { statusCode, headers } }) => {
    try {
      const at = headers.findIndex((each, index) => index % 2 === 0 && String(each).toLowerCase() === "retry-after");
      if (!requesting || statusCode !== 429 || at < 0) return;
      const after = String(headers[at + 1]);
      const seconds = Number.isNaN(Number(after)) ? (Date.parse(after) - Date.now()) / 1000 : Number(after);
      // Not process.stdout, which pi sends to standard error.
      writeSync(1, JSON.stringify({ type: "roost_retry", message: "429 Too Many Requests", seconds }) + "\n");
    } catch {}
  });
}
