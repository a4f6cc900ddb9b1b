use crate::support::*;

#[test]
fn man_pages_are_written_under_the_names_that_git_asks_for() {
    let repo = Repo::new();
    repo.run("git unit man $HOME/man1");
    repo.run("git config man.viewer own; git config man.own.cmd 'show() { cat $HOME/man1/$1.1; }; show'");
    assert_has(&repo.run("git unit --help"), &[".TH GIT-UNIT 1", "git\\-unit\\-upgrade(1)"]);
    assert_has(&repo.run("git help config-blame"), &[".TH GIT-CONFIG-BLAME 1", ".SH EXAMPLES"]);
    assert_has(&repo.read("../man1/git-unit-live-apply.1"), &["git unit live apply"]);
}

#[test]
fn bash_completes_through_git() {
    let repo = Repo::new();
    let complete = |function: &str, words: &str| {
        let script = format!(
            "source <(git unit completions bash); COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); \
             {function}; echo \"${{COMPREPLY[*]}}\""
        );
        repo.run(&format!("bash -c '{script}'"))
    };
    assert_eq!(complete("_git_unit", "git unit upg"), "upgrade\n");
    assert_eq!(complete("_git_unit", "git unit upgrade --dry"), "--dry-run\n");
    assert_eq!(complete("__git_cmd_idx=3 _git_unit", "git -C dir unit live app"), "apply\n");
    assert_eq!(complete("_git_config_blame", "git config-blame --foll"), "--follow-upstream\n");
}

/// Each row of a table of sides in the page on merging is given to the driver.
#[test]
fn the_examples_of_merges_hold() {
    let row = regex::Regex::new(r"(?m)^\| .* \| `(.*)` \| `(.*)` \| `(.*)` \| `(.*)` \| (?:`(.*)`|clash) \|$").unwrap();
    let repo = Repo::new();
    let rows: Vec<_> = row.captures_iter(include_str!("../../docs/merging.md")).collect();
    assert!(rows.len() > 10);
    for row in rows {
        for (side, column) in [("base", 2), ("ours", 3), ("theirs", 4)] {
            repo.write(side, format!("{}\n", &row[column]));
        }
        let ran = repo.attempt(&format!("git unit merge-file --path {} ours base theirs", &row[1]));
        let result = (ran.code == 0).then(|| repo.read("ours"));
        assert!(ran.code < 2, "{}", &row[0]);
        assert_eq!(result, row.get(5).map(|result| format!("{}\n", result.as_str())), "{}", &row[0]);
    }
}

#[test]
fn the_help_lists_the_commands_by_task() {
    let repo = Repo::new();
    let groups = ["Make a variant and keep it current:\n  clone ", "\n\nDeploy:\n  live ", "Examples:"];
    assert_has(&repo.run("git unit help"), &groups);
    assert_has(&repo.run("git unit -h"), &["\nCommands:\n  clone "]);
    assert_has(&repo.run("git unit help upgrade"), &["--dry-run"]);
}
