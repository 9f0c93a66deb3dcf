//! Joins the teacher's own grades with the rows, and reports the `[score]` weights that come closest to them.

mod sheet;

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use proofmark_course::{Course, Entry};
use proofmark_model::MemoryBlobs;
use proofmark_model::verdict::{CheckStatus, Proof, TestsStatus};
use proofmark_plan::{Earned, Example, Fit, JobKind, Options, Row, fit};
use sheet::Grade;

use crate::earlier::read_rows;

/// The fewest grades for a fit. With fewer, the error on held-out grades is meaningless.
const FEWEST: usize = 8;

/// A submission that both the teacher and proofmark have graded.
struct Graded<'a> {
    row: &'a Row,
    entry: &'a Entry,
    grade: f64,
}

/// Fits the weights to the sheet at `path`, whose best possible grade is `out_of`. Returns them as TOML. `warn` is told
/// of each grade that is left out.
pub fn fit_weights(
    course: &Path,
    results: &Path,
    path: &Path,
    out_of: Option<f64>,
    warn: impl Fn(String),
) -> Result<String> {
    let grades = sheet::read(path, out_of)?;
    let mut rows = read_rows(results)?;
    rows.sort_by(|a, b| (&a.submission, &a.assignment).cmp(&(&b.submission, &b.assignment)));
    let course = proofmark_course::load(course, &MemoryBlobs::default(), false)?;
    let graded = join(&grades, &rows, &course, path, warn)?;
    let options = jobs_that_ran(&rows);
    ensure!(
        options.jobs.len() > 1,
        "the results hold fewer than two parts of the score, so there is nothing to weigh\n  \
         help: grade the course again without `--jobs`"
    );
    let example = |it: &Graded| Example {
        earned: Earned::of(it.row, &it.entry.assignment),
        grade: it.grade,
    };
    let examples: Vec<_> = graded.iter().map(example).collect();
    let fit = fit(
        &examples,
        &graded[0].entry.assignment.settings.score,
        &options,
    );
    describe(&fit, &graded, &examples, &options)
}

/// Pairs each grade with its row, in an order that does not depend on the sheet's.
fn join<'a>(
    grades: &[Grade],
    rows: &'a [Row],
    course: &'a Course,
    sheet: &Path,
    warn: impl Fn(String),
) -> Result<Vec<Graded<'a>>> {
    let mut joined = BTreeMap::new();
    for grade in grades {
        let place = format!("{}:{}", sheet.display(), grade.line);
        let (at, id) = (find(grade, rows).context(place.clone())?, &grade.submission);
        let row = &rows[at];
        let entry = course
            .entries
            .iter()
            .find(|entry| entry.name == row.assignment);
        let entry = entry.with_context(|| {
            format!("{place}: the course has no assignment `{}`", row.assignment)
        })?;
        if let Some(why) = &row.ungraded {
            warn(format!("{place}: `{id}` is left out: {why}"));
        } else if let Some(first) = joined.insert(
            at,
            Graded {
                row,
                entry,
                grade: grade.percent,
            },
        ) {
            ensure!(
                first.grade == grade.percent,
                "{place}: `{id}` has another grade further up\n  help: keep one"
            );
        }
    }
    ensure!(
        joined.len() >= FEWEST,
        "{}: it has {} usable grades, and a fit takes at least {FEWEST}",
        sheet.display(),
        joined.len()
    );
    Ok(joined.into_values().collect())
}

/// The position of a grade's row. The sheet may have a file name, or the `'` that `grades.csv` puts before some ids.
fn find(grade: &Grade, rows: &[Row]) -> Result<usize> {
    let written = grade.submission.as_str();
    let bare = written
        .trim_start_matches('\'')
        .trim_end_matches(".c")
        .trim_end_matches(".zip");
    for id in [written, bare] {
        let first = rows.partition_point(|row| row.submission.as_str() < id);
        let named = (first..rows.len()).take_while(|&at| rows[at].submission == id);
        let is_meant = |&at: &usize| {
            grade
                .assignment
                .as_ref()
                .is_none_or(|name| *name == rows[at].assignment)
        };
        match named.filter(is_meant).collect::<Vec<_>>()[..] {
            [] => {}
            [at] => return Ok(at),
            _ => bail!("`{id}` handed in several assignments\n  help: add a column `assignment`"),
        }
    }
    let within = grade
        .assignment
        .as_ref()
        .map_or(String::new(), |name| format!(" to `{name}`"));
    bail!("the results have no submission `{written}`{within}\n  help: use the ids of grades.csv")
}

fn jobs_that_ran(rows: &[Row]) -> Options {
    let ran = |kind: &JobKind| {
        rows.iter().any(|row| match kind {
            JobKind::Test => row.tests.status == TestsStatus::Ran,
            JobKind::Check => row.check.status != CheckStatus::Skipped,
            JobKind::Proof => row.proof != Proof::Skipped,
            JobKind::Similarity => row.similarity.structure.is_some(),
            JobKind::Prepare | JobKind::Class => false,
        })
    };
    Options {
        jobs: JobKind::ALL.into_iter().filter(ran).collect(),
        methods: Vec::new(),
    }
}

/// Describes the fit as TOML, to be pasted into a settings file.
fn describe(
    fit: &Fit,
    graded: &[Graded],
    examples: &[Example],
    options: &Options,
) -> Result<String> {
    let nobody = |lost: fn(&Earned) -> bool| !examples.iter().any(|example| lost(&example.earned));
    let mut text = String::from("[score]\n");
    for (key, kind, weight, is_unseen) in [
        ("tests", JobKind::Test, fit.weights.tests, false),
        (
            "check",
            JobKind::Check,
            fit.weights.check,
            nobody(|it| it.check_is_lost),
        ),
        (
            "proof",
            JobKind::Proof,
            fit.weights.proof,
            nobody(|it| it.proof_is_lost),
        ),
        (
            "structure",
            JobKind::Similarity,
            fit.weights.structure,
            false,
        ),
    ] {
        let remark = match (options.asks(kind), is_unseen) {
            (false, _) => "  # the results do not have this part",
            (true, true) => {
                "  # none of these submissions lost it, so the grades say nothing about it"
            }
            (true, false) => "",
        };
        writeln!(text, "{key} = {weight}{remark}")?;
    }

    let present = graded.iter().zip(examples).map(|(it, example)| {
        example
            .earned
            .score(&it.entry.assignment.settings.score, options)
            .unwrap_or(0.0)
    });
    let (count, total) = (graded.len(), graded.iter().map(|it| it.grade).sum::<f64>());
    let others_mean = graded
        .iter()
        .map(|it| (total - it.grade) / (count - 1) as f64);
    writeln!(
        text,
        "\n# {:44} mean  largest",
        format!("Error on {count} grades, in points of 100")
    )?;
    for (name, scores) in [
        (
            "these weights, on grades left out of the fit",
            fit.left_out.clone(),
        ),
        (
            "these weights, on the grades of the fit",
            fit.scores.clone(),
        ),
        ("the present weights", present.collect()),
        ("giving everybody the mean grade", others_mean.collect()),
    ] {
        let errors = scores
            .iter()
            .zip(graded)
            .map(|(score, it)| (score - it.grade).abs());
        let (mean, largest) = (
            errors.clone().sum::<f64>() / count as f64,
            errors.fold(0.0, f64::max),
        );
        writeln!(text, "# {name:44}{mean:5.1}{largest:9.1}")?;
    }
    Ok(text)
}
