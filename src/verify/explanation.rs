//! Explains a row in words: the verdict with its evidence, and then the other parts.

use std::path::Path;

use proofmark_checker::Certificate;
use proofmark_local::pair::Pair;
use proofmark_model::settings::Output;
use proofmark_model::verdict::{
    Assumption, Build, CheckStatus, Finding, FindingKind, Proof, Reason, Refutation,
};
use proofmark_model::{Blobs, Input, Obstacle, readable};
use proofmark_plan::{Row, UnitTest};
use proofmark_report::{difference, heap_text, shell, visible};
use proofmark_runner::PROVIDED_FOLDER;
use serde::Deserialize;

use super::certificate;
use super::listing::listing;
use super::reproduction::{self, Failure};

const MOST_FAILED_TESTS: usize = 10;
const MOST_SOURCE_CHARS: usize = 200;
const MOST_CALL_CHARS: usize = 2000;

/// `saved` is a file, and the input that was written to it. Control characters are not yet escaped.
pub fn of(row: &Row, pair: &Pair, blobs: &dyn Blobs, saved: Option<(&Path, &Input)>) -> String {
    let mut page = Page {
        row,
        pair,
        blobs,
        saved,
        is_at_property: false,
        text: String::new(),
    };
    match &row.build {
        Build::Error { message } => {
            page.section("not built: the compiler refuses the submission", message)
        }
        Build::Rejected { message } => {
            page.section("rejected: the submission cannot be graded", message)
        }
        _ => page.parts(),
    }
    let used = pair
        .used
        .iter()
        .map(|path| visible(&path.to_string_lossy()));
    page.heading(&format!("used: {}", used.collect::<Vec<_>>().join(", ")));
    page.text
}

struct Page<'p> {
    row: &'p Row,
    pair: &'p Pair,
    blobs: &'p dyn Blobs,
    saved: Option<(&'p Path, &'p Input)>,
    is_at_property: bool,
    text: String,
}

