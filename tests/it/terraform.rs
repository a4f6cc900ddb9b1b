//! Terraform's files through every command. `tests/merges/terraform.txt` has the merges.

use crate::support::*;

const MAIN: &str = r#"locals {
  env = "dev"
}

provider "aws" {
  region = "eu-west-1"
}

provider "aws" {
  alias  = "us"
  region = "us-east-1"
}

# The web servers.
resource "aws_instance" "web" {
  ami           = data.aws_ami.ubuntu.id
  instance_type = "t3.small" # Enough for now.
  user_data     = <<-EOT
    #!/bin/sh
    echo ${local.env}
  EOT

  root_block_device {
    volume_size = 20
  }

  lifecycle {
    ignore_changes = [ami]
  }
}

resource "aws_security_group" "web" {
  ingress {
    from_port   = 80
    cidr_blocks = ["0.0.0.0/0"]
  }

  egress {
    from_port = 0
  }

  ingress {
    from_port   = 443
    cidr_blocks = ["10.0.0.0/8"]
  }
}

locals {
  tags = {
    Name = "web-${local.env}"
  }
}
"#;

const WEB: &str = "main.tf:resource.aws_instance.web";

fn with_prod(text: &str) -> Repo {
    let repo = Repo::new();
    repo.commit("base/main.tf", text);
    repo.run("git unit clone base prod");
    repo
}

#[test]
fn each_field_has_a_path_a_value_and_a_line() {
    for saved in [MAIN.to_owned(), format!("\u{feff}{}", MAIN.trim_end().replace('\n', "\r\n"))] {
        let repo = Repo::new();
        repo.commit("main.tf", saved);
        let describe = |field: &serde_json::Value| ["line", "path", "value"].map(|key| text(&field[key])).join(" ");
        let fields = repo.fields("main.tf");
        let mut found: Vec<String> = fields.iter().map(describe).collect();
        found.sort_by_key(|line| line.split(' ').next().unwrap().parse::<usize>().unwrap());
        let expected = [
            "2 locals.env dev",
            "6 provider.aws.region eu-west-1",
            "10 provider[\"aws.us\"].alias us",
            "11 provider[\"aws.us\"].region us-east-1",
            "16 resource.aws_instance.web.ami ${data.aws_ami.ubuntu.id}",
            "17 resource.aws_instance.web.instance_type t3.small",
            "18 resource.aws_instance.web.user_data #!/bin/sh\necho ${local.env}\n",
            "24 resource.aws_instance.web.root_block_device.volume_size 20",
            "28 resource.aws_instance.web.lifecycle.ignore_changes[0] ${ami}",
            "34 resource.aws_security_group.web.ingress[0].from_port 80",
            "35 resource.aws_security_group.web.ingress[0].cidr_blocks[0] 0.0.0.0/0",
            "39 resource.aws_security_group.web.egress[0].from_port 0",
            "43 resource.aws_security_group.web.ingress[1].from_port 443",
            "44 resource.aws_security_group.web.ingress[1].cidr_blocks[0] 10.0.0.0/8",
            "50 locals.tags.Name web-${local.env}",
        ];
        assert_eq!(found, expected);
    }
}

#[test]
fn layout_takes_no_blame() {
    let repo = Repo::new();
    let first = repo.commit("a.tf", "a=\"${var.a}\"\nb = f(1,{x=2\nyy=[for k,v in m:v if k>1]})\nc = <<-E\n x\nE\n");
    let spread = "f(\n  1, # One.\n  {\n    x  = 2,\n    yy = [for k, v in m : v if k > 1]\n  },\n)";
    repo.commit("a.tf", format!("a = var.a\nb = {spread}\nc = <<-EOT\n    x\n  EOT\n"));
    let commits: Vec<String> = repo.fields("a.tf").iter().map(|field| text(&field["commit"])).collect();
    assert_eq!(commits, [first.as_str(); 3]);
}

