// Serves an ES module that exports `create(config)` over clausal's service protocol:  node bridge.mjs MODULE
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { createRequire, syncBuiltinESMExports } from "node:module";
import { relative, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath, pathToFileURL } from "node:url";

/**
 * @typedef {Record<string, unknown>} Members
 * @typedef {{ op: "create", config: { dir: string }, name: string, dependencies: Record<string, string> }} Create
 * @typedef {{ op: "call", method: string, args: unknown[], dates: string[] }} Call
 * @typedef {{ op: "map", module: string }} ReadMap
 * @typedef {{ id: number, instance: string } & (Create | Call | ReadMap)} Request
 * @typedef {{ service: Members, dir?: string, returned: Function[], callbacks: number }} Instance
 */

/** @type {Map<string, Instance>} */
const instances = new Map();
/** What the module has passed to callbacks since the last reply. @type {{ callback: number, args: unknown }[]} */
const calledBack = [];

// What the module logs goes to stderr. What it writes straight to descriptor 1 is no reply, so the host passes it over.
const writeOut = process.stdout.write.bind(process.stdout);
process.stdout.write = process.stderr.write.bind(process.stderr);

/** The paths that the sandbox has kept the module from writing since the last reply. @type {unknown[]} */
const denied = [];

/** Notes each refusal of a function of `fs`, as the module may well swallow it. @param {Function} write */
function watched(write) {
  const note = (/** @type {any} */ error) => ["EACCES", "EROFS"].includes(error?.code) && denied.push(error.dest ?? error.path);
  return new Proxy(write, {
    apply(_, self, args) {
      const onlyReads = write.name.startsWith("open") && !(typeof args[1] === "string" && /[wa+]/.test(args[1]));
      if (onlyReads) return write.apply(self, args);
      const done = args.at(-1);
      const noteFirst = (/** @type {unknown[]} */ ...outcome) => (note(outcome[0]), done(...outcome));
      if (typeof done === "function") args[args.length - 1] = noteFirst;
      /** @param {unknown} error */
      const rethrow = (error) => {
        note(error);
        throw error;
      };
      try {
        const result = write.apply(self, args);
        return result instanceof Promise ? result.catch(rethrow) : result;
      } catch (error) {
        return rethrow(error);
      }
    },
  });
}

const WRITES = /^((append|copy|write)File|cp|(sym|un)?link|mkdir|mkdtemp|open|rename|rm|rmdir|truncate)(Sync)?$/;
for (const functions of /** @type {Record<string, any>[]} */ ([fs, fs.promises])) {
  for (const name of Object.keys(functions)) if (WRITES.test(name)) functions[name] = watched(functions[name]);
}
syncBuiltinESMExports();

/** @param {unknown} error */
const describe = (error) => (error instanceof Error ? error.message : String(error));

/** Node tells where a syntax error is only when it dies of it, so a second one is made to. @param {string} url */
function dyingWords(url) {
  const args = [...process.execArgv, "--input-type=module", "--eval", `import ${JSON.stringify(url)}`];
  return spawnSync(process.execPath, args, { encoding: "utf8", timeout: 3000 }).stderr ?? "";
}

/** @param {string} file @returns {Promise<Members>} */
async function load(file) {
  const url = pathToFileURL(resolve(file)).href;
  try {
    return await import(url);
  } catch (error) {
    const trace = error instanceof SyntaxError ? dyingWords(url) : String(Object(error).stack);
    const [, source, line] = /(file:\/\/\S+?):(\d+)/.exec(trace) ?? [];
    const place = source && source !== import.meta.url ? `${relative(".", fileURLToPath(source))}:${line}` : file;
    throw new Error(`cannot load ${place}: ${String(error)}`, { cause: error });
  }
}

/** @param {string} file @param {unknown[]} args @returns {Promise<Members>} */
async function createFrom(file, args) {
  const { create } = await load(file);
  if (typeof create !== "function") throw new Error(`${file} exports no function named create`);
  const service = await create(...args);
  if (Object(service) !== service) throw new Error(`create in ${file} returned ${service}, and not an object`);
  return service;
}

/** Its own methods and those of its classes, but none that every object has. @param {Members} service */
function methodsOf(service) {
  const names = [];
  for (let owner = service; owner && owner !== Object.prototype; owner = Object.getPrototypeOf(owner)) {
    names.push(...Object.getOwnPropertyNames(owner));
  }
  return [...new Set(names)].filter((name) => name !== "constructor" && typeof service[name] === "function");
}

