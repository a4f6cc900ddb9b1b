//! What the commands print, whole. `cargo insta review` shows a change, and `INSTA_UPDATE=always cargo test` accepts it.

use insta::assert_snapshot;

use crate::support::*;

/// Runs `script` as `author` on one day of January 2025, so that its commits have the same ids on every run.
fn dated(day: u8, author: &str, script: &str) -> String {
    let date = format!("2025-01-{day:02}T12:00:00Z");
    format!(
        "export GIT_AUTHOR_NAME={author} GIT_AUTHOR_DATE={date} GIT_COMMITTER_DATE={date} TZ=UTC COLUMNS=120; {script}"
    )
}

/// Each command with its output, its messages and any exit code but 0.
fn transcript(repo: &Repo, commands: &[&str]) -> String {
    let mut transcript = String::new();
    for command in commands {
        let Ran { code, out, err } = repo.attempt(&dated(9, "Tester", command));
        transcript += &format!("$ {command}\n{out}");
        for line in err.lines() {
            transcript += &format!("[stderr] {line}\n");
        }
        if code != 0 {
            transcript += &format!("[exit {code}]\n");
        }
        transcript.push('\n');
    }
    transcript.replace(repo.dir.to_str().unwrap(), "REPO")
}

/// `prod` has overrides and a pin, `test` has none, and both are one commit behind `base`.
fn behind() -> Repo {
    let repo = Repo::new();
    repo.write("base/app.yaml", APP);
    repo.write("base/values.yaml", "# Seconds\ntimeout: 30\ndebug: true\nretries: 1\n");
    repo.write("base/NOTES", "Deploy on weekdays.\n");
    let clone = "git unit clone base prod; git unit clone base test";
    repo.run(&dated(1, "Platform", &format!("git add -A; git commit -qm 'Add the shop'; {clone}")));

    repo.replace("prod/app.yaml", "replicas: 2", "replicas: 9");
    repo.write("prod/values.yaml", "# Seconds, for a slow database\ntimeout: 30\nretries: 3\nregion: eu\n");
    repo.write("prod/NOTES", "Deploy on Tuesdays.\n");
    let pin = format!("git unit set-protection prod --protect '{IMAGE}' --reason 'Waits for the audit'");
    repo.run(&dated(2, "Operations", &format!("git commit -qam 'Tune production'; {pin}")));

    repo.write("base/app.yaml", APP.replace("replicas: 2", "replicas: 3").replace("app:1", "app:2"));
    repo.replace("base/app.yaml", "fast\n", "fast\n            - name: CACHE\n              value: large\n");
    repo.replace("base/app.yaml", "            - --level=info\n", "");
    repo.write("base/values.yaml", "# In seconds\ntimeout: 60\ndebug: false\nretries: 3\n");
    repo.write("base/NOTES", "Deploy on any day.\n");
    repo.run(&dated(3, "Platform", "git commit -qam 'Release 2'"));
    repo
}

/// The same after `prod` is upgraded.
fn upgraded() -> Repo {
    let repo = behind();
    repo.run(&dated(4, "Operations", "git unit upgrade prod"));
    repo
}

#[test]
fn upgrade() {
    let repo = behind();
    assert_snapshot!("upgrade_json", transcript(&repo, &["git unit upgrade prod --dry-run -o json"]));
    assert_snapshot!("upgrade_markdown", transcript(&repo, &["git unit upgrade prod --dry-run -o markdown"]));
    let commands = [
        "git unit upgrade prod --dry-run --fail-on-withheld -o mutations",
        "git unit upgrade prod --dry-run --only values.yaml:timeout",
        "git unit upgrade prod",
        "git log -1 --format=%B --name-status",
        "git unit upgrade prod",
    ];
    assert_snapshot!("upgrade", transcript(&repo, &commands));
}

#[test]
fn upgrade_all() {
    let commands = ["git unit upgrade --all --dry-run -o markdown", "git unit upgrade --all"];
    assert_snapshot!(transcript(&behind(), &commands));
}

