// Lets clausal call your adapter. Fill in `run`, and list what it offers as `reports` in clausal.toml.
import { createInterface } from "node:readline";

/**
 * Makes one turn. Pass `binary` as the path of __BINARY__, and `cwd` as the folder to work in.
 * An exception is an honest failure.
 *
 * @param {{ prompt: string, cwd: string, binary: string, model?: string, sessionId?: string }} call
 * @param {AbortSignal} signal It fires when clausal cancels the call.
 * @returns {Promise<{ ok: boolean, reply?: string, sessionId?: string, usage?: object, rateLimit?: object, error?: string }>}
 */
async function run(call, signal) {
  // const turn = await yourAdapter({ prompt: call.prompt, cwd: call.cwd, path: call.binary, signal });
  // return { ok: true, reply: turn.text };
  signal.throwIfAborted();
  throw new Error(`clausal-glue.mjs does not call your adapter with ${call.binary} yet: fill in \`run\``);
}

// Add no handler for `uncaughtException`: the death of this process is how a crash of the host shows.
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
