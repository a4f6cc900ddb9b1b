//! A progress line on the terminal, for work that has taken over a second.

use std::io::IsTerminal;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::base::Progress;
use crate::resource::printable;

const PATIENCE: Duration = Duration::from_secs(1);

pub struct ProgressMeter {
    bar: ProgressBar,
    /// Dropping it ends the timer.
    _timer: Sender<()>,
}

impl ProgressMeter {
    pub fn new() -> ProgressMeter {
        let (bar, (timer, stopped)) = (ProgressBar::hidden(), channel());
        if let (true, Ok(style)) =
            (std::io::stderr().is_terminal(), ProgressStyle::with_template("{spinner} {wide_msg}"))
        {
            let bar = bar.clone().with_style(style);
            std::thread::spawn(move || {
                if stopped.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                    bar.set_draw_target(ProgressDrawTarget::stderr());
                }
                while stopped.recv_timeout(PATIENCE / 10) == Err(RecvTimeoutError::Timeout) && !bar.is_finished() {
                    bar.set_message(match (bar.prefix(), bar.length().unwrap_or(0)) {
                        (status, _) if !status.is_empty() => status,
                        (_, 0) => "Reading history".to_owned(),
                        (_, length) => format!("Reading history: {} of {length} versions", bar.position()),
                    });
                    bar.tick();
                }
            });
        }
        bar.set_length(0);
        ProgressMeter { bar, _timer: timer }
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
