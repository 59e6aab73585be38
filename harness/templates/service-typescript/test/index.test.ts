import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";

import { create } from "../src/index";

test("a secret is kept until it is deleted", async () => {
  const store = create({ dir: mkdtempSync(join(tmpdir(), "store-")) });
  await store.set("mail", "open sesame");
  expect(await store.get("mail")).toBe("open sesame");
  expect(await store.list()).toEqual(["mail"]);

  await store.delete("mail");
  expect(await store.get("mail")).toBeNull();
});
