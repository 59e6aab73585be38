//! Running a crate's compiled tests. Cargo would run them with its own rights to the stage.

use std::path::Path;
use std::time::Instant;

use super::{Artifact, Stage};
use crate::launch::{Access, Launch, Mount};
use crate::sys::files::write_atomically;
use crate::sys::process::Finished;
use crate::sys::{IoContext, Result, Scratch};

impl Stage {
    /// Runs each test executable over a copy of the provider's folder. The status is the first that is no success.
    pub fn test(
        &self,
        access: &Access,
        artifacts: &[Artifact],
        adjust: impl Fn(&mut Launch),
    ) -> Result<Option<Finished>> {
        let (scratch, started) = (Scratch::new()?, Instant::now());
        let (dir, tools) = (self.provider_dir(), self.toolchain.sysroot().join("bin"));
        let copy = scratch.path().join("provider");
        for file in walkdir::WalkDir::new(&dir).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
            let contents = std::fs::read(file.path()).cannot("read", file.path())?;
            write_atomically(&copy.join(file.path().strip_prefix(&dir).unwrap_or(file.path())), contents)?;
        }
        let own = || artifacts.iter().filter(|artifact| artifact.is_provider);
        let executables: Vec<&Path> = own().filter_map(|artifact| artifact.executable.as_deref()).collect();
        let mut tests: Vec<_> = own().filter(|it| it.is_test).filter_map(|it| it.executable.as_deref()).collect();
        tests.sort();

        let mut all: Option<Finished> = None;
        for test in tests {
            let mut launch = access.executable(test);
            Access::equip(&mut launch, scratch.path(), &[&tools])?;
            launch.mount(executables.iter().copied().chain([self.toolchain.sysroot()]).map(Mount::read));
            launch.mount([Mount::Write { from: copy.clone(), at: dir.clone() }]);
            // `CARGO_TARGET_TMPDIR` is one of these.
            let temporary = [Path::new("tmp").into(), Path::new(self.toolchain.field("host")).join("tmp")];
            let at = |folder: std::path::PathBuf| self.root.join("target").join(folder);
            launch.mount(temporary.map(|folder| Mount::Write { from: scratch.path().join("tmp"), at: at(folder) }));
            launch.command.arg("--quiet").current_dir(&dir).env("CARGO_MANIFEST_DIR", &dir);
            adjust(&mut launch);
            let mut ran = launch.run(self.limits.tool_time().saturating_sub(started.elapsed()))?;
            if let Some(status) = ran.status.filter(|status| status.code().is_none()) {
                ran.stderr += &format!("a test was killed ({status})\n");
            }
            all = Some(match all {
                Some(earlier) => Finished {
                    status: if earlier.succeeded() { ran.status } else { earlier.status },
                    stdout: earlier.stdout + &ran.stdout,
                    stderr: earlier.stderr + &ran.stderr,
                },
                None => ran,
            });
        }
        Ok(all)
    }
}
