//! The cases in `tests/files`, whose README explains `want.toml`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use proofmark_plan::Row;
use proofmark_testbed::Site;
use regex::Regex;
use serde::Deserialize;
use serde_json::json;
use walkdir::WalkDir;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Want {
    why: String,
    before: Vec<String>,
    jobs: Option<String>,
    scores: Option<Scores>,
    cells: BTreeMap<String, BTreeMap<String, String>>,
    holds: BTreeMap<String, String>,
    identical: Option<Vec<String>>,
    or_says: Option<String>,
    says: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(untagged)]
enum Scores {
    ById(BTreeMap<String, f64>),
    Sorted(Vec<f64>),
}

impl Scores {
    /// The score of an excused row may be anything.
    fn fit(&self, rows: &[Row], is_excused: impl Fn(&Row) -> bool) -> bool {
        let mut plain = rows.iter().filter(|row| !is_excused(row));
        match self {
            Self::ById(want) => {
                plain.all(|row| {
                    row.score.is_some() && want.get(&row.submission).copied() == row.score
                }) && (rows.len() == want.len() || rows.iter().any(&is_excused))
            }
            Self::Sorted(want) => {
                let mut left = want.clone();
                let mut take = |row: &Row| {
                    left.iter()
                        .position(|&it| Some(it) == row.score)
                        .map(|at| left.remove(at))
                };
                plain.all(|row| take(row).is_some())
                    && (left.is_empty() || rows.iter().any(&is_excused))
            }
        }
    }
}

/// Runs the case's commands, and returns the message of one that stops.
fn run(site: &Site, want: &Want) -> Option<String> {
    let before = want
        .before
        .iter()
        .map(|command| format!("{command} course"));
    let grade = format!(
        "grade course --out out --slots 1 --jobs {}",
        want.jobs.as_deref().unwrap_or("test")
    );
    let fill = site
        .path("sheet.csv")
        .exists()
        .then(|| "gradebook out sheet.csv --out filled.csv".into());
    before.chain([grade]).chain(fill).find_map(|command| {
        let mut process = site.spawn(&command);
        let status = process.wait();
        assert!(matches!(status.code(), Some(0 | 1)), "{}", process.stderr());
        (!status.success()).then(|| process.stderr())
    })
}

fn cell(sheet: &str, key: &str, column: &str) -> Option<String> {
    let mut reader = csv::Reader::from_reader(sheet.as_bytes());
    let column = reader.headers().ok()?.iter().position(|it| it == column)?;
    let line = reader
        .records()
        .flatten()
        .find(|line| line.iter().any(|it| it == key))?;
    line.get(column).map(String::from)
}

fn faults(case: &Path, want: &Want) -> Vec<String> {
    let site = Site::new();
    for file in WalkDir::new(case)
        .into_iter()
        .flatten()
        .filter(|it| it.file_type().is_file())
    {
        let name = file.path().strip_prefix(case).unwrap().to_str().unwrap();
        site.write(name, "");
        fs::copy(file.path(), site.path(name)).unwrap();
    }
    let cause = want
        .says
        .as_ref()
        .or(want.or_says.as_ref())
        .map(|it| Regex::new(it).unwrap());
    let names_cause = |text: &String| cause.as_ref().is_some_and(|it| it.is_match(text));
    let stopped = match run(&site, want) {
        Some(message) if !names_cause(&message) => return vec![format!("it stops: {message}")],
        stop => stop.is_some(),
    };
    let read = |name: &str| {
        String::from_utf8_lossy(&fs::read(site.path(name)).unwrap_or_default()).into_owned()
    };
    let rows: Vec<Row> =
        proofmark_report::read_lines(&site.path("out/results.jsonl")).unwrap_or_default();
    let is_excused =
        |row: &Row| row.attention.iter().any(names_cause) || stopped && row.score.is_none();

    let mut faults = Vec::new();
    if want.says.is_some() && !stopped && (rows.is_empty() || !rows.iter().all(is_excused)) {
        faults.push("nothing names the cause".into());
    }
    if let Some(scores) = want
        .scores
        .as_ref()
        .filter(|_| !stopped || !rows.is_empty())
        && !scores.fit(&rows, is_excused)
    {
        let got = Vec::from_iter(rows.iter().map(|row| (&row.submission, row.score)));
        faults.push(format!("expected {scores:?}, got {got:?}"));
    }
    let sheet = read("filled.csv");
    for (key, columns) in want.cells.iter().filter(|_| !stopped || !sheet.is_empty()) {
        for (column, texts) in columns {
            let got = cell(&sheet, key, column);
            if !texts.split('|').any(|text| got.as_deref() == Some(text)) {
                faults.push(format!(
                    "{column} of {key}: expected {texts:?}, got {got:?}"
                ));
            }
        }
    }
    for (name, pattern) in want
        .holds
        .iter()
        .filter(|_| !stopped && !rows.iter().any(is_excused))
    {
        if !Regex::new(pattern)
            .unwrap()
            .is_match(&read(&format!("out/{name}")))
        {
            faults.push(format!("{name} does not hold {pattern}"));
        }
    }
    if let Some(ids) = &want.identical {
        for row in &rows {
            let matches = row
                .similarity
                .matches
                .iter()
                .filter(|it| json!(it)["identical"] == true);
            let got = BTreeSet::from_iter(matches.map(|it| &it.submission));
            let others = ids
                .iter()
                .filter(|&id| *id != row.submission && ids.contains(&row.submission));
            if got != others.collect() {
                faults.push(format!("{} is identical to {got:?}", row.submission));
            }
        }
    }
    faults
}

#[test]
fn every_ordinary_file_is_read_rightly_or_its_cause_is_named() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files");
    let cases = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let cases = BTreeSet::from_iter(cases.filter(|path| path.is_dir()));
    assert!(cases.len() >= 52);
    let mut wrong = Vec::new();
    for case in &cases {
        let want: Want =
            toml::from_str(&fs::read_to_string(case.join("want.toml")).unwrap()).unwrap();
        let name = case.file_name().unwrap().display();
        wrong.extend(
            faults(case, &want)
                .iter()
                .map(|fault| format!("{name} ({}): {fault}", want.why)),
        );
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
