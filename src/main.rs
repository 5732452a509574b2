fn main() -> std::process::ExitCode {
    drillboard::main()
}
