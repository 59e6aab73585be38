import { createInterface } from "node:readline";
import { run } from "#adapter";

let cancel = new AbortController();
/** @param {object} message */
const say = (message) => console.log(JSON.stringify(message));
createInterface({ input: process.stdin }).on("line", (line) => {
  const { call } = JSON.parse(line);
  if (!call) return cancel.abort();
  cancel = new AbortController();
  run(call, cancel.signal).then(
    (result) => say({ return: result }),
    (error) => say({ return: { ok: false, error: String(error?.message ?? error) } }),
  );
});
say({ ready: {} });
