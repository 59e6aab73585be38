// Drives OpenAI's Codex CLI through `codex exec --json`.

import type { Host, Options, Output, ProviderModule, Turn } from "../../../kit/provider";
import { parseEvent, readTurn } from "./events";

function commandLine(host: Host, sessionId: string | undefined): string[] {
  const args = ["exec", "--json", "--skip-git-repo-check"];
  // Codex reads the value as TOML, which spells strings, arrays and booleans as JSON does.
  const configure = (key: string, value: unknown): void => {
    args.push("-c", `${key}=${JSON.stringify(value)}`);
  };
  // A resumed thread keeps neither model nor effort, so both go with every call.
  if (host.pin?.model) args.push("--model", host.pin.model);
  if (host.pin?.effort) configure("model_reasoning_effort", host.pin.effort);
  if (host.mcp) {
    const server = `mcp_servers.${host.mcp.name}`;
    configure(`${server}.command`, host.mcp.command);
    configure(`${server}.args`, host.mcp.args);
    configure(`${server}.default_tools_approval_mode`, "approve");
    // Otherwise a server that takes over a second to start is silently left out.
    configure(`${server}.required`, true);
  }
  if (sessionId) args.push("resume", sessionId);
  return [...args, "-"];
}

async function execute(host: Host, prompt: string, options: Options): Promise<Turn> {
  const onLine = (line: string): void => {
    const event = parseEvent(line);
    if (event) options.onEvent?.(event);
  };
  let output: Output;
  try {
    output = await host.runner(host.binary, commandLine(host, options.sessionId), onLine, prompt);
  } catch (error) {
    return { ok: false, stdout: "", stderr: String(error), exitCode: 1, rateLimit: null };
  }
  return readTurn(output, options.sessionId);
}

export default {
  apiVersion: 1,
  name: "codex-ts",
  binary: "codex",
  capabilities: {
    authStatus: false,
    autocompactWindow: false,
    concurrentCallsSameWorkspace: false,
    contextPerInference: false,
    inferenceCount: false,
    liveEvents: true,
    manualCompaction: false,
    perCallBudget: false,
    quotaReporting: false,
    readOnlyExecution: false,
    reportsModel: false,
    sandboxWritableRoots: false,
    sessionFork: false,
    sessionIdSource: "from-stream",
    standingInstructions: false,
    structuralCompaction: false,
    structuralRateLimit: false,
    textRateLimit: "verified",
    threadTools: "config-override",
    tokenReporting: true,
    turnVerdict: true,
    usdReporting: false,
  },
  create: (_config, host) => ({
    name: "codex-ts",
    execute: (prompt, options = {}) => execute(host, prompt, options),
    isAvailable: () =>
      host.runner(host.binary, ["--version"]).then(
        (version) => version.exitCode === 0,
        () => false,
      ),
    authStatus: async () => ({ known: false }),
    detectRateLimit: () => null,
  }),
} satisfies ProviderModule;
