//! Compares the reader with the files that Git has packed.

use std::path::Path;

use tempfile::TempDir;

use super::*;
use crate::git::command::Git;

/// A bare repository that has the versions of one file in one pack.
struct PackedHistory {
    dir: TempDir,
    versions: Vec<(Oid, Vec<u8>)>,
}

fn git(dir: &Path, words: &str, input: impl Into<Vec<u8>>) -> String {
    let git = Git::new().env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_DIR", dir);
    git.args(words.split(' ')).input(input).text().unwrap()
}

/// Versions that grow, and in which lines change, move and repeat.
fn texts(lines: usize, count: usize) -> Vec<Vec<u8>> {
    let line = |number: usize| format!("key{number}: {:x}\n", xxhash_rust::xxh3::xxh3_64(&number.to_le_bytes()));
    let mut text = (0..lines).map(line).collect_vec();
    let versions = (1..=count).map(|version| {
        text[version * 7919 % lines] = line(lines + version);
        text.insert(version * 104_729 % lines, text[version].clone());
        if version % 5 == 0 {
            text.rotate_left(lines / 3);
        }
        text.concat().into_bytes()
    });
    versions.collect()
}

impl PackedHistory {
    fn new(texts: Vec<Vec<u8>>, object_format: &str, pack_flags: &str) -> PackedHistory {
        let dir = tempfile::tempdir().unwrap();
        git(dir.path(), &format!("init --bare --object-format={object_format}"), "");
        let store = |text: Vec<u8>| (Oid::from_hex(&git(dir.path(), "hash-object -w --stdin", &*text)).unwrap(), text);
        let versions = texts.into_iter().map(store).collect_vec();
        let list: String = versions.iter().map(|(oid, _)| format!("{oid}\n")).collect();
        git(dir.path(), &format!("pack-objects {pack_flags} {}/objects/pack/pack", dir.path().display()), list);
        git(dir.path(), "prune-packed", "");
        PackedHistory { dir, versions }
    }

    fn repo(&self) -> Repo {
        Repo::none().upstream_copy(self.dir.path().to_owned())
    }

    fn packs(&self) -> Vec<Pack> {
        self.repo().open_packs(self.versions[0].0.as_bytes().len())
    }

    /// What a reader gives for each version, without Git's help.
    fn read_from(&self, packs: &[Pack]) -> Vec<Option<Vec<u8>>> {
        let mut reader = PackReader::default();
        self.versions.iter().map(|(oid, _)| reader.read(packs, find(packs, *oid)?, usize::MAX)).collect()
    }

    fn assert_is_read_from(&self, packs: &[Pack]) {
        assert!(self.read_from(packs).into_iter().eq(self.versions.iter().map(|(_, text)| Some(text.clone()))));
    }
}

fn blobs_of(repo: &Repo, oids: &[Oid]) -> Vec<Vec<u8>> {
    let mut blobs = Vec::new();
    let take = |position, bytes| {
        assert_eq!(position, blobs.len());
        blobs.push(bytes);
        Ok(())
    };
    repo.each_blob(oids, take).unwrap();
    blobs
}

#[test]
fn every_kind_of_pack_gives_the_bytes_that_were_stored() {
    for (object_format, pack_flags) in [
        ("sha1", "--delta-base-offset"),
        ("sha1", "--no-delta-base-offset"),
        ("sha256", "--delta-base-offset"),
        ("sha256", "--no-delta-base-offset"),
        // Offsets above 64 go into the table of large ones.
        ("sha1", "--delta-base-offset --index-version=2,64"),
    ] {
        let mut texts = texts(20_000, 30);
        texts.extend([Vec::new(), b"a".to_vec()]);
        let history = PackedHistory::new(texts, object_format, pack_flags);
        let bases = git(history.dir.path(), "cat-file --batch-all-objects --batch-check=%(deltabase)", "");
        assert!(bases.lines().unique().count() > 10, "the pack has no chains of deltas");
        history.assert_is_read_from(&history.packs());
    }
}

