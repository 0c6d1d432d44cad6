fn main() -> std::process::ExitCode {
    tfguard::main()
}
