fn main() -> std::io::Result<()> {
    clausal_kit::service::serve::<notifications_console::Console>()
}
