// A start for __NAME__: the `credentials` category, in memory.

export interface Config {
  /** The folder of this instance. Every file belongs under it, and one that holds a secret needs mode 0o600. */
  dir: string;
}

export interface Credentials {
  set(service: string, secret: string): Promise<void>;
  get(service: string): Promise<string | null>;
  list(): Promise<string[]>;
  delete(service: string): Promise<void>;
}

export function create(_config: Config): Credentials {
  // A plain object would seem to hold `constructor`.
  const secrets = new Map<string, string>();
  return {
    async set(service, secret) {
      secrets.set(service, secret);
    },
    async get(service) {
      return secrets.get(service) ?? null;
    },
    async list() {
      return [...secrets.keys()];
    },
    async delete(service) {
      secrets.delete(service);
    },
  };
}
