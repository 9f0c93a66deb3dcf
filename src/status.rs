//! `proofmark status`: how far a batch has come.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use proofmark_proto::{BatchState, BatchStatus};
use proofmark_report::printable;

use crate::remote::{Remote, Target};

pub fn run(target: Target) -> Result<ExitCode> {
    let remote = Remote::new(&target.address)?;
    let status = remote.call(async |client| client.status(&target.batch).await)?;
    for (label, text) in lines(&status) {
        writeln!(io::stdout(), "{label:<12}{}", printable(&text))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn lines(status: &BatchStatus) -> Vec<(&'static str, String)> {
    let jobs = status.progress.sum();
    let mut lines = vec![
        ("batch", status.id.clone()),
        ("state", status.state.name().into()),
        ("course", status.course.clone()),
        ("submissions", status.submissions.to_string()),
        (
            "jobs",
            format!(
                "{}/{} done, {} running, {} from the cache, {} with an internal error",
                jobs.done, jobs.total, status.running, jobs.cached, status.internal_errors
            ),
        ),
    ];
    for (kind, count) in &status.progress.kinds {
        lines.push((kind.name(), format!("{}/{}", count.done, count.total)));
    }
    lines.push(("elapsed", clock(status.elapsed)));
    if status.state == BatchState::Running {
        let eta = status.progress.eta(status.elapsed);
        lines.push(("ETA", eta.map_or("unknown".into(), clock)));
    }
    let toolchains = status.toolchains.iter();
    lines.extend(toolchains.map(|toolchain| ("toolchain", toolchain.clone())));
    lines
}

fn clock(time: Duration) -> String {
    let (minutes, seconds) = (time.as_secs() / 60, time.as_secs() % 60);
    format!("{}:{:02}:{seconds:02}", minutes / 60, minutes % 60)
}
