//! Measures the memory that the processes of a run use together. Pages of files, such as libraries, do not count.

use std::fs;

use super::Tree;
use crate::profile::LIBRARY_BYTES;
use crate::spawn::{Tracee, as_user};

impl Tree {
    /// Their resident memory. It is exact where that decides whether the limit is passed, and an upper bound elsewhere.
    pub(super) fn resident_bytes(&self) -> u64 {
        let processes = self.processes();
        let whole = |id: &i32| bytes(*id, "status", &["RssAnon:", "RssShmem:"]).unwrap_or(0);
        let bound = processes.iter().map(whole).sum();
        if bound <= self.limits.memory_bytes {
            return bound;
        }
        // After `fork` most pages are shared. This slower measure divides each among the processes that have it.
        let share = |id: &i32| bytes(*id, "smaps_rollup", &["Pss_Anon:", "Pss_Shmem:"]);
        let measure = || {
            let shares = processes.iter();
            shares
                .map(|id| share(id).unwrap_or_else(|| whole(id)))
                .sum()
        };
        // A process that ends during one pass leaves its share to those that are read later, so it counts twice.
        as_user(self.user, || u64::min(measure(), measure()))
    }

    /// Whether they pass the limit now, or this process ever did on its own.
    pub(super) fn passes_memory_limit(&self, process: Tracee) -> bool {
        let peak = bytes(process.0, "status", &["VmHWM:"]).unwrap_or(0);
        let alone = peak.saturating_sub(LIBRARY_BYTES);
        alone.max(self.resident_bytes()) > self.limits.memory_bytes
    }
}

/// The sum of some lines of a file in `/proc`, such as `RssAnon:  120 kB`.
fn bytes(id: i32, file: &str, keys: &[&str]) -> Option<u64> {
    let text = fs::read(format!("/proc/{id}/{file}")).ok()?;
    let text = String::from_utf8_lossy(&text);
    let value = |key: &&str| {
        let rest = text.lines().find_map(|line| line.strip_prefix(key))?;
        rest.trim().strip_suffix(" kB")?.parse::<u64>().ok()
    };
    Some(keys.iter().map(value).sum::<Option<u64>>()? << 10)
}
