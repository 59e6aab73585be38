fn main() -> std::io::Result<()> {
    clausal_kit::service::serve::<__CRATE__::Store>()
}
