// Serves an ES module that exports `create(config)` over clausal's service protocol:  node bridge.mjs MODULE
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { createRequire, syncBuiltinESMExports } from "node:module";
import { relative, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as pause } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";

/**
 * @typedef {Record<string, unknown>} Members
 * @typedef {string | { module: string, name: string | null, dependencies: Dependencies }} Module
 * @typedef {{ [name: string]: Module | Module[] }} Dependencies
 * @typedef {("config" | "name" | "dependencies")[]} Order
 * @typedef {{ op: "create", config: { dir: string }, name: string, dependencies: Dependencies, order: Order | null, methods: string[] }} Create
 * @typedef {{ callbacks: number, patience: number, linger: number }} Wait
 * @typedef {{ op: "call", method: string, args: unknown[], dates?: string[], sync?: boolean, wait?: Wait }} Call
 * @typedef {{ op: "map", module: string }} ReadMap
 * @typedef {{ id: number, instance: string } & (Create | Call | ReadMap)} Request
 * @typedef {{ service: Members, methods: string[], dir?: string, returned: Function[], callbacks: number }} Instance
 */

const MOST_STREAMED = 100_000;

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

/**
 * The instances of some dependencies. As in AX, all that name one module share its instance.
 * @param {Dependencies} dependencies @param {unknown} config @param {Map<string, Members>} made @returns {Promise<Members>}
 */
async function createAll(dependencies, config, made = new Map()) {
  /** @param {Module | Module[]} wanted @returns {Promise<unknown>} */
  async function createOne(wanted) {
    if (Array.isArray(wanted)) {
      const all = [];
      for (const one of wanted) all.push(await createOne(one));
      return all;
    }
    const { module, name, dependencies: own } = typeof wanted === "string" ? { module: wanted } : wanted;
    const key = JSON.stringify([resolve(module), name]);
    if (!made.has(key)) {
      const rest = own ? [name ?? undefined, await createAll(own, config, made)] : [];
      made.set(key, await createFrom(module, [config, ...rest]));
    }
    return made.get(key);
  }
  /** @type {Members} */
  const all = {};
  for (const [name, wanted] of Object.entries(dependencies)) all[name] = await createOne(wanted);
  return all;
}

/** The method of a name such as `get` or `documents.put`, bound to its owner. @param {Members} service @param {string} name */
function methodAt(service, name) {
  const path = name in service ? [name] : name.split(".");
  const owner = path.slice(0, -1).reduce((/** @type {any} */ outer, member) => outer?.[member], service);
  const method = owner?.[String(path.at(-1))];
  return typeof method === "function" ? (/** @type {unknown[]} */ ...args) => method.apply(owner, args) : undefined;
}

/** What it has of the declared methods, and its own and its classes'. @param {Members} service @param {string[]} declared */
function methodsOf(service, declared = []) {
  const names = [...declared];
  for (let owner = service; owner && owner !== Object.prototype; owner = Object.getPrototypeOf(owner)) {
    names.push(...Object.getOwnPropertyNames(owner));
  }
  return [...new Set(names)].filter((name) => name !== "constructor" && methodAt(service, name));
}

/** What a value is, if JSON would show it as less. @param {any} value */
function lostInJson(value) {
  if (typeof value === "symbol") return "a symbol";
  if (typeof value === "number") return Number.isFinite(value) ? undefined : `the number ${value}`;
  if (typeof value !== "object" || value === null || Array.isArray(value)) return undefined;
  if (typeof value.then === "function") return "a promise";
  if (isStream(value)) return "a stream";
  const isPlain = [null, Object.prototype].includes(Object.getPrototypeOf(value));
  const hides = value instanceof Error || (!isPlain && !ArrayBuffer.isView(value) && Object.keys(value).length === 0);
  return hides ? `an object of the class ${value.constructor?.name}` : undefined;
}

/** @param {any} value */
function isStream(value) {
  if (typeof value !== "object" || value === null) return false;
  return Symbol.asyncIterator in value || (Symbol.iterator in value && typeof value.next === "function");
}

/**
 * A value as JSON: a date becomes ISO text, and a function or what cannot cross a marker.
 * With `streams`, a stream becomes an empty list, and is added there to be read into it.
 * @param {any} value @param {Instance} instance @param {[AsyncIterable<unknown>, unknown[]][]} [streams]
 * @param {unknown[]} around @returns {unknown}
 */
