//! Each file in `tests/merges` holds small merges for the driver, on one kind of file or one topic.
//!
//! A merge starts with `==> FILE: WHY` and the base's text. `==> ours` and `==> theirs` follow, each with its text, and
//! then either `==> result` with the merged text, or `==> conflict`. With the sides swapped, it must end the same way.

use std::process::Command;

struct Example {
    file: String,
    why: String,
    /// The base, ours and theirs.
    sides: [String; 3],
    /// It is `None` for a conflict.
    result: Option<String>,
}

fn read_examples(text: &str) -> Vec<Example> {
    let text = format!("\n{text}").replace("\n==> ", "\n\0");
    let parts: Vec<(&str, &str)> = text.split('\0').skip(1).map(|part| part.split_once('\n').unwrap()).collect();
    let example = |parts: &[(&str, &str)]| {
        let [(heading, base), ("ours", ours), ("theirs", theirs), (ending @ ("result" | "conflict"), result)] = parts
        else {
            panic!("a merge needs four parts: {parts:?}");
        };
        let (file, why) = heading.split_once(": ").unwrap();
        let result = (*ending == "result").then(|| result.to_string());
        Example { file: file.into(), why: why.into(), sides: [base, ours, theirs].map(|text| text.to_string()), result }
    };
    parts.chunks(4).map(example).collect()
}

#[test]
fn every_merge_ends_as_its_file_says() {
    let dir = tempfile::tempdir().unwrap();
    let (mut count, mut failures) = (0, Vec::new());
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/merges")).unwrap() {
        for Example { file, why, sides, result } in
            read_examples(&std::fs::read_to_string(entry.unwrap().path()).unwrap())
        {
            for (name, text) in ["base", "ours", "theirs"].into_iter().zip(sides) {
                std::fs::write(dir.path().join(name), text).unwrap();
            }
            let [forth, back] = [["ours", "base", "theirs"], ["theirs", "base", "ours"]].map(|files| {
                let mut command = Command::new(env!("CARGO_BIN_EXE_git-unit"));
                command
                    .args(["merge-file", "-p", "--no-diff3", "--path", &file])
                    .args(files)
                    .current_dir(&dir)
                    .output()
                    .unwrap()
            });
            let (status, text) = (Some(i32::from(result.is_none())), String::from_utf8(forth.stdout).unwrap());
            if forth.status.code() != status
                || back.status.code() != status
                || result.is_some_and(|result| result != text)
            {
                failures.push(format!("{why} ({}, swapped {})\n{text}", forth.status, back.status));
            }
            count += 1;
        }
    }
    assert!(count > 0 && failures.is_empty(), "{}", failures.join("\n"));
}
