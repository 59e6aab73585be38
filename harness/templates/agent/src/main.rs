use std::env::var;

fn main() -> __CRATE__::Result<()> {
    __CRATE__::serve(&var("SOCKET_PORT")?, &var("agentId")?)
}
