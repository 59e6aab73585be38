import { generateText } from "ai";
import { createCodexAppServer } from "ai-sdk-provider-codex-cli";
import { serve } from "clausal";

serve(async ({ prompt, cwd, binary, model = "gpt-5.5", sessionId }, abortSignal) => {
  const provider = createCodexAppServer({ defaultSettings: { codexPath: binary, cwd } });
  const providerOptions = { "codex-app-server": { threadMode: "persistent", threadId: sessionId } };
  try {
    const turn = await generateText({ model: provider(model), prompt, providerOptions, abortSignal, maxRetries: 0 });
    const { threadId } = turn.finalStep.providerMetadata["codex-app-server"];
    return { ok: turn.finishReason === "stop", reply: turn.text, sessionId: threadId, error: turn.rawFinishReason };
  } finally {
    await provider.close();
  }
});
