//! `git unit live`: a line for each object as the run goes on, and the state of a package in its cluster.

use std::cell::{Cell, RefCell};
use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use itertools::Itertools;
use serde_json::json;

use super::blame_json::CommitJson;
use super::screen::{BAD, BOLD, DIM, PLAIN};
use super::{Detail, JSON_VERSION, ProgressMeter, Screen, count, messages};
use crate::base::Progress;
use crate::live::{Action, Drift, Event, LiveStatus, ObjectStatus, Observer, Phase};
use crate::resource::{ObjectId, brief};
use crate::tree::Value;

/// Where there is no terminal, a wait gets a line after so long, and then one now and again.
const FIRST_NOTE: Duration = Duration::from_secs(5);
const NEXT_NOTE: Duration = Duration::from_secs(20);

/// `deployment.apps`, as kubectl has it.
fn kind(id: &ObjectId) -> String {
    [&id.kind, &id.group].iter().filter(|part| !part.is_empty()).join(".").to_lowercase()
}

fn name(id: &ObjectId) -> String {
    format!("{}/{}", kind(id), id.name)
}

pub struct EventPrinter {
    dry_run: bool,
    /// The wait under way.
    meter: RefCell<Option<ProgressMeter>>,
    next_note: Cell<Option<Instant>>,
}

impl EventPrinter {
    pub fn new(options: &crate::live::LiveOptions) -> EventPrinter {
        EventPrinter { dry_run: options.dry_run, meter: RefCell::default(), next_note: Cell::default() }
    }

    /// A run goes on when nobody reads its output any more.
    fn say(&self, lines: impl IntoIterator<Item = String>) {
        let _ = super::lines(lines.into_iter().map(|line| if self.dry_run { line + " (dry run)" } else { line }));
    }

    fn wave(&self, phase: Phase, deeds: &[(&ObjectId, Action)]) {
        let (verb, done) = match phase {
            Phase::Apply => ("apply", "applied"),
            Phase::Prune => ("prune", "pruned"),
            Phase::Destroy => ("delete", "deleted"),
        };
        let line = |(id, action): &(&ObjectId, Action)| match action {
            Action::Created => format!("{} created", name(id)),
            Action::Configured => format!("{} configured", name(id)),
            Action::Unchanged => format!("{} unchanged", name(id)),
            Action::Deleted => format!("{} {done}", name(id)),
            Action::Released(why) => format!("{} released: {why}", name(id)),
            Action::Skipped(why) => format!("{} {verb} skipped: {why}", name(id)),
            Action::Failed(why) => format!("{} {verb} failed: {why}", name(id)),
        };
        let tally = |like: Action| {
            deeds.iter().filter(|(_, it)| std::mem::discriminant(it) == std::mem::discriminant(&like)).count()
        };
        let [created, unchanged, configured, deleted] =
            [Action::Created, Action::Unchanged, Action::Configured, Action::Deleted].map(tally);
        let [released, skipped, failed] =
            [Action::Released, Action::Skipped, Action::Failed].map(|action| tally(action(String::new())));
        let (total, always, if_any) = match phase {
            Phase::Apply => (
                deeds.len() - skipped,
                format!(". {created} created, {unchanged} unchanged, {configured} configured, {failed} failed"),
                vec![(skipped, "skipped")],
            ),
            _ => (deleted, format!(", {skipped} skipped"), vec![(released, "released"), (failed, "failed")]),
        };
        let rest: String = if_any
            .iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, word)| format!(", {number} {word}"))
            .collect();
        self.say(deeds.iter().map(line).chain([format!("{total} resource(s) {done}{always}{rest}")]));
    }

    fn waiting(&self, awaited: &[(&ObjectId, &str)]) {
        if awaited.is_empty() {
            self.next_note.set(None);
            return drop(self.meter.take());
        }
        let named = awaited.iter().take(3).map(|(id, why)| format!("{} ({why})", name(id))).join(", ");
        let text = if awaited.len() > 3 { format!("{named} and {} more", awaited.len() - 3) } else { named };
        let (now, due) = (Instant::now(), self.next_note.get());
        if io::stderr().is_terminal() {
            self.meter.borrow_mut().get_or_insert_with(ProgressMeter::new).status(&format!("Waiting for {text}"));
        } else if due.is_none_or(|due| due <= now) {
            due.into_iter().for_each(|_| messages::say("waiting", &text));
            self.next_note.set(Some(now + if due.is_some() { NEXT_NOTE } else { FIRST_NOTE }));
        }
    }
}

