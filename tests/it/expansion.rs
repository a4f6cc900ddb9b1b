//! Small files whose fields, once listed, would take far more than their text.

use crate::support::*;

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}

#[test]
fn a_file_that_expands_too_far_is_left_out_and_the_limit_is_named() {
    let long = "x".repeat(50_000);
    let uses = "uses:\n".to_owned() + &lines(2000, |n| format!("  k{n}: *a"));
    let doubling = lines(12, |n| format!("a{m}: &a{m} [*a{n}, *a{n}]", m = n + 1));
    let merging = lines(60, |n| format!("a{m}: &a{m} {{<<: [*a{n}, *a{n}]}}", m = n + 1));
    let fields = lines(2000, |n| format!("  k{n}: 1"));
    let (bytes, paths) = ("aliases expand to more than the limit of 16 MiB", "limit of 32 MiB plus 32 times its size");
    for (file, text, message) in [
        ("text.yaml", format!("a: &a {long}\n{uses}"), bytes),
        ("nested.yaml", format!("a0: &a0 {long}\n{doubling}"), bytes),
        ("merged.yaml", format!("a: &a {{k: {long}}}\n{}", uses.replace("*a", "{<<: *a}")), bytes),
        ("key.yaml", format!("a: &a\n  ? {long}\n  : 1\n{uses}"), bytes),
        ("as-key.yaml", format!("a: &a {long}\n{}", uses.replace("*a", "{*a : 1}")), bytes),
        ("tag.yaml", format!("a: &a !{long} 1\n{uses}"), bytes),
        ("embedded.yaml", format!("a: &a '{{\"k\": [{}1]}}'\n{uses}", "1,".repeat(500)), "limit of 500000 fields"),
        ("hidden.yaml", format!("a0: &a0 {{k: 1}}\n{merging}"), "limit of 500000 fields"),
        ("above.yaml", format!("? {long}\n:\n{fields}"), paths),
        ("item.yaml", format!("- name: {long}\n{fields}"), paths),
        ("above.json", format!("{{\"{long}\": [{}1]}}", "1,".repeat(2000)), paths),
        ("above.toml", format!("[{long}]\n{}", fields.replace(':', " =")), paths),
    ] {
        let repo = Repo::with_base();
        repo.commit(file, text);
        let blamed = repo.attempt("git config-blame");
        assert_has(&blamed.err, &[file, message]);
        assert_has(&blamed.out, &["spec.replicas"]);
        assert_has(&repo.run("git unit check"), &[message, "1 warning"]);
    }
}

#[test]
fn aliases_within_the_limit_are_blamed() {
    let repo = Repo::new();
    repo.commit("a.yaml", format!("a: &a {}\nuses:\n{}", "x".repeat(10_000), "- *a\n".repeat(100)));
    assert_eq!(repo.fields("a.yaml").len(), 101);
}

#[test]
fn a_string_whose_aliases_expand_too_far_stays_one_field() {
    let repo = Repo::new();
    let text = |uses: usize| format!("a.yaml: |\n  a: &a {}\n  uses: [{}]\n", "x".repeat(2000), "*a, ".repeat(uses));
    repo.write("few.yaml", text(3));
    repo.commit("many.yaml", text(500));
    assert_eq!([repo.fields("few.yaml").len(), repo.fields("many.yaml").len()], [4, 1]);
}