function encode(value, instance, streams, around = []) {
  if (around.includes(value)) return { $opaque: "a cycle" };
  const inner = (/** @type {unknown} */ part) => encode(part, instance, streams, [...around, value]);
  if (typeof value === "function") return { $function: instance.returned.push(value) > 0 };
  if (typeof value === "bigint") return String(value);
  if (streams && isStream(value)) {
    /** @type {unknown[]} */
    const items = [];
    streams.push([value, items]);
    return items;
  }
  if (value instanceof Set) return inner([...value]);
  if (value instanceof Map) {
    const hasPlainKeys = [...value.keys()].every((key) => ["string", "number", "boolean"].includes(typeof key));
    return hasPlainKeys ? inner(Object.fromEntries(value)) : { $opaque: "a map with objects as keys" };
  }
  if (value instanceof Date && Number.isNaN(value.getTime())) return { $opaque: "an invalid date" };
  const json = typeof value?.toJSON === "function" ? value.toJSON() : value;
  const lost = lostInJson(json);
  if (lost) return { $opaque: lost };
  if (typeof json !== "object" || json === null) return json;
  if (Array.isArray(json)) return Array.from(json, inner);
  return Object.fromEntries(Object.entries(json).map(([name, part]) => [name, inner(part)]));
}

/** A result as JSON, with each stream in it read to its end. @param {unknown} result @param {Instance} instance */
async function encodeWhole(result, instance) {
  /** @type {[AsyncIterable<unknown>, unknown[]][]} */
  const streams = [];
  const encoded = encode(result, instance, streams);
  let count = 0;
  for (const [stream, items] of streams) {
    for await (const item of stream) {
      if (++count > MOST_STREAMED) return { $opaque: `a stream of over ${MOST_STREAMED} items` };
      items.push(encode(item, instance, streams));
    }
  }
  return encoded ?? null;
}

/** @param {unknown} value @param {string} pointer @param {Call} call @param {Instance} instance @returns {unknown} */
function decode(value, pointer, call, instance) {
  if (typeof value === "string" && call.dates?.includes(pointer)) return new Date(value);
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item, index) => decode(item, `${pointer}/${index}`, call, instance));
  if ("$function" in value) {
    const callback = ++instance.callbacks;
    const { throws, calls } = /** @type {{ throws?: string, calls?: string }} */ (value);
    return (/** @type {unknown[]} */ ...args) => {
      calledBack.push({ callback, args: encode(args, instance) });
      if (calls) returnedFunction(instance, calls)?.();
      if (throws) throw new Error(throws);
    };
  }
  const members = Object.entries(value);
  return Object.fromEntries(members.map(([name, part]) => [name, decode(part, `${pointer}/${name}`, call, instance)]));
}

/** `$1` is the first. @param {Instance} instance @param {string} name */
const returnedFunction = (instance, name) => instance.returned[Number(/^\$(\d+)$/.exec(name)?.[1]) - 1];

/** Gives the module time to call back after its call has returned. @param {Wait} wait */
async function settle({ callbacks, patience, linger }) {
  const deadline = performance.now() + patience;
  while (calledBack.length < callbacks && performance.now() < deadline) await pause(2);
  if (linger > 0) await pause(linger);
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
    instances.set(request.instance, { service, methods: methodsOf(service), returned: [], callbacks: 0 });
    const base = pathToFileURL(resolve(request.module));
    const entries = Object.entries(map).flatMap(([category, names]) =>
      Object.entries(names).map(([name, entry]) => [`${category}/${name}`, sourceOf(entry, base)]),
    );
    return { entries: Object.fromEntries(entries), resolves: "resolveProviderPath" in service };
  }
  if (request.op === "create") {
    // AX's own providers find their folder here, and not in the config.
    process.env.AX_HOME = request.config.dir;
    const given = { ...request, dependencies: await createAll(request.dependencies, request.config) };
    /** @type {Order} */
    const order = request.order ?? ["config", "name", "dependencies"];
    const service = await createFrom(process.argv[2] ?? "index.mjs", order.map((name) => given[name]));
    const methods = methodsOf(service, request.methods);
    instances.set(request.instance, { service, methods, dir: request.config.dir, returned: [], callbacks: 0 });
    return methods;
  }
  const instance = instances.get(request.instance);
  if (!instance) throw new Error("no such instance has been created");
  if (instance.dir) process.env.AX_HOME = instance.dir;
  const name = request.method;
  const isOwn = instance.methods.includes(name);
  const method = isOwn ? methodAt(instance.service, name) : returnedFunction(instance, name);
  if (!method) throw new Error(`unknown method \`${name}\``);
  try {
    const returned = method(.../** @type {unknown[]} */ (decode(request.args, "", request, instance)));
    const result = await returned;
    if (request.sync && typeof returned?.then === "function") {
      throw new Error(`\`${name}\` returned a promise, which the host does not await: it must not be async`);
    }
    return await encodeWhole(result, instance);
  } finally {
    if (request.wait && instance.callbacks > 0) await settle(request.wait);
  }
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
