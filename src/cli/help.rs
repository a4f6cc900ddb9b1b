//! The help of `git unit`, which lists its commands by task.

use std::ffi::OsStr;

use clap::Command;

use crate::base::problem;

/// Each heading with its commands, in the order in which a new user needs them.
const GROUPS: [(&str, &[&str]); 7] = [
    ("See what differs and what changed", &["status", "diff", "log", "report"]),
    ("Make a variant and keep it current", &["clone", "init", "upgrade", "promote", "merge"]),
    ("Decide what a variant keeps", &["take", "dismiss", "set-protection"]),
    ("Change values", &["update", "run", "link", "resolve", "import", "restore"]),
    ("Check and merge in any repository", &["check", "merge-file", "install", "uninstall", "doctor"]),
    ("Deploy", &["live"]),
    ("Maintain", &["rebuild", "man", "completions"]),
];

/// Words that people take for commands, each with the command that does that.
const MISTAKEN_COMMANDS: [(&str, &str); 5] = [
    ("pin", "git unit set-protection DIR --protect ADDRESS"),
    ("protect", "git unit set-protection DIR --protect ADDRESS"),
    ("unpin", "git unit set-protection DIR --unprotect ADDRESS"),
    ("unprotect", "git unit set-protection DIR --unprotect ADDRESS"),
    ("blame", "git config-blame"),
];

/// The error for a word that is no command, if we know which one it stands for.
pub fn mistaken_command(word: &OsStr) -> Option<anyhow::Error> {
    let (word, command) = MISTAKEN_COMMANDS.into_iter().find(|(mistaken, _)| word == *mistaken)?;
    Some(problem(format!("`git unit` has no command `{word}`"), format!("run `{command}`")))
}

/// The same program, with a help that has the groups in place of one list of commands.
pub fn with_grouped_commands(program: Command) -> Command {
    let heading_style = *program.get_styles().get_header();
    let mut template = String::from("{about-with-newline}\n{usage-heading} {usage}\n\n");
    for (heading, names) in GROUPS {
        let commands = names.iter().filter_map(|name| program.find_subcommand(name));
        // Without a new position, `clap` would sort the group in the order in which the commands are defined.
        let commands = commands.enumerate().map(|(position, command)| command.clone().display_order(position));
        let mut group = Command::new("group").subcommands(commands).disable_help_subcommand(true);
        group = group.help_template("{subcommands}");
        template += &format!("{heading_style}{heading}:{heading_style:#}\n{}\n", group.render_help().ansi());
    }
    template += &format!("{heading_style}Options:{heading_style:#}\n{{options}}{{after-help}}");
    program.help_template(template)
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::cli::programs;

    #[test]
    fn every_command_is_in_one_group() {
        let [_, unit] = programs();
        let commands = unit.get_subcommands().map(Command::get_name).sorted().collect_vec();
        let grouped = GROUPS.iter().flat_map(|(_, names)| names.iter().copied()).sorted().collect_vec();
        assert_eq!(grouped, commands);
    }
}
