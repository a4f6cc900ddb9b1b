fn main() -> std::process::ExitCode {
    git_config_blame::config_blame()
}
