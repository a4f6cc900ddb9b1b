//! The rule for secrets. Each planted secret has `hunter` in it, and each value that must stay in sight has `plain`.

use crate::support::*;

#[test]
fn a_secret_is_masked_within_other_files_and_without_a_name() {
    let repo = Repo::new();
    repo.write("u/values.yaml", "extra:\n- {kind: Secret, metadata: {name: a}, data: {pw: hunter2}}\nplain: seen\n");
    repo.write("u/new.yaml", "kind: Secret\nmetadata: {generateName: db-}\nstringData: {pw: hunter2}\n");
    repo.commit(
        "u/s.json",
        "{\n\"kind\": \"Secret\",\n\"metadata\": {\"name\": \"j\"},\n\"data\": {\"pw\": \"hunter2\"}\n}\n",
    );
    let mut seen = repo.run("git config-blame; git config-blame -o json; git unit report --out -");
    repo.run("for file in u/*; do sed 's/hunter2/hunter3/; s/3\"}/3/' $file >new; mv new $file; done");
    seen += &repo.run("git unit diff; git unit diff -o markdown");
    assert_has(&seen, &["seen", "(hidden)"]);
    assert!(!seen.contains("hunter"), "{seen}");
}

#[test]
fn a_function_hides_its_arguments_also_when_its_work_is_done() {
    let repo = Repo::new();
    repo.commit("u/s.yaml", "kind: Secret\nmetadata: {name: db}\nstringData: {pw: old}\n");
    let seen = repo.run("for turn in 1 2; do git unit run u set Secret/db:stringData.pw hunter2; done");
    assert_has(&seen, &["Nothing to change"]);
    assert!(!seen.contains("hunter2"), "{seen}");

    repo.commit("app/values.yaml", "url: pg://PW@db\n");
    let link = "git unit link app u --source-ref Secret/db --source-path stringData.pw --target-path url --token PW";
    assert_has(&repo.attempt(link).err, &["is no Secret"]);
}

/// Files with the secrets that every output masks. `@@` stands for a version, which each edit changes.
const CERTAIN: &[(&str, &str)] = &[
    (
        "secret.yaml",
        "kind: Secret\nmetadata: {name: api}\nstringData:\n  # was hunter-comment-@@\n  pw: hunter-data-@@\n  auth.yaml: |\n    \
         tokens:\n    - hunter-item-@@\n    - hunter-kept\n    users:\n    - {name: hunter-user-@@, role: a}\n    - {name: hunter-same, role: r@@}\n",
    ),
    ("list.yaml", "kind: List\nitems:\n- {kind: Secret, metadata: {name: listed}, data: {a: hunter-list-@@}}\n"),
    ("nameless.yaml", "kind: Secret\nmetadata: {generateName: db-}\ndata: {a: hunter-nameless-@@}\n"),
    (
        "values.yaml",
        "extraObjects:\n- {kind: Secret, metadata: {name: a}, data: {a: hunter-extra-@@}}\n- |\n  kind: Secret\n  data:\n    \
         a: hunter-string-@@\nbyName:\n  db: {kind: Secret, data: {a: hunter-map-@@}}\ndatabase: postgres://app:hunter-url-@@@db/x\n\
         mirrors:\n- https://hunter-login-@@@example.com/a\n- https://example.com/b?token=hunter-query-@@\nsecretName: plain-reference-@@\n",
    ),
    (
        "embedded.yaml",
        "kind: ConfigMap\nmetadata: {name: c}\ndata:\n  s.yaml: |\n    kind: Secret\n    data:\n      a: hunter-embedded-@@\n",
    ),
    (
        "kustomization.yaml",
        "secretGenerator:\n- name: db\n  literals:\n  - user=hunter-literal-@@\n  envs: [db.env]\n  files: [key=./key.txt]\n\
         patches:\n- target: {kind: Secret}\n  patch: '[{op: add, path: /data/a, value: hunter-patch-@@}]'\n",
    ),
    ("db.env", "USER=hunter-generated-@@\n"),
    ("key.txt", "hunter-file-@@\n"),
    ("template.yaml", "{{- if .Values.a }}\nkind: Secret\ndata:\n  a: hunter-template-@@\n{{- end }}\n"),
];