/// Each of these differs from the others, and reads back as it was set.
const EXPRESSIONS: [&str; 16] = [
    "${var.a}",
    "${var.A}",
    "var.a",
    "$${var.a}",
    "a \"b\" \\ \n\t${f(\"c\\n\")}",
    "${a ? -b : !c}",
    "${(a + b) * c}",
    "${a + b * c}",
    "${a[*].b.0[\"c\"].*.d}",
    "${provider::aws::f(a, b...)}",
    "${{ for k, v in m : k => v... if v != null }}",
    "${[for v in m : { a = 1.50, \"b c\" = [], (d) = {} }]}",
    "%{if a}b%{else}c%{endif}",
    "%{~for a in b~} ${~a} %{endfor}",
    "100%",
    "é",
];

#[test]
fn a_function_writes_any_expression() {
    let repo = with_prod("a = \"old\"\n");
    let mut spellings = std::collections::BTreeSet::new();
    for expression in EXPRESSIONS {
        repo.run(&format!("git unit run prod set main.tf:a '{expression}'"));
        assert_eq!(repo.field("prod", "main.tf:a")["value"], expression);
        assert!(spellings.insert(repo.read("prod/main.tf")));
    }
    assert!(spellings.contains("a = var.a\n") && spellings.contains("a = \"var.a\"\n"));
    repo.refuses("git unit run prod set main.tf:a 'x${'", &["reads back"]);
}

fn change_by_functions(repo: &Repo) {
    for call in [
        format!("set {WEB}.root_block_device.volume_size 50"),
        format!("set {WEB}.root_block_device.encrypted true"),
        format!("set {WEB}.user_data 'echo new\n'"),
        format!("delete {WEB}.lifecycle"),
        "set main.tf:locals.tags.Team web".to_owned(),
        "set 'main.tf:provider[\"aws.us\"].profile' ops".to_owned(),
        "set main.tf:variable.size.default 3".to_owned(),
        "delete 'main.tf:resource.aws_security_group.web.egress[0]'".to_owned(),
    ] {
        repo.run(&format!("git unit run prod {call}"));
    }
}

#[test]
fn functions_keep_blocks_as_blocks() {
    let repo = with_prod(MAIN);
    change_by_functions(&repo);
    let expected = MAIN
        .replace("volume_size = 20\n", "volume_size = 50\n    encrypted = true\n")
        .replace("#!/bin/sh\n    echo ${local.env}", "echo new")
        .replace("\n  lifecycle {\n    ignore_changes = [ami]\n  }\n", "")
        .replace("env}\"\n", "env}\"\n    Team = \"web\"\n")
        .replace("\"us-east-1\"\n", "\"us-east-1\"\n  profile = \"ops\"\n")
        .replace("  egress {\n    from_port = 0\n  }\n\n", "");
    let variable = "\nvariable \"size\" {\n  default = 3\n}\n";
    assert_has(&repo.read("prod/main.tf"), &[variable]);
    assert_eq!(repo.read("prod/main.tf").replace(variable, ""), expected);
    repo.run(&format!("git unit run prod delete {WEB}; ! grep -q aws_instance prod/main.tf"));
}

const OUR_EDITS: [(&str, &str); 3] = [("t3.small", "m5.large"), ("10.0.0.0/8", "10.1.0.0/16"), ("\"dev\"", "\"prod\"")];
const THEIR_EDITS: [(&str, &str); 4] = [
    ("ami.ubuntu", "ami.debian"),
    ("  ingress {\n    from_port   = 80", "  ingress {\n    from_port = 22\n  }\n\n  ingress {\n    from_port   = 80"),
    ("= 443\n", "= 443\n    description = \"TLS\"\n"),
    ("web-$", "www-$"),
];

fn edited(text: &str, edits: &[(&str, &str)]) -> String {
    edits.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to))
}

