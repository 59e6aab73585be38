import { Codex } from "@openai/codex-sdk";
import { serve } from "clausal";

serve(async ({ prompt, cwd, binary, model, sessionId }, signal) => {
  const [codex, options] = [new Codex({ codexPathOverride: binary }), { workingDirectory: cwd, model }];
  const thread = sessionId ? codex.resumeThread(sessionId, options) : codex.startThread(options);
  const turn = await thread.run(prompt, { signal });
  return { ok: true, reply: turn.finalResponse, sessionId: thread.id, usage: turn.usage };
});
