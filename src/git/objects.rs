//! Reads blobs and trees through `git cat-file --batch`.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use anyhow::{Context, Result, bail};
use itertools::{EitherOrBoth, Itertools};

use super::Repo;
use crate::base::{Blob, FileMode, Oid, join, problem};

pub struct ObjectReader {
    child: Child,
    input: Option<ChildStdin>,
    output: BufReader<ChildStdout>,
}

impl Drop for ObjectReader {
    fn drop(&mut self) {
        // It only reads, and may be blocked on an answer that nobody wants any more.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// How many requests may be unanswered. They must fit a pipe's buffer, or both ends could block.
const AHEAD: usize = 48;

impl ObjectReader {
    fn ask(&mut self, names: impl Iterator<Item = String>) -> Result<()> {
        let lines: String = names.map(|name| name + "\n").collect();
        self.input
            .as_mut()
            .context("git cat-file has no input")?
            .write_all(lines.as_bytes())
            .context("git cat-file stopped")
    }

    /// An object over `limit` is passed over, and gives zeros that are just too many.
    fn answer(&mut self, limit: usize) -> Result<(Oid, Vec<u8>)> {
        let mut header = String::new();
        self.output.read_line(&mut header)?;
        let Some((Some(oid), Ok(size))) =
            header.split_whitespace().collect_tuple().map(|(oid, _, size)| (Oid::from_hex(oid), size.parse::<usize>()))
        else {
            let hint = "`git fsck` finds damage; a partial clone needs its remote to be reachable";
            return Err(problem(format!("Git cannot read an object: {}", header.trim()), hint));
        };
        if size > limit {
            std::io::copy(&mut (&mut self.output).take(size as u64 + 1), &mut std::io::sink())?;
            return Ok((oid, vec![0; limit + 1]));
        }
        let mut bytes = Vec::with_capacity(size + 2);
        (&mut self.output).take(size as u64 + 1).read_to_end(&mut bytes)?;
        if bytes.pop().is_none() || bytes.len() != size {
            bail!("git cat-file stopped within {oid}");
        }
        Ok((oid, bytes))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TreeEntry {
    pub mode: FileMode,
    pub oid: Oid,
}

/// A file that differs between two commits.
pub struct FileChange {
    pub path: String,
    pub old: Option<TreeEntry>,
    pub new: Option<TreeEntry>,
}

impl Repo {
    fn with_reader<T>(&self, work: impl FnOnce(&mut ObjectReader) -> Result<T>) -> Result<T> {
        let idle = self.readers.lock().ok().and_then(|mut readers| readers.pop());
        let mut reader = match idle {
            Some(reader) => reader,
            None => {
                // Several readers may run at once, and Git's default gives each 96 MB.
                let mut git = self.git().args(["-c", "core.deltaBaseCacheLimit=32m", "cat-file", "--batch"]);
                // Else glibc gives each large blob's memory back, and the next one faults it in again.
                git = git.env("MALLOC_MMAP_THRESHOLD_", "16777216").env("MALLOC_TRIM_THRESHOLD_", "33554432");
                git.command.stdin(Stdio::piped()).stderr(Stdio::null());
                let mut child = git.spawn()?;
                let output = BufReader::with_capacity(
                    1 << 16,
                    child.stdout.take().context("the output of `git` cannot be read")?,
                );
                // With room for a large file, Git unpacks the next one while we parse.
                #[cfg(target_os = "linux")]
                let _ = rustix::pipe::fcntl_setpipe_size(output.get_ref(), 1 << 20);
                ObjectReader { input: child.stdin.take(), output, child }
            }
        };
        // After an error, answers may be pending, so the reader is not used again.
        let result = work(&mut reader)?;
        if let Ok(mut readers) = self.readers.lock() {
            readers.push(reader);
        }
        Ok(result)
    }

    /// Hands over the objects in order, while Git unpacks the next ones.
    pub fn each_object(&self, oids: &[Oid], mut take: impl FnMut(usize, Vec<u8>) -> Result<()>) -> Result<()> {
        if oids.is_empty() {
            return Ok(());
        }
        self.with_reader(|reader| {
            let mut batches = oids.chunks(AHEAD / 2);
            reader.ask(batches.next().into_iter().flatten().map(Oid::to_string))?;
            (0..oids.len()).try_for_each(|position| {
                if position % (AHEAD / 2) == 0 {
                    reader.ask(batches.next().into_iter().flatten().map(Oid::to_string))?;
                }
                take(position, reader.answer(self.largest_file)?.1)
            })
        })
    }

    fn named(&self, name: String) -> Result<(Oid, Vec<u8>)> {
        self.with_reader(|reader| {
            reader.ask([name].into_iter())?;
            reader.answer(self.largest_file)
        })
    }

    pub fn object(&self, oid: Oid) -> Result<Vec<u8>> {
        Ok(self.named(oid.to_string())?.1)
    }

    /// The entries of a tree, or of a commit's tree.
    fn tree(&self, oid: Oid) -> Result<BTreeMap<Vec<u8>, TreeEntry>> {
        let (oid, bytes) = self.named(format!("{oid}^{{tree}}"))?;
        let mut entries = BTreeMap::new();
        let mut rest = &bytes[..];
        while !rest.is_empty() {
            let entry = (|| {
                let (head, tail) = rest.split_at(memchr::memchr(0, rest)?);
                let (mode, name) = head.split_at(memchr::memchr(b' ', head)?);
                let (id, tail) = tail[1..].split_at_checked(oid.as_bytes().len())?;
                let entry =
                    TreeEntry { mode: FileMode::from_octal(str::from_utf8(mode).ok()?)?, oid: Oid::from_bytes(id)? };
                Some((name[1..].to_vec(), entry, tail))
            })();
            let (name, entry, tail) = entry.with_context(|| format!("the tree {oid} is damaged"))?;
            entries.insert(name, entry);
            rest = tail;
        }
        Ok(entries)
    }

    /// What a commit or tree has at a path.
    pub fn entry(&self, root: Oid, path: &str) -> Result<Option<TreeEntry>> {
        let mut found = Some(TreeEntry { mode: FileMode::Directory, oid: root });
        for name in path.split('/').filter(|name| !name.is_empty()) {
            let Some(dir) = found.filter(|entry| entry.mode == FileMode::Directory) else { return Ok(None) };
            found = self.tree(dir.oid)?.get(name.as_bytes()).copied();
        }
        Ok(found)
    }

    /// The files that differ between two commits or trees, at or under `path`. Equal trees are never opened.
    pub fn changes(&self, old: Option<Oid>, new: Option<Oid>, path: &str) -> Result<Vec<FileChange>> {
        let entry = |root: Option<Oid>| root.map_or(Ok(None), |root| self.entry(root, path));
        let mut open = vec![FileChange { path: path.to_owned(), old: entry(old)?, new: entry(new)? }];
        let mut found = Vec::new();
        while let Some(FileChange { path, old, new }) = open.pop() {
            let is_dir = |entry: &TreeEntry| entry.mode == FileMode::Directory;
            let inside =
                |entry: Option<TreeEntry>| entry.filter(is_dir).map_or(Ok(BTreeMap::new()), |dir| self.tree(dir.oid));
            if old == new {
                continue;
            }
            for pair in inside(old)?.into_iter().merge_join_by(inside(new)?, |a, b| a.0.cmp(&b.0)) {
                let name = String::from_utf8_lossy(&pair.as_ref().reduce(|a, _| a).0).into_owned();
                let (old, new) = EitherOrBoth::map_any(pair, |it| it.1, |it| it.1).left_and_right();
                if name.is_empty() || name.contains('/') {
                    bail!("the directory `{path}` holds the impossible name `{name}`");
                } else if old != new {
                    open.push(FileChange { path: join(&path, &name), old, new });
                }
            }
            let (old, new) = (old.filter(|it| !is_dir(it)), new.filter(|it| !is_dir(it)));
            if old != new {
                found.push(FileChange { path, old, new });
            }
        }
        found.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(found)
    }

    /// The files of a commit or tree at or under `path`.
    pub fn list(&self, root: Oid, path: &str) -> Result<BTreeMap<String, TreeEntry>> {
        Ok(self.changes(None, Some(root), path)?.into_iter().filter_map(|file| Some((file.path, file.new?))).collect())
    }

    pub fn blobs(&self, files: impl IntoIterator<Item = (String, TreeEntry)>) -> Result<BTreeMap<String, Blob>> {
        let (links, files): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|(_, entry)| entry.mode == FileMode::Submodule);
        let link = |(path, entry): (String, TreeEntry)| {
            (path, Blob { mode: entry.mode, bytes: entry.oid.to_string().into_bytes().into() })
        };
        let mut blobs: BTreeMap<_, _> = links.into_iter().map(link).collect();
        let oids: Vec<Oid> = files.iter().map(|(_, entry)| entry.oid).collect();
        self.prefetch(&oids)?;
        self.each_object(&oids, |position, bytes| {
            let (path, entry) = &files[position];
            let is_read = bytes.len() <= self.largest_file;
            blobs.insert(
                path.clone(),
                if is_read { Blob { mode: entry.mode, bytes: bytes.into() } } else { self.stand_in(entry.mode) },
            );
            Ok(())
        })?;
        Ok(blobs)
    }
}
