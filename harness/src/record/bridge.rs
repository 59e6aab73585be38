//! The part of clausal that runs inside the sandbox: it leads the CLI to the model, and reports how it ended.

use std::ffi::OsString;
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use super::confine::{EXCHANGE, PORT, SOCKET};
use super::{model, runner};

pub fn run(report: &str, name: &str, program: &Path, args: &[OsString]) -> io::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, PORT))?;
    listener.set_nonblocking(true)?;
    let runtime = model::runtime()?;
    std::thread::spawn(move || runtime.block_on(forward(listener)));
    let exit = match Command::new(program).arg0(name).args(args).status() {
        Ok(status) => runner::exit_code(status),
        Err(error) => Err(format!("could not start in the sandbox: {error}. Show it a missing folder with --mount")),
    };
    std::fs::write(Path::new(EXCHANGE).join(report), serde_json::to_string(&exit)?)
}

async fn forward(listener: TcpListener) -> io::Result<()> {
    let listener = tokio::net::TcpListener::from_std(listener)?;
    loop {
        let (mut cli, _) = listener.accept().await?;
        tokio::spawn(async move {
            let mut model = tokio::net::UnixStream::connect(Path::new(EXCHANGE).join(SOCKET)).await?;
            tokio::io::copy_bidirectional(&mut cli, &mut model).await
        });
    }
}
