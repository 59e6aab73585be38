import { generateText } from "ai";
import { codexExec } from "ai-sdk-provider-codex-cli";
import { serve } from "clausal";

serve(async ({ prompt, cwd, binary, model = "gpt-5.5" }, abortSignal) => {
  const settings = { codexPath: binary, cwd };
  const { text, usage } = await generateText({ model: codexExec(model, settings), prompt, abortSignal, maxRetries: 0 });
  return { ok: true, reply: text, usage };
});
