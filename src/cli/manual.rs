//! Man pages, shell completions and the command reference, all made from the definitions of the flags.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Command;
use clap_complete::Shell;

use super::exit::Exit;
use crate::report;

/// Every command and subcommand, under the name of its man page, such as `git-unit-live-apply`.
fn man_pages(programs: [Command; 2]) -> Vec<(String, Command)> {
    fn add(name: &str, command: &Command, pages: &mut Vec<(String, Command)>) {
        pages.push((name.to_owned(), command.clone()));
        for subcommand in command.get_subcommands() {
            add(&format!("{name}-{}", subcommand.get_name()), subcommand, pages);
        }
    }
    let mut pages = Vec::new();
    for program in programs {
        let mut program = program.disable_help_subcommand(true);
        program.build();
        add(program.get_name(), &program, &mut pages);
    }
    pages
}

/// Install the man pages, which `git unit --help` and `git help config-blame` show
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  git unit man\n  git unit man /usr/local/share/man/man1")]
pub struct ManArgs {
    /// Where to write them [default: ../share/man/man1 from this program, where man looks if that is on PATH]
    dir: Option<PathBuf>,
}

impl ManArgs {
    pub(super) fn run(self, programs: [Command; 2]) -> Result<Exit> {
        let dir = match self.dir {
            Some(dir) => dir,
            None => std::env::current_exe()?.ancestors().nth(2).context("name a directory")?.join("share/man/man1"),
        };
        let pages = man_pages(programs);
        for (name, command) in &pages {
            let write = || {
                std::fs::create_dir_all(&dir)?;
                std::fs::write(dir.join(format!("{name}.1")), roff(name, command)?)
            };
            write().with_context(|| format!("cannot write the man pages in {}", dir.display()))?;
        }
        Exit::Done.after(report::lines([format!("Wrote {} man pages in {}", pages.len(), dir.display())]))
    }
}

/// The source of one man page.
fn roff(name: &str, command: &Command) -> std::io::Result<Vec<u8>> {
    let without_examples = command.clone().display_name(name.to_owned()).after_help(None::<&str>);
    let mut page = Vec::new();
    let source = concat!(env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION"));
    clap_mangen::Man::new(without_examples)
        .title(name.to_uppercase())
        .source(source)
        .manual("Git Manual")
        .render(&mut page)?;
    // Examples keep their lines and their plain quotes, so that they can be copied.
    let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let escape = |line: &str| format!("\\&{}\n", line.replace('\\', "\\e").replace('-', "\\-").replace('\'', "\\(aq"));
    page.extend(format!(".SH EXAMPLES\n.nf\n{}.fi\n", examples.lines().map(escape).collect::<String>()).bytes());
    Ok(page)
}

/// Print a script that completes both programs in a shell
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  source <(git unit completions bash)\n  git unit completions fish | source")]
pub struct CompletionsArgs {
    /// The shell
    shell: Shell,
}

/// Git's own completion for Bash calls `_git_unit` for `git unit`, with words that start at `git`. The generated script is
/// for the name without hyphens, because with them `clap_complete` does not find the subcommands.
const BASH_BRIDGE: &str = r#"
_WORD() {
    local at=${__git_cmd_idx:-1}
    local COMP_CWORD=$((COMP_CWORD - at)) COMP_WORDS=(NAME "${COMP_WORDS[@]:at+1}")
    _BARE NAME "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"
    compopt +o nospace 2>/dev/null || true
}
complete -F _BARE -o bashdefault -o default NAME
"#;

impl CompletionsArgs {
    pub(super) fn run(self, programs: [Command; 2]) -> Result<Exit> {
        let mut script = Vec::new();
        for mut program in programs {
            let name = program.get_name().to_owned();
            if self.shell != Shell::Bash {
                clap_complete::generate(self.shell, &mut program, &name, &mut script);
                continue;
            }
            let unhyphenated = name.replace('-', "");
            clap_complete::generate(self.shell, &mut program, &unhyphenated, &mut script);
            let bridge = BASH_BRIDGE.replace("WORD()", &format!("{}()", name.replace('-', "_")));
            script.extend(bridge.replace("BARE", &unhyphenated).replace("NAME", &name).bytes());
        }
        Exit::Done.after(report::bytes(&script))
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::cli::programs;

    #[test]
    fn every_command_has_an_example_of_itself() {
        for (name, command) in man_pages(programs()) {
            let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(examples.contains("Example") && examples.contains(command.get_bin_name().unwrap()), "{name}");
        }
    }

    /// The row of one argument in the reference.
    fn flag(arg: &clap::Arg) -> String {
        let short = arg.get_short().map_or(String::new(), |short| format!("-{short}, "));
        let values = arg.get_possible_values().iter().map(|value| format!("`{}`", value.get_name())).join(", ");
        let values =
            if values.is_empty() || !arg.get_action().takes_values() { String::new() } else { format!(": {values}") };
        let default = arg.get_default_values().first().filter(|_| arg.get_action().takes_values());
        let default = default.map_or(String::new(), |value| format!(" [default: {}]", value.display()));
        format!("| `{short}{arg}` | {}{values}{default} |\n", arg.get_help().unwrap().to_string().replace("*.", "\\*."))
    }

    /// Compares `docs/commands.md` with the help texts. `UPDATE=1 cargo test reference` writes it anew.
    #[test]
    fn the_reference_is_current() {
        let mut text = "# Commands\n\nThis page is generated from the programs' own help.\n".to_owned();
        let mut shared = indexmap::IndexMap::<String, indexmap::IndexSet<String>>::new();
        for (_, mut command) in man_pages(programs()) {
            let usage = command.render_usage().to_string().replace("Usage: ", "");
            let (name, about) = (command.get_bin_name().unwrap(), command.get_about().unwrap().to_string());
            text += &format!(
                "\n## {name}\n\n{}.\n\n```text\n{usage}\n\n{}\n```\n",
                about.trim_end_matches('.'),
                command.get_after_help().unwrap()
            );
            let all = command.get_arguments().filter(|arg| !["help", "version"].contains(&arg.get_id().as_str()));
            let all = all.filter(|arg| !arg.is_hide_set());
            let (common, own): (Vec<_>, Vec<_>) =
                all.partition(|arg| matches!(arg.get_help_heading(), Some("Writing" | "Merging")));
            if !own.is_empty() {
                text += &format!("\n| Argument | Meaning |\n|---|---|\n{}", own.into_iter().map(flag).join(""));
            }
            let link = |heading: &str| format!("[{0}](#flags-for-{0})", heading.to_lowercase());
            if !common.is_empty() {
                text += &format!(
                    "\nIt takes the flags for {}.\n",
                    common.iter().filter_map(|arg| arg.get_help_heading()).unique().map(link).join(" and ")
                );
            }
            for arg in common {
                shared.entry(arg.get_help_heading().unwrap().to_lowercase()).or_default().insert(flag(arg));
            }
        }
        for (heading, flags) in shared {
            text +=
                &format!("\n## Flags for {heading}\n\n| Argument | Meaning |\n|---|---|\n{}", flags.iter().join(""));
        }
        let file = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/commands.md");
        if std::env::var_os("UPDATE").is_some() {
            std::fs::write(file, &text).unwrap();
        }
        assert!(std::fs::read_to_string(file).unwrap() == text, "run `UPDATE=1 cargo test reference`");
    }
}
