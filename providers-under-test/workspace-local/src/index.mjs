// Workspaces in local folders: <basePath>/<scope>/<owner>. A commit accepts what has changed since the last one.
import { createHash } from "node:crypto";
import { mkdir, readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";

/**
 * @typedef {{ dir: string, agent_name?: string, workspace?: { basePath?: string, maxFileSize?: number } }} Config
 * @typedef {{ size: number, digest?: string, refusal?: string }} File
 * @typedef {{ folder: string, committed: Map<string, File> }} Mount
 */

const SCOPES = ["agent", "user", "session"];
const IGNORED = /\.(log|tmp)$|(^|\/)(\.git|node_modules|venv|__pycache__|build|dist)\//;

/** @param {string} what @param {unknown} value */
function text(what, value) {
  if (typeof value !== "string" || value === "") throw new TypeError(`${what} must be a string that is not empty`);
  return value;
}

/** One file name for each name, even where letter case is ignored. @param {string} name */
function fileName(name) {
  const encoded = name.replace(/[^a-z0-9_-]/g, (unit) => `%${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  if (encoded.length > 255) throw new RangeError(`the name ${name.slice(0, 40)}… is too long`);
  return encoded;
}

/**
 * Every regular file in a folder, by its relative path. Links are not followed.
 * @param {string} folder @param {number} maxSize @returns {Promise<Map<string, File>>}
 */
async function survey(folder, maxSize) {
  const files = new Map();
  const pending = [""];
  for (const inner of pending) {
    for (const entry of await readdir(join(folder, inner), { withFileTypes: true })) {
      const path = inner + entry.name;
      if (entry.isDirectory()) pending.push(`${path}/`);
      if (entry.isFile()) files.set(path, await inspect(join(folder, path), path, maxSize));
    }
  }
  return files;
}

/** @param {string} file @param {string} path @param {number} maxSize @returns {Promise<File>} */
async function inspect(file, path, maxSize) {
  const { size } = await stat(file);
  if (IGNORED.test(path)) return { size, refusal: "files of this name are ignored" };
  if (size > maxSize) return { size, refusal: `it has ${size} bytes, and the limit is ${maxSize}` };
  const bytes = await readFile(file);
  if (bytes.subarray(0, 8192).includes(0)) return { size, refusal: "it is binary" };
  return { size, digest: createHash("sha256").update(bytes).digest("hex") };
}

/** A refused file stays where it is, and every commit reports it until it is gone. @param {Mount} mount @param {number} maxSize */
async function commitMount(mount, maxSize) {
  const files = await survey(mount.folder, maxSize);
  const rejections = [...files].flatMap(([path, { refusal }]) => (refusal ? [{ path, reason: refusal }] : []));
  const changed = [...files].filter(([path, { digest }]) => digest && digest !== mount.committed.get(path)?.digest);
  const deleted = [...mount.committed].filter(([path, { digest }]) => digest && !files.has(path));
  for (const [path, file] of changed) mount.committed.set(path, file);
  for (const [path] of deleted) mount.committed.delete(path);
  const filesChanged = changed.length + deleted.length;
  return {
    status: filesChanged > 0 ? "committed" : rejections.length > 0 ? "rejected" : "empty",
    filesChanged,
    bytesChanged: changed.reduce((sum, [, { size }]) => sum + size, 0),
    rejections: rejections.length > 0 ? rejections : undefined,
  };
}

/** @param {Config} config */
export function create(config) {
  const base = config.workspace?.basePath ?? join(text("config.dir", config.dir), "workspaces");
  const maxSize = config.workspace?.maxFileSize ?? 10 * 2 ** 20;
  /** Each session's mounts, by scope. @type {Map<string, Map<string, Mount>>} */
  const sessions = new Map();
  const mountsOf = (/** @type {string} */ session) => sessions.get(text("the session id", session)) ?? new Map();

  return {
    /** @param {string} session @param {string[]} scopes @param {{ userId?: string }} [options] */
    async mount(session, scopes, options) {
      const mounts = mountsOf(session);
      if (!Array.isArray(scopes) || !scopes.every((scope) => SCOPES.includes(scope))) {
        throw new TypeError(`the scopes must be a list of ${SCOPES.join(", ")}`);
      }
      const user = text("userId", options?.userId ?? session);
      for (const scope of scopes.filter((wanted) => !mounts.has(wanted))) {
        const owner = scope === "agent" ? (config.agent_name ?? "assistant") : scope === "user" ? user : session;
        const folder = join(base, scope, fileName(owner));
        await mkdir(folder, { recursive: true });
        mounts.set(scope, { folder, committed: await survey(folder, maxSize) });
      }
      sessions.set(session, mounts);
      return { paths: Object.fromEntries(scopes.map((scope) => [scope, mounts.get(scope).folder])) };
    },

    /** @param {string} session */
    async commit(session) {
      const commits = [...mountsOf(session)].map(async ([scope, mount]) => [scope, await commitMount(mount, maxSize)]);
      return { scopes: Object.fromEntries(await Promise.all(commits)) };
    },

    /** Forgets the mounts, and leaves the files. @param {string} session */
    async cleanup(session) {
      sessions.delete(text("the session id", session));
    },

    /** @param {string} session */
    activeMounts: (session) => [...mountsOf(session).keys()],
  };
}
