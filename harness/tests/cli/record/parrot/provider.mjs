// The provider of `parrot`, an invented CLI.

function eventsOf(stdout) {
  return stdout.split("\n").flatMap((line) => {
    try {
      return [JSON.parse(line) ?? {}];
    } catch {
      return [];
    }
  });
}

function argumentsFor(options, host) {
  const args = ["run", "--json"];
  const option = (flag, ...values) => values[0] && args.push(flag, ...values.filter((value) => value !== true).map(String));
  option("--model", host.pin?.model);
  option("--effort", host.pin?.effort);
  option("--resume", options.sessionId);
  option("--fork", options.fork);
  option("--read-only", options.readOnly);
  option("--budget", options.budgetUsd);
  option("--system", options.instructions);
  option("--roots", ...(options.writableRoots ?? []));
  option("--window", options.autocompactTokens);
  option("--compact", options.compact);
  if (host.mcp) args.push("--mcp", host.mcp.command, ...host.mcp.args, "--approve");
  return args;
}

const provider = {
  apiVersion: 1,
  name: "parrot",
  binary: "parrot",
  capabilities: {
    authStatus: true,
    autocompactWindow: true,
    concurrentCallsSameWorkspace: true,
    manualCompaction: true,
    perCallBudget: true,
    readOnlyExecution: true,
    sandboxWritableRoots: true,
    sessionFork: true,
    sessionIdSource: "from-stream",
    standingInstructions: true,
    structuralRateLimit: true,
    threadTools: "config-override",
  },
  create(_config, host) {
    const run = async (args, input) => {
      const failed = (error) => ({ stdout: "", stderr: String(error), exitCode: 1 });
      const output = await host.runner(host.binary, args, undefined, input).catch(failed);
      const events = eventsOf(output.stdout);
      return { output, said: (type) => events.find((event) => event.type === type)?.text };
    };
    return {
      name: "parrot",
      async execute(prompt, options = {}) {
        const { output, said } = await run(argumentsFor(options, host), prompt);
        const resetsAt = Number(said("limit")) ? new Date(said("limit") * 1000).toISOString() : null;
        return {
          ...output,
          ok: output.exitCode === 0 && said("end") !== undefined,
          reply: said("end"),
          sessionId: said("session") ?? null,
          rateLimit: said("limit") === undefined ? null : { resetsAt, message: "limit" },
        };
      },
      isAvailable: async () => (await run(["--version"])).output.exitCode === 0,
      async authStatus() {
        const login = (await run(["whoami"])).said("login");
        return login ? { known: true, loggedIn: login === "in" } : { known: false };
      },
      detectRateLimit: () => null,
    };
  },
};

export { provider as default };
