import type WebSocket from "ws";

import { serveFiles } from "./files";
import { dial, type Frame, messageOf, send } from "./socket";
import { Workspace } from "./workspace";

type Environment = { name: string; workspace: Workspace; server: WebSocket; timers: NodeJS.Timeout[] };

/** It runs one environment at a time, and reports `degraded` once its agent server is lost. */
export class Provider {
  readonly app: WebSocket;
  private running?: Environment;

  constructor(private variables: NodeJS.ProcessEnv) {
    // One frame at a time, so that a stop cannot overtake a start.
    let queue = Promise.resolve();
    this.app = dial(variables.SOCKET_PORT ?? "", "/codebolt", { agentId: variables.agentId ?? "" }, (frame) => {
      queue = queue.then(() => this.hear(frame));
    });
    this.app.on("close", () => this.stop());
  }

  private async hear(frame: Frame) {
    const { type, environmentId } = frame;
    if (type === "environmentHeartbeat") {
      const status = this.isLinked() ? "active" : this.running ? "degraded" : "unreachable";
      return send(this.app, { type: "environmentHeartbeatResponse", environmentId, status });
    }
    if (!type.startsWith("provider") && type !== "closeSignal") {
      return this.running && send(this.running.server, frame);
    }
    const action = `${type.replace("GetDiff", "Diff")}Response`;
    const envelope = { type: "remoteProviderEvent", action };
    try {
      const message = await this.serve(frame);
      send(this.app, type === "closeSignal" ? { type: action } : { ...envelope, message });
    } catch (error) {
      const isBare = type === "providerStart" || type === "closeSignal";
      send(this.app, { ...(isBare ? { type: action } : envelope), error: messageOf(error) });
    }
  }

  /** The `message` of the reply. */
  private serve(frame: Frame): unknown {
    switch (frame.type) {
      case "providerProspectivePath":
        return { resolvedPath: Workspace.location(frame.projectPath, frame.environmentName) };
      case "providerStart":
        return this.start(frame.projectPath, frame.environmentName);
      case "providerStop":
      case "closeSignal":
        return this.stop();
    }
    if (!this.running) throw new Error("no environment is running");
    const { workspace, server } = this.running;
    switch (frame.type) {
      case "providerAgentStart":
        if (!this.isLinked()) throw new Error("the agent server is lost");
        return send(server, frame.userMessage);
      case "providerGetDiffFiles":
        return { files: workspace.changes() };
      case "providerMergeAsPatch":
        return workspace.patch();
      case "providerSendPR":
        return workspace.push();
      default:
        return serveFiles(workspace.root, frame);
    }
  }

  private async start(project: string, name: string) {
    if (!this.running) {
      const workspace = new Workspace(project, name);
      const server = await this.register(name, workspace.root).catch((error) => {
        workspace.remove();
        throw error;
      });
      const { PROVIDER_BEAT_MS = 10_000, ENVIRONMENT_BEAT_MS = 15_000 } = this.variables;
      const timers = [
        setInterval(() => this.beat("providerHeartbeat", name), Number(PROVIDER_BEAT_MS)),
        setInterval(() => this.beat("environmentHeartbeat", name), Number(ENVIRONMENT_BEAT_MS)),
      ];
      this.running = { name, workspace, server, timers };
    }
    const { workspace, server } = this.running;
    if (this.running.name !== name) throw new Error("another environment is running");
    const agentServerUrl = new URL(server.url).origin;
    return { success: true, environmentName: name, workspacePath: workspace.root, agentServerUrl, transport: "websocket" };
  }

  private register(name: string, project: string): Promise<WebSocket> {
    const { SERVER_PORT = "3001", REGISTRATION_MS = 10_000 } = this.variables;
    const query = { clientType: "app", appId: name, projectName: name, currentProject: project };
    return new Promise((resolve, reject) => {
      const deadline = setTimeout(() => server.terminate(), Number(REGISTRATION_MS));
      const server = dial(SERVER_PORT, "/", query, (frame) => {
        send(this.app, frame);
        if (frame.type !== "registered") return;
        clearTimeout(deadline);
        resolve(server);
      });
      server.on("close", () => {
        clearTimeout(deadline);
        reject(new Error("the agent server did not register this provider"));
      });
    });
  }

  private stop() {
    if (!this.running) return;
    const { workspace, server, timers } = this.running;
    this.running = undefined;
    timers.forEach(clearInterval);
    server.close();
    workspace.remove();
  }

  private beat(type: string, name: string) {
    const status = this.isLinked() ? "healthy" : "degraded";
    send(this.app, { type, providerId: name, environmentId: name, status, timestamp: new Date().toISOString() });
  }

  private isLinked() {
    const server = this.running?.server;
    return server !== undefined && server.readyState === server.OPEN;
  }
}
