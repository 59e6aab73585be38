// These tests must reach 80% of the lines in `src/`.

import { expect, test, vi } from "vitest";
import provider from "../src/index";

const exitsWith = (exitCode) => vi.fn(async () => ({ stdout: "", stderr: "", exitCode }));
const create = (runner, pin = null) =>
  provider.create({}, { runner, pin, binary: provider.binary, mcp: null, platform: "linux" });

test("the prompt and the pin reach the CLI", async () => {
  const runner = exitsWith(0);
  await create(runner, { model: "Big-Model", effort: "Utmost" }).execute("- a list item");

  const [binary, args, , input] = runner.mock.calls[0];
  expect([binary, input]).toEqual([provider.binary, "- a list item"]);
  expect(args.join(" ")).toMatch(/Big-Model.*Utmost/);
});

test("a failure is never ok", async () => {
  for (const runner of [exitsWith(1), () => Promise.reject(new Error("not installed"))]) {
    expect(await create(runner).execute("hello")).toMatchObject({ ok: false });
  }
});

test("the CLI is available when it gives its version", async () => {
  expect(await create(exitsWith(0)).isAvailable()).toBe(true);
  expect(await create(exitsWith(127)).isAvailable()).toBe(false);
});
