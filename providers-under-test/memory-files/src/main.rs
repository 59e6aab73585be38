fn main() -> std::io::Result<()> {
    clausal_kit::service::serve::<memory_files::Files>()
}