impl Page<'_> {
    /// Only headings start in the first column, so that no text of a student's can pass for one.
    fn heading(&mut self, heading: &str) {
        let gap = if self.text.is_empty() { "" } else { "\n" };
        self.text += &format!("{gap}{}\n", heading.replace('\n', "\\n"));
    }

    fn say(&mut self, text: &str) {
        for line in text.lines() {
            let indent = if line.is_empty() { "" } else { "  " };
            self.text += &format!("{indent}{line}\n");
        }
    }

    fn section(&mut self, heading: &str, body: &str) {
        self.heading(heading);
        self.say(body);
    }

    fn block(&mut self, label: &str, body: &str) {
        self.say(&format!("\n{label}:\n  {}", body.replace('\n', "\n  ")));
    }

    fn parts(&mut self) {
        let (row, assignment) = (self.row, self.pair.assignment());
        let goal = "the submission does what the reference does, on every valid input";
        self.verdict("", goal, &row.proof);
        if !assignment.states_inputs() && !assignment.has_only_unit_tests() {
            self.without_grammar();
        }
        for (name, proof) in &row.properties {
            self.is_at_property = true;
            self.verdict(
                &format!("property `{name}` "),
                "it holds for all values that it allows",
                proof,
            );
            self.is_at_property = false;
        }
        self.verdict(
            "shape ",
            "it holds for lists and trees of every size",
            &row.shape,
        );
        if !row.rules.is_empty() {
            self.heading("rules: broken");
        }
        row.rules.iter().for_each(|it| self.say(&it.with_place()));
        self.tests();
        self.check();
    }

    fn verdict(&mut self, part: &str, goal: &str, proof: &Proof) {
        match proof {
            Proof::Proved {
                assumes,
                certificate,
                through,
                rounding,
                ..
            } => {
                self.heading(&format!("{part}proved: {goal}"));
                self.assumptions(assumes);
                if let Ok(certificate) = Certificate::deserialize(certificate) {
                    self.say(&certificate::of(
                        &certificate,
                        through.as_ref(),
                        self.is_at_property,
                    ));
                }
                if let Some(example) = rounding {
                    self.heading("an example of rounding");
                    self.input(&example.witness);
                    self.outputs(&example.witness, &example.expected, &example.actual);
                }
            }
            Proof::Refuted(refutation) => {
                let reason = match refutation.reason {
                    Reason::WrongOutput => "a wrong result",
                    Reason::Crash => "a crash",
                    Reason::UndefinedBehaviour => "undefined behaviour",
                    Reason::Timeout => "it does not end in time",
                };
                self.section(&format!("{part}refuted: {reason}"), &refutation.message);
                self.refutation(refutation);
            }
            Proof::Bounded {
                bound,
                rounding: Some(example),
                ..
            } => {
                self.section(
                    &format!("{part}bounded: it differs only by rounding"),
                    &format!("bound: {bound}"),
                );
                self.input(&example.witness);
                self.outputs(&example.witness, &example.expected, &example.actual);
            }
            Proof::Bounded {
                bound, obstacle, ..
            } => {
                let help = match obstacle {
                    Some(Obstacle::Budget) => " A larger `[budget] proof` may decide it.",
                    _ => "",
                };
                self.section(
                    &format!("{part}bounded: no failing input was found, and no proof"),
                    &format!("bound: {bound}\nIt may still fail on other inputs.{help}"),
                )
            }
            Proof::Unknown { cause, .. } | Proof::InternalError { message: cause } => self.section(
                &format!("{part}unknown: neither proved nor refuted"),
                &format!("cause: {cause}"),
            ),
            Proof::Skipped => {}
        }
    }

    fn assumptions(&mut self, assumes: &[Assumption]) {
        if assumes.is_empty() {
            self.say("assumes: nothing");
        }
        for assumption in assumes {
            self.say(match assumption {
                Assumption::Termination => "assumes: that it ends. No run failed to, but that was not proved.",
                Assumption::ExactArithmetic => "assumes: exact arithmetic. The two differ at most by rounding, and no input was found on which that loses its digits.",
                Assumption::NoSignedOverflow => {
                    "assumes: that no signed integer in it overflows. None did in any run, but that was not proved."
                }
            });
        }
    }

    fn refutation(&mut self, refutation: &Refutation) {
        let Refutation {
            witness, reason, ..
        } = refutation;
        let place = refutation.place.as_ref().map(|it| (&*it.file, it.line));
        if let Some((file, line)) = place {
            self.source(file, line);
        }
        self.input(witness);
        if let Some(drawing) = &refutation.drawing {
            for (moment, heap) in [
                ("before the call", &drawing.before),
                (&drawing.moment, &drawing.after),
            ] {
                let lines: Vec<_> = heap_text(heap, drawing.is_tree)
                    .lines()
                    .map(visible)
                    .collect();
                self.block(moment, &lines.join("\n"));
            }
        }
        // A property's message already lists the calls, and `cases` cannot reproduce it.
        if self.is_at_property {
            return;
        }
        if let (Some(expected), Some(actual)) = (&refutation.expected, &refutation.actual) {
            self.outputs(witness, expected, actual);
        }
        let mut findings = self.row.check.findings.iter();
        let finding = findings.find(|it| place == Some((&it.file, it.line)));
        let sanitizers = shell::sanitizers(finding.map(|it| it.kind));
        self.reproduction(
            witness,
            refutation.test.as_deref(),
            (*reason == Reason::UndefinedBehaviour).then_some(sanitizers),
        );
        let is_unseen = |finding: &Finding| {
            use FindingKind::{FormatMismatch, MissingReturn, Uninitialized};
            place == Some((&finding.file, finding.line))
                && matches!(finding.kind, Uninitialized | MissingReturn | FormatMismatch)
        };
        if *reason == Reason::UndefinedBehaviour && self.row.check.findings.iter().any(is_unseen) {
            self.say("\nThe sanitizers miss this kind of fault, so the run may look right. `gcc -O1 -Wall` often warns of it.");
        }
    }

    fn source(&mut self, file: &str, line: u32) {
        let provided = file
            .strip_prefix(PROVIDED_FOLDER)
            .and_then(|name| self.pair.assignment().provided.get(name.strip_prefix('/')?));
        let digest = self
            .pair
            .files()
            .and_then(|files| files.get(file))
            .or(provided);
        let Some(bytes) = digest.and_then(|&digest| self.blobs.get(digest).ok()) else {
            return;
        };
        // gcc ends a line at a lone carriage return too.
        let text = readable(&bytes).replace("\r\n", "\n");
        if let Some(source) = text
            .split(['\n', '\r'])
            .nth((line as usize).saturating_sub(1))
        {
            let source = source
                .trim_start_matches('\u{feff}')
                .trim()
                .replace('\t', " ");
            self.say(&format!(
                "{line:>5} | {}",
                visible(&shortened(&source, MOST_SOURCE_CHARS))
            ));
        }
    }

    fn input(&mut self, input: &Input) {
        if let Some(name) = input.unit_test_name() {
            return self.say(&format!("in {}", visible(&UnitTest::describe(name))));
        }
        match input {
            Input::Program {
                stdin,
                argv,
                files,
                large_files,
            } => {
                if !argv.is_empty() {
                    self.block("command line", &format!("{argv:?}"));
                }
                for (path, bytes) in files {
                    self.block(
                        &format!("file {}", visible(path)),
                        &listing(&readable(bytes), None),
                    );
                }
                for path in large_files.keys() {
                    self.block(
                        &format!("file {}", visible(path)),
                        "(as in the test; too large to show)",
                    );
                }
                if !stdin.is_empty() || argv.is_empty() && files.is_empty() {
                    self.block("input", &listing(&readable(stdin), None));
                }
            }
            Input::Call(args) if !args.earlier.is_empty() => {
                let calls = Vec::from_iter(args.earlier.iter().map(reproduction::table));
                self.block(
                    "earlier calls",
                    &shortened(&calls.join("\n"), MOST_CALL_CHARS),
                );
                self.input(&Input::Call(args.clone().after(Vec::new())));
            }
            Input::Call(args) => self.block(
                if self.is_at_property {
                    "values"
                } else {
                    "arguments"
                },
                &shortened(&reproduction::table(args), MOST_CALL_CHARS),
            ),
        }
    }

    fn outputs(&mut self, input: &Input, expected: &str, actual: &str) {
        let mut output = self.pair.assignment().settings.output.clone();
        if matches!(input, Input::Call(_)) && expected.lines().next() != actual.lines().next() {
            // The first line is the function's result, which the rule does not cover.
            output = Output {
                float_tolerance: output.float_tolerance,
                ..Output::default()
            };
        }
        let marks = difference::first(&output, expected, actual);
        for (side, (label, text)) in [("expected", expected), ("actual", actual)]
            .into_iter()
            .enumerate()
        {
            let mut body = listing(text, marks.map(|marks| marks[side]));
            if let Some(captures) = difference::captures(&output, text) {
                let captures: Vec<_> = captures.into_iter().map(|(_, text)| text).collect();
                body += &format!("\n`pattern` takes {captures:?}");
            }
            self.block(label, &body);
        }
    }

    fn reproduction(&mut self, input: &Input, test: Option<&str>, sanitizers: Option<&str>) {
        if input.unit_test_name().is_some() {
            return;
        }
        let saved = self
            .saved
            .filter(|&(_, saved)| saved == input)
            .map(|(path, _)| path);
        let failure = Failure {
            input,
            test,
            sanitizers,
            saved,
        };
        self.block(
            "to reproduce",
            &reproduction::commands(self.pair, self.row, &failure),
        );
    }

    fn without_grammar(&mut self) {
        if self.row.inputs_inferred {
            return self.section("note: there is no input.ctd, so the valid inputs were inferred from the tests", "The verdict speaks only of inputs like theirs.\nhelp: `proofmark init` writes them down, for you to widen.");
        }
        let tried = match self.pair.assignment().tests.len() {
            0 => "There are no tests either, so the two programs were not compared at all.",
            _ => "The two programs were compared on the tests alone.",
        };
        let path = self.pair.home.join("input.ctd");
        self.section(
            "note: there is no input.ctd, so nothing says which inputs are valid",
            &format!(
                "{tried}\nA failed test refutes the submission, but nothing can prove it.\n\
                 help: describe the valid inputs in {}, or name such a file with --input-ctd.\n      \
                 For a number n and then a line of n numbers:\n\n        \
                 INT(1, 99, n) NEWLINE\n        REP(n, SPACE) INT(-1000, 1000) END NEWLINE",
                path.display()
            ),
        );
    }

    fn tests(&mut self) {
        let tests = &self.row.tests;
        if tests.total == 0 {
            return self.heading("tests: none");
        }
        self.heading(&format!(
            "tests: {} of {} passed",
            tests.passed, tests.total
        ));
        let failed = tests.failed();
        for case in failed.take(MOST_FAILED_TESTS) {
            self.say(&format!(
                "{}: {}",
                case.name,
                case.message.as_deref().unwrap_or("it failed")
            ));
        }
        if let Some(more @ 1..) = (tests.total - tests.passed).checked_sub(MOST_FAILED_TESTS) {
            self.say(&format!("… and {more} more"));
        }
    }

    fn check(&mut self) {
        let check = &self.row.check;
        match &check.status {
            CheckStatus::Bugs if check.findings.len() == 1 => self.heading("check: 1 finding"),
            CheckStatus::Bugs => self.heading(&format!("check: {} findings", check.findings.len())),
            CheckStatus::Clean { bound } => {
                self.section("check: clean", &format!("bound: {bound}"))
            }
            CheckStatus::Unknown { cause } | CheckStatus::InternalError { message: cause } => {
                self.section("check: unknown", &format!("cause: {cause}"))
            }
            CheckStatus::Skipped => {}
        }
        for (index, finding) in check.findings.iter().enumerate() {
            let gap = if index == 0 { "" } else { "\n" };
            self.say(&format!("{gap}{}: {}", finding.file, finding.message));
            if self.row.proof == Proof::Refuted(finding.into()) {
                self.say("(shown above)");
                continue;
            }
            self.source(&finding.file, finding.line);
            self.input(&finding.witness);
            let sanitizers = shell::sanitizers(Some(finding.kind));
            self.reproduction(&finding.witness, None, Some(sanitizers));
        }
        if !check.warnings.is_empty() {
            self.heading("advice, which costs no points:");
        }
        for warning in &check.warnings {
            self.say(&format!("{}: {}", warning.file, warning.message));
        }
    }
}

fn shortened(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}
