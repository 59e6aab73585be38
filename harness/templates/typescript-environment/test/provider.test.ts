import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";

import { Provider } from "../src/provider";
import { listen } from "./peer";

vi.setConfig({ testTimeout: 60_000 });

async function beginStart() {
  const projectPath = mkdtempSync(join(tmpdir(), "project-"));
  const git = (line: string) => execFileSync("git", line.split(" "), { cwd: projectPath, stdio: "pipe" });
  git("init");
  git("-c user.name=test -c user.email=test@example.invalid commit --allow-empty -m first");
  const [apps, servers] = [await listen(), await listen()];
  const provider = new Provider({ SOCKET_PORT: apps.port, SERVER_PORT: servers.port, PROVIDER_BEAT_MS: "20" });
  const app = await apps.accept();
  onTestFinished(async () => {
    app.close();
    await once(provider.app, "close");
    rmSync(projectPath, { recursive: true });
  });
  app.send({ type: "providerStart", environmentName: "env", projectPath });
  return { app, server: await servers.accept() };
}

async function start() {
  const { app, server } = await beginStart();
  server.send({ type: "registered" });
  const { workspacePath } = (await app.next("remoteProviderEvent")).message;
  function ask(request: string, members = {}) {
    app.send({ type: `provider${request}`, ...members });
    return app.next("remoteProviderEvent");
  }
  return { app, server, workspacePath, ask };
}

test("an environment relays, reports a lost server and stops", async () => {
  const { app, server, workspacePath, ask } = await start();
  await ask("AgentStart", { userMessage: { type: "messageResponse", message: "Hello" } });
  expect((await server.next("messageResponse")).message).toBe("Hello");
  app.send({ type: "environmentHeartbeat" });
  expect((await app.next("environmentHeartbeatResponse")).status).toBe("active");
  server.close();
  await vi.waitUntil(async () => (await app.next("providerHeartbeat")).status === "degraded", 30_000);
  await ask("Stop");
  expect(existsSync(workspacePath)).toBe(false);
});

test("a start fails when the agent server hangs up", async () => {
  const { app, server } = await beginStart();
  server.close();
  expect((await app.next("providerStartResponse")).error).toContain("did not register");
});

test("the diff and the patch show what the file operations did", async () => {
  const { ask } = await start();
  await ask("WriteFile", { path: "d/a.txt", content: "a\n" });
  await ask("CopyFolder", { sourcePath: "d", destinationPath: "e" });
  await ask("RenameItem", { oldPath: "e/a.txt", newPath: "e/b.txt" });
  await ask("DeleteFolder", { path: "d" });
  expect((await ask("ReadFile", { path: "e/b.txt" })).message).toBe("a\n");
  expect((await ask("ReadFile", { path: "../b.txt" })).error).toContain("outside");
  expect((await ask("GetFullProject")).message.structure).toMatchObject([{ children: [{ name: "b.txt" }] }]);
  expect((await ask("GetDiffFiles")).message.files).toEqual([{ path: "e/b.txt", status: "added" }]);
  expect((await ask("MergeAsPatch")).message).toContain("+a\n");
});
