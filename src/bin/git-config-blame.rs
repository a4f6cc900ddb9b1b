//! The allocator is chosen here and not in the library, so that `git-unit` need not start it. See `cli/entry_points.rs`.

/// Parsing allocates a great many small values, on every core.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    git_config_blame::whole_program(|| mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0))
}
