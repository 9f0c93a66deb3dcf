//! An earlier grading, as its `--out` folder keeps it, and the flags that say how a new one relates to it.

use std::fs::File;
use std::io::{BufReader, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use proofmark_course::Blobs;
use proofmark_plan::{Plan, Record, Regrade, Row};
use proofmark_report::{printable, read_lines};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

const RECORD: &str = "record.json.gz";
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Versioned<R> {
    format: u32,
    record: R,
}

#[derive(clap::Args, Default)]
pub struct Relation {
    /// Show whose score would move, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Grade only this submission or student, and keep everybody else's earlier result
    #[arg(long, value_name = "ID")]
    pub only: Vec<String>,
    /// Keep each earlier score that is higher than the new one
    #[arg(long)]
    never_lower: bool,
}

#[derive(Default)]
pub struct Earlier {
    pub rows: Vec<Row>,
    pub record: Option<Record>,
}

/// Of a folder that `grade`, `submit` or `export` wrote, or of its `results.jsonl`.
pub fn read_rows(results: &Path) -> Result<Vec<Row>> {
    let path = if results.is_file() {
        results.into()
    } else {
        results.join("results.jsonl")
    };
    let rows: Vec<Row> = read_lines(&path).with_context(|| {
        format!(
            "cannot read the results of `proofmark grade` in {}",
            path.display()
        )
    })?;
    ensure!(
        rows.iter().all(|row| row.schema == Row::SCHEMA),
        "{} was written by a later proofmark",
        path.display()
    );
    Ok(rows)
}

pub fn keep_record(out: &Path, record: &Record) -> Result<()> {
    let attempt = || -> Result<()> {
        let mut text = BufWriter::new(GzEncoder::new(
            NamedTempFile::new_in(out)?,
            Compression::fast(),
        ));
        serde_json::to_writer(
            &mut text,
            &Versioned {
                format: FORMAT,
                record,
            },
        )?;
        text.flush()?;
        text.into_parts().0.finish()?.persist(out.join(RECORD))?;
        Ok(())
    };
    attempt().with_context(|| format!("cannot write {}", out.join(RECORD).display()))
}

/// One that is missing or damaged costs only repeated work.
fn read_record(out: &Path) -> Option<Record> {
    let text = BufReader::new(GzDecoder::new(File::open(out.join(RECORD)).ok()?));
    let Versioned { format, record } = serde_json::from_reader(text).ok()?;
    (format == FORMAT).then_some(record)
}

impl Relation {
    /// What `out` holds, which may be nothing.
    pub fn earlier_in(&self, out: &Path) -> Result<Earlier> {
        let is_needed = self.never_lower || !self.only.is_empty();
        let rows = match read_rows(out) {
            Ok(rows) => rows,
            Err(error) if is_needed => {
                return Err(error
                    .context("`--only` and `--never-lower` need an earlier grading in `--out`"));
            }
            Err(error) if out.join("results.jsonl").exists() => {
                eprintln!(
                    "{}",
                    printable(&format!(
                        "warning: {error:#}; no score is compared with them"
                    ))
                );
                Vec::new()
            }
            Err(_) => Vec::new(),
        };
        Ok(Earlier {
            rows,
            record: read_record(out),
        })
    }

    /// With `reuses`, the plan also takes over the proofs that still stand.
    pub fn apply(
        &self,
        plan: &mut Plan,
        earlier: &Earlier,
        reuses: bool,
        blobs: &dyn Blobs,
    ) -> Result<()> {
        let regrade = Regrade {
            only: self.only.clone(),
            never_lower: self.never_lower,
        };
        plan.narrow(&regrade, &earlier.rows, blobs)?;
        if let Some(record) = earlier.record.as_ref().filter(|_| reuses) {
            plan.inherit(record, blobs)?;
        }
        Ok(())
    }
}
