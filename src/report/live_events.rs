//! `git unit live apply` and `destroy`: a line for each object as the run goes on.

use std::cell::{Cell, RefCell};
use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::live_status::kubectl_kind;
use super::progress_meter::ProgressMeter;
use super::{messages, screen};
use crate::base::Progress;
use crate::live::{Action, Event, LiveOptions, Observer, Phase};
use crate::resource::ObjectId;

/// Without a terminal, a wait gets its first line after this long.
const FIRST_WAITING_LINE: Duration = Duration::from_secs(5);
/// The time between the later lines.
const NEXT_WAITING_LINE: Duration = Duration::from_secs(20);
/// How many of the awaited objects a line names.
const MAX_AWAITED_NAMES: usize = 3;

/// Prints the events of a run in kpt's words.
pub struct EventPrinter {
    dry_run: bool,
    /// On a terminal, the progress line of the wait that is under way.
    meter: RefCell<Option<ProgressMeter>>,
    /// Without a terminal, when the wait that is under way gets its next line.
    next_waiting_line: Cell<Option<Instant>>,
}

impl Observer for EventPrinter {
    fn tell(&self, event: Event) {
        match event {
            Event::Wave(phase, actions) => self.print_wave(phase, actions),
            Event::Waiting(awaited) => self.print_waiting(awaited),
            Event::TimedOut(id, why) => self.print([format!("{} reconcile timeout: {why}", name(id))]),
            Event::Stalled(id, why) => self.print([format!("{} reconcile failed: {why}", name(id))]),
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

impl EventPrinter {
    /// A printer for a run with these options.
    pub fn new(options: &LiveOptions) -> EventPrinter {
        EventPrinter { dry_run: options.dry_run, meter: RefCell::default(), next_waiting_line: Cell::default() }
    }

    fn print(&self, lines: impl IntoIterator<Item = String>) {
        let suffix = if self.dry_run { " (dry run)" } else { "" };
        // The run must go on when nobody reads its output any more.
        let _ = screen::lines(lines.into_iter().map(|line| line + suffix));
    }

    fn print_wave(&self, phase: Phase, actions: &[(&ObjectId, Action)]) {
        let lines = actions.iter().map(|(id, action)| format!("{} {}", name(id), describe_action(phase, action)));
        self.print(lines.chain([wave_totals(phase, actions)]));
    }

    /// Shows which objects are awaited, and why. An empty list ends the wait.
    fn print_waiting(&self, awaited: &[(&ObjectId, &str)]) {
        if awaited.is_empty() {
            self.next_waiting_line.set(None);
            self.meter.replace(None);
            return;
        }
        let mut text =
            awaited.iter().take(MAX_AWAITED_NAMES).map(|(id, why)| format!("{} ({why})", name(id))).join(", ");
        if awaited.len() > MAX_AWAITED_NAMES {
            text += &format!(" and {} more", awaited.len() - MAX_AWAITED_NAMES);
        }
        if io::stderr().is_terminal() {
            self.meter.borrow_mut().get_or_insert_with(ProgressMeter::new).status(&format!("Waiting for {text}"));
            return;
        }
        let now = Instant::now();
        match self.next_waiting_line.get() {
            None => self.next_waiting_line.set(Some(now + FIRST_WAITING_LINE)),
            Some(due) if due <= now => {
                messages::print("waiting", &text);
                self.next_waiting_line.set(Some(now + NEXT_WAITING_LINE));
            }
            Some(_) => {}
        }
    }
}

/// For example, `deployment.apps/web`.
fn name(id: &ObjectId) -> String {
    format!("{}/{}", kubectl_kind(id), id.name)
}

fn verb(phase: Phase) -> &'static str {
    match phase {
        Phase::Apply => "apply",
        Phase::Prune => "prune",
        Phase::Destroy => "delete",
    }
}

fn past_tense(phase: Phase) -> &'static str {
    match phase {
        Phase::Apply => "applied",
        Phase::Prune => "pruned",
        Phase::Destroy => "deleted",
    }
}

fn describe_action(phase: Phase, action: &Action) -> String {
    match action {
        Action::Created => "created".to_owned(),
        Action::Configured => "configured".to_owned(),
        Action::Unchanged => "unchanged".to_owned(),
        Action::Deleted => past_tense(phase).to_owned(),
        Action::Released(why) => format!("released: {why}"),
        Action::Skipped(why) => format!("{} skipped: {why}", verb(phase)),
        Action::Failed(why) => format!("{} failed: {why}", verb(phase)),
    }
}

/// The last line of a wave, such as `2 resource(s) pruned, 0 skipped`.
fn wave_totals(phase: Phase, actions: &[(&ObjectId, Action)]) -> String {
    let count = |is_counted: fn(&Action) -> bool| actions.iter().filter(|(_, action)| is_counted(action)).count();
    let unless_zero = |number: usize, word: &str| if number > 0 { format!(", {number} {word}") } else { String::new() };
    let skipped = count(|action| matches!(action, Action::Skipped(_)));
    let failed = count(|action| matches!(action, Action::Failed(_)));
    let done = past_tense(phase);
    if matches!(phase, Phase::Apply) {
        let created = count(|action| matches!(action, Action::Created));
        let unchanged = count(|action| matches!(action, Action::Unchanged));
        let configured = count(|action| matches!(action, Action::Configured));
        let counts = format!("{created} created, {unchanged} unchanged, {configured} configured, {failed} failed");
        return format!("{} resource(s) {done}. {counts}{}", actions.len() - skipped, unless_zero(skipped, "skipped"));
    }
    let deleted = count(|action| matches!(action, Action::Deleted));
    let released = count(|action| matches!(action, Action::Released(_)));
    let others = unless_zero(released, "released") + &unless_zero(failed, "failed");
    format!("{deleted} resource(s) {done}, {skipped} skipped{others}")
}
