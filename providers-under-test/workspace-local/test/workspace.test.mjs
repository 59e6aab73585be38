import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";

import { create } from "../src/index.mjs";

async function mounted() {
  const dir = mkdtempSync(join(tmpdir(), "workspace-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const workspace = create({ dir });
  const { paths } = await workspace.mount("s", ["session"]);
  return { dir, workspace, folder: paths.session, commit: async () => (await workspace.commit("s")).scopes.session };
}

test("a deletion is a change", async () => {
  const { folder, commit } = await mounted();
  writeFileSync(join(folder, ".env"), "abc");
  expect(await commit()).toEqual({ status: "committed", filesChanged: 1, bytesChanged: 3 });
  rmSync(join(folder, ".env"));
  expect(await commit()).toEqual({ status: "committed", filesChanged: 1, bytesChanged: 0 });
  expect((await commit()).status).toBe("empty");
});

test("a refused file is reported by every commit", async () => {
  const { folder, commit } = await mounted();
  writeFileSync(join(folder, "image"), "\0");
  writeFileSync(join(folder, "notes"), "text");
  expect((await commit()).status).toBe("committed");
  expect(await commit()).toMatchObject({ status: "rejected", rejections: [{ path: "image", reason: "it is binary" }] });
});

test("a link is not followed", async () => {
  const { dir, folder, commit } = await mounted();
  writeFileSync(join(dir, "outside"), "text");
  symlinkSync(dir, join(folder, "link"));
  expect((await commit()).status).toBe("empty");
});

test("a refused mount leaves the session as it was", async () => {
  const { workspace } = await mounted();
  await expect(workspace.mount("s", ["agent", "../x"])).rejects.toThrow("scopes must be");
  await expect(workspace.mount("x".repeat(300), ["session"])).rejects.toThrow("too long");
  expect(workspace.activeMounts("s")).toEqual(["session"]);
  await workspace.cleanup("s");
  expect(workspace.activeMounts("s")).toEqual([]);
});
