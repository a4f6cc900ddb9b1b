//! Clean and smudge filters: one made of shell commands, git-crypt and Git LFS.

use crate::support::*;

/// No Secret, so that only its encryption keeps its names and values out of commits.
const VAULT: &str =
    "kind: ConfigMap\nmetadata:\n  name: hush-name\ndata:\n  one: hush-1\n  two: hush-2\n  three: hush-3\n";
const ONE: &str = "ConfigMap/hush-name:data.one";
const TWO: &str = "ConfigMap/hush-name:data.two";

/// A way to encrypt.
struct Cipher {
    filter: &'static str,
    set_up: &'static str,
    /// Unlocks a clone that lies beside `repo`.
    unlock: &'static str,
}

const SET_UP_BASE64: &str = "git config filter.hide.clean base64; git config filter.hide.smudge 'base64 -d'";
const BASE64: Cipher = Cipher { filter: "hide", set_up: SET_UP_BASE64, unlock: SET_UP_BASE64 };
const GIT_CRYPT: Cipher = Cipher {
    filter: "git-crypt",
    set_up: "git-crypt init",
    unlock: "git-crypt unlock ../repo/.git/git-crypt/keys/default",
};

impl Cipher {
    /// A repository that encrypts the files which match `pattern`.
    fn repo(&self, pattern: &str) -> Repo {
        let repo = Repo::new();
        repo.run(self.set_up);
        repo.commit(".gitattributes", format!("{pattern} filter={}\n", self.filter));
        repo
    }

    /// `prod` is a clone of `base`, whose `vault.yaml` is encrypted in both.
    fn with_prod(&self) -> Repo {
        let repo = self.repo("vault.yaml");
        repo.write("base/app.yaml", APP);
        repo.commit("base/vault.yaml", VAULT);
        repo.run("git unit clone base prod");
        repo
    }

    fn unlock(&self, clone: &Repo) {
        clone.run(&format!("{}; git ls-files -z | xargs -0 rm; git checkout -q HEAD -- .", self.unlock));
    }
}

/// No object of the repository has a word of the vault, and Git would store every file as it is stored.
#[track_caller]
fn assert_nothing_in_the_clear(repo: &Repo) {
    let objects = repo.run("git cat-file --batch-all-objects --batch");
    // An import names a file after its resource, and no filter hides a file's name.
    let objects = objects.replace("configmap-hush-name.yaml", "");
    let leaks: Vec<&str> = objects.lines().filter(|line| line.contains("hush")).collect();
    assert!(leaks.is_empty(), "{leaks:#?}");
    assert_eq!(repo.run("git add --renormalize .; git status --porcelain"), "");
}

fn upgrades_by_field(cipher: &Cipher) {
    let repo = cipher.with_prod();
    repo.replace("prod/vault.yaml", "hush-1", "hush-ours");
    repo.run("git unit update prod");
    repo.replace("base/vault.yaml", "hush-1", "hush-theirs");
    repo.edit("base/vault.yaml", "hush-2", "hush-new");
    repo.run("git unit upgrade prod");
    assert_eq!(repo.standing("prod", ONE), "hush-ours update protected");
    assert_eq!(repo.standing("prod", TWO), "hush-new upgrade eligible");
    assert_eq!(repo.withheld("prod"), ["data.one"]);

    repo.run("git unit take prod vault.yaml:data.one; git unit run prod set ConfigMap/hush-name:data.two hush-set");
    assert_eq!(repo.standing("prod", ONE), "hush-theirs upgrade eligible");
    assert_eq!(repo.standing("prod", TWO), "hush-set function protected");
    repo.run("git unit clone prod edge");
    repo.edit("base/vault.yaml", "hush-3", "hush-all");
    repo.run("git unit upgrade --all; git unit restore prod --to HEAD~; git unit check");
    assert_has(&repo.read("edge/vault.yaml"), &["hush-all"]);
    assert_nothing_in_the_clear(&repo);
}

