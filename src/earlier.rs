//! An earlier grading, as its `--out` folder keeps it, and the flags that say how a new one relates to it.

use std::fs::File;
use std::io::{BufReader, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use proofmark_model::Blobs;
use proofmark_plan::{Plan, Record, Regrade, Row};
use proofmark_report::{HEADINGS, Heading, RECORD, RESULTS, ResultsFolder, printable, read_lines};
use serde::{Deserialize, Serialize};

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
    /// Remove this assignment from `--out`, which otherwise keeps those that are not graded now
    #[arg(long, value_name = "ASSIGNMENT", requires = "out")]
    pub drop: Vec<String>,
}

#[derive(Default)]
pub struct Earlier {
    pub rows: Vec<Row>,
    /// The newest first.
    pub records: Vec<Record>,
}

/// Reads the rows from a folder that `grade`, `submit` or `export` wrote, or from its `results.jsonl`.
pub fn read_rows(results: &Path) -> Result<Vec<Row>> {
    let path = if results.is_file() {
        results.into()
    } else {
        ResultsFolder::recover(results)?;
        results.join(RESULTS)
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

/// The content of `record.json.gz`: one record after another, the newest first.
pub fn packed<'r>(records: impl IntoIterator<Item = &'r Record>) -> Result<Vec<u8>> {
    let mut text = BufWriter::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for record in records {
        serde_json::to_writer(
            &mut text,
            &Versioned {
                format: FORMAT,
                record,
            },
        )?;
    }
    text.flush()?;
    Ok(text.into_parts().0.finish()?)
}

/// Reads the records in `out`. A missing or damaged record only causes repeated work.
pub fn read_records(out: &Path) -> Vec<Record> {
    let Ok(file) = File::open(out.join(RECORD)) else {
        return Vec::new();
    };
    let records = serde_json::Deserializer::from_reader(BufReader::new(GzDecoder::new(file)));
    let records = records.into_iter().map_while(Result::ok);
    records
        .filter_map(|Versioned { format, record }| (format == FORMAT).then_some(record))
        .collect()
}

impl Relation {
    /// Locks `out` until the results are written. A dry run leaves it alone.
    pub fn lock(&self, out: &Path) -> Result<Option<ResultsFolder>> {
        let headings: Vec<Heading> = read_lines(&out.join(HEADINGS)).unwrap_or_default();
        for name in &self.drop {
            let is_there = headings.iter().any(|it| it.assignment == *name);
            ensure!(
                is_there,
                "{} has no assignment `{name}` to drop",
                out.display()
            );
        }
        let on_wait = || {
            eprintln!(
                "waiting for another run that writes to {}",
                printable(&out.to_string_lossy())
            )
        };
        Ok((!self.dry_run)
            .then(|| ResultsFolder::lock(out, on_wait))
            .transpose()?)
    }

    /// What `out` holds, which may be nothing.
    pub fn earlier_in(&self, out: &Path) -> Result<Earlier> {
        let is_needed = self.never_lower || !self.only.is_empty();
        let rows = match read_rows(out) {
            Ok(rows) => rows,
            Err(error) if is_needed => {
                return Err(error
                    .context("`--only` and `--never-lower` need an earlier grading in `--out`"));
            }
            Err(error) if out.join(RESULTS).exists() => {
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
            records: read_records(out),
        })
    }

    /// Applies `--only` and `--never-lower` to the plan. With `reuses`, the plan also inherits the proofs that are
    /// still valid.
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
        for record in earlier.records.iter().rev().filter(|_| reuses) {
            plan.inherit(record, blobs)?;
        }
        Ok(())
    }
}