impl Observer for EventPrinter {
    fn tell(&self, event: Event) {
        match event {
            Event::Wave(phase, deeds) => self.wave(phase, deeds),
            Event::Waiting(awaited) => self.waiting(awaited),
            Event::TimedOut(id, why) => self.say([format!("{} reconcile timeout: {why}", name(id))]),
            Event::Stalled(id, why) => self.say([format!("{} reconcile failed: {why}", name(id))]),
            Event::NoInventory(namespace, name) => messages::warning(&format!(
                "the cluster has no inventory {namespace}/{name}, so there is nothing to delete"
            )),
            Event::Aborted(error) => {
                messages::error(error);
                messages::hint("the inventory covers all that was created; run this again to finish");
            }
        }
    }
}

pub fn live_state(inventory: &str, ObjectStatus { id, state, message, is_listed, file, .. }: &ObjectStatus) -> String {
    let note = match (is_listed, file) {
        (false, _) => " (not in the inventory)",
        (_, None) => " (no longer in the package)",
        _ => "",
    };
    format!("{inventory}/{}/{}/{} is {state:?}: {message}{note}", kind(id), id.namespace, id.name)
}

/// In brief, the objects' states are left out, since they were shown as they changed.
pub fn live_status(screen: &mut Screen, report: &LiveStatus, detail: Detail) -> io::Result<()> {
    for object_status in report.objects.iter().filter(|_| detail == Detail::Full) {
        screen.line(&live_state(&report.inventory, object_status), PLAIN)?;
    }
    if report.objects.is_empty() {
        return screen.line("Neither the package nor its inventory has any object.", PLAIN);
    }
    let drifted = report.objects.iter().filter(|it| !it.drifts.is_empty()).collect_vec();
    if !drifted.is_empty() {
        screen.blank()?;
        screen.line(
            &format!("Drifted from Git: {}", count(drifted.iter().map(|it| it.drifts.len()).sum(), "field")),
            BAD,
        )?;
    }
    for ObjectStatus { id, file, drifts, .. } in drifted {
        screen.line(&format!("  {id}  {}", file.as_deref().unwrap_or("")), BOLD)?;
        for Drift { field_path, here, there, commit, manager } in drifts {
            let spell = |value: &Option<Value>| value.as_ref().map_or("(absent)".to_owned(), brief);
            let setter = match commit {
                Some(it) => format!("  [{} {}: {}]", it.id.short(), it.author, it.summary),
                None if here.is_some() => "  [not committed]".to_owned(),
                None => String::new(),
            };
            screen.line(&format!("    {}", field_path.path()), PLAIN)?;
            screen.line(&format!("      Git      {}{setter}", spell(here)), DIM)?;
            let manager = manager.as_ref().map_or(String::new(), |name| format!("  [{name}]"));
            screen.line(&format!("      cluster  {}{manager}", spell(there)), DIM)?;
        }
    }
    Ok(())
}

pub fn live_status_json(screen: &mut Screen, report: &LiveStatus) -> io::Result<()> {
    let drift = |it: &Drift| {
        let set_by = it.commit.as_ref().map(|info| CommitJson::new(info.id, Some(info)));
        json!({"path": it.field_path.path(), "value": it.here, "live": it.there, "set_by": set_by, "manager": it.manager})
    };
    let object = |it: &ObjectStatus| {
        let ObjectId { group, kind, name, namespace } = &it.id;
        json!({
            "group": group, "kind": kind, "namespace": namespace, "name": name, "file": it.file, "listed": it.is_listed,
            "status": it.state, "message": it.message, "drift": it.drifts.iter().map(drift).collect_vec(),
        })
    };
    let objects = report.objects.iter().map(object).collect_vec();
    screen.json(&json!({"version": JSON_VERSION, "inventory": report.inventory, "objects": objects}))
}
