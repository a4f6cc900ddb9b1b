//! This program keeps the system's allocator, which is ready sooner. See `cli/entry_points.rs`.

fn main() -> std::process::ExitCode {
    git_config_blame::merge_driver_or_whole_program()
}
