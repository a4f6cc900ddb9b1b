//! `git config-blame -o file`.

use crate::support::*;

/// For each line, the commit's column and the text.
fn lines(repo: &Repo, args: &str) -> Vec<(String, String)> {
    let out = repo.run(&format!("git config-blame -o file {args}"));
    let split = |line: &str| (line[2..10].trim().to_owned(), line.split_once(") ").map_or("", |it| it.1).to_owned());
    out.replace("(uncommitted)", "uncommitted").lines().map(split).collect()
}

/// Each line has the commit at that position in `commits`, or none for `.`. A `+` marks the line before it.
#[track_caller]
fn assert_blames(repo: &Repo, args: &str, commits: &[&str], expected: &str) {
    let found = lines(repo, args);
    let position = |id: &str| commits.iter().position(|commit| commit.starts_with(&id[..7])).unwrap();
    let code = |id: &str| if id.is_empty() { ".".to_owned() } else { format!("{}{}", position(id), &id[7..]) };
    assert_eq!(found.iter().map(|(id, _)| code(id)).collect::<String>(), expected, "{found:#?}");
}

fn text_of(repo: &Repo, args: &str) -> String {
    lines(repo, args).into_iter().map(|(_, text)| text + "\n").collect()
}

#[test]
fn each_line_has_the_commit_of_its_fields() {
    let repo = Repo::new();
    let first = repo.commit("v.yaml", "# Why\t \na: 1\n\nb:\n  c: {x: 1, y: 1}\n  d: long\n    text\n---\ne: [1]\n");
    let second = repo.edit("v.yaml", "y: 1", "y: 2");
    repo.edit("v.yaml", "a: 1", "a:   1  # Reformatted");
    repo.replace("v.yaml", "[1]", "[2]");
    let commits = [&*first, &second, "0000000"];
    assert_blames(&repo, "v.yaml", &commits, ".0..1+00.2");
    assert_eq!(text_of(&repo, "v.yaml"), repo.read("v.yaml"));
    assert_blames(&repo, &format!("{first} v.yaml"), &commits, ".0..000.0");
    assert_blames(&repo, "v.yaml:b", &commits, "1+00");
    let listed = repo.run("git config-blame -o file -v v.yaml");
    assert_has(&listed, &[&format!("← b.c.x: {}", &first[..7]), &format!("← b.c.y: {}", &second[..7])]);

    repo.write("v.yaml", format!("\u{feff}{}", repo.read("v.yaml").trim_end().replace('\n', "\r\n")));
    assert_blames(&repo, "v.yaml", &commits, ".0..1+00.2");
    assert!(!repo.run("git config-blame -o file v.yaml").contains(['\r', '\\', '\u{feff}']));
}

#[test]
fn an_alias_has_its_own_line_and_leaves_its_anchor_alone() {
    let repo = Repo::new();
    let first = repo.commit("v.yaml", "a: &a\n  x: 1\n");
    let second = repo.commit("v.yaml", "a: &a\n  x: 1\nb: *a\nc:\n  <<: *a\n  y: 1\n");
    assert_blames(&repo, "v.yaml", &[&first, &second], ".01.11");
}

#[test]
fn embedded_files_texts_and_lists_of_objects_go_by_line() {
    let repo = Repo::new();
    let list = "apiVersion: v1\nkind: List\nitems:\n- apiVersion: v1\n  kind: ConfigMap\n  metadata: {name: c}\n  data:\n    \
                app.yaml: |\n      # Why\n      port: 1\n      motd: |\n        hello\n        there\n      size: 1\n    \
                run.sh: |\n      echo 1\n      echo two\n";
    let first = repo.commit("c.yaml", list);
    repo.replace("c.yaml", "size: 1", "size: 2");
    let second = repo.edit("c.yaml", "two", "three");
    assert_blames(&repo, "c.yaml", &[&first, &second], "00.000...00001101");
    assert_eq!(text_of(&repo, "c.yaml"), repo.read("c.yaml"));
}