fn upgraded(save: fn(&str) -> String) -> Repo {
    let repo = with_prod(&save(MAIN));
    repo.commit("prod/main.tf", save(&edited(MAIN, &OUR_EDITS)));
    repo.commit("base/main.tf", save(&edited(MAIN, &THEIR_EDITS).replace("t3.small", "t4.small")));
    repo.run("git unit upgrade prod");
    repo
}

#[test]
fn an_upgrade_keeps_overrides_and_every_other_byte() {
    let as_on_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for save in [str::to_owned as fn(&str) -> String, as_on_windows] {
        let repo = upgraded(save);
        assert_eq!(repo.read("prod/main.tf"), save(&edited(&edited(MAIN, &THEIR_EDITS), &OUR_EDITS)));
        assert_eq!(repo.withheld("prod"), ["resource.aws_instance.web.instance_type"]);
        assert_eq!(repo.standing("prod", &format!("{WEB}.ami")), "${data.aws_ami.debian.id} upgrade eligible");
        repo.run(&format!("git unit take prod {WEB}.instance_type; grep -q t4.small prod/main.tf"));
    }
}

#[test]
fn a_pin_holds_within_a_block_that_upstream_deletes() {
    let repo = with_prod(MAIN);
    repo.run("git unit set-protection prod --protect main.tf:locals.env");
    repo.edit("base/main.tf", "locals {\n  env = \"dev\"\n}\n\n", "");
    repo.run("git unit upgrade prod");
    assert_eq!(repo.read("prod/main.tf"), MAIN);
}

#[test]
fn deleting_the_only_block_of_a_type_does_not_keep_out_new_ones() {
    let repo = with_prod("a = 1\n\nresource \"eip\" \"old\" {\n  b = 1\n}\n");
    repo.commit("prod/main.tf", "a = 1\n");
    repo.edit("base/main.tf", "}\n", "}\n\nresource \"eip\" \"new\" {\n  b = 2\n}\n");
    repo.run("git unit upgrade prod");
    assert_eq!(repo.read("prod/main.tf"), "a = 1\n\nresource \"eip\" \"new\" {\n  b = 2\n}\n");
}

#[test]
fn a_comment_of_ours_within_an_expression_is_not_lost() {
    let repo = with_prod("a = f(\n  1,\n)\n");
    repo.edit("prod/main.tf", "1,", "1, # Agreed with finance.");
    repo.edit("base/main.tf", "1,", "2,");
    repo.run("git unit upgrade prod; grep -q finance prod/main.tf");
    assert_eq!(repo.withheld("prod"), ["a"]);
}

#[test]
fn what_was_withheld_by_line_is_withheld_by_field() {
    let repo = Repo::new();
    repo.commit(".gitattributes", "*.tf -config-format\n");
    repo.write("base/old.tf", "a = 1\n");
    repo.commit("base/main.tf", MAIN);
    repo.run("git unit clone base prod; git rm -q base/old.tf; echo 'a = 2' > prod/old.tf");
    repo.commit("prod/main.tf", edited(MAIN, &OUR_EDITS));
    repo.edit("base/main.tf", "t3.small", "t4.small");
    repo.run("git unit upgrade prod");
    repo.commit(".gitattributes", "");
    repo.run("git unit take prod old.tf; test ! -e prod/old.tf");
    assert_eq!(repo.withheld("prod"), ["resource.aws_instance.web.instance_type"]);
    repo.edit("base/main.tf", "ubuntu", "debian");
    repo.run("git unit upgrade prod");
    let ours = edited(MAIN, &OUR_EDITS).replace("ubuntu", "debian");
    assert_eq!(repo.read("prod/main.tf"), ours);
    repo.run(&format!("git unit take prod {WEB}.instance_type"));
    assert_eq!(repo.read("prod/main.tf"), ours.replace("m5.large", "t4.small"));
}