#[test]
fn status() {
    assert_snapshot!("status_behind", transcript(&behind(), &["git unit status prod"]));
    let repo = upgraded();
    assert_snapshot!("status", transcript(&repo, &["git unit status prod", "git unit status base"]));
    assert_snapshot!("status_json", transcript(&repo, &["git unit status prod -o json"]));
    assert_snapshot!("status_all", transcript(&repo, &["git unit status --all"]));
    assert_snapshot!("status_all_json", transcript(&repo, &["git unit status --all -o json"]));
}

#[test]
fn diff() {
    let repo = behind();
    assert_snapshot!(
        "diff",
        transcript(&repo, &["git unit diff base prod", "git unit diff HEAD~1 HEAD", "git unit diff"])
    );
    assert_snapshot!("diff_json", transcript(&repo, &["git unit diff HEAD~1 HEAD -o json"]));
    assert_snapshot!("diff_markdown", transcript(&repo, &["git unit diff base prod -o markdown"]));
}

#[test]
fn take_and_dismiss() {
    let repo = upgraded();
    assert_snapshot!("take_json", transcript(&repo, &[&format!("git unit take prod '{IMAGE}' --dry-run -o json")]));
    let commands = [
        &format!("git unit take prod '{IMAGE}'"),
        "git unit dismiss prod values.yaml:debug",
        "git unit take prod '*'",
        "git unit status prod",
    ];
    assert_snapshot!("take_and_dismiss", transcript(&repo, &commands));
}

#[test]
fn check() {
    let repo = upgraded();
    let clean = transcript(&repo, &["git unit check"]);
    repo.replace("prod/app.yaml", "app:1", "app:2");
    repo.write("base/broken.yaml", "a: 1\n b: 2\n");
    repo.write("base/twice.yaml", "a: 1\na: 2\n");
    repo.write("base/merged.yaml", "<<<<<<< ours\nb: 1\n=======\nb: 2\n>>>>>>> theirs\n");
    let commands = ["git unit check --base HEAD", "git unit check --base HEAD -o github"];
    assert_snapshot!("check", clean + &transcript(&repo, &commands));
    assert_snapshot!("check_json", transcript(&repo, &["git unit check --base HEAD -o json"]));
}

#[test]
fn blame() {
    let repo = upgraded();
    let tables = ["git config-blame prod", "git config-blame --follow-upstream prod values.yaml:timeout"];
    assert_snapshot!("blame", transcript(&repo, &tables));
    let mutations = ["git config-blame prod -o mutations", "git config-blame prod/values.yaml -o mutations --verbose"];
    assert_snapshot!("blame_mutations", transcript(&repo, &mutations));
    assert_snapshot!("blame_sources", transcript(&repo, &["git config-blame prod -o sources"]));
    let json = ["git config-blame prod/values.yaml -o json", &format!("git config-blame prod '{IMAGE}' -o json")];
    assert_snapshot!("blame_json", transcript(&repo, &json));
}

#[test]
fn errors() {
    let commands = [
        "git config-blame nowhere",
        "git config-blame prod Deployment/web:spec.replicaz",
        "git config-blame prod --where 'protected &&'",
        "git unit clone base prod",
        "git unit clone nowhere other",
        "git unit upgrade base",
        "git unit upgrade test --to no-such-tag",
        "git unit take prod values.yaml:region",
        "git unit dismiss test '*'",
        "git unit set-protection prod --protect Deployment/web:spec.replicaz",
        "git unit promote base prod --range HEAD",
        "echo 'more: 1' >> test/values.yaml; git unit upgrade test",
        "git reset -q --hard; echo 'version: 99' > test/Unitfile; git commit -qam Newer; git unit upgrade test",
        "echo 'more: 1' >> prod/.mutations/base/NOTES; git commit -qam Damage; git unit upgrade prod",
        "git reset -q --hard HEAD~2; echo ' b: [' >> base/values.yaml; git commit -qam Break; git unit upgrade prod",
    ];
    assert_snapshot!(transcript(&upgraded(), &commands));
}