fn takes_input_through_the_filter(cipher: &Cipher) {
    let repo = cipher.repo("*/**");
    repo.write("../vault.yaml", VAULT);
    repo.run(
        "git unit import a ../vault.yaml; git unit update b ../vault.yaml; git unit upgrade c --from ../vault.yaml",
    );
    repo.replace("../vault.yaml", "hush-2", "hush-new");
    repo.run("git unit upgrade c --from ../vault.yaml; git unit clone c d");
    assert_eq!(repo.standing("c", TWO), "hush-new external eligible");
    assert_nothing_in_the_clear(&repo);

    // Here the Unitfile is encrypted too.
    let locked = repo.beside("locked", "git clone -q repo locked");
    locked.run("git config-blame; git unit status --all; git unit status d");
    locked.refuses("git unit upgrade d", &["d/Unitfile is locked"]);
    locked.refuses("git unit import e ../vault.yaml", &["is not set up here"]);
}

fn blames_and_checks_the_clear_text(cipher: &Cipher) {
    let repo = cipher.repo("*.yaml");
    let first = repo.commit("vault.yaml", VAULT);
    let second = repo.edit("vault.yaml", "hush-2", "hush-new");
    repo.run("git mv vault.yaml moved.yaml");
    repo.edit("moved.yaml", "hush-3", "hush-moved");
    assert_eq!(repo.field(".", ONE)["commit"], first);
    assert_eq!(repo.field(".", TWO)["commit"], second);

    repo.replace("moved.yaml", "hush-1", "hush-edit");
    assert_eq!(repo.field(".", TWO)["commit"], second);
    repo.run("git add .; git unit check --staged");
    repo.replace("moved.yaml", "  two", "  one");
    assert_has(&repo.attempt("git add .; git unit check --staged 2>&1").out, &["moved.yaml:6", "duplicate key"]);
}

fn merges_branches_by_field(cipher: &Cipher) {
    for merge in ["git unit merge other", "git unit install; git merge other"] {
        let repo = cipher.repo("vault.yaml");
        repo.commit("vault.yaml", VAULT);
        repo.run("git switch -qc other");
        repo.edit("vault.yaml", "hush-2", "hush-theirs");
        repo.run("git switch -q main");
        repo.edit("vault.yaml", "hush-1", "hush-ours");
        repo.run(merge);
        assert_has(&repo.read("vault.yaml"), &["hush-ours", "hush-theirs"]);
        assert_nothing_in_the_clear(&repo);
    }
}

fn a_locked_file_is_one_field(cipher: &Cipher) {
    let repo = cipher.with_prod();
    repo.run("git unit clone base stage");
    repo.edit("prod/vault.yaml", "hush-1", "hush-ours");
    repo.edit("base/vault.yaml", "hush-1", "hush-theirs");
    repo.run("git unit upgrade prod");
    repo.replace("base/app.yaml", "replicas: 2", "replicas: 3");
    repo.edit("base/vault.yaml", "hush-2", "hush-new");

    let locked = repo.beside("locked", "git clone -q repo locked");
    assert!(!locked.run("git config-blame; git config-blame prod/vault.yaml").contains("vault"));
    locked.run("git unit check; git unit upgrade --all; git unit clone base edge");
    assert_eq!(locked.standing("prod", REPLICAS), "3 upgrade eligible");

    cipher.unlock(&locked);
    assert_eq!(locked.standing("prod", ONE), "hush-ours update protected");
    assert!(locked.withheld("prod").contains(&"data.one".to_owned()));
    for unit in ["stage", "edge"] {
        assert_has(&locked.standing(unit, TWO), &["hush-new", "eligible"]);
    }
    assert_nothing_in_the_clear(&locked);
}

