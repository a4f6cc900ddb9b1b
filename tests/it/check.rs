use crate::branches::with_prod_branch;
use crate::support::*;

#[track_caller]
pub fn fails(repo: &Repo, command: &str, words: &[&str]) {
    let ran = repo.attempt(command);
    assert_eq!(ran.code, 1, "{}{}", ran.out, ran.err);
    assert_has(&(ran.out + &ran.err), words);
}

#[test]
fn faults_are_named_with_file_and_line() {
    let repo = Repo::with_prod();
    repo.write("chart/templates/a.yaml", "{{- if .Values.on }}\nkind: A\n{{- end }}\n");
    repo.commit("overlay/app.yaml", APP);
    repo.run("git unit check");
    for (path, text, words) in [
        ("a.yaml", "a: 1\n b: 2\n", "a.yaml:2:"),
        ("a.yaml", "a: 1\n<<<<<<< ours\nb: 1\n=======\nb: 2\n>>>>>>> theirs\n", "a.yaml:2:1: leftover conflict marker"),
        ("a.yaml", "a:\n  b: 1\n  b: 2\n", "a.yaml:3:3: duplicate key `b`"),
        ("a.yaml", &format!("{APP}---\n{APP}"), "a.yaml:29:1: duplicate resource apps/v1/Deployment:shop/web"),
        ("prod/Unitfile", "version: 1\npinz: []\n", "prod/Unitfile:2:1: unknown field `pinz`"),
    ] {
        repo.write(path, text);
        repo.run("git unit check --staged");
        fails(&repo, "git unit check", &[words]);
        repo.run("git add -A");
        repo.write(path, "");
        fails(&repo, "git unit check --staged", &[words]);
        repo.run("git reset -q --hard");
    }
}

#[test]
fn a_plain_merge_over_a_pin_is_caught() {
    let repo = with_prod_branch();
    repo.run(&format!("git unit set-protection base --protect {REPLICAS} --reason Sized; git switch -q main"));
    repo.edit("base/app.yaml", "replicas: 2", "replicas: 3");
    let words = ["base/app.yaml:7:13:", "spec.replicas is pinned (Sized)"];
    fails(&repo, "git switch -q prod; git unit install; git merge --no-edit main", &words);
    fails(&repo, "git commit --no-edit", &words);
    repo.run("git branch before; git commit -q --no-edit --no-verify");
    fails(&repo, "git unit check --upstream main", &words);
    let shallow = repo.beside("ci", "git clone -q --depth 1 --no-single-branch file://$PWD/repo ci");
    fails(&shallow, "git unit check --base origin/before --upstream origin/main", &words);
    repo.run("git reset -q --hard before");
    repo.edit("base/app.yaml", "replicas: 2", "replicas: 7");
    repo.run("git unit check --base before --upstream main");
}

#[test]
fn a_pinned_field_may_get_its_bases_value_only_through_take() {
    let repo = crate::upgrade::diverged();
    repo.run(
        "git unit install; git unit set-protection prod --protect 'Deployment/*:spec.replicas'; git unit upgrade prod",
    );
    repo.replace("prod/app.yaml", "replicas: 5", "replicas: 3");
    fails(&repo, "git commit -am Yield", &["is pinned"]);
    repo.run(&format!("git reset -q --hard; git unit take prod {REPLICAS}"));
}

#[test]
fn an_overwritten_pin_is_found_after_upstream_moves_on_and_after_a_rebase() {
    let repo = Repo::with_base();
    repo.run(&format!("git switch -qc prod; git unit set-protection base --protect {REPLICAS}; git switch -q main"));
    repo.edit("base/app.yaml", "replicas: 2", "replicas: 3");
    repo.run("git switch -qc merged prod; git merge -q --no-edit main; git switch -q main");
    repo.edit("base/app.yaml", "replicas: 3", "replicas: 4");
    for change in ["git switch -q merged", "git switch -qc rebased prod; git rebase -q main"] {
        fails(&repo, &format!("{change}; git unit check --base prod --upstream main"), &["is pinned"]);
    }
}

/// The files that the check fails on.
fn failing_files(repo: &Repo) -> Vec<String> {
    let result: serde_json::Value = serde_json::from_str(&repo.attempt("git unit check -o json").out).unwrap();
    result["findings"].as_array().unwrap().iter().map(|finding| text(&finding["file"])).collect()
}

