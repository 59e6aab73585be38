fn main() -> __CRATE__::Result<()> {
    __CRATE__::Provider::connect(std::env::vars().collect())?.serve()
}
