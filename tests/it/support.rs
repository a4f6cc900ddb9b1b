//! A temporary repository, cut off from the user's own Git settings.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;

use serde_json::Value as Json;

pub const APP: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  replicas: 2
  template:
    spec:
      containers:
        - name: app
          image: app:1
          args:
            - --port=80
            - --level=info
          env:
            - name: MODE
              value: fast
---
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: shop
spec:
  ports:
    - port: 80
";
pub const REPLICAS: &str = "Deployment/web:spec.replicas";
pub const IMAGE: &str = "Deployment/web:spec.template.spec.containers[name=app].image";

pub struct Repo {
    pub dir: PathBuf,
    home: Rc<tempfile::TempDir>,
}

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Repo {
    pub fn new() -> Repo {
        let home = Rc::new(tempfile::tempdir().unwrap());
        let settings = "[user]\nname = Tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n\
             [maintenance]\nauto = false\n[core]\nfsync = none\n";
        std::fs::write(home.path().join(".gitconfig"), settings).unwrap();
        Repo { dir: home.path().canonicalize().unwrap(), home }.beside("repo", "git init -q repo")
    }

    /// One commit with `base/app.yaml`.
    pub fn with_base() -> Repo {
        let repo = Repo::new();
        repo.commit("base/app.yaml", APP);
        repo
    }

    /// `prod` is a clone of `base`.
    pub fn with_prod() -> Repo {
        let repo = Repo::with_base();
        repo.run("git unit clone base prod");
        repo
    }

    /// Another directory, which `script` makes from the one that holds them all.
    pub fn beside(&self, name: &str, script: &str) -> Repo {
        let top = Repo { dir: self.home.path().canonicalize().unwrap(), home: self.home.clone() };
        top.run(script);
        Repo { dir: top.dir.join(name), home: self.home.clone() }
    }

    pub fn command(&self, script: &str) -> Command {
        let programs = Path::new(env!("CARGO_BIN_EXE_git-unit")).parent().unwrap();
        let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
        let mut command = Command::new("sh");
        command
            .args(["-ec", script])
            .current_dir(&self.dir)
            .env_clear()
            .env("PATH", path)
            .env("HOME", self.home.path());
        command
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CEILING_DIRECTORIES", self.home.path())
            .env("GIT_EDITOR", "true");
        command
    }

    pub fn attempt(&self, script: &str) -> Ran {
        let output = self.command(script).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert!(!err.contains("panicked"), "{script}\n{err}");
        Ran { code: output.status.code().unwrap_or(-1), out, err }
    }

    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        let Ran { code, out, err } = self.attempt(script);
        assert_eq!(code, 0, "{script}\n{out}{err}");
        out
    }

    /// The command exits with 2, says each of the `words`, and leaves everything as it was.
    #[track_caller]
    pub fn refuses(&self, script: &str, words: &[&str]) {
        let before = self.state();
        let Ran { code, out, err } = self.attempt(script);
        assert_eq!(code, 2, "{script}\n{out}{err}");
        assert_has(&err, words);
        assert_eq!(self.state(), before, "{script}");
    }

    /// HEAD, the index and every file of the work tree.
    pub fn state(&self) -> String {
        let files = "find . -name .git -prune -o -type f -exec cksum {} + -o -print | sort";
        self.attempt(&format!("git rev-parse -q --verify HEAD || :; git ls-files -s || :; {files}")).out
    }

    #[track_caller]
    pub fn json(&self, script: &str) -> Json {
        serde_json::from_str(&self.run(script)).unwrap()
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.dir.join(path)).unwrap()
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let file = self.dir.join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, bytes).unwrap();
    }

    #[track_caller]
    pub fn replace(&self, path: &str, from: &str, to: &str) {
        let text = self.read(path);
        assert!(text.contains(from), "{path} lacks {from}:\n{text}");
        self.write(path, text.replace(from, to));
    }

    pub fn head(&self) -> String {
        self.run("git rev-parse HEAD").trim().to_owned()
    }

    pub fn commit_as(&self, author: &str) -> String {
        self.run(&format!("git add -A; git commit -q --allow-empty -m Edit --author '{author} <author@example.com>'; git rev-parse HEAD")).trim().to_owned()
    }

    pub fn commit(&self, path: &str, bytes: impl AsRef<[u8]>) -> String {
        self.write(path, bytes);
        self.commit_as("Tester")
    }

    #[track_caller]
    pub fn edit(&self, path: &str, from: &str, to: &str) -> String {
        self.replace(path, from, to);
        self.commit_as("Tester")
    }

    #[track_caller]
    pub fn fields(&self, args: &str) -> Vec<Json> {
        self.json(&format!("git config-blame -o json {args}"))["fields"].as_array().unwrap().clone()
    }

    #[track_caller]
    pub fn field(&self, scope: &str, address: &str) -> Json {
        let fields = self.fields(&format!("{scope} '{address}'"));
        assert_eq!(fields.len(), 1, "{fields:#?}");
        fields[0].clone()
    }

    /// A field's value, source and flag, such as `5 update protected`.
    #[track_caller]
    pub fn standing(&self, dir: &str, address: &str) -> String {
        let field = self.field(dir, address);
        let flag = if field["protected"] == true { "protected" } else { "eligible" };
        format!("{} {} {flag}", text(&field["value"]), text(&field["source"]))
    }

    /// The paths that `status` lists as withheld.
    #[track_caller]
    pub fn withheld(&self, dir: &str) -> Vec<String> {
        let status = self.json(&format!("git unit status --offline -o json {dir}"));
        status["withheld"].as_array().unwrap().iter().map(|it| text(&it["path"])).collect()
    }
}

pub fn text(json: &Json) -> String {
    json.as_str().map_or_else(|| json.to_string(), str::to_owned)
}

#[track_caller]
pub fn assert_has(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "`{word}` is not in:\n{text}");
    }
}
