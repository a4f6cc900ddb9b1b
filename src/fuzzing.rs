//! What the targets in `.fuzz/` run. It is behind the `fuzzing` feature, and no part of what the crate promises.

use crate::format::{self, FormatRegistry, embedded};
use crate::git::{ConflictMarkers, ConflictStyle};
use crate::merge::merge_file;
use crate::resource::{FieldPath, ParsedFile, fields};
use crate::tree::{Address, Path, Sides};

/// The bytes are three versions of a file, with a `~` between them.
pub fn format(name: &str, bytes: &[u8]) {
    let mut parts = bytes.split(|&byte| byte == b'~').cycle();
    let (texts, Some(format)) = (Sides::from_fn(|_| parts.next().unwrap_or(&[])), FormatRegistry::NAMES_ONLY.of(name))
    else {
        return;
    };
    let files = texts.map(|text| ParsedFile::parse_as(Some(format), name, crate::base::Blob::file(*text)));
    let mut earlier = None;
    for file in files.iter() {
        let Ok(text) = format::decode(file.blob.bytes.to_vec()) else { continue };
        let revision = format.read_version(text, earlier.as_ref()).ok();
        assert_eq!(revision.as_ref().map(|it| &*it.documents), file.parsed().map(|it| it.documents()));
        earlier = revision.or(earlier);
        for resource in &file.resources {
            let all = fields(Some((&resource.value, file.node(resource))), None, FieldPath::root(Default::default()));
            assert!(all.iter().all(|field| field.offset.is_some()));
        }
        if let (Some(source), true, [one]) = (file.parsed(), file.is_open, &file.resources[..]) {
            assert!(
                one.resource_ref.name.is_some()
                    || one.value.get("kind").is_some()
                    || embedded::open(&source.documents()[0], None) == one.value
            );
        }
    }
    let markers = ConflictMarkers { style: Some(ConflictStyle::Diff3), size: 7, labels: Default::default() };
    if files.iter().all(|file| file.parsed().is_some() && file.blob.is_text()) {
        let merged =
            merge_file(Some(format), name, files.map(|file| &file.blob.bytes), &markers).ok().filter(|it| it.is_clean);
        assert!(merged.is_none_or(|it| {
            ParsedFile::parse_as(Some(format), name, crate::base::Blob::file(it.bytes)).parsed().is_some()
        }));
    }
}

pub fn address(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let _ = text.parse::<Address>();
    if let Some(path) = text
        .parse::<Path>()
        .ok()
        .filter(|path| !path.0.iter().any(|step| step.is_glob() || matches!(step, crate::tree::Step::Flag { .. })))
    {
        assert_eq!(path.to_string().parse::<Path>(), Ok(path));
    }
}
