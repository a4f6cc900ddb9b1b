//! What blame makes of the words that people type first, coming from `git blame` or yq.

use crate::support::*;

fn repo() -> Repo {
    let repo = Repo::new();
    repo.write("frontend.yaml", "# The shop.\napiVersion: v1\nkind: Service\nmetadata:\n  name: shop\n");
    repo.commit("values.yaml", "image:\n  tag: 1\nports:\n  - name: a/b\n    port: 80\n");
    repo
}

#[test]
fn a_bare_path_may_follow_a_file() {
    let repo = repo();
    assert_eq!(repo.field("values.yaml", "image.tag")["value"], 1);
    assert_eq!(repo.field("values.yaml", "ports[name=a/b].port")["value"], 80);
    repo.refuses("git config-blame values.yaml tag", &["values.yaml:image.tag"]);
    repo.refuses("git config-blame . image.tag", &["`*:image.tag`"]);
}

#[test]
fn lines_without_a_field_and_ranges_of_lines_get_a_hint() {
    let repo = repo();
    for words in ["-L 1,2 values.yaml", "values.yaml:1-2", "frontend.yaml:1"] {
        repo.refuses(&format!("git config-blame {words}"), &["FILE:LINE", "-o file"]);
    }
}

#[test]
fn a_second_file_and_a_mistyped_one_are_named_as_such() {
    let repo = repo();
    repo.refuses("git config-blame values.yaml frontend.yaml", &["one file or directory"]);
    repo.refuses("git config-blame frontnd.yaml", &["the nearest are frontend.yaml"]);
}

#[test]
fn filters_that_leave_nothing_say_so() {
    assert_has(&repo().run("git config-blame --grep nothing 2>&1"), &["no field meets the filters"]);
}
