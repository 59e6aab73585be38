import { CodexToolHandler } from "codex-mcp-server/dist/tools/handlers.js";
import { InMemorySessionStorage } from "codex-mcp-server/dist/session/storage.js";
import { serve } from "clausal";

// It finds the CLI on PATH. Its server hands a client's cancel to no handler, so neither does this.
const handler = new CodexToolHandler(new InMemorySessionStorage());
serve(async ({ prompt, cwd, model }) => {
  const result = await handler.execute({ prompt, model, workingDirectory: cwd });
  return { ok: !result.isError, reply: result.content[0]?.text };
});
