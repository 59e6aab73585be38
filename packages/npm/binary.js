import { createRequire } from "node:module";

/** The path of the program, which a package for this platform holds. */
export function binary() {
  const name = `clausal-${process.platform}-${process.arch}`;
  try {
    return createRequire(import.meta.url).resolve(`${name}/bin/clausal${process.platform === "win32" ? ".exe" : ""}`);
  } catch (cause) {
    throw new Error(`the package ${name} is missing: install its .tgz file together with that of clausal`, { cause });
  }
}
