use std::env;

fn main() -> tool_loop::Result<()> {
    let port = env::var("SOCKET_PORT").map_err(|_| "SOCKET_PORT is not set")?.parse()?;
    tool_loop::run(port, |name| env::var(name).ok())
}
