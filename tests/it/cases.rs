//! Each folder in `tests/cases` is an upgrade: clone `base`, edit it to `local`, upgrade to `upstream`, get `expected`.

use crate::support::Repo;

#[test]
fn every_case_comes_out_byte_for_byte() {
    let mut wrong = Vec::new();
    let cases: Vec<_> = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap().collect();
    assert!(!cases.is_empty());
    for case in cases.into_iter().map(|case| case.unwrap().path()).filter(|path| path.is_dir()) {
        let (repo, case) = (Repo::new(), case.display());
        let lay = |side: &str, dir: &str| {
            let clear = format!(
                "mkdir -p {dir}; find {dir} -name .mutations -prune -o -type f ! -name Unitfile -exec rm {{}} +"
            );
            repo.run(&format!("{clear}; cp -R '{case}/{side}/.' {dir}; git add -A; git commit -qm Edit --allow-empty"));
        };
        lay("base", "base");
        repo.run("git unit clone base prod");
        lay("local", "prod");
        lay("upstream", "base");
        repo.run("git unit upgrade prod");
        let diff =
            repo.attempt(&format!("diff -ru -x .mutations -x Unitfile -x MutationSources '{case}/expected' prod"));
        wrong.extend((diff.code != 0).then_some(diff.out));
        let head = repo.head();
        repo.run("git unit upgrade prod");
        assert_eq!(repo.head(), head, "a second upgrade changed {case}");
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
