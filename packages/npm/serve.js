import { createInterface } from "node:readline";

/** @param {object} message */
const say = (message) => console.log(JSON.stringify(message));

/** @type {typeof import("./index.d.ts").serve} */
export function serve(run) {
  let cancel = new AbortController();
  // Nothing handles `uncaughtException`: the death of this process is how a crash of the host shows.
  createInterface({ input: process.stdin }).on("line", async (line) => {
    const { call } = JSON.parse(line);
    if (!call) return cancel.abort();
    cancel = new AbortController();
    try {
      say({ return: await run(call, cancel.signal) });
    } catch (error) {
      say({ return: { ok: false, error: error instanceof Error ? error.message : String(error) } });
    }
  });
  say({ ready: {} });
}