/// Files with the secrets that only a name gives away.
const BY_NAME: &[(&str, &str)] = &[
    (
        "pod.yaml",
        "kind: Pod\nmetadata: {name: web}\nspec:\n  containers:\n  - name: app\n    args: [--token, hunter-operand-@@, \
         --password=hunter-flag-@@]\n    env:\n    - {name: DB_PASSWORD, value: hunter-env-@@}\n    - {name: MODE, value: plain-mode-@@}\n",
    ),
    (
        "compose.yaml",
        "services:\n  db:\n    # password: hunter-old-@@\n    environment:\n    - DB_PASS=hunter-variable-@@\n",
    ),
    ("app.json", "{\"adminPassword\": \"hunter-json-@@\", \"apiTokens\": [\"hunter-tokens-@@\"]}\n"),
    ("app.toml", "[db]\nprivate_key = \"\"\"\nhunter-toml-@@\n\"\"\"\n"),
    ("app.ini", "[db]\npassword = hunter-ini-@@\n"),
    ("app.properties", "spring.datasource.password=hunter-properties-@@\n"),
    (".env", "GITHUB_TOKEN=hunter-dotenv-@@\n"),
    ("run.sh", "login --password hunter-script-@@\n"),
    ("id.pem", "-----BEGIN PRIVATE KEY-----\nhunter-pem-@@\n-----END PRIVATE KEY-----\n"),
];

fn plant(repo: &Repo, dir: &str, files: &[(&str, &str)], version: &str) {
    for (name, text) in files {
        repo.write(&format!("{dir}/{name}"), text.replace("@@", version));
    }
}

/// Runs a command that is to succeed, and returns all that it prints. None of that may be a secret.
#[track_caller]
fn run_without_leak(repo: &Repo, command: &str) -> String {
    let Ran { code, out, err } = repo.attempt(command);
    let printed = out + &err;
    assert_eq!(code, 0, "{command}\n{printed}");
    let leaks: Vec<_> =
        printed.match_indices("hunter").map(|(at, _)| printed[at..].chars().take(30).collect::<String>()).collect();
    assert!(leaks.is_empty(), "{command}\n{leaks:#?}");
    printed
}

#[track_caller]
fn assert_nothing_stored(repo: &Repo) {
    run_without_leak(repo, "git log --format=%B; cat */.mutations/[0-9]* */Unitfile");
    run_without_leak(repo, "git unit rebuild prod; cat prod/MutationSources");
}

/// Takes the files through a variant's life, and searches what each command prints and stores. `formats` are those of
/// `-o` to try beside the default, where a command has them.
fn search_every_output(files: &[(&str, &str)], formats: &[&str]) -> Repo {
    let repo = Repo::new();
    let run_in = |command: &str, own_formats: &[&str]| {
        for format in own_formats.iter().filter(|format| formats.contains(format)) {
            run_without_leak(&repo, &format!("{command} -o {format}"));
        }
        run_without_leak(&repo, command)
    };
    let write = |command: &str| {
        run_in(&format!("git unit {command} --dry-run"), &["json", "markdown", "mutations"]);
        run_without_leak(&repo, &format!("git unit {command}"));
        assert_nothing_stored(&repo);
    };
    let read_all = || {
        for command in ["", "--log", "--deleted", "--follow-upstream prod", "-o mutations -v", "-o sources"] {
            run_without_leak(&repo, &format!("git config-blame {command}"));
        }
        run_in("git config-blame --log", &["json"]);
        run_in("git unit status prod", &["json"]);
        run_in("git unit status --all", &["json"]);
        run_in("git unit diff base prod", &["json", "markdown"]);
        run_in("git unit diff start HEAD", &["json", "markdown"]);
        run_without_leak(&repo, "git unit report --out -; git unit check");
    };
    repo.commit("README", "");
    repo.run("git tag start");
    plant(&repo, "base", files, "1");
    repo.commit_as("ann");
    run_without_leak(&repo, "git unit clone base prod -o markdown; git unit clone base staging -o mutations");
    plant(&repo, "prod", files, "2");
    write("update prod");
    plant(&repo, "base", files, "3");
    repo.commit_as("ann");
    write("upgrade --all");
    plant(&repo, "base", files, "4");
    repo.commit_as("ann");
    write("upgrade prod");
    read_all();
    assert_has(&run_in("git config-blame prod", &[]), &["(hidden)", "plain-"]);
    assert_has(&repo.run("git unit diff base prod --show-secrets"), &["hunter"]);
    assert!(!repo.withheld("prod").is_empty());
    write("dismiss prod '*.yaml'");
    write("set-protection prod --protect '*'");
    write("set-protection prod --unprotect '*'");
    plant(&repo, "staging", files, "5");
    write("update staging");
    write("promote staging prod");
    write("restore prod --to HEAD~1");
    read_all();
    repo
}

