// What the events of `codex exec --json` say of a turn.

import type { Output, Turn, Usage } from "../../../kit/provider";
import { readLimit } from "./limits";

interface CodexEvent {
  type?: string;
  thread_id?: string;
  item?: { id?: string; type?: string; text?: string };
  usage?: { input_tokens?: number; cached_input_tokens?: number; output_tokens?: number };
  error?: { message?: string };
}

/** The kinds of item that are no step of the agent's work. */
const REMARKS = ["reasoning", "error", "todo_list"];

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
  // The tokens of a sub-agent are printed nowhere.
  const hasSubAgent = events.some((event) => event.item?.type === "collab_tool_call");
  return {
    ...output,
    ok,
    sessionId,
    reply: ok ? readReply(events) : null,
    usage: hasSubAgent ? null : readUsage(verdict?.usage),
    rateLimit: readLimit(verdict?.error?.message),
  };
}

/** The last message, unless the agent began more work after it. */
function readReply(events: CodexEvent[]): string | null {
  const items = events.flatMap((event) => event.item ?? []);
  const last = items.findLastIndex((item) => item.type === "agent_message");
  const begun = new Set(items.slice(0, last).map((item) => item.id));
  const isNewWork = items.slice(last + 1).some((item) => !begun.has(item.id) && !REMARKS.includes(item.type ?? ""));
  return isNewWork ? null : (items[last]?.text ?? null);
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
