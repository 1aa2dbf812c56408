//! The `rmo` command.

fn main() -> std::process::ExitCode {
    rmo::cli::main()
}
