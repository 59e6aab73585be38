//! `clausal mock`.

mod dialogue;
mod examples;
mod one_way;
#[cfg(all(target_os = "linux", feature = "record"))]
mod real;

use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support::{Project, Ran};

/// A mock in `bin/` of a git repository.
struct Mock {
    project: Project,
    cli: String,
}

impl Mock {
    #[track_caller]
    fn new(args: &[&str]) -> Self {
        let project = Project::bare();
        std::fs::create_dir(project.path(".git")).unwrap();
        let ran = project.clausal(&[&["mock", "--dir", "bin"], args].concat()).exits(0);
        assert!(ran.stdout.ends_with(&format!("/bin/{}\n", args[0])));
        Self { project, cli: args[0].into() }
    }

    fn command(&self, args: &[impl AsRef<std::ffi::OsStr>]) -> Command {
        let mut command = Command::new(self.project.path(&format!("bin/{}", self.cli)));
        command.args(args).env_clear().current_dir(self.project.root()).stdin(Stdio::null());
        command
    }

    fn run(&self, args: &str) -> Ran {
        Ran::of(&mut self.command(&args.split(' ').collect::<Vec<_>>()))
    }

    fn calls(&self) -> Vec<Value> {
        events(&self.project.read("bin/calls.jsonl"))
    }
}

fn events(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
