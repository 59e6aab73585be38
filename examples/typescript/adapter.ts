// One turn of `codex exec --json`.
import { spawn } from "node:child_process";

export interface Call {
  prompt: string;
  cwd: string;
  binary?: string;
  model?: string;
  sessionId?: string;
}

export interface Turn {
  ok: boolean;
  reply?: string;
  sessionId?: string;
  /** Codex counts the whole session. */
  usage?: Record<string, number>;
  rateLimit?: { message: string };
  error?: string;
}

const LIMIT = /usage limit|out of credits|spend cap|quota exceeded|rate limit|last status: 429|upgrade to plus/i;
const KILL_AFTER_MS = 1000;
const STDERR_KEPT = 4000;

export function run(call: Call, signal?: AbortSignal): Promise<Turn> {
  const args = ["exec", "--json", "--skip-git-repo-check"];
  if (call.model) args.push("--model", call.model);
  if (call.sessionId) args.push("resume", call.sessionId);
  // On stdin, a prompt can be of any length and begin with a dash.
  const child = spawn(call.binary ?? "codex", [...args, "-"], { cwd: call.cwd });
  // The CLI may exit before it has read this. Its exit code then says why.
  child.stdin.on("error", () => {}).end(call.prompt);

  const turn: Turn = { ok: false };
  let [partial, stderr] = ["", ""];
  child.stdout.setEncoding("utf8").on("data", (chunk: string) => {
    const lines = chunk.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? "";
    for (const line of lines) read(line, turn);
  });
  child.stderr.setEncoding("utf8").on("data", (chunk: string) => (stderr = (stderr + chunk).slice(-STDERR_KEPT)));

  let killing: NodeJS.Timeout | undefined;
  const cancel = () => {
    child.kill("SIGTERM");
    killing = setTimeout(() => child.kill("SIGKILL"), KILL_AFTER_MS);
  };
  if (signal?.aborted) cancel();
  signal?.addEventListener("abort", cancel);

  return new Promise<Turn>((resolve, reject) => {
    child.on("error", reject).on("close", (code, killedBy) => {
      read(partial, turn);
      if (turn.ok && code === 0) return resolve(turn);
      const rateLimit = turn.error && LIMIT.test(turn.error) ? { message: turn.error } : undefined;
      const error = turn.error ?? `codex ended with ${killedBy ?? code}: ${stderr.trim()}`;
      resolve({ ok: false, sessionId: turn.sessionId, rateLimit, error });
    });
  }).finally(() => {
    clearTimeout(killing);
    signal?.removeEventListener("abort", cancel);
  });
}

function read(line: string, turn: Turn): void {
  let event;
  try {
    event = JSON.parse(line);
  } catch {
    return;
  }
  if (event?.type === "thread.started") turn.sessionId = event.thread_id;
  if (event?.type === "item.completed" && event.item?.type === "agent_message") turn.reply = event.item.text;
  if (event?.type === "turn.completed") Object.assign(turn, { ok: true, usage: event.usage });
  // An `error` event may be a retry that went well. Only this one ends a turn.
  if (event?.type === "turn.failed") turn.error = event.error?.message;
}
