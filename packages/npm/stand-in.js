import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { binary } from "./binary.js";

/** @type {Set<() => void>} */
const unremoved = new Set();
process.on("exit", () => unremoved.forEach((remove) => remove()));

/** @type {typeof import("./index.d.ts").standIn} */
export function standIn(cli, scenarios = [], options = {}) {
  if (typeof options !== "object" || [scenarios].flat().some((name) => typeof name !== "string")) {
    throw new TypeError('call it as standIn("codex", ["failure", "hello"], { reply: "Hello" })');
  }
  const dir = mkdtempSync(join(tmpdir(), "clausal-mock-"));
  const remove = () => {
    unremoved.delete(remove);
    rmSync(dir, { recursive: true, force: true });
  };
  unremoved.add(remove);

  const given = Object.entries(options).filter(([, value]) => value !== undefined && value !== false);
  const flags = given.map(([name, value]) => (value === true ? `--${name}` : `--${name}=${value}`));
  const made = spawnSync(binary(), ["mock", cli, ...[scenarios].flat(), ...flags, "--dir", dir], { encoding: "utf8" });
  if (made.status !== 0) {
    remove();
    throw made.error ?? new Error(made.stderr.trim());
  }
  // A missing mock must not let a test reach the real CLI.
  const rest = options.fault === "missing" ? [] : [process.env.PATH];
  const lines = () => readFileSync(join(dir, "calls.jsonl"), "utf8").split("\n").filter(Boolean);
  return {
    binary: made.stdout.trim(),
    dir,
    env: { ...process.env, PATH: [dir, ...rest].join(delimiter) },
    calls: () => lines().map((line) => JSON.parse(line)),
    remove,
  };
}
