use crate::support::*;

/// Two branches that change neighbouring lines, which Git alone cannot merge.
fn neighbours() -> Repo {
    let repo = Repo::new();
    repo.commit("it's a.yaml", "a: 1\nb: 1\n");
    repo.run("git switch -qc side");
    repo.edit("it's a.yaml", "b: 1", "b: 2");
    repo.run("git switch -q main");
    repo.edit("it's a.yaml", "a: 1", "a: 2");
    repo
}

#[test]
fn git_uses_the_driver() {
    let stash = "git switch -q --detach main~; git checkout -q side .; git stash -q; git switch -q main; git stash pop";
    for command in ["git merge --no-edit side", "git rebase side", "git cherry-pick side", stash] {
        let repo = neighbours();
        repo.run(&format!("git unit install; {command}"));
        assert_eq!(repo.read("it's a.yaml"), "a: 2\nb: 2\n", "{command}");
    }
}

#[test]
fn a_driver_that_is_missing_or_dies_falls_back_to_lines() {
    for end in ["exit 127", "kill -9 $$"] {
        let repo = neighbours();
        repo.write("../bin/git-unit", format!("#!/bin/sh\n{end}\n"));
        assert_eq!(
            repo.attempt("git unit install; chmod +x ../bin/git-unit; PATH=$PWD/../bin:$PATH git merge side").code,
            1
        );
        assert_has(&repo.read("it's a.yaml"), &["<<<<<<<", "a: 2", "b: 2"]);
    }
}

#[test]
fn a_file_with_its_own_merge_attribute_keeps_it() {
    let repo = neighbours();
    repo.commit(".gitattributes", "it* merge=union\n");
    assert_has(
        &repo.run("git unit install; git check-attr merge \"it's a.yaml\" other.YML"),
        &["merge: union", "merge: config-blame"],
    );
}

#[test]
fn hooks_go_beside_others_and_uninstall_undoes_it_all() {
    for (dir, setting) in [(".git/hooks", ":"), ("tools", "git config core.hooksPath tools")] {
        let repo = Repo::with_base();
        repo.write(&format!("{dir}/pre-commit"), "#!/bin/sh\necho shell >> ../ran\nexit 0\n");
        repo.write(&format!("{dir}/post-commit"), "#!/usr/bin/awk -f\nBEGIN { print \"other\" >> \"../ran\" }\n");
        repo.run(&format!("chmod +x {dir}/*; {setting}"));
        let state = || repo.run(&format!("find {dir} .git/info .git/config -type f -exec cksum {{}} + | sort"));
        let before = state();
        let doctor = repo.attempt("git unit doctor");
        assert_eq!(doctor.code, 1);
        assert_has(&doctor.out, &["missing  merge driver", &format!("missing  hook {dir}/pre-commit")]);
        repo.run("git unit install; git unit install; git unit doctor; git commit -qm Empty --allow-empty");
        assert_eq!(repo.read("../ran"), "shell\nother\n");
        repo.write("bad.yaml", "a: [\n");
        assert_has(&repo.attempt("git add bad.yaml; git commit -m Bad").err, &["bad.yaml:1:"]);
        repo.run("git unit uninstall");
        assert_eq!(state(), before);
    }
}

#[test]
fn hooks_refresh_the_sidecars_and_never_fail_git() {
    let repo = Repo::with_prod();
    repo.run("git unit install");
    let is_fresh = || assert_eq!(repo.read("prod/MutationSources"), repo.run("git config-blame prod -o sources"));
    repo.edit("prod/app.yaml", "replicas: 2", "replicas: 5");
    is_fresh();
    for command in ["git commit -q --amend -m Again", "git switch -qc old main~", "git merge -q main"] {
        repo.run(command);
        is_fresh();
    }
    repo.run("git switch -q --detach main~2; test ! -e prod; git switch -q main");
    repo.run("echo broken > prod/Unitfile; git commit -qnam Break; git switch -q old; git switch -q main");
}

#[test]
fn a_hook_that_goes_by_its_name_and_its_neighbours_keeps_working() {
    let repo = Repo::with_base();
    repo.write("dispatch", "#!/bin/sh\nexec \"$0.d/scan\"\n");
    repo.write(".git/hooks/pre-commit.d/scan", "#!/bin/sh\necho The scanner refuses.\nexit 1\n");
    repo.run("chmod +x dispatch .git/hooks/*.d/scan; ln -s ../../dispatch .git/hooks/pre-commit; git unit install");
    assert_has(&repo.attempt("git commit -m Empty --allow-empty").err, &["The scanner refuses."]);
    repo.run("git unit uninstall; test -L .git/hooks/pre-commit; test -x .git/hooks/*.d/scan; test ! -e .git/hooks.*");
}

#[test]
fn a_merge_attribute_that_comes_later_outranks_the_driver() {
    let repo = neighbours();
    repo.run("git unit install --driver-only; git config merge.ours.driver true");
    repo.commit(".gitattributes", "it* merge=ours\n");
    repo.run("git unit doctor; git merge --no-edit side");
    assert_eq!(repo.read("it's a.yaml"), "a: 2\nb: 1\n");
}

