import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { run } from "./adapter";

const cwd = mkdtempSync(join(tmpdir(), "mock-"));
afterAll(() => rmSync(cwd, { recursive: true }));
const mock = (...args: string[]) => execFileSync("clausal", ["mock", ...args, "--dir", cwd]).toString().trim();

test("a limit is told from a reply that speaks of one", async () => {
  const binary = mock("codex", "limit", "reply-notice");
  expect(await run({ prompt: "hi", cwd, binary })).toMatchObject({ ok: false, rateLimit: {} });
  expect(await run({ prompt: "hi", cwd, binary })).not.toHaveProperty("rateLimit");
});

test("the prompt goes on stdin, and the reply survives a split", async () => {
  const binary = mock("codex", "hello", "--reply", "Grüße", "--fault", "split-character");
  expect(await run({ prompt: "hi", cwd, binary })).toMatchObject({ ok: true, reply: "Grüße" });
  expect(JSON.parse(readFileSync(join(cwd, "calls.jsonl"), "utf8")).stdin).toBe("hi");
});