#[test]
fn dialects_and_templates_never_fail() {
    let repo = Repo::new();
    for (path, bytes) in [
        ("a.cnf", &b"[mysqld\n= what\n"[..]),
        ("a.ini", b"[uwsgi]\nroute = a\nroute = b\n"),
        (".env", b"if [ -f x ]; then\n  source x\nfi\n"),
        ("latin.yaml", b"name: caf\xe9\n"),
        ("utf16.json", b"\xff\xfe{\0}\0"),
        ("symfony.yml", b"dir: %kernel.root_dir%/web\n"),
        ("cmake.yml", b"version: @VERSION@\n"),
        ("opencv.yml", b"%YAML:1.0\n---\nsize: 3\n"),
        ("erb.yml", b"a: 1\n<% if x %>\nb: 1\n<% end %>\n"),
        ("mako.yml", b"a: 1\n% if x:\nb: 1\n% endif\n"),
        ("ytt.yml", b"#@ if x:\na: 1\n#@ else:\na: 2\n#@ end\n"),
        ("lenient.yml", b"a:\n  b: [\n1,\n]\n  c: \"x\ny\"\n"),
        ("lines.json", b"{\"a\": 1}\n{\"a\": 2}\n"),
        ("azure.json", b"{\"a\": \"[concat(1,\n  2)]\"}\n"),
        ("jekyll.json", b"---\n---\n[]\n"),
        ("five.json", b"{a: 'b'}\n"),
        ("python.json", b"{\"loss\": NaN}\n"),
        ("octopus.json", b"{\"port\": #{Port}}\n"),
        ("by-hand.json", b"{\"port\": <your port>}\n"),
        ("notes.json", b"{\"//\": \"one\", \"a\": 1, \"//\": \"two\"}\n"),
        ("tokens.toml", b"port = __PORT__\n"),
        ("bosh.toml", b"port = ((port))\n"),
        ("deep.json", "[".repeat(300).as_bytes()),
    ] {
        repo.write(path, bytes);
    }
    assert_eq!(failing_files(&repo), [""; 0]);
    assert_has(&repo.run("git add -A; git unit check --staged --quiet"), &["warning: five.json:1:2: "]);
    assert_has(&repo.run("git unit check -o github"), &["::warning file=lines.json,line=2"]);
}

#[test]
fn a_broken_file_fails_although_it_has_placeholders() {
    let repo = Repo::new();
    let files = [
        ("a.json", "{\"home\": \"${HOME}\" \"b\": 2}\n"),
        ("a.toml", "home = \"$HOME\"\nport =\n"),
        ("b.json", "{\"a\": }\n"),
        ("package.json", "{'name': 'a'}\n"),
        ("tab.yaml", "a:\n\tb: $B\n"),
        ("workflow.yml", "run: echo ${{ github.sha }}\n env: {}\n"),
    ];
    files.iter().for_each(|(path, text)| repo.write(path, text));
    assert_eq!(failing_files(&repo), files.map(|(path, _)| path));
}

#[test]
fn only_angle_brackets_are_conflict_markers() {
    let repo = Repo::new();
    repo.write("notes.toml", "text = \"\"\"\nUsage\n=======\n|||||||\n>>>>>>> Welcome <<<<<<<\n\"\"\"\n");
    repo.write("half.properties", "a=1\r\n=======\r\nb=2\r\n>>>>>>> theirs\r\n");
    repo.write("string.toml", "text = \"\"\"\n<<<<<<<<<\na\n=========\nb\n>>>>>>>>>\n\"\"\"\n");
    assert_eq!(failing_files(&repo), ["half.properties", "string.toml"]);
}

#[test]
fn the_hint_switches_a_rule_off_for_one_file_and_blame_goes_on() {
    let repo = Repo::new();
    repo.commit("old/[a] b.yaml", "a: 1\na: 2\n");
    let report = repo.attempt("git unit check").out;
    let setting = report.lines().find_map(|line| line.split_once(".unitconfig: ")).unwrap().1;
    repo.write(".unitconfig", setting);
    repo.run("git unit check");
    assert_eq!(repo.fields("old").len(), 1);
    repo.write("old/[a] b.yaml", "a: [\n");
    repo.write("old/c.yaml", "a: 1\na: 2\n");
    assert_eq!(failing_files(&repo), ["old/[a] b.yaml", "old/c.yaml"]);
    repo.write(".unitconfig", "check:\n  skip:\n    all: [old/, '!c.yaml']\n");
    assert_eq!(failing_files(&repo), ["old/c.yaml"]);
    repo.write(".unitconfig", "check:\n  skip:\n    duplicates: [old/]\n");
    repo.refuses("git unit check", &[".unitconfig:3:", "unknown rule `duplicates`"]);
}
