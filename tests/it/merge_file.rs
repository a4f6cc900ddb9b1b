use crate::support::*;

fn sides(base: &str, ours: &str, theirs: &str) -> Repo {
    let repo = Repo::new();
    [("base", base), ("ours", ours), ("theirs", theirs)]
        .iter()
        .for_each(|(name, text)| repo.write(&format!("{name}.yaml"), text));
    repo
}

#[track_caller]
fn merged(base: &str, ours: &str, theirs: &str) -> String {
    sides(base, ours, theirs).run("git unit merge-file -p ours.yaml base.yaml theirs.yaml")
}

#[test]
fn the_result_replaces_ours() {
    let repo = sides("a: 1\nb: 1\n", "a: 2\nb: 1\n", "a: 1\nb: 2\n");
    assert_eq!(repo.run("git unit merge-file ours.yaml base.yaml theirs.yaml; cat ours.yaml"), "a: 2\nb: 2\n");
    repo.refuses("git unit merge-file ours.yaml base.yaml nothing.yaml", &["cannot read nothing.yaml"]);
}

#[test]
fn markers_go_around_just_the_field() {
    let repo = sides("a: 1\nb: 1\nc: 1\n", "a: 2\nb: 2\nc: 1\n", "a: 1\nb: 3\nc: 3\n");
    let conflict = |flags: &str| {
        let ran = repo.attempt(&format!("git {flags} ours.yaml base.yaml theirs.yaml"));
        assert_eq!(ran.code, 1);
        ran.out
    };
    assert_eq!(
        conflict("unit merge-file -p"),
        "a: 2\n<<<<<<< ours.yaml\nb: 2\n=======\nb: 3\n>>>>>>> theirs.yaml\nc: 3\n"
    );
    let with_base = "a: 2\n<<< x\nb: 2\n||| y\nb: 1\n===\nb: 3\n>>> z\nc: 3\n";
    for style in ["unit merge-file --diff3", "unit merge-file --zdiff3", "-c merge.conflictStyle=diff3 unit merge-file"]
    {
        assert_eq!(conflict(&format!("{style} -p --marker-size=3 -L x -L y -L z")), with_base);
    }
}

#[test]
fn what_git_merges_cleanly_but_wrongly_is_a_conflict() {
    let repo = sides("a: 1\nb: 1\nc: 1\n", "x: 1\na: 1\nb: 1\nc: 1\n", "a: 1\nb: 1\nc: 1\nx: 2\n");
    assert_eq!(repo.attempt("git merge-file -p ours.yaml base.yaml theirs.yaml").code, 0);
    assert_eq!(repo.attempt("git unit merge-file -p ours.yaml base.yaml theirs.yaml").code, 1);
}

#[test]
fn gits_bytes_stand_where_they_are_right() {
    let document = |c: char| format!("kind: {c}\nmetadata: {{name: {c}}}\n{c}: 1\n");
    let file = |names: &str| names.chars().map(document).collect::<Vec<_>>().join("---\n");
    let repo = sides(&file("abcd"), &file("dabc"), &file("aecd"));
    assert_eq!(
        repo.run("git unit merge-file -p ours.yaml base.yaml theirs.yaml"),
        repo.run("git merge-file -p ours.yaml base.yaml theirs.yaml")
    );
}

#[test]
fn a_comment_edit_that_includes_the_others_is_no_conflict() {
    assert_eq!(merged("a: 1\n", "# x\na: 1\n", "# x\n# y\na: 1\n"), "# x\n# y\na: 1\n");
    assert_eq!(merged("# x\n# y\na: 1\n", "a: 1\n", "# y\na: 2\n"), "a: 2\n");
}

#[test]
fn what_does_not_parse_merges_by_line_and_binary_files_conflict() {
    assert_eq!(merged("{{ a }}\n\nb\n", "{{ A }}\n\nb\n", "{{ a }}\n\nB\n"), "{{ A }}\n\nB\n");
    let repo = sides("\0a", "\0b", "\0c");
    assert_eq!(repo.attempt("git unit merge-file ours.yaml base.yaml theirs.yaml").code, 1);
    assert_eq!(repo.read("ours.yaml"), "\0b");
}
