// Usage limits, which Codex reports only in words.

import type { RateLimit } from "../../../kit/provider";

/** They may follow what Codex was doing, as in "Error running remote compact task: ". */
const LIMIT_WORDINGS =
  /hit your (usage limit|spend cap)|workspace is out of credits|status:? 429|rate limit (is exceeded|exceeded|reached)|exceeded rate limit|quota exceeded/i;
/** `10:30 PM` or `Dec 28th, 2026 9:00 PM`, in local time. */
const CLOCK = /try again at (?:([a-z]{3}) (\d+)[a-z]{2}, (\d{4}) )?(\d+:\d\d [AP]M)/i;
const WAIT = /try again in (\d+(?:\.\d+)?) ?(ms|s|seconds?)\b/i;
/** A time printed without seconds, by a call that took a while, may lie just behind the clock. */
const JUST_PASSED_MS = 10 * 60_000;

export function readLimit(message: unknown): RateLimit | null {
  if (typeof message !== "string" || !LIMIT_WORDINGS.test(message.split("{")[0] ?? "")) return null;
  // `toJSON` gives null for a date that is not valid.
  return { resetsAt: (clockTime(message) ?? endOfWait(message))?.toJSON() ?? null, message };
}

function clockTime(message: string): Date | undefined {
  const [, month, day, year, time] = CLOCK.exec(message) ?? [];
  if (!time) return undefined;
  if (year) return new Date(`${month} ${day} ${year} ${time}`);
  const earliest = new Date(Date.now() - JUST_PASSED_MS);
  const reset = new Date(`${earliest.toDateString()} ${time}`);
  if (reset < earliest) reset.setDate(reset.getDate() + 1);
  return reset;
}

function endOfWait(message: string): Date | undefined {
  const [, amount, unit] = WAIT.exec(message) ?? [];
  return amount ? new Date(Date.now() + Number(amount) * (unit === "ms" ? 1 : 1000)) : undefined;
}
