// The types of a JavaScript provider. Import them with `import type`: a built provider imports nothing.

/** The default export of `provider.mjs`. */
export interface ProviderModule {
  apiVersion: 1;
  /** A lowercase tag, equal to the name of the provider's folder. */
  name: string;
  /** The bare name of the CLI. */
  binary: string;
  capabilities: Capabilities;
  create(config: object, host: Host): Provider;
}

export interface Provider {
  name: string;
  /** Runs one turn. A failure is a turn that is not `ok`, never a throw. */
  execute(prompt: string, options?: Options): Promise<Turn>;
  /** Whether the CLI is installed. */
  isAvailable(): Promise<boolean>;
  /** Whether the CLI is logged in. `known: false` means that the provider cannot tell. */
  authStatus(): Promise<{ known: boolean; loggedIn?: boolean }>;
  /** Part of AutoDev's format, and never called: a limit goes in the turn. */
  detectRateLimit?(): null;
}

/** All that a provider can reach. AutoDev's own host has no `now`, `timeZone` or `newId`, and its runner no `env`. */
export interface Host {
  /** Starts the CLI with no shell, writes `input` and closes stdin. Rejects if the CLI is missing or killed. */
  runner(
    binary: string,
    args: string[],
    onLine?: (line: string) => void,
    input?: string,
    options?: { env?: Record<string, string> },
  ): Promise<Output>;
  /** The CLI, as found on this machine. */
  binary: string;
  /** What the person chose, to pass on as it is. */
  pin: { model?: string; effort?: string } | null;
  /** The MCP server to add to the person's own. `file` describes the same server, if the host wrote one. */
  mcp: { name: string; command: string; args: string[]; file: string | null } | null;
  platform: "linux" | "darwin" | "win32";
  /** Milliseconds since 1970. In a replay it is the capture's time, as is `Date.now()`. */
  now?: number;
  /** The IANA name of the zone that the CLI runs in, which is also `Date`'s. */
  timeZone?: string;
  /** A new UUID, for a CLI that is told its session id. */
  newId?(): string;
}

export interface Output {
  stdout: string;
  stderr: string;
  exitCode: number;
}

/** Every option but the session id belongs to a capability. */
export interface Options {
  sessionId?: string;
  /** Continue that session under a new id. */
  fork?: boolean;
  readOnly?: boolean;
  budgetUsd?: number;
  /** Standing instructions, beside the prompt. */
  instructions?: string;
  writableRoots?: string[];
  autocompactTokens?: number;
  /** Compact the session's history instead of answering the prompt. */
  compact?: boolean;
  onEvent?(event: unknown): void;
}

/** The CLI's output unchanged, and what it says. Times are ISO 8601. */
export interface Turn extends Output {
  ok: boolean;
  /** The id that resumes this session. */
  sessionId?: string | null;
  rateLimit: RateLimit | null;
  /** The agent's final answer. */
  reply?: string | null;
  usage?: Usage | null;
  costUsd?: number | null;
  /** The cost is the whole session's, because the CLI gives no other. */
  costCumulative?: boolean;
  model?: string | null;
  quota?: { usedFraction: number; resetsAt: string | null } | null;
  /** The number of requests made to the model. */
  inferences?: number | null;
  /** The input size of the last request, cached tokens included. */
  contextTokens?: number | null;
  compacted?: boolean;
}

/** A usage limit that the CLI itself reported. */
export interface RateLimit {
  /** When it ends, if the CLI says so. Never a guess. */
  resetsAt: string | null;
  message: string;
}

export interface Usage {
  /** Cached ones included. */
  inputTokens: number;
  cachedInputTokens: number;
  outputTokens: number;
  /** The figures are the whole session's, because the CLI gives no others. */
  cumulative: boolean;
}

/** `false` means "not shown by a capture". `clausal explain claims-backed` says what each claim needs. */
export interface Capabilities {
  liveEvents: boolean;
  structuralRateLimit: boolean;
  textRateLimit: "unknown" | "none" | "verified";
  structuralCompaction: boolean;
  sessionIdSource: "none" | "from-stream" | "assigned";
  readOnlyExecution: boolean;
  concurrentCallsSameWorkspace: boolean;
  perCallBudget: boolean;
  usdReporting: boolean;
  tokenReporting: boolean;
  reportsModel: boolean;
  quotaReporting: boolean;
  manualCompaction: boolean;
  sessionFork: boolean;
  authStatus: boolean;
  threadTools: "none" | "config-override";
  autocompactWindow: boolean;
  turnVerdict: boolean;
  inferenceCount: boolean;
  contextPerInference: boolean;
  sandboxWritableRoots: boolean;
  standingInstructions: boolean;
}