#[test]
fn no_output_or_record_has_a_secret() {
    search_every_output(CERTAIN, &["json", "markdown", "mutations"]);
}

#[test]
fn only_json_has_the_values_that_a_name_alone_makes_secret() {
    let repo = search_every_output(BY_NAME, &["markdown", "mutations"]);
    assert_eq!(repo.field("base", "app.json:adminPassword")["value"], "hunter-json-4");
    assert_has(&repo.run("git unit diff start HEAD -o json"), &["hunter-ini-4", "hunter-env-4"]);
}

/// `prod` has replaced the first token of a Secret's list, and an upgrade has withheld the base's change to it.
fn with_withheld_token() -> Repo {
    let repo = Repo::new();
    let secret = "kind: Secret\nmetadata: {name: api}\nstringData:\n  a.yaml: |\n    users:\n    - {id: hunter-a, pw: hunter1}\n    \
                  - {id: hunter-b, pw: hunter-b}\n    tokens: [hunter-x, hunter-y]\n";
    repo.commit("base/s.yaml", secret);
    repo.run("git unit clone base prod");
    repo.replace("prod/s.yaml", "hunter1", "hunter2");
    repo.replace("prod/s.yaml", "hunter-x, ", "");
    repo.run("git unit update prod");
    repo.edit("base/s.yaml", "hunter1", "hunter3");
    repo.run("git unit upgrade prod");
    repo
}

