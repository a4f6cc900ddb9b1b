//! The cached walk, the incremental one and a plain one agree, and agree with a model.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

use crate::property::{Share, for_all};
use crate::support::*;

/// For each resource its file, and each field's value. No value is ever used twice.
type Tree = BTreeMap<String, (String, BTreeMap<usize, usize>)>;

fn lay(repo: &Repo, tree: &Tree) {
    repo.run("rm -rf app");
    let mut files = BTreeMap::<&str, String>::new();
    for (name, (file, fields)) in tree {
        let data: String = fields.iter().map(|(key, value)| format!("  k{key}: {value}\n")).collect();
        files
            .entry(file)
            .or_default()
            .push_str(&format!("---\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n{data}"));
    }
    files.iter().for_each(|(file, text)| repo.write(&format!("app/{file}.yaml"), text));
}

/// What a commit does to one resource.
#[derive(Clone, Debug)]
enum Edit {
    Set {
        key: usize,
    },
    Delete {
        key: usize,
    },
    Move {
        dir: usize,
        file: usize,
    },
    /// Merges an earlier commit, and takes its version of the resource.
    Merge(Index),
}

/// A commit whose first parent is the one `back` commits before the newest.
#[derive(Clone, Debug)]
struct Step {
    back: usize,
    resource: usize,
    edit: Edit,
}

fn any_step() -> impl Strategy<Value = Step> {
    // `k0` is never deleted, so that there is always one field to ask for.
    let edit = prop_oneof![
        3 => (0..5usize).prop_map(|key| Edit::Set { key }),
        1 => (1..5usize).prop_map(|key| Edit::Delete { key }),
        1 => (0..2usize, 0..3usize).prop_map(|(dir, file)| Edit::Move { dir, file }),
        1 => any::<Index>().prop_map(Edit::Merge),
    ];
    (0..3usize, 0..4usize, edit).prop_map(|(back, resource, edit)| Step { back, resource, edit })
}

#[test]
fn every_walk_gives_the_models_answer() {
    for_all(Share { seed: 1, cases: 3 }, vec(any_step(), 1..36), |steps| {
        let repo = Repo::new();
        let resource =
            |n: usize| (format!("r{n}"), (format!("f{}", n % 2), (0..4).map(|key| (key, n * 4 + key)).collect()));
        let first: Tree = (0..4).map(resource).collect();
        lay(&repo, &first);
        let mut commits = vec![(repo.commit_as("Tester"), first)];
        let mut setters: BTreeMap<usize, String> = (0..16).map(|value| (value, commits[0].0.clone())).collect();
        for (value, step) in (100..).zip(steps) {
            let (parent, mut tree) = commits[(commits.len() - 1).saturating_sub(step.back)].clone();
            let mut parents = format!("-p {parent}");
            let name = format!("r{}", step.resource);
            match step.edit {
                Edit::Set { key } => drop(tree.get_mut(&name).unwrap().1.insert(key, value)),
                Edit::Delete { key } => drop(tree.get_mut(&name).unwrap().1.remove(&key)),
                Edit::Move { dir, file } => tree.get_mut(&name).unwrap().0 = format!("d{dir}/f{file}"),
                Edit::Merge(index) => {
                    let (other, theirs) = index.get(&commits);
                    tree.insert(name.clone(), theirs[&name].clone());
                    parents += &format!(" -p {other}");
                }
            }
            lay(&repo, &tree);
            repo.run(&format!("git add -A; git reset -q $(git commit-tree -m {value} {parents} $(git write-tree))"));
            let head = repo.head();
            setters.insert(value, head.clone());
            commits.push((head, tree));
            assert_walks_agree(&repo, &setters, &name);
        }
    });
}

/// `setters` has the commit that set each value. The resource `name` is also blamed alone.
fn assert_walks_agree(repo: &Repo, setters: &BTreeMap<usize, String>, name: &str) {
    let incremental = repo.fields("app");
    for field in incremental.iter().filter(|field| field["value"].is_u64()) {
        assert_eq!(field["commit"], setters[&(field["value"].as_u64().unwrap() as usize)], "{field}");
    }
    assert_eq!(repo.fields("app"), incremental);
    let single = incremental
        .iter()
        .find(|field| field["resource"] == format!("ConfigMap:{name}") && field["path"] == "data.k0")
        .unwrap();
    repo.run("mv .git/config-blame .git/kept");
    assert_eq!(&repo.field("", &format!("ConfigMap/{name}:data.k0")), single);
    assert_eq!(repo.fields("app"), incremental);
    repo.run("rm -r .git/config-blame; mv .git/kept .git/config-blame");
}

#[test]
fn a_damaged_cache_and_concurrent_runs_change_no_answer() {
    let repo = crate::upgrade::diverged();
    let expected = repo.run("git config-blame -o json");
    for damage in ["echo junk > $f", ": > $f", "printf x | dd of=$f bs=1 seek=30 conv=notrunc 2>/dev/null"] {
        repo.run(&format!("for f in .git/config-blame/cache/*; do test -f $f; {damage}; done"));
        repo.run("for n in 1 2 3 4; do git config-blame -o json > ../out$n & done; wait");
        (1..=4).for_each(|n| assert_eq!(repo.read(&format!("../out{n}")), expected));
    }
}

#[test]
fn a_new_commit_reads_no_old_version() {
    let repo = Repo::with_base();
    let first = repo.head();
    repo.edit("base/app.yaml", "name: web", "name: store");
    repo.run(&format!("git config-blame; rm -f .git/objects/$(git rev-parse {first}:base/app.yaml | sed 's|..|&/|')"));
    repo.edit("base/app.yaml", "app:1", "app:2");
    assert_eq!(repo.field("", "Deployment/store:spec.replicas")["commit"], first);
    repo.refuses("rm -r .git/config-blame; git config-blame", &["cannot read an object"]);
}
