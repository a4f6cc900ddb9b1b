//! The `config-format` attribute holds for every version of a file, wherever that version is.

use crate::support::Repo;

const SETTINGS: &str = "[server]\nport = 80\nhost = a\nuser = www\nroot = /srv\nlog = on\n";

/// `prod` is a variant of `base`, whose `app.conf` is INI by its attribute.
fn variant_with_attribute() -> Repo {
    let repo = Repo::new();
    repo.write(".gitattributes", "*.conf config-format=ini\n");
    repo.commit("base/app.conf", SETTINGS);
    repo.run("git unit clone base prod");
    repo
}

#[test]
fn an_override_follows_a_file_that_upstream_renames() {
    let repo = variant_with_attribute();
    repo.edit("prod/app.conf", "port = 80", "port = 443");
    repo.run("git mv base/app.conf base/web.conf");
    repo.edit("base/web.conf", "host = a", "host = b");
    repo.run("git unit upgrade prod && test ! -e prod/app.conf");
    assert_eq!(repo.read("prod/web.conf"), SETTINGS.replace("80", "443").replace("= a", "= b"));
}

#[test]
fn an_upgrade_with_nothing_new_commits_nothing() {
    let repo = variant_with_attribute();
    let head = repo.head();
    repo.run("git unit upgrade prod && git unit status prod");
    assert_eq!(repo.head(), head);
}

#[test]
fn the_first_file_with_the_attribute_is_data_as_it_arrives() {
    for attributes in ["prod/.gitattributes", ".git/info/attributes"] {
        let repo = Repo::new();
        repo.commit("base/a.yaml", "a: 1\n");
        repo.run("git unit clone base prod");
        repo.write(
            attributes,
            if attributes.starts_with("prod") { "*.conf" } else { "prod/*.conf" }.to_owned() + " config-format=ini\n",
        );
        repo.commit("base/app.conf", SETTINGS);
        repo.run("git unit upgrade prod");
        let digests = repo.read("prod/.mutations/digests");
        assert_eq!(digests.matches("resources:").count(), 2, "{attributes}: {digests}");
    }
}

#[test]
fn a_unit_stays_whole_when_the_attribute_comes_later() {
    for command in ["upgrade prod", "run prod set app.conf:server.port 443"] {
        let repo = Repo::new();
        repo.commit("base/app.conf", SETTINGS);
        repo.run("git unit clone base prod");
        repo.commit(".gitattributes", "*.conf config-format=ini\n");
        repo.run(&format!("git unit {command} && git unit status prod"));
        repo.edit("base/app.conf", "host = a", "host = b");
        repo.run("git unit upgrade prod");
        assert!(repo.read("prod/app.conf").contains("host = b"));
    }
}

#[test]
fn blame_follows_a_file_that_was_renamed_and_edited() {
    let repo = Repo::new();
    repo.write(".gitattributes", "*.conf config-format=ini\n");
    let first = repo.commit("app.conf", SETTINGS);
    repo.run("git mv app.conf web.conf");
    repo.edit("web.conf", "host = a", "host = b");
    let blamed = repo.field("web.conf", "web.conf:server.port").to_string();
    assert!(blamed.contains(&first) && !blamed.contains(&repo.head()), "{blamed}");
}

#[test]
fn git_is_asked_about_attributes_only_where_they_are_in_use() {
    let log_of_clone = |repo: &Repo| repo.run("GIT_UNIT_LOG=debug git unit clone base dev 2>&1");
    let log = log_of_clone(&variant_with_attribute());
    assert!(log.contains("git check-attr") && log.contains(r#"path="dev/app.conf" attribute="ini""#), "{log}");

    let repo = Repo::new();
    repo.commit("base/a.yaml", "a: 1\n");
    let log = log_of_clone(&repo);
    assert!(log.contains(r#"path="dev/a.yaml" format="yaml""#) && !log.contains("check-attr"), "{log}");
    assert!(!repo.run("git unit status dev 2>&1").contains("DEBUG"));
}