/** A value as JSON: a date becomes ISO text, and a function a marker. @param {unknown} value @param {Instance} instance */
function encode(value, instance) {
  const json = JSON.stringify(value, (_, part) => {
    if (typeof part === "function") return { $function: instance.returned.push(part) > 0 };
    if (typeof part === "bigint") return String(part);
    if (part instanceof Map) return Object.fromEntries(part);
    return part instanceof Set ? [...part] : part;
  });
  return JSON.parse(json ?? "null");
}

/** @param {unknown} value @param {string} pointer @param {Call} call @param {Instance} instance @returns {unknown} */
function decode(value, pointer, call, instance) {
  if (typeof value === "string" && call.dates.includes(pointer)) return new Date(value);
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item, index) => decode(item, `${pointer}/${index}`, call, instance));
  if ("$function" in value) {
    const callback = ++instance.callbacks;
    return (/** @type {unknown[]} */ ...args) => void calledBack.push({ callback, args: encode(args, instance) });
  }
  const members = Object.entries(value);
  return Object.fromEntries(members.map(([name, part]) => [name, decode(part, `${pointer}/${name}`, call, instance)]));
}

/** The file of an entry in an AX-style map, which says `.js` for a source in `.ts`. @param {string} entry @param {URL} map */
function sourceOf(entry, map) {
  try {
    const file = /^[./]/.test(entry) ? fileURLToPath(new URL(entry, map)) : createRequire(map).resolve(entry);
    return [file, file.replace(/\.(m?)js$/, ".$1ts")].find(fs.existsSync) ?? null;
  } catch {
    return null;
  }
}

/** @param {Request} request @returns {Promise<unknown>} */
async function answer(request) {
  if (request.op === "map") {
    const service = await load(request.module);
    const map = /** @type {Record<string, Record<string, string>> | undefined} */ (service.PROVIDER_MAP);
    if (!map) throw new Error("it exports no PROVIDER_MAP");
    instances.set(request.instance, { service, returned: [], callbacks: 0 });
    const base = pathToFileURL(resolve(request.module));
    const entries = Object.entries(map).flatMap(([category, names]) =>
      Object.entries(names).map(([name, entry]) => [`${category}/${name}`, sourceOf(entry, base)]),
    );
    return { entries: Object.fromEntries(entries), resolves: "resolveProviderPath" in service };
  }
  if (request.op === "create") {
    // AX's own providers find their folder here, and not in the config.
    process.env.AX_HOME = request.config.dir;
    /** @type {Members} */
    const dependencies = {};
    for (const [name, file] of Object.entries(request.dependencies)) {
      dependencies[name] = await createFrom(file, [request.config]);
    }
    const service = await createFrom(process.argv[2] ?? "index.mjs", [request.config, request.name, dependencies]);
    instances.set(request.instance, { service, dir: request.config.dir, returned: [], callbacks: 0 });
    return methodsOf(service);
  }
  const instance = instances.get(request.instance);
  if (!instance) throw new Error("no such instance has been created");
  if (instance.dir) process.env.AX_HOME = instance.dir;
  const { service, returned } = instance;
  const isOwn = methodsOf(service).includes(request.method);
  const method = isOwn ? service[request.method] : returned[Number(/^\$(\d+)$/.exec(request.method)?.[1]) - 1];
  if (typeof method !== "function") throw new Error(`unknown method \`${request.method}\``);
  return encode(await method.apply(service, decode(request.args, "", request, instance)), instance);
}

/** @param {number} id @param {{ result: unknown } | { error: string }} outcome */
function reply(id, outcome) {
  // Half of a surrogate pair is valid in a JavaScript string, but not in the host's.
  const whole = (/** @type {string} */ _, /** @type {unknown} */ part) =>
    typeof part === "string" ? Buffer.from(part).toString() : part;
  const message = { reply: id, ...outcome, callbacks: calledBack.splice(0), denied: denied.splice(0) };
  writeOut(`\n${JSON.stringify(message, whole)}\n`);
}

process.on("uncaughtException", (error) => {
  console.error(`uncaught: ${describe(error).replaceAll("\n", " ")}`);
  process.exit(1);
});

reply(0, { result: { protocol: 1 } });
for await (const line of createInterface({ input: process.stdin })) {
  /** @type {Request} */
  const request = JSON.parse(line);
  try {
    reply(request.id, { result: await answer(request) });
  } catch (error) {
    reply(request.id, { error: describe(error) });
  }
}
process.exit();
