import { execFileSync } from "node:child_process";
import { realpathSync } from "node:fs";
import { join } from "node:path";

const STATUSES: Record<string, string> = { A: "added", D: "deleted" };

/** Where an environment's files are. This one is a git worktree: put your own kind here. */
export class Workspace {
  readonly root: string;
  private branch: string;
  /** The commit that it began at. */
  private base: string;

  static location(project: string, name: string): string {
    if (!/^[\w-]+$/.test(name)) throw new Error("name the environment with letters, digits, `-` and `_`");
    return join(realpathSync(project), ".worktree", name);
  }

  constructor(
    private project: string,
    name: string,
  ) {
    this.root = Workspace.location(project, name);
    this.branch = `codebolt/${name}`;
    const isKept = git(project, "branch", "--list", this.branch) !== "";
    git(project, "worktree", "add", this.root, ...(isKept ? [] : ["-b"]), this.branch);
    this.base = git(this.root, "rev-parse", "HEAD").trim();
  }

  /** A branch with commits of its own stays, and the next start takes it up. */
  remove(): void {
    git(this.project, "worktree", "remove", "--force", this.root);
    if (git(this.project, "branch", "--list", this.branch, "--merged")) git(this.project, "branch", "-d", this.branch);
  }

  changes() {
    const pairs = this.compare("--name-status", "-z").matchAll(/([^\0]+)\0([^\0]+)\0/g);
    return Array.from(pairs, ([, letter = "", path]) => ({ path, status: STATUSES[letter] ?? "modified" }));
  }

  patch(): string {
    return this.compare("--patch", "--binary");
  }

  push(): void {
    git(this.root, "push", "origin", this.branch);
  }

  /** Git compares only the files that it has been told of. */
  private compare(...form: string[]): string {
    git(this.root, "add", "--all");
    return git(this.root, "diff-index", "--cached", "--no-renames", ...form, this.base);
  }
}

/** With no shell, so that a name is only ever a name. */
function git(cwd: string, ...args: string[]): string {
  return execFileSync("git", args, { cwd, encoding: "utf8", stdio: "pipe", maxBuffer: Infinity });
}
