//! Progress and notices on standard error: a bar on a terminal, occasional lines elsewhere.

use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use proofmark_plan::{Notice, Progress};

use crate::notice_text;

const BETWEEN_LINES: Duration = Duration::from_secs(10);

/// The bar is cleared when this is dropped.
pub struct ProgressDisplay {
    bar: ProgressBar,
    started: Instant,
    last_line: Instant,
    /// CPU time spent before this display began, which says nothing of the present rate.
    cpu_seconds_before: Option<f64>,
    shown: HashSet<Notice>,
}

impl Default for ProgressDisplay {
    fn default() -> Self {
        Self::new()
    }
}

impl ProgressDisplay {
    pub fn new() -> Self {
        let mut bar = ProgressBar::hidden();
        if io::stderr().is_terminal() {
            let style = ProgressStyle::with_template("{elapsed_precise} {bar:16} {wide_msg}");
            bar = ProgressBar::new(0).with_style(style.expect("the template is well formed"));
            bar.enable_steady_tick(Duration::from_millis(500));
        }
        Self {
            bar,
            started: Instant::now(),
            last_line: Instant::now(),
            cpu_seconds_before: None,
            shown: HashSet::new(),
        }
    }

    pub fn update(&mut self, progress: &Progress) {
        let sum = progress.sum();
        let before = *self.cpu_seconds_before.get_or_insert(sum.cpu_seconds);
        let seen = (sum.cpu_seconds - before) / sum.cpu_seconds;
        let elapsed = Duration::try_from_secs_f64(self.started.elapsed().as_secs_f64() / seen);
        let text = describe(progress, elapsed.ok().and_then(|time| progress.eta(time)));
        if !self.bar.is_hidden() {
            self.bar.set_length(sum.total);
            self.bar.set_position(sum.done);
            self.bar.set_message(text);
        } else if self.last_line.elapsed() >= BETWEEN_LINES {
            self.last_line = Instant::now();
            self.print(&text);
        }
    }

    /// Prints the notices that have not been printed yet.
    pub fn notices(&mut self, notices: &[Notice]) {
        for notice in notices {
            if self.shown.insert(notice.clone()) {
                self.print(&notice_text(notice));
            }
        }
    }

    /// Prints a line above the bar. A closed standard error must not end the grading.
    pub fn print(&self, line: &str) {
        self.bar.suspend(|| writeln!(io::stderr(), "{line}").ok());
    }
}

impl Drop for ProgressDisplay {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

fn describe(progress: &Progress, eta: Option<Duration>) -> String {
    let sum = progress.sum();
    let mut text = format!("{}/{} jobs", sum.done, sum.total);
    if let Some(eta) = eta {
        text += &format!(", ETA {}", HumanDuration(eta));
    }
    let open = progress
        .kinds
        .iter()
        .filter(|(_, count)| count.done < count.total);
    let open: Vec<_> = open
        .map(|(kind, count)| format!("{kind} {}/{}", count.done, count.total))
        .collect();
    if !open.is_empty() {
        text += &format!(" ({})", open.join(", "));
    }
    text
}
