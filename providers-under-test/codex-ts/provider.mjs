// providers-under-test/codex-ts/src/limits.ts
var LIMIT_WORDINGS = /hit your (usage limit|spend cap)|workspace is out of credits|status:? 429|rate limit (is exceeded|exceeded|reached)|exceeded rate limit|quota exceeded/i;
var CLOCK = /try again at (?:([a-z]{3}) (\d+)[a-z]{2}, (\d{4}) )?(\d+:\d\d [AP]M)/i;
var WAIT = /try again in (\d+(?:\.\d+)?) ?(ms|s|seconds?)\b/i;
var JUST_PASSED_MS = 10 * 6e4;
function readLimit(message) {
  if (typeof message !== "string" || !LIMIT_WORDINGS.test(message.split("{")[0] ?? "")) return null;
  return { resetsAt: (clockTime(message) ?? endOfWait(message))?.toJSON() ?? null, message };
}
function clockTime(message) {
  const [, month, day, year, time] = CLOCK.exec(message) ?? [];
  if (!time) return void 0;
  if (year) return /* @__PURE__ */ new Date(`${month} ${day} ${year} ${time}`);
  const earliest = new Date(Date.now() - JUST_PASSED_MS);
  const reset = /* @__PURE__ */ new Date(`${earliest.toDateString()} ${time}`);
  if (reset < earliest) reset.setDate(reset.getDate() + 1);
  return reset;
}
function endOfWait(message) {
  const [, amount, unit] = WAIT.exec(message) ?? [];
  return amount ? new Date(Date.now() + Number(amount) * (unit === "ms" ? 1 : 1e3)) : void 0;
}

// providers-under-test/codex-ts/src/events.ts
var REMARKS = ["reasoning", "error", "todo_list"];
function parseEvent(line) {
  if (!line.trimStart().startsWith("{")) return void 0;
  try {
    return JSON.parse(line);
  } catch {
    return void 0;
  }
}
function readTurn(output, resumed) {
  const events = output.stdout.split("\n").flatMap((line) => parseEvent(line) ?? []);
  const verdict = events.findLast((event) => event.type === "turn.completed" || event.type === "turn.failed");
  const sessionId = events.findLast((event) => event.type === "thread.started")?.thread_id ?? null;
  const keptHistory = !resumed || resumed === sessionId;
  const ok = output.exitCode === 0 && verdict?.type === "turn.completed" && keptHistory;
  const hasSubAgent = events.some((event) => event.item?.type === "collab_tool_call");
  return {
    ...output,
    ok,
    sessionId,
    reply: ok ? readReply(events) : null,
    usage: hasSubAgent ? null : readUsage(verdict?.usage),
    rateLimit: readLimit(verdict?.error?.message)
  };
}
function readReply(events) {
  const items = events.flatMap((event) => event.item ?? []);
  const last = items.findLastIndex((item) => item.type === "agent_message");
  const begun = new Set(items.slice(0, last).map((item) => item.id));
  const isNewWork = items.slice(last + 1).some((item) => !begun.has(item.id) && !REMARKS.includes(item.type ?? ""));
  return isNewWork ? null : items[last]?.text ?? null;
}
function readUsage(counts) {
  if (counts?.input_tokens === void 0) return null;
  return {
    inputTokens: counts.input_tokens,
    cachedInputTokens: counts.cached_input_tokens ?? 0,
    outputTokens: counts.output_tokens ?? 0,
    cumulative: true
  };
}

// providers-under-test/codex-ts/src/index.ts
function commandLine(host, sessionId) {
  const args = ["exec", "--json", "--skip-git-repo-check"];
  const configure = (key, value) => {
    args.push("-c", `${key}=${JSON.stringify(value)}`);
  };
  if (host.pin?.model) args.push("--model", host.pin.model);
  if (host.pin?.effort) configure("model_reasoning_effort", host.pin.effort);
  if (host.mcp) {
    const server = `mcp_servers.${host.mcp.name}`;
    configure(`${server}.command`, host.mcp.command);
    configure(`${server}.args`, host.mcp.args);
    configure(`${server}.default_tools_approval_mode`, "approve");
    configure(`${server}.required`, true);
  }
  if (sessionId) args.push("resume", sessionId);
  return [...args, "-"];
}
async function execute(host, prompt, options) {
  const onLine = (line) => {
    const event = parseEvent(line);
    if (event) options.onEvent?.(event);
  };
  let output;
  try {
    output = await host.runner(host.binary, commandLine(host, options.sessionId), onLine, prompt);
  } catch (error) {
    return { ok: false, stdout: "", stderr: String(error), exitCode: 1, rateLimit: null };
  }
  return readTurn(output, options.sessionId);
}
var index_default = {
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
    usdReporting: false
  },
  create: (_config, host) => ({
    name: "codex-ts",
    execute: (prompt, options = {}) => execute(host, prompt, options),
    isAvailable: () => host.runner(host.binary, ["--version"]).then(
      (version) => version.exitCode === 0,
      () => false
    ),
    authStatus: async () => ({ known: false }),
    detectRateLimit: () => null
  })
};
export {
  index_default as default
};
