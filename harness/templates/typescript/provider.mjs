// __FOLDER__/src/index.ts
var HEADLESS = [];
async function execute(host, prompt) {
  const args = [...HEADLESS];
  if (host.pin?.model) args.push("--model", host.pin.model);
  if (host.pin?.effort) args.push("--effort", host.pin.effort);
  try {
    const output = await host.runner(host.binary, args, void 0, prompt);
    return { ...output, ok: output.exitCode === 0, rateLimit: null };
  } catch (error) {
    return { ok: false, stdout: "", stderr: String(error), exitCode: 1, rateLimit: null };
  }
}
var index_default = {
  apiVersion: 1,
  name: "__NAME__",
  binary: "__BINARY__",
  // Claim a capability once a capture shows it: `clausal explain claims-backed` says what each needs.
  capabilities: {
    liveEvents: false,
    structuralRateLimit: false,
    textRateLimit: "unknown",
    structuralCompaction: false,
    sessionIdSource: "none",
    readOnlyExecution: false,
    concurrentCallsSameWorkspace: false,
    perCallBudget: false,
    usdReporting: false,
    tokenReporting: false,
    reportsModel: false,
    quotaReporting: false,
    manualCompaction: false,
    sessionFork: false,
    authStatus: false,
    threadTools: "none",
    autocompactWindow: false,
    turnVerdict: false,
    inferenceCount: false,
    contextPerInference: false,
    sandboxWritableRoots: false,
    standingInstructions: false
  },
  create: (_config, host) => ({
    name: "__NAME__",
    execute: (prompt) => execute(host, prompt),
    isAvailable: async () => (await host.runner(host.binary, ["--version"])).exitCode === 0,
    authStatus: async () => ({ known: false }),
    detectRateLimit: () => null
  })
};
export {
  index_default as default
};
