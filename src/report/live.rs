//! `git unit live`: a line for each object as the run goes on, and the state of a package in its cluster.

use std::cell::{Cell, RefCell};
use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use itertools::Itertools;
use serde_json::json;

use super::blame_json::Commit;
use super::screen::{BAD, BOLD, DIM, PLAIN};
use super::{JSON_VERSION, Meter, Screen, count, messages};
use crate::live::{Deed, Drift, Event, Observer, Phase, Report, Standing};
use crate::progress::Progress;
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

pub struct Narrator {
    dry_run: bool,
    /// The wait under way.
    meter: RefCell<Option<Meter>>,
    next_note: Cell<Option<Instant>>,
}

impl Narrator {
    pub fn new(dry_run: bool) -> Narrator {
        Narrator { dry_run, meter: RefCell::default(), next_note: Cell::default() }
    }

    /// A run goes on when nobody reads its output any more.
    fn say(&self, lines: impl IntoIterator<Item = String>) {
        let _ = super::lines(lines.into_iter().map(|line| if self.dry_run { line + " (dry run)" } else { line }));
    }

    fn wave(&self, phase: Phase, deeds: &[(&ObjectId, Deed)]) {
        let (verb, done) = match phase {
            Phase::Apply => ("apply", "applied"),
            Phase::Prune => ("prune", "pruned"),
            Phase::Destroy => ("delete", "deleted"),
        };
        let line = |(id, deed): &(&ObjectId, Deed)| match deed {
            Deed::Created => format!("{} created", name(id)),
            Deed::Configured => format!("{} configured", name(id)),
            Deed::Unchanged => format!("{} unchanged", name(id)),
            Deed::Deleted => format!("{} {done}", name(id)),
            Deed::Released(why) => format!("{} released: {why}", name(id)),
            Deed::Skipped(why) => format!("{} {verb} skipped: {why}", name(id)),
            Deed::Failed(why) => format!("{} {verb} failed: {why}", name(id)),
        };
        let tally = |like: Deed| {
            deeds.iter().filter(|(_, it)| std::mem::discriminant(it) == std::mem::discriminant(&like)).count()
        };
        let [created, unchanged, configured, deleted] =
            [Deed::Created, Deed::Unchanged, Deed::Configured, Deed::Deleted].map(tally);
        let [released, skipped, failed] =
            [Deed::Released, Deed::Skipped, Deed::Failed].map(|deed| tally(deed(String::new())));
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
            self.meter.borrow_mut().get_or_insert_with(Meter::new).status(&format!("Waiting for {text}"));
        } else if due.is_none_or(|due| due <= now) {
            due.into_iter().for_each(|_| messages::say("waiting", &text));
            self.next_note.set(Some(now + if due.is_some() { NEXT_NOTE } else { FIRST_NOTE }));
        }
    }
}

impl Observer for Narrator {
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

pub fn live_state(inventory: &str, Standing { id, state, message, is_listed, file, .. }: &Standing) -> String {
    let note = match (is_listed, file) {
        (false, _) => " (not in the inventory)",
        (_, None) => " (no longer in the package)",
        _ => "",
    };
    format!("{inventory}/{}/{}/{} is {state:?}: {message}{note}", kind(id), id.namespace, id.name)
}

/// `with_states` is false if they were shown as they changed.
pub fn live_status(screen: &mut Screen, report: &Report, with_states: bool) -> io::Result<()> {
    for standing in report.objects.iter().filter(|_| with_states) {
        screen.line(&live_state(&report.inventory, standing), PLAIN)?;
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
    for Standing { id, file, drifts, .. } in drifted {
        screen.line(&format!("  {id}  {}", file.as_deref().unwrap_or("")), BOLD)?;
        for Drift { trail, here, there, commit, manager } in drifts {
            let spell = |value: &Option<Value>| value.as_ref().map_or("(absent)".to_owned(), brief);
            let setter = match commit {
                Some(it) => format!("  [{} {}: {}]", it.id.short(), it.author, it.summary),
                None if here.is_some() => "  [not committed]".to_owned(),
                None => String::new(),
            };
            screen.line(&format!("    {}", trail.path()), PLAIN)?;
            screen.line(&format!("      Git      {}{setter}", spell(here)), DIM)?;
            let manager = manager.as_ref().map_or(String::new(), |name| format!("  [{name}]"));
            screen.line(&format!("      cluster  {}{manager}", spell(there)), DIM)?;
        }
    }
    Ok(())
}

pub fn live_status_json(screen: &mut Screen, report: &Report) -> io::Result<()> {
    let drift = |it: &Drift| {
        let set_by = it.commit.as_ref().map(|info| Commit::new(info.id, Some(info)));
        json!({"path": it.trail.path(), "value": it.here, "live": it.there, "set_by": set_by, "manager": it.manager})
    };
    let object = |it: &Standing| {
        let ObjectId { group, kind, name, namespace } = &it.id;
        json!({
            "group": group, "kind": kind, "namespace": namespace, "name": name, "file": it.file, "listed": it.is_listed,
            "status": it.state, "message": it.message, "drift": it.drifts.iter().map(drift).collect_vec(),
        })
    };
    let objects = report.objects.iter().map(object).collect_vec();
    screen.json(&json!({"version": JSON_VERSION, "inventory": report.inventory, "objects": objects}))
}
