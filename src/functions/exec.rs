//! Runs a KRM function: a program that reads a ResourceList and prints one.

use std::io::{Read, Seek, Write};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use itertools::Itertools;
use wait_timeout::ChildExt;

use super::data::{EditableResource, EditableResources};
use crate::base::problem;
use crate::format::yaml::Yaml;
use crate::format::{Format, FormatRegistry, MAX_FILE_BYTES, ParsedText, embedded};
use crate::git::Repo;
use crate::resource::{ObjectName, Snapshot, pair_items};
use crate::tree::{ScalarKind, Value};
use crate::unit::Unit;

/// The prefixes of the annotations by which a function knows where an object is, and we know it again.
const PREFIXES: [&str; 2] = ["internal.config.kubernetes.io/", "config.kubernetes.io/"];
const ID: &str = "internal.config.kubernetes.io/id";
const USUAL_SECONDS: u64 = 60;

/// Why a program did not give a ResourceList.
pub struct ProgramFailure(pub String);

fn string_map<'a>(entries: impl IntoIterator<Item = (&'a str, &'a str)>) -> Value {
    Value::map(entries.into_iter().map(|(key, text)| (key.into(), Value::string(text))).collect(), None)
}

/// An object as it is written, with its strings as strings.
fn raw(item: &EditableResource) -> Option<Value> {
    let document = item.file.parsed()?.documents().get(item.resource.document)?;
    let object = item.resource.item.map_or(Some(document), |at| document.get("items")?.items().get(at))?;
    (item.resource.resource_ref.name.is_some() && !item.file.is_sealed()).then(|| object.clone())
}

fn marked(id: usize, item: &EditableResource) -> Option<Value> {
    let marks = [("path", item.file.path.to_string()), ("index", item.resource.document.to_string())];
    let marks =
        PREFIXES.iter().cartesian_product(marks).map(|(prefix, (name, text))| (format!("{prefix}{name}"), text));
    let mark = |object: Value, (key, text): (String, String)| {
        object.with_at(&["metadata", "annotations", &key], Some(Value::string(text)))
    };
    Some(marks.chain([(ID.to_owned(), id.to_string())]).fold(raw(item)?, mark))
}

fn unmarked(object: &Value, old: Option<&Value>) -> Value {
    let is_mark = |key: &str| {
        key.starts_with(PREFIXES[0])
            || matches!(key, "config.kubernetes.io/path" | "config.kubernetes.io/index" | "config.k8s.io/id")
    };
    let keys = ["metadata", "annotations"];
    let kept =
        object.at(&keys).map_or(&[][..], Value::entries).iter().filter(|(key, _)| !is_mark(key)).cloned().collect_vec();
    let empty = old.and_then(|old| old.at(&keys)).filter(|old| old.is_field()).cloned();
    object.with_at(&keys, if kept.is_empty() { empty } else { Some(Value::map(kept, None)) })
}

/// The program's value, but ours wherever the program has only printed it otherwise.
fn as_we_spell(old: &Value, new: &Value) -> Value {
    let number = |value: &Value| {
        let text = value.text().filter(|_| value.kind() == Some(ScalarKind::Number))?.replace('_', "");
        let radix = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8)]
            .into_iter()
            .find_map(|(prefix, radix)| i64::from_str_radix(text.strip_prefix(prefix)?, radix).ok());
        radix.or(text.parse().ok()).map(|it| it.to_string()).or_else(|| Some(text.parse::<f64>().ok()?.to_string()))
    };
    let word = |value: &Value| match value.text()?.to_lowercase().as_str() {
        "y" | "yes" | "on" | "true" => Some("true".to_owned()),
        "n" | "no" | "off" | "false" => Some("false".to_owned()),
        other => Some(other.replace("+00:00", "z").replace(' ', "t")),
    };
    let base_60 = |value: &Value| {
        value.text()?.split(':').try_fold(0i64, |sum, part| sum.checked_mul(60)?.checked_add(part.parse().ok()?))
    };
    let is_respelled = match old.kind() {
        Some(ScalarKind::Number) => {
            number(old).is_some() && number(old) == number(new)
                || old.text() == new.text()
                    && new.kind() == Some(ScalarKind::String)
                    && old.text().is_some_and(|it| it.contains('e'))
        }
        Some(ScalarKind::Unquoted) => {
            word(old) == word(new) || base_60(old).is_some_and(|it| Some(it.to_string()) == number(new))
        }
        // A printer for YAML 1.2 sees no need to quote "no", nor one for 1.1 to quote "1e3". Every one quotes "3".
        Some(ScalarKind::String) => old.text() == new.text() && !new.text().is_some_and(super::setting::is_plain),
        _ => false,
    };
    if old == new || is_respelled {
        return old.clone();
    }
    let mut twins = pair_items(old.items(), new.items(), &Default::default(), "").old_of.into_iter().enumerate();
    let is_same_length = old.items().len() == new.items().len();
    new.map_children(|key, child| {
        let item = twins.next().and_then(|(at, twin)| old.items().get(twin.or(is_same_length.then_some(at))?));
        item.or(old.get(key)).map_or_else(|| child.clone(), |old| as_we_spell(old, child))
    })
}

