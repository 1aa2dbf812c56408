//! The `rmo` command.

#[global_allocator]
static ALLOCATOR: rmo::CountingAllocator = rmo::CountingAllocator;

fn main() -> std::process::ExitCode {
    rmo::cli::main(&rmo::Registry::default())
}
