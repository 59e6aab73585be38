/** One turn that clausal asks of your adapter. */
export interface Call {
  prompt: string;
  /** The folder to work in. */
  cwd: string;
  /** The path of the CLI. It is also first on `PATH`. */
  binary: string;
  model?: string;
  /** The session to continue. */
  sessionId?: string;
}

/** What your adapter made of the turn. List the optional fields that it offers as `reports` in clausal.toml. */
export interface Result {
  ok: boolean;
  reply?: string | null;
  sessionId?: string | null;
  usage?: { inputTokens?: number; cachedInputTokens?: number; outputTokens?: number } | null;
  rateLimit?: { resetsAt?: string | null } | null;
  error?: string | null;
}

/** Answers clausal's calls until stdin ends. An exception is an honest failure, and `signal` fires on a cancel. */
export function serve(run: (call: Call, signal: AbortSignal) => Result | Promise<Result>): void;

export type Fault =
  | "early-exit"
  | "split-character"
  | "long-line"
  | "stderr-flood"
  | "stdin-open"
  | "killed"
  | "missing"
  | "cancel"
  | "cancel-sigterm-ignored"
  | "unanswered-request"
  | "unknown-message"
  | "out-of-order"
  | "open-request";

/** The flags of `clausal mock`. */
export interface StandInOptions {
  /** The reply of each turn that has one. */
  reply?: string;
  fault?: Fault;
  /** Milliseconds between two lines. */
  pace?: number;
  release?: string;
  mode?: string;
  /** A folder of your own captures. */
  captures?: string;
  /** Start the installed CLI itself, against a scripted model. */
  real?: boolean;
}

/** One start of the mock. */
export interface Start {
  args: string[];
  stdin: string;
  cwd: string;
  /** One for each of its turns. */
  scenarios: string[];
  sessionId: string | null;
}

export interface StandIn {
  /** The path to give your code in place of the CLI's. */
  binary: string;
  dir: string;
  /** This process's variables, with the mock first on `PATH`. */
  env: Record<string, string | undefined> & { PATH: string };
  calls(): Start[];
  /** Deletes the mock. The end of the process does that too, unless a test runner kills it. */
  remove(): void;
}

/** Makes an executable that behaves as `cli` does. Each turn takes the next scenario, and the last repeats. */
export function standIn(cli: string, scenarios?: string | string[], options?: StandInOptions): StandIn;
