// What the events of `codex exec --json` say of a turn.

import type { Output, Turn, Usage } from "../../../kit/provider";
import { readLimit } from "./limits";

interface CodexEvent {
  type?: string;
  thread_id?: string;
  item?: { type?: string; text?: string };
  usage?: { input_tokens?: number; cached_input_tokens?: number; output_tokens?: number };
  error?: { message?: string };
}

/** The event on a line. Banners, cut lines and JSON that is no object have none. */
export function parseEvent(line: string): CodexEvent | undefined {
  if (!line.trimStart().startsWith("{")) return undefined;
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

export function readTurn(output: Output, resumed: string | undefined): Turn {
  const events = output.stdout.split("\n").flatMap((line) => parseEvent(line) ?? []);
  // `error` events are no verdict: a turn that retries and then succeeds has them too.
  const verdict = events.findLast((event) => event.type === "turn.completed" || event.type === "turn.failed");
  const sessionId = events.findLast((event) => event.type === "thread.started")?.thread_id ?? null;
  // Given an id that is no UUID, Codex silently starts a new thread.
  const keptHistory = !resumed || resumed === sessionId;
  const ok = output.exitCode === 0 && verdict?.type === "turn.completed" && keptHistory;
  const reply = events.findLast((event) => event.item?.type === "agent_message")?.item?.text;
  return {
    ...output,
    ok,
    sessionId,
    reply: ok ? reply : null,
    usage: readUsage(verdict?.usage),
    rateLimit: readLimit(verdict?.error?.message),
  };
}

function readUsage(counts: CodexEvent["usage"]): Usage | null {
  if (counts?.input_tokens === undefined) return null;
  return {
    inputTokens: counts.input_tokens,
    cachedInputTokens: counts.cached_input_tokens ?? 0,
    outputTokens: counts.output_tokens ?? 0,
    cumulative: true,
  };
}
