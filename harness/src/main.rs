fn main() -> std::process::ExitCode {
    clausal::main()
}
