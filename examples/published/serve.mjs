import { createInterface } from "node:readline";

/** @typedef {{ prompt: string, cwd: string, binary: string, model?: string, sessionId?: string }} Call */

/** @param {(call: Call, signal: AbortSignal) => Promise<object>} run */
export function serve(run) {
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
}
