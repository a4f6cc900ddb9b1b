//! The cached walk, the incremental one and a plain one agree, and agree with a model.

use std::collections::BTreeMap;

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

#[test]
fn every_walk_gives_the_models_answer() {
    for mut dice in Dice::seeds(3) {
        let repo = Repo::new();
        let resource =
            |n: usize| (format!("r{n}"), (format!("f{}", n % 2), (0..4).map(|key| (key, n * 4 + key)).collect()));
        let first: Tree = (0..4).map(resource).collect();
        lay(&repo, &first);
        let mut commits = vec![(repo.commit_as("Tester"), first)];
        let mut setters: BTreeMap<usize, String> = (0..16).map(|value| (value, commits[0].0.clone())).collect();
        for value in 100..125 {
            let (parent, mut tree) = commits[commits.len() - 1 - dice.below(3).min(commits.len() - 1)].clone();
            let mut parents = format!("-p {parent}");
            let name = format!("r{}", dice.below(4));
            match dice.below(6) {
                0 => tree.get_mut(&name).unwrap().0 = format!("d{}/f{}", dice.below(2), dice.below(3)),
                1 => {
                    let (other, theirs) = &commits[dice.below(commits.len())];
                    tree.insert(name.clone(), theirs[&name].clone());
                    parents += &format!(" -p {other}");
                }
                2 => drop(tree.get_mut(&name).unwrap().1.remove(&(1 + dice.below(4)))),
                _ => drop(tree.get_mut(&name).unwrap().1.insert(dice.below(5), value)),
            }
            lay(&repo, &tree);
            repo.run(&format!("git add -A; git reset -q $(git commit-tree -m {value} {parents} $(git write-tree))"));
            setters.insert(value, repo.head());
            commits.push((repo.head(), tree));

            let incremental = repo.fields("app");
            for field in incremental.iter().filter(|field| field["value"].is_u64()) {
                assert_eq!(field["commit"], setters[&(field["value"].as_u64().unwrap() as usize)], "{field}");
            }
            assert_eq!(repo.fields("app"), incremental);
            let single = incremental
                .iter()
                .find(|it| it["resource"] == format!("ConfigMap:{name}") && it["path"] == "data.k0")
                .unwrap();
            repo.run("mv .git/config-blame .git/kept");
            assert_eq!(&repo.field("", &format!("ConfigMap/{name}:data.k0")), single);
            assert_eq!(repo.fields("app"), incremental);
            repo.run("rm -r .git/config-blame; mv .git/kept .git/config-blame");
        }
    }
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