#[test]
fn the_users_own_attributes_go_on_applying() {
    for (file, setting) in [
        ("../.config/git/attributes", ":"),
        ("../mine", "git config --global core.attributesFile '~/mine'"),
        ("../mine", "git config core.attributesFile ../mine"),
    ] {
        let repo = Repo::with_base();
        repo.write(file, "*.png diff=exif\n");
        let config = repo.run(&format!("{setting}; cat .git/config"));
        assert_has(&repo.run("git unit install; git unit install; git check-attr diff a.png"), &["diff: exif"]);
        repo.write(file, "*.png diff=image\n");
        assert_has(&repo.attempt("git unit doctor").out, &["your own attributes have changed"]);
        assert_has(&repo.run("git switch -qc side; git unit doctor; git check-attr diff a.png"), &["diff: image"]);
        assert_eq!(repo.run("git unit uninstall > /dev/null; cat .git/config"), config);
    }
}

#[test]
fn the_driver_works_in_a_linked_work_tree_and_after_a_move() {
    let moved = neighbours();
    moved.run("git unit install");
    let moved = moved.beside("moved", "mv repo moved");
    assert_eq!(moved.attempt("git unit doctor").code, 1);
    moved.run("git switch -q --detach; git unit doctor; git worktree add -q ../linked main");
    assert_eq!(moved.run("cd ../linked; git merge -q --no-edit side > /dev/null; cat it*"), "a: 2\nb: 2\n");
}

#[test]
fn lines_that_an_earlier_release_wrote_are_reported_and_replaced() {
    let repo = Repo::with_base();
    repo.run(
        "git unit install; git config --unset core.attributesFile; mv .git/info/config-blame-* .git/info/attributes",
    );
    repo.run("git unit doctor");
    repo.commit(".gitattributes", "app.yaml -merge\n");
    assert_has(&repo.attempt("git unit doctor").out, &["may hide a `merge` attribute in .gitattributes"]);
    assert_has(&repo.run("git unit install; git unit doctor; git check-attr merge app.yaml"), &["merge: unset"]);
}

#[test]
fn the_driver_can_be_installed_alone() {
    let repo = neighbours();
    assert_has(&repo.run("git unit install --driver-only; git unit doctor"), &["off      hook"]);
    repo.run("test ! -e .git/hooks/pre-commit; git merge --no-edit side");
    repo.run("git unit install; rm .git/hooks/pre-commit");
    assert_eq!(repo.attempt("git unit doctor").code, 1);
}

#[test]
fn tracked_hooks_are_edited_only_on_request() {
    for setting in ["git config core.hooksPath tools", "rm -rf .git/hooks; ln -s ../tools .git/hooks"] {
        let repo = neighbours();
        repo.write("tools/pre-commit", "#!/bin/sh\nexit 0\n");
        repo.run(&format!("chmod +x tools/*; git add -A; git commit -qm Hook; {setting}"));
        assert_has(&repo.run("git unit install 2>&1"), &["the hooks in tools are tracked", "--tracked-hooks"]);
        assert_eq!(repo.run("git merge --no-edit side > /dev/null; git status --porcelain"), "");
        repo.run("git unit install --tracked-hooks; git unit doctor; git add -A; git commit -qm Share");

        let teammate = repo.beside("teammate", "git clone -q repo teammate");
        let commands = "git unit install; git unit doctor; git unit uninstall";
        assert_eq!(teammate.run(&format!("{setting}; ({commands}) 2>&1 > /dev/null; git status --porcelain")), "");
    }
}

#[test]
fn the_pre_commit_frameworks_hook_is_left_alone() {
    let repo = Repo::with_base();
    let script = "#!/bin/sh\n# File generated by pre-commit: https://pre-commit.com\n";
    repo.write(".git/hooks/pre-commit", script);
    repo.run("chmod +x .git/hooks/pre-commit; git unit install; git unit doctor; test -x .git/hooks/pre-commit.legacy");
    repo.write(".pre-commit-config.yaml", "repos:\n- repo: ../tool\n  hooks:\n  - id: git-unit-check\n");
    assert_has(&repo.run("git unit install; test ! -e .git/hooks/pre-commit.legacy"), &["through pre-commit"]);
    assert_eq!(repo.read(".git/hooks/pre-commit"), script);
    repo.run("rm .git/hooks/post-*; git unit doctor; rm .git/hooks/pre-commit");
    assert_has(&repo.attempt("git unit doctor").out, &["run `pre-commit install`"]);
}

#[test]
fn a_hook_that_cannot_find_the_program_says_so_where_it_was_set_up() {
    let repo = Repo::with_base();
    repo.run("git unit install; mkdir ../bin; ln -s \"$(command -v git)\" ../bin");
    let commit = "PATH=$PWD/../bin git commit -q --allow-empty -m Empty 2>&1";
    assert_has(&repo.run(commit), &["git-unit is not on PATH"]);
    assert_eq!(repo.run(&format!("git config --remove-section merge.config-blame; {commit}")), "");
}

#[test]
fn beside_the_pre_commit_framework_only_the_driver_is_asked_for() {
    let repo = Repo::with_base();
    repo.write(".pre-commit-config.yaml", "repos:\n- repo: ../tool\n  hooks:\n  - id: git-unit-check\n");
    let advice = repo.attempt("git unit doctor").out;
    assert!(advice.contains("`git unit install --driver-only`") && !advice.contains("`git unit install`"), "{advice}");
}

#[test]
fn a_write_that_the_hook_refuses_can_be_mended_before_its_commit() {
    let repo = Repo::with_base();
    repo.run("git unit clone base prod");
    repo.commit("prod/kustomization.yaml", "resources:\n  - app.yaml\n");
    repo.run("git rm -q base/app.yaml");
    repo.commit("base/values.yaml", "a: 1\n");
    assert_has(&repo.attempt("git unit install; git unit upgrade prod").err, &["app.yaml", "--no-commit"]);
}