/// Words of the form `key=value` make the function's configuration, and the others its arguments.
fn call(
    repo: &Repo,
    place: Option<&Path>,
    data: &EditableResources,
    words: &[String],
) -> Result<Result<Option<Value>, ProgramFailure>> {
    let (program, words) = words.split_first().context("no program is named")?;
    let (settings, arguments): (Vec<_>, Vec<_>) = words
        .iter()
        .partition(|word| !word.starts_with('-') && word.split_once('=').is_some_and(|(key, _)| !key.contains(' ')));
    let config = string_map([("apiVersion", "v1"), ("kind", "ConfigMap")])
        .with_at(&["metadata", "name"], Some(Value::string("function-input")));
    let list = string_map([("apiVersion", "config.kubernetes.io/v1"), ("kind", "ResourceList")])
        .with_at(
            &["items"],
            Some(Value::list(data.items.iter().enumerate().filter_map(|(id, item)| marked(id, item)).collect(), None)),
        )
        .with_at(
            &["functionConfig"],
            Some(config.with_at(&["data"], Some(string_map(settings.iter().filter_map(|it| it.split_once('=')))))),
        );
    // With files for pipes, neither a child that lingers nor one that does not read can block us.
    let [mut input, output, errors] = [tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?];
    input.write_all(Yaml.print(&[list]).as_bytes()).and_then(|()| input.rewind())?;
    let mut command =
        Command::new(place.filter(|_| program.contains('/')).map_or(program.into(), |place| place.join(program)));
    command
        .args(arguments)
        .current_dir(place.unwrap_or(Path::new(".")))
        .stdin(input)
        .stdout(output.try_clone()?)
        .stderr(errors.try_clone()?);
    let mut child = command.spawn().map_err(|error| {
        problem(format!("cannot run {program}: {error}"), "check its path, and that it is executable")
    })?;
    let seconds = repo.config("unit.execTimeout").and_then(|it| it.parse().ok()).unwrap_or(USUAL_SECONDS);
    let Some(status) = child.wait_timeout(Duration::from_secs(seconds))? else {
        child.kill().and_then(|()| child.wait())?;
        return Err(problem(
            format!("{program} did not end within {seconds} s"),
            "if it needs longer, set unit.execTimeout in your Git config",
        ));
    };
    let read = |mut file: std::fs::File, most: usize| {
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.take(most as u64).read_to_end(&mut bytes)).map(|_| bytes)
    };
    let printed = ParsedText::parse(&Yaml, "", &read(output, MAX_FILE_BYTES + 1)?)
        .ok()
        .and_then(|it| it.documents().iter().exactly_one().ok().cloned());
    let results = printed.iter().filter_map(|list| list.get("results")).flat_map(Value::items);
    let faults = results
        .filter(|it| it.text_at(&["severity"]).is_none_or(|it| it == "error"))
        .filter_map(|it| it.text_at(&["message"]))
        .join("\n");
    if status.success() && faults.is_empty() {
        return Ok(Ok(printed.filter(|list| list.text_at(&["kind"]) == Some("ResourceList"))));
    }
    let said = format!("{faults}\n{}", String::from_utf8_lossy(&read(errors, 4000)?));
    Ok(Err(ProgramFailure(format!(
        "{program} failed{}: {}",
        if status.success() { String::new() } else { format!(" ({status})") },
        said.trim()
    ))))
}

/// Only its status and its results count.
pub fn validate(repo: &Repo, place: &Path, content: &Snapshot, words: &[String]) -> Result<Option<ProgramFailure>> {
    Ok(call(repo, Some(place), &EditableResources::of(content), words)?.err())
}

/// It runs in `place`, or else in the current directory.
pub fn apply<'a>(repo: &Repo, place: Option<&Path>, unit: &'a Unit, words: &[String]) -> Result<EditableResources<'a>> {
    let mut data = EditableResources::of(&unit.content);
    let rubbish = |what: &str| {
        problem(
            format!("{} printed {what}", words[0]),
            "a KRM function prints one ResourceList, with all the objects that are to stay",
        )
    };
    let list =
        call(repo, place, &data, words)?.map_err(|ProgramFailure(cause)| problem(cause, "nothing was changed"))?;
    let objects = list
        .as_ref()
        .and_then(|list| list.get("items")?.as_list())
        .ok_or_else(|| rubbish("no ResourceList with items"))?;
    let mut olds = data.items.iter().map(raw).collect_vec();
    data.items.iter_mut().zip(&olds).filter(|(_, old)| old.is_some()).for_each(|(item, _)| item.value = None);
    let mut seen = rustc_hash::FxHashSet::default();
    for object in objects {
        let name = ObjectName::of(object).ok_or_else(|| rubbish("an item without a kind and a name"))?;
        let mark = |key: &str| object.text_at(&["metadata", "annotations", key]);
        let by_id =
            mark(ID).and_then(|id| id.parse().ok()).filter(|&at: &usize| olds.get(at).is_some_and(Option::is_some));
        let by_name = || {
            (0..olds.len()).find(|&at| {
                olds[at].is_some() && data.items[at].resource.resource_ref.identity() == Some(name.identity())
            })
        };
        let path = PREFIXES.iter().find_map(|prefix| mark(&format!("{prefix}path")));
        if !seen.insert((path, name.identity().map(str::to_owned))) {
            return Err(rubbish(&format!("{name} twice")));
        }
        let own = by_id.or_else(by_name).filter(|&at| path.is_none_or(|path| *path == *data.items[at].file.path));
        match own.and_then(|at| Some((&mut data.items[at], olds[at].take()?))) {
            Some((item, old)) => {
                let new = as_we_spell(&old, &unmarked(object, Some(&old)));
                item.value = Some(embedded::open(&new, Some((&old, &item.resource.value))));
            }
            None => data.add(FormatRegistry::of_dir(repo, &unit.dir), path, &name, unmarked(object, None))?,
        }
    }
    Ok(data)
}
