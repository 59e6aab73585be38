import { query } from "@anthropic-ai/claude-agent-sdk";
import { serve } from "clausal";

const callbacks = {
  hooks: { PreToolUse: [{ matcher: "Bash", hooks: [async () => ({ continue: true })] }] },
  canUseTool: async (/** @type {string} */ _tool, /** @type {object} */ updatedInput) => ({
    behavior: "allow",
    updatedInput,
  }),
};

serve(async ({ prompt, cwd, binary, model, sessionId }, signal) => {
  const abortController = new AbortController();
  signal.addEventListener("abort", () => abortController.abort());
  const options = { cwd, model, resume: sessionId, pathToClaudeCodeExecutable: binary, abortController };
  if (process.argv.includes("hooks")) Object.assign(options, callbacks);
  let turn = {};
  for await (const message of query({ prompt, options })) {
    if (message.type !== "result") continue;
    const words = message.subtype === "success" ? message.result : message.errors.join("; ");
    const { is_error, session_id, usage } = message;
    turn = { ok: !is_error, [is_error ? "error" : "reply"]: words, sessionId: session_id, usage };
  }
  return { ok: false, ...turn };
});
