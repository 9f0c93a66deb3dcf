//! Reports on disk, made from what Redis holds when they are first asked for.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use proofmark_model::Digest;
use proofmark_proto::blocking::Remote;
use proofmark_proto::{BatchState, BatchStatus};
use proofmark_report::{Graded, ResultsFolder};
use tempfile::TempDir;

use crate::upload;

const MOST_KEPT: usize = 4;

/// Coordinators are not told when a batch is deleted, so a report must expire by itself.
const KEPT_FOR: Duration = Duration::from_mins(10);

struct Report {
    /// The batch, its plan and its restarts.
    of: (String, Digest, u32),
    folder: Arc<TempDir>,
    asked_for: Instant,
}

pub struct Reports(Mutex<VecDeque<Report>>);

impl Reports {
    /// Needs a tokio runtime.
    pub fn new() -> Arc<Self> {
        let reports = Arc::new(Self(Mutex::default()));
        let kept = reports.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(KEPT_FOR / 10).await;
                let kept = kept.clone();
                let forget = move || {
                    kept.lock()
                        .retain(|report| report.asked_for.elapsed() < KEPT_FOR)
                };
                tokio::task::spawn_blocking(forget).await.ok();
            }
        });
        reports
    }

    /// Returns the folder of the batch's report. Only one report is generated at a time.
    pub fn get(&self, remote: &Remote, batch: &BatchStatus) -> Result<Arc<TempDir>> {
        let (mut reports, of) = (self.lock(), (batch.id.clone(), batch.plan, batch.restarts));
        let kept = reports.iter_mut().find(|report| report.of == of);
        if let Some(report) = kept.filter(|_| batch.state == BatchState::Finished) {
            report.asked_for = Instant::now();
            return Ok(report.folder.clone());
        }
        reports.retain(|report| report.of.0 != batch.id);
        let (folder, blobs) = (Arc::new(upload::private_folder()?), remote.blobs());
        let out = ResultsFolder::lock(folder.path(), || ())?;
        Graded::new(remote.record(batch)?, &blobs)?.write(out, None, &[], &blobs)?;
        reports.push_front(Report {
            of,
            folder: folder.clone(),
            asked_for: Instant::now(),
        });
        reports.truncate(MOST_KEPT);
        Ok(folder)
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<Report>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