#[test]
fn a_masked_path_is_an_address_and_keeps_its_flag() {
    let repo = with_withheld_token();
    let status = repo.json("git unit status prod -o json");
    assert_eq!(status["withheld"][0]["path"], r#"stringData["a.yaml"].users[0].pw"#);
    let deleted = text(&status["overrides"][1]["path"]);
    assert_has(&deleted, &["tokens[=hidden:"]);
    assert_has(&repo.run("git unit status prod --show-secrets"), &["tokens[=hunter-x]", "users[id=hunter-a]"]);
    assert_has(&repo.run("cat prod/.mutations/*-upgrade-*"), &["version: 2", "users[id=hidden:"]);

    let deleted = format!("Secret/api:{deleted}");
    assert_eq!(repo.field("prod", &deleted)["protected"], true);
    run_without_leak(&repo, &format!("git unit set-protection prod --unprotect '{deleted}'"));
    assert_eq!(repo.field("prod", &deleted)["protected"], false);
    run_without_leak(&repo, r#"git unit take prod 'Secret/api:stringData["a.yaml"].users[id=hunter-a]'"#);
    assert_has(&repo.read("prod/s.yaml"), &["hunter3"]);

    run_without_leak(&repo, r#"git unit set-protection prod --protect 'Secret/api:stringData["a.yaml"].users[1]'"#);
    repo.edit("base/s.yaml", "pw: hunter-b", "pw: hunter-c");
    run_without_leak(&repo, "git unit upgrade prod");
    assert_eq!(repo.json("git unit status prod -o json")["withheld"][0]["reason"], "pin");
    run_without_leak(&repo, r#"git unit run prod delete 'Secret/api:stringData["a.yaml"].tokens[=hunter-y]'"#);
    let hint =
        repo.attempt(r#"git unit set-protection prod --unprotect 'Secret/api:stringData["a.yaml"].users[0].px'"#).err;
    assert!(hint.contains("users[0].pw") && !hint.contains("hunter"), "{hint}");
    assert_nothing_stored(&repo);
}

#[test]
fn records_that_spell_a_secret_out_give_the_same_flags_and_are_not_copied() {
    let repo = Repo::new();
    repo.commit(".unitconfig", "secrets: {show: {keys: [tokens]}}\n");
    repo.commit("base/a.yaml", "tokens:\n- hunter1\n- hunter2\nother: 1\n");
    repo.run("git unit clone base prod");
    repo.replace("prod/a.yaml", "hunter1", "hunter3");
    repo.run("git unit update prod --preserve-protection; git unit set-protection prod --protect a.yaml:tokens");
    repo.edit("base/a.yaml", "hunter2", "hunter4");
    repo.run("git unit upgrade prod");
    assert_has(&repo.run("cat prod/.mutations/[0-9]*"), &["tokens[=hunter"]);
    let flags = "git config-blame prod -o json --show-secrets; git unit status prod -o json --show-secrets";
    let before = repo.run(flags);
    repo.run("git rm -q .unitconfig; git commit -qm 'Use the built-in rule'");
    assert_eq!(repo.run(flags), before);

    repo.edit("base/a.yaml", "other: 1", "other: 2");
    repo.run("git unit upgrade prod");
    assert!(!repo.withheld("prod").is_empty());
    run_without_leak(&repo, "cat $(ls prod/.mutations/[0-9]* | tail -1)");
}

#[test]
fn settings_add_to_the_rule_and_take_from_it() {
    let repo = Repo::new();
    let settings = "secrets:\n  hide: {keys: ['*_DSN'], addresses: ['prod/a.yaml:smtp', 'base/a.yaml:smtp']}\n  \
                    show: {keys: [csrf_token, db_dsn], addresses: ['Secret/ca:data']}\n";
    repo.commit(".unitconfig", settings);
    repo.write("base/s.yaml", "kind: Secret\nmetadata: {name: ca}\ndata: {crt: plain-crt}\n");
    repo.commit("base/a.yaml", "db_dsn: hunter1\nsmtp: {logins: [hunter1]}\ncsrf_token: plain-header\n");
    repo.run("git unit clone base prod; sed s/hunter1/hunter2/ base/a.yaml >prod/a.yaml");
    run_without_leak(&repo, "git unit update prod -o json; git config-blame -o json");
    assert_has(&run_without_leak(&repo, "git config-blame"), &["plain-crt", "plain-header"]);
    assert_nothing_stored(&repo);
}

#[test]
fn a_link_fills_a_secret_text_again_although_no_record_has_it() {
    let repo = Repo::new();
    repo.commit("db/a.yaml", "host: one\n");
    repo.commit("prod/a.yaml", "url: pg://app:hunter1@HOST/x?fallback=HOST\n");
    run_without_leak(
        &repo,
        "git unit link prod db --source-ref a.yaml --source-path host --target-path url --token HOST; git unit resolve prod",
    );
    repo.edit("db/a.yaml", "one", "second");
    run_without_leak(&repo, "git unit resolve prod");
    assert_eq!(repo.read("prod/a.yaml"), "url: \"pg://app:hunter1@second/x?fallback=second\"\n");
    repo.edit("prod/a.yaml", "hunter1", "hunter2");
    assert_has(&run_without_leak(&repo, "git unit resolve prod"), &["put its tokens back"]);
    assert_has(&repo.read("prod/a.yaml"), &["hunter2"]);
    assert_nothing_stored(&repo);
}
