import { readFileSync } from "node:fs";
import { afterEach, expect, test, vi } from "vitest";
import codex from "../src/index";

function capture(name) {
  const read = (suffix) => readFileSync(new URL(`../captures/${name}.${suffix}`, import.meta.url), "utf8");
  const meta = JSON.parse(read("meta.json"));
  return { meta, output: { stdout: read("stdout.jsonl"), stderr: "", exitCode: meta.exitCode } };
}

/** A provider whose CLI answers with `output`, or cannot start without one. */
function start(output, settings = {}) {
  const runner = vi.fn(async (_binary, _args, onLine) => {
    if (!output) throw new Error("codex is not installed");
    for (const line of output.stdout.split("\n")) onLine?.(line);
    return output;
  });
  const host = { runner, binary: "codex", pin: null, mcp: null, platform: "linux", ...settings };
  return { runner, provider: codex.create({}, host) };
}

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

test("a fresh call sends the prompt on stdin", async () => {
  const { provider, runner } = start(capture("hello").output);
  await provider.execute("- a list");
  const args = ["exec", "--json", "--skip-git-repo-check", "-"];
  expect(runner).toHaveBeenCalledExactlyOnceWith("codex", args, expect.any(Function), "- a list");
});

test("a resumed call carries the pin and the MCP server", async () => {
  const mcp = { name: "thread", command: "C:\\bin\\server", args: ['a"b'], file: null };
  const { provider, runner } = start(capture("resume").output, { pin: { model: "Big", effort: "high" }, mcp });
  await provider.execute("again", { sessionId: "abc" });
  expect(runner.mock.calls[0][1].slice(3).join(" ")).toBe(
    '--model Big -c model_reasoning_effort="high" -c mcp_servers.thread.command="C:\\\\bin\\\\server" ' +
      '-c mcp_servers.thread.args=["a\\"b"] -c mcp_servers.thread.default_tools_approval_mode="approve" ' +
      "-c mcp_servers.thread.required=true resume abc -",
  );
});

test.each(["hello", "tool-notice", "reply-notice", "recovered"])("%s is a success", async (name) => {
  const { meta, output } = capture(name);
  const turn = await start(output).provider.execute("go");
  expect(turn).toMatchObject({ ...output, ok: true, rateLimit: null, reply: meta.expect.reply });
  expect(turn.usage).toMatchObject(meta.expect.usage);
});

test("the session id is the one that resume was given", async () => {
  const turn = await start(capture("hello").output).provider.execute("go");
  expect(turn.sessionId).toBe(capture("resume").meta.sessionId);
});

test("a call that lands in another thread is not ok", async () => {
  const turn = await start(capture("hello").output).provider.execute("go", { sessionId: "no-uuid" });
  expect(turn.ok).toBe(false);
});

test("only JSON objects become events", async () => {
  const onEvent = vi.fn();
  const stdout = 'banner\n"text"\n{"type":"turn.started"}\n{"type":"cut';
  const turn = await start({ stdout, stderr: "", exitCode: 0 }).provider.execute("go", { onEvent });
  expect(onEvent.mock.calls).toEqual([[{ type: "turn.started" }]]);
  expect(turn.ok).toBe(false);
});

test.each(["failure", "bad-session"])("%s is no limit", async (name) => {
  expect(await start(capture(name).output).provider.execute("go")).toMatchObject({ ok: false, rateLimit: null });
});

test.each([
  ["You’ve hit your usage limit. Upgrade or try again at 6:00 AM.", "2026-12-25T21:00:00.000Z"],
  ["You’ve hit your usage limit. Try again at 12:10 AM.", "2026-12-26T15:10:00.000Z"],
  ["You’ve hit your usage limit. Try again at Dec 28th, 2026 9:00 PM.", "2026-12-28T12:00:00.000Z"],
  ["You’ve hit your usage limit. Try again at 99:00 PM.", null],
  ["rate limit exceeded: Please try again in 1.5s.", "2026-12-25T16:00:01.500Z"],
  ["rate limit exceeded: Please try again in 20ms.", "2026-12-25T16:00:00.020Z"],
  ["exceeded retry limit, last status: 429 Too Many Requests", null],
])("at one in the morning in Tokyo, %j ends at %s", async (message, resetsAt) => {
  vi.stubEnv("TZ", "Asia/Tokyo");
  vi.setSystemTime("2026-12-25T16:00:00Z");
  const stdout = JSON.stringify({ type: "turn.failed", error: { message } });
  const turn = await start({ stdout, stderr: "", exitCode: 1 }).provider.execute("go");
  expect(turn.rateLimit).toEqual({ resetsAt, message });
});

test("a missing CLI is a failed turn, and is not available", async () => {
  const { provider } = start(undefined);
  expect(await provider.execute("go")).toMatchObject({ ok: false, stderr: "Error: codex is not installed" });
  expect(await provider.isAvailable()).toBe(false);
});

test("a CLI that gives its version is available, and its login is not known", async () => {
  const { provider } = start({ stdout: "codex-cli 0.177.3\n", stderr: "", exitCode: 0 });
  expect(await provider.isAvailable()).toBe(true);
  expect(await provider.authStatus()).toEqual({ known: false });
});
