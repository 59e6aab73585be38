//! One generated test for each provider and check, named `<provider>::<check id>`.

fn main() -> std::process::ExitCode {
    clausal::test_main()
}