#[test]
fn every_format_is_shown() {
    let repo = Repo::new();
    for (file, text, expected) in [
        ("a.json", "{\n  \"a\": 1,\n  \"b\": \"old\"\n}\n", ".01."),
        ("a.toml", "[s]\na = '''\n1\n'''\nb.c = \"old\" # Why\n", ".0001"),
        ("a.ini", "; Why\n[s]\na=1\nb=old\n", "..01"),
        ("a.env", "A=1\nB=old\n", "01"),
        ("a.properties", "a=1\\\n  2\nb=old\n", "001"),
    ] {
        let commits = [repo.commit(file, text), repo.edit(file, "old", "new")];
        assert_blames(&repo, file, &[&commits[0], &commits[1]], expected);
        assert_eq!(text_of(&repo, file), repo.read(file));
    }
}

#[test]
fn secrets_are_masked_where_they_are_written() {
    let repo = Repo::new();
    let text = "\
user: ada # Who
# It was hunter0.
password: hunter1 # and hunter2
db: {token: \"hunter3\", port: 5432}
seed: &seed hunter4
apiKey: *seed
url: postgres://me:hunter5@db/shop
token:
  ttl: 60
privateKey: |
  hunter6
  hunter7
size: 1
# password: hunter8
---
# hunter9
apiVersion: v1
kind: Secret
metadata: {name: db}
stringData:
  a: hunter10
  a: >
    hunter11
  app.yaml: |
    # hunter12
    b: hunter13
    c: |
      hunter14
  d.json: '{\"e\": \"hunter15\"}'
";
    repo.commit("v.yaml", text);
    let shown = text_of(&repo, "v.yaml");
    assert!(!shown.contains("hunter"), "{shown}");
    assert_eq!(shown.lines().count(), text.lines().count());
    let kept =
        ["user: ada # Who\n", "db: {token: (hidden), port: 5432}\n", "  ttl: 60\n", "stringData:\n", "b: (hidden)\n"];
    assert_has(&shown, &kept);
    assert_eq!(text_of(&repo, "v.yaml --show-secrets"), text);
}

#[test]
fn the_header_above_a_secret_is_not_taken_for_a_comment() {
    let repo = Repo::new();
    let files = [
        (
            "main.tf",
            "variable \"password\" {\n  /*\n  It was hunter0.\n  */\n  default = \"hunter1\"\n}\n",
            "variable \"password\" {\n",
        ),
        ("app.toml", "[database]\n# It was hunter0.\npassword = \"hunter1\"\n", "[database]\n"),
        ("app.ini", "[database]\n; It was hunter0.\npassword = hunter1\n", "[database]\n"),
    ];
    for (name, text, header) in files {
        repo.commit(name, text);
        let shown = text_of(&repo, name);
        assert!(shown.contains(header) && !shown.contains("hunter"), "{shown}");
    }
}

#[test]
fn a_person_gets_each_subject() {
    let repo = Repo::new();
    let subject = "Raise the limits, since the sale doubled the traffic of last year";
    repo.write("v.yaml", "a: 1\nb: 2\n");
    repo.run(&format!("git add -A; git commit -qm '{subject}'"));
    for columns in [80, 160] {
        let out =
            repo.run(&format!("COLUMNS={columns} GIT_PAGER_IN_USE=true NO_COLOR=1 git config-blame -o file v.yaml"));
        assert_eq!(out.matches(subject).count(), 1, "{out}");
        assert!(out.lines().all(|line| line.chars().count() <= columns), "{out}");
    }
}

#[test]
fn a_file_without_fields_is_refused() {
    let repo = Repo::new();
    repo.write("NOTES", "text\n");
    repo.write("only-comments.yaml", "# Later\n");
    repo.commit("broken.yaml", "a: [\n");
    repo.refuses("git config-blame -o file NOTES", &["no fields to blame at NOTES", "git blame"]);
    repo.refuses("git config-blame -o file broken.yaml", &["broken.yaml:1:", "no fields"]);
    repo.refuses("git config-blame -o file --log broken.yaml", &["--log"]);
    assert_eq!(text_of(&repo, "only-comments.yaml"), "# Later\n");
}
