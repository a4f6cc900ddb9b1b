//! A progress line on the terminal, for work that has taken over a second.

use std::io::IsTerminal;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::base::Progress;
use crate::resource::printable;

/// Work that ends sooner shows no line.
const DELAY: Duration = Duration::from_secs(1);
const REDRAW_INTERVAL: Duration = Duration::from_millis(100);

/// Shows [`Progress`] on standard error if that is a terminal. Dropping it clears the line.
pub struct ProgressMeter {
    /// Its prefix holds the latest status, which the drawing thread turns into the message.
    bar: ProgressBar,
    /// Nothing is ever sent. Dropping it wakes the drawing thread, which then ends.
    _stop: Sender<()>,
}

impl ProgressMeter {
    /// A meter whose delay starts now.
    pub fn new() -> ProgressMeter {
        let bar = ProgressBar::hidden();
        let (stop, stopped) = channel();
        if std::io::stderr().is_terminal()
            && let Ok(style) = ProgressStyle::with_template("{spinner} {wide_msg}")
        {
            let bar = bar.clone().with_style(style);
            std::thread::spawn(move || draw_until_stopped(&bar, &stopped));
        }
        bar.set_length(0);
        ProgressMeter { bar, _stop: stop }
    }
}

fn draw_until_stopped(bar: &ProgressBar, stopped: &Receiver<()>) {
    let still_runs_after = |wait: Duration| stopped.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
    if still_runs_after(DELAY) {
        bar.set_draw_target(ProgressDrawTarget::stderr());
    }
    while still_runs_after(REDRAW_INTERVAL) && !bar.is_finished() {
        bar.set_message(match (bar.prefix(), bar.length().unwrap_or(0)) {
            (status, _) if !status.is_empty() => status,
            (_, 0) => "Reading history".to_owned(),
            (_, total) => format!("Reading history: {} of {total} versions", bar.position()),
        });
        bar.tick();
    }
}

impl Progress for ProgressMeter {
    fn expect(&self, steps: usize) {
        self.bar.inc_length(steps as u64);
    }

    fn step(&self) {
        self.bar.inc(1);
    }

    fn status(&self, text: &str) {
        self.bar.set_prefix(printable(text).into_owned());
    }
}

impl Drop for ProgressMeter {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
