//! An earlier grading, as its `--out` folder keeps it.

use std::fs::File;
use std::io::{BufReader, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use proofmark_plan::{Record, Row};
use serde::{Deserialize, Serialize};

use crate::folder::RECORD;
use crate::{HEADINGS, Heading, RESULTS, ResultsFolder, read_lines};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Versioned<R> {
    format: u32,
    record: R,
}

#[derive(Default)]
pub struct Earlier {
    pub rows: Vec<Row>,
    /// The newest first.
    pub records: Vec<Record>,
}

impl Earlier {
    /// Rows to compare with that need not come from `out`, and the records that `out` holds.
    pub fn with_records_of(rows: Vec<Row>, out: Option<&ResultsFolder>) -> Self {
        let records = out.map_or(Vec::new(), |out| read_records(out.path()));
        Self { rows, records }
    }
}

/// Reads the rows from a folder that `grade`, `submit` or `export` wrote, or from its `results.jsonl`.
pub fn read_rows(results: &Path) -> Result<Vec<Row>> {
    let path = if results.is_file() {
        results.into()
    } else {
        ResultsFolder::recover(results)?;
        results.join(RESULTS)
    };
    checked(read_lines(&path).map_err(anyhow::Error::from), &path)
}

/// Like [`read_rows`], for a folder that has read them already.
pub fn rows_of(folder: &ResultsFolder) -> Result<Vec<Row>> {
    let rows = folder.rows().map_err(|error| anyhow!("{error}"));
    checked(rows.map(Vec::from), &folder.path().join(RESULTS))
}

/// Checks the outcome of reading the rows at `path`.
fn checked(rows: Result<Vec<Row>>, path: &Path) -> Result<Vec<Row>> {
    let path = path.display();
    let rows =
        rows.with_context(|| format!("cannot read the results of `proofmark grade` in {path}"))?;
    ensure!(
        rows.iter().all(|row| row.schema == Row::SCHEMA),
        "{path} was written by a later proofmark"
    );
    Ok(rows)
}

/// Reads the line of each assignment from a folder that `grade`, `submit` or `export` wrote.
pub fn read_headings(results: &Path) -> Result<Vec<Heading>> {
    let path = results.join(HEADINGS);
    let headings: Vec<Heading> =
        read_lines(&path).with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        headings.iter().all(|it| it.schema == Heading::SCHEMA),
        "{} was written by a later proofmark",
        path.display()
    );
    Ok(headings)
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
