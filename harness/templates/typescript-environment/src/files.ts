import * as fs from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";

import type { Frame } from "./socket";

/** The `message` of the reply to a file request. */
export function serveFiles(root: string, frame: Frame): unknown {
  const path = (key: string) => locate(root, frame[key]);
  const target = (key: string) => {
    fs.mkdirSync(dirname(path(key)), { recursive: true });
    return path(key);
  };
  switch (frame.type) {
    case "providerGetFullProject":
      return { root, structure: tree(root, root) };
    case "providerGetTreeChildren":
      return children(root, frame.path === "root" ? root : path("path"));
    case "providerReadFile":
      return fs.readFileSync(path("path"), "utf8");
    case "providerWriteFile":
      return fs.writeFileSync(target("path"), frame.content);
    case "providerCreateFolder":
      return void fs.mkdirSync(path("path"), { recursive: true });
    case "providerDeleteFile":
      return fs.unlinkSync(path("path"));
    case "providerDeleteFolder":
      return fs.rmSync(path("path"), { recursive: true });
    case "providerRenameItem":
      return fs.renameSync(path("oldPath"), target("newPath"));
    case "providerCopyFile":
    case "providerCopyFolder":
      return fs.cpSync(path("sourcePath"), target("destinationPath"), { recursive: true, filter: (it) => !isLink(it) });
    default:
      throw new Error(`${frame.type} is not supported`);
  }
}

/** Refuses the workspace itself, what lies outside, links, and `.git`, which says what programs git runs. */
function locate(root: string, path: string): string {
  let reached = root;
  for (const part of relative(root, resolve(root, path)).split(sep)) {
    reached = join(reached, part);
    const isRefused = ["", "..", ".git"].includes(part.toLowerCase()) || isLink(reached);
    if (isRefused) throw new Error(`${path} is outside the workspace`);
  }
  return reached;
}

function isLink(path: string): boolean {
  return fs.lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ?? false;
}

function children(root: string, folder: string) {
  const names = fs.readdirSync(folder).filter((name) => name !== ".git");
  return names.map((name) => {
    const path = join(folder, name);
    const facts = fs.lstatSync(path);
    const lastModified = facts.mtime.toISOString();
    return { id: relative(root, path), name, path, isFolder: facts.isDirectory(), size: facts.size, lastModified };
  });
}

function tree(root: string, folder: string): object[] {
  return children(root, folder).map((item) => (item.isFolder ? { ...item, children: tree(root, item.path) } : item));
}