#[test]
fn a_reader_goes_on_after_it_has_forgotten_what_it_held() {
    let history = PackedHistory::new(texts(100_000, 14), "sha1", "--depth=1 --window=2");
    history.assert_is_read_from(&history.packs());
}

#[test]
fn each_id_is_found_in_a_large_index_and_no_other_is() {
    let history = PackedHistory::new(texts(30, 1), "sha1", "--quiet");
    let script: String =
        (10_000..60_000).map(|number| format!("blob\nmark :1\ndata 5\n{number}\nget-mark :1\n")).collect();
    let ids = git(history.dir.path(), "fast-import --quiet", script);
    let (packs, mut reader) = (history.packs(), PackReader::default());
    assert_eq!(ids.lines().count(), 50_000);
    for (number, id) in (10_000..).zip(ids.lines()) {
        let offset = find(&packs, Oid::from_hex(id).unwrap()).unwrap();
        assert_eq!(reader.read(&packs, offset, usize::MAX).unwrap(), number.to_string().as_bytes());
        assert!(find(&packs, Oid::from_hex(&format!("{}00000000", &id[..32])).unwrap()).is_none());
    }
}

#[test]
fn a_damaged_byte_never_gives_other_bytes() {
    let history = PackedHistory::new(texts(30, 6), "sha1", "--delta-base-offset");
    let intact = std::fs::read(index_files(&history.dir.path().join("objects"))[0].with_extension("pack")).unwrap();
    let (mut packs, damaged_file) = (history.packs(), history.dir.path().join("damaged"));
    let mut refusals = 0;
    for (offset, bits) in itertools::iproduct!(0..intact.len(), [0x01, 0x10, 0x80]) {
        let mut damaged = intact.clone();
        damaged[offset] ^= bits;
        std::fs::write(&damaged_file, damaged).unwrap();
        packs[0].data = File::open(&damaged_file).unwrap();
        for (read, (_, text)) in history.read_from(&packs).iter().zip(&history.versions) {
            assert!(read.as_ref().is_none_or(|read| read == text), "byte {offset}");
            refusals += usize::from(read.is_none());
        }
    }
    assert!(refusals > intact.len());
}

#[test]
fn the_packs_of_a_borrowed_repository_are_read() {
    let history = PackedHistory::new(texts(30, 6), "sha1", "--delta-base-offset");
    let borrower = tempfile::tempdir().unwrap();
    git(borrower.path(), "init --bare", "");
    let alternate = format!("{}/objects\n", history.dir.path().display());
    std::fs::write(borrower.path().join("objects/info/alternates"), alternate).unwrap();
    history.assert_is_read_from(&Repo::none().upstream_copy(borrower.path().to_owned()).open_packs(20));
}

#[test]
fn git_reads_the_blobs_that_are_loose_replaced_too_large_or_in_an_older_kind_of_pack() {
    let history = PackedHistory::new(texts(30, 2), "sha1", "--delta-base-offset");
    let [(first, first_text), (second, second_text)] = history.versions.clone().try_into().unwrap();
    let loose = Oid::from_hex(&git(history.dir.path(), "hash-object -w --stdin", "loose")).unwrap();
    assert_eq!(
        blobs_of(&history.repo(), &[loose, first, loose, loose, second]),
        [&b"loose"[..], &first_text, b"loose", b"loose", &second_text]
    );
    assert_eq!(blobs_of(&history.repo().reading_up_to(3), &[first]), [[0; 4]]);

    git(history.dir.path(), &format!("replace {first} {loose}"), "");
    assert_eq!(blobs_of(&history.repo(), &[first]), [b"loose"]);

    let old_kind = PackedHistory::new(texts(30, 2), "sha1", "--index-version=1");
    assert_eq!(blobs_of(&old_kind.repo(), &[first, second]), [first_text, second_text]);
}
