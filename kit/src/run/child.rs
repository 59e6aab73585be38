//! A child that leads a process group, which ends with it.

use std::io;
use std::process::{Child, Command, ExitStatus, Stdio};

use super::watch::Process;

pub struct Group(Child);

impl Group {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map(Self)
    }

    #[cfg(unix)]
    fn end(&self, by_force: bool) {
        use rustix::process::{Pid, Signal, kill_process_group};
        let _gone_already =
            kill_process_group(Pid::from_child(&self.0), if by_force { Signal::KILL } else { Signal::TERM });
    }

    /// A console program on Windows takes no request to end.
    #[cfg(not(unix))]
    fn end(&self, _by_force: bool) {
        let id = std::format!("{}", self.0.id());
        let _gone_already = Command::new("taskkill").args(["/T", "/F", "/PID", &id]).output();
    }
}

impl Process for Group {
    fn child(&mut self) -> &mut Child {
        &mut self.0
    }

    fn status(&mut self) -> io::Result<Option<ExitStatus>> {
        self.0.try_wait()
    }

    fn ask_to_end(&mut self) {
        self.end(false);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.end(true);
        // It may have left its group.
        let _gone_already = self.0.kill();
        let _reaped = self.0.wait();
    }
}