#[test]
fn git_merges_by_field_once_the_driver_is_installed() {
    for file in ["main.tf", "prod.tfvars", "terragrunt.hcl", ".terraform.lock.hcl"] {
        let repo = Repo::new();
        repo.commit(file, "a = 1\nb = 1\n");
        repo.run("git unit install; git switch -qc other");
        repo.edit(file, "a = 1", "a = 2");
        repo.run("git switch -q -");
        repo.edit(file, "b = 1", "b = 2");
        repo.run("git merge -q other");
        assert_eq!(repo.read(file), "a = 2\nb = 2\n");
    }
}

#[test]
fn secrets_are_masked() {
    let repo = Repo::new();
    repo.commit("README", "");
    let text = r#"variable "db_password" { default = "hunter1" }
variable "dsn" {
  default   = "hunter2"
  sensitive = true
}
resource "helm_release" "db" {
  password = "hunter3"
  token    = var.shown
  set_sensitive {
    name  = "auth"
    value = "hunter4"
  }
}
"#;
    repo.commit("main.tf", text);
    repo.edit("main.tf", "hunter", "hunter0");
    let said = repo.run("git config-blame; git unit diff HEAD~2 HEAD --verbose; git unit diff HEAD~1 HEAD");
    assert!(!said.contains("hunter") && said.contains("var.shown"), "{said}");
    let added = &repo.json("git unit diff HEAD~2 HEAD -o json")["changes"][0]["new"];
    assert_eq!(added["variable"]["dsn"]["default"], "(hidden)");
}

#[test]
fn check_fails_for_what_terraform_would_refuse() {
    let deep = format!("a = {}1{}\n", "[".repeat(100_000), "]".repeat(100_000));
    let deep_blocks = "a {\n".repeat(100_000);
    let long_sum = format!("a = 1{}\n", " + 1".repeat(100_000));
    for (file, text, code, words) in [
        ("main.tf", "a = 1\nb = \n", 1, "main.tf:2:"),
        ("main.tf", "a = 1\na = 2\n", 1, "main.tf:2:"),
        ("main.tf", "module \"a\" {}\nmodule \"a\" {}\n", 1, "module.a"),
        ("main.tf", "a = {\n  b = 1\n  b = 2\n}\n", 0, "main.tf:3:"),
        ("main.tf", "a = <<E\nE\nb = <<E\nx\nE\n", 0, "heredoc"),
        ("main.tf", &deep, 0, "64"),
        ("main.tf", &deep_blocks, 0, "64"),
        ("main.tf", &long_sum, 0, "128"),
        ("vault.hcl", "\"quoted\" = 1\n", 0, "vault.hcl:1:"),
    ] {
        let repo = Repo::new();
        repo.commit(file, text);
        let ran = repo.attempt("git unit check 2>&1");
        assert_eq!(ran.code, code, "{}", ran.out);
        assert_has(&ran.out, &[words]);
    }
}

#[test]
#[ignore = "needs terraform"]
fn terraform_reads_what_we_write() {
    let repo = upgraded(str::to_owned);
    repo.run("CHECKPOINT_DISABLE=1 terraform fmt -check prod");
    change_by_functions(&repo);
    let values = || repo.fields("prod").iter().map(|field| field["value"].clone()).collect::<Vec<_>>();
    let before = values();
    assert_has(&repo.run("CHECKPOINT_DISABLE=1 terraform fmt prod"), &["main.tf"]);
    assert_eq!(values(), before);

    let repo = with_prod("locals {\n  quoted = \"old\"\n  heredoc = <<-E\n    old\n  E\n}\n");
    for name in ["quoted", "heredoc"] {
        repo.run(&format!("git unit run prod set main.tf:locals.{name} '\"é\" \\n $${{a}}\n  ${{1 + 2}}\t%\n'"));
        let asked = format!("echo 'jsonencode(local.{name})' | CHECKPOINT_DISABLE=1 terraform -chdir=prod console");
        let said = repo.run(&asked);
        let as_json: String = serde_json::from_str(&said.lines().last().unwrap().replace("$${", "${")).unwrap();
        assert_eq!(serde_json::from_str::<String>(&as_json).unwrap(), "\"é\" \\n ${a}\n  3\t%\n");
    }
}