macro_rules! with_each_cipher {
    ($($test:ident),*) => {
        mod with_shell_commands {
            $(#[test] fn $test() { super::$test(&super::BASE64) })*
        }
        mod with_git_crypt {
            $(#[test] #[ignore = "needs git-crypt"] fn $test() { super::$test(&super::GIT_CRYPT) })*
        }
    };
}

with_each_cipher!(
    upgrades_by_field,
    takes_input_through_the_filter,
    blames_and_checks_the_clear_text,
    merges_branches_by_field,
    a_locked_file_is_one_field
);

#[test]
fn a_write_counts_the_changes_to_an_encrypted_file_and_shows_them_only_on_request() {
    let repo = BASE64.with_prod();
    repo.edit("base/vault.yaml", "hush-2", "hush-new");
    assert!(repo.run("git unit upgrade prod --dry-run --show-secrets").contains("hush-2 → hush-new"));
    for flags in ["--dry-run -o markdown", ""] {
        let listing = repo.run(&format!("git unit upgrade prod {flags}"));
        assert!(listing.contains("1 change") && listing.contains("prod/vault.yaml"), "{listing}");
        assert!(!listing.contains("hush"), "{listing}");
    }
}

#[test]
fn an_encrypted_file_is_copied_into_the_clear_only_on_request() {
    let repo = BASE64.repo("base/vault.yaml");
    repo.commit("base/vault.yaml", VAULT);
    repo.refuses("git unit clone base prod", &["prod/vault.yaml would hold in the clear", "filter=hide"]);
    repo.run("echo 'prod/vault.yaml filter=hide' >>.gitattributes");
    repo.refuses("git unit clone base prod", &[".gitattributes"]);
    repo.edit(".gitattributes", "prod/vault.yaml filter=hide", "prod/vault.yaml -filter");
    repo.run("git unit clone base prod");
    assert_eq!(repo.run("git show HEAD:prod/vault.yaml"), VAULT);
}

#[test]
fn generated_input_stays_encrypted_when_its_resource_has_moved() {
    let repo = BASE64.repo("vault.yaml");
    let input = format!("{APP}---\n{VAULT}");
    repo.write("../all.yaml", input.replace("hush-name", "name").replace("hush", "old"));
    repo.run("git unit upgrade u --from ../all.yaml");
    repo.write("u/all.yaml", APP);
    repo.commit("u/vault.yaml", VAULT.replace("hush-name", "name").replace("hush", "old"));
    repo.write("../all.yaml", input.replace("hush-name", "name").replace("replicas: 2", "replicas: 3"));
    repo.run("git unit upgrade u --from ../all.yaml");
    assert_has(&repo.run("cat u/all.yaml u/vault.yaml"), &["replicas: 3", "hush-1"]);
    assert_nothing_in_the_clear(&repo);
}

#[test]
fn a_pin_is_not_overridden_behind_a_lock() {
    let repo = BASE64.with_prod();
    repo.run(&format!("git unit set-protection prod --protect {ONE}"));
    repo.edit("base/vault.yaml", "hush-1", "hush-theirs");
    let locked = repo.beside("locked", "git clone -q repo locked");
    locked.refuses("git unit upgrade prod", &["prod/vault.yaml is locked", "pin"]);
}

#[test]
fn a_locked_clone_upgrades_from_an_upstream_that_has_the_file_in_the_clear() {
    let repo = BASE64.repo("prod/vault.yaml");
    repo.write("base/app.yaml", APP);
    repo.commit("base/vault.yaml", VAULT);
    repo.run("git unit clone base prod");
    repo.edit("base/app.yaml", "replicas: 2", "replicas: 3");
    let locked = repo.beside("locked", "git clone -q repo locked");
    locked.run("git unit upgrade prod");
    assert_eq!(locked.standing("prod", REPLICAS), "3 upgrade eligible");
    locked.edit("base/vault.yaml", "hush-1", "hush-theirs");
    locked.refuses("git unit upgrade prod", &["is not set up here"]);
}

#[test]
fn a_filter_that_only_cleans_reaches_the_base_too() {
    let repo = Repo::new();
    repo.run("git config filter.redact.clean 'sed s/hush-./none/'; echo '*.yaml filter=redact' >~/attributes");
    repo.run("git config --global core.attributesFile ~/attributes");
    repo.write("../v.yaml", "a: 1\npin: hush-1\n");
    repo.run("git unit upgrade u --from ../v.yaml");
    assert_eq!(repo.standing("u", "v.yaml:pin"), "none external eligible");
    assert_nothing_in_the_clear(&repo);
}

#[test]
fn a_readable_file_is_blamed_although_its_filter_is_not_set_up() {
    let repo = Repo::new();
    repo.commit(".gitattributes", "*.yaml filter=keywords\n");
    let commit = repo.commit("app.yaml", APP);
    assert_eq!(repo.field(".", REPLICAS)["commit"], commit);
}

#[test]
fn a_refused_commit_leaves_encrypted_files_as_they_were() {
    let repo = BASE64.with_prod();
    repo.edit("base/vault.yaml", "hush-1", "hush-theirs");
    repo.run("printf '#!/bin/sh\\nexit 1\\n' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit");
    repo.refuses("git unit upgrade prod", &["nothing was changed"]);
}

#[test]
fn a_filter_that_fails_stops_the_write() {
    let repo = BASE64.repo("*.yaml");
    repo.write("../vault.yaml", VAULT);
    repo.run("git config filter.hide.clean false");
    repo.refuses("git unit import u ../vault.yaml", &["cannot convert"]);
}

/// A repository that keeps `app.yaml` in Git LFS, with `base/app.yaml` and `base/plain.yaml`.
fn with_lfs() -> Repo {
    let repo = Repo::new();
    repo.run("git lfs install; git lfs track app.yaml");
    repo.write("base/plain.yaml", "a: 1\n");
    repo.commit("base/app.yaml", APP);
    repo
}

#[test]
#[ignore = "needs git-lfs"]
fn a_file_in_lfs_is_merged_and_blamed_by_field() {
    let repo = with_lfs();
    let first = repo.head();
    repo.run("git unit clone base prod");
    repo.edit("prod/app.yaml", "replicas: 2", "replicas: 5");
    let second = repo.edit("base/app.yaml", "app:1", "app:2");
    repo.run("git unit upgrade prod; git unit check; git lfs fsck");
    assert_has(&repo.read("prod/app.yaml"), &["replicas: 5", "app:2"]);
    assert_eq!(repo.field("base", REPLICAS)["commit"], first);
    assert_eq!(repo.field("base", IMAGE)["commit"], second);
    assert_eq!(repo.run("git grep -l containers: HEAD || true; git add --renormalize .; git status --porcelain"), "");
}

#[test]
#[ignore = "needs git-lfs"]
fn a_file_that_lfs_has_not_fetched_is_one_field() {
    let repo = with_lfs();
    repo.run("git unit clone base prod");
    repo.replace("base/app.yaml", "app:1", "app:2");
    repo.edit("base/plain.yaml", "1", "2");
    let clone = repo.beside("clone", "GIT_LFS_SKIP_SMUDGE=1 git clone -q repo clone");
    clone.run("export GIT_LFS_SKIP_SMUDGE=1; git config-blame; git unit check; git unit upgrade prod");
    assert_eq!(clone.run("find .git -path '*/lfs/objects/*' -type f"), "");
    clone.run("git lfs pull");
    assert_has(&clone.standing("prod", IMAGE), &["app:2", "eligible"]);
}

#[test]
#[ignore = "needs git-lfs"]
fn a_release_with_files_in_lfs_is_up_to_date() {
    let upstream = with_lfs();
    upstream.run("git tag v1.0.0");
    let ours = upstream.beside("ours", "git init -q ours");
    ours.run("git unit clone --repo ../repo --ref v1.0.0 base v");
    assert_has(&ours.run("git unit status v"), &["Up to date"]);
    assert_has(&ours.run("git unit status --offline v"), &["Up to date"]);
}

#[test]
#[ignore = "needs git-lfs"]
fn what_another_repository_has_in_lfs_is_downloaded() {
    let upstream = with_lfs();
    let ours = upstream.beside("ours", "git init -q ours");
    ours.run("git unit clone --repo ../repo base v");
    assert_eq!(ours.run("git show HEAD:v/app.yaml"), APP);

    upstream.edit("base/app.yaml", "app:1", "app:2");
    upstream.run("rm -r .git/lfs/objects");
    ours.refuses("git unit upgrade v", &["v/app.yaml would be replaced", "not fetched"]);
}
