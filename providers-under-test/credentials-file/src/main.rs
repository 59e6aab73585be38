fn main() -> std::io::Result<()> {
    clausal_kit::service::serve::<credentials_file::Credentials>()
}
