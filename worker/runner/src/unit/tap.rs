//! Reads the Test Anything Protocol, and compares a submission's run with the reference's.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::Verdict;
use super::report::Report;
use crate::diagnostics::regex;

static RESULT: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"^(?<not>not )?ok(?:\s+[0-9]+)?(?:\s+-)?(?<description>(?:\s.*?)??)(?<directive>\s+#\s*(?i:skip|todo).*)?\s*$",
    )
});
static PLAN: LazyLock<Regex> = LazyLock::new(|| regex(r"^1\.\.([0-9]+)"));

#[derive(Debug, PartialEq)]
pub(super) struct Point {
    /// The description, or else the position. A repeated one is numbered, as in `sum (2)`.
    pub name: String,
    pub is_ok: bool,
    /// Whether it is marked `SKIP` or `TODO`.
    pub has_directive: bool,
    /// The comments and the YAML lines that follow it.
    diagnostics: Vec<String>,
}

#[derive(Default)]
pub(super) struct Stream {
    pub points: Vec<Point>,
    pub plan: Option<usize>,
}

impl Stream {
    pub fn of(report: &Report) -> Self {
        // A crash may have cut the last line short.
        let whole = report.text.rsplit_once('\n').unwrap_or_default().0;
        Self::parse(if report.has_exited() {
            &report.text
        } else {
            whole
        })
    }

    fn parse(text: &str) -> Self {
        let (mut stream, mut repeats, mut is_yaml) = (Self::default(), BTreeMap::new(), false);
        for line in text
            .lines()
            .take_while(|line| !line.starts_with("Bail out!"))
        {
            if let Some(found) = RESULT.captures(line) {
                let mut name = match found["description"].trim() {
                    "" => (stream.points.len() + 1).to_string(),
                    description => description.replace("\\#", "#"),
                };
                let count = repeats.entry(name.clone()).or_insert(0);
                *count += 1;
                if *count > 1 {
                    name += &format!(" ({count})");
                }
                is_yaml = false;
                stream.points.push(Point {
                    name,
                    is_ok: found.name("not").is_none(),
                    has_directive: found.name("directive").is_some(),
                    diagnostics: Vec::new(),
                });
            } else if let Some(found) = PLAN.captures(line) {
                stream.plan = found[1].parse().ok();
            } else if ["---", "..."].contains(&line.trim()) {
                is_yaml = line.trim() == "---";
            } else if let Some(text) = line.strip_prefix('#').or(is_yaml.then_some(line))
                && let Some(point) = stream.points.last_mut()
            {
                let words = Vec::from_iter(text.split_whitespace());
                point.diagnostics.push(words.join(" "));
            }
        }
        stream
    }
}

/// What the reference's run reported.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Expected {
    names: Vec<String>,
    /// These are headings rather than reasons, and may speak of the next test, which may be hidden.
    comments: BTreeSet<String>,
}

impl Expected {
    pub fn of(stream: &Stream) -> Self {
        let points = || stream.points.iter();
        Self {
            names: points().map(|point| point.name.clone()).collect(),
            comments: points().flat_map(|it| it.diagnostics.clone()).collect(),
        }
    }

    /// The result of each expected test: that of its name, or else that at its position. A description may quote a
    /// value, and then differs between runs.
    fn results<'s>(&self, stream: &'s Stream) -> BTreeMap<&str, &'s Point> {
        let by_name: BTreeMap<_, _> = stream.points.iter().map(|it| (&it.name, it)).collect();
        let known = BTreeSet::from_iter(&self.names);
        let at = |index| {
            stream
                .points
                .get(index)
                .filter(|it: &&Point| !known.contains(&it.name))
        };
        let names = self.names.iter().enumerate();
        names
            .filter_map(|(index, name)| {
                Some((name.as_str(), by_name.get(name).copied().or(at(index))?))
            })
            .collect()
    }

    pub fn verdicts<'n>(
        &self,
        report: &Report,
        names: impl Iterator<Item = &'n str>,
    ) -> Vec<Verdict> {
        let stream = Stream::of(report);
        let results = self.results(&stream);
        let unreported = report.interruption().map(|mut failure| {
            failure.message += " before this test was reported";
            failure
        });
        let failure = |name| match results.get(name) {
            None => {
                (unreported.clone()).or_else(|| Some(report.wrong("the test was never reported")))
            }
            Some(point) if point.has_directive => Some(report.wrong("the test was skipped")),
            Some(point) if point.is_ok => None,
            Some(point) => {
                let reasons = point
                    .diagnostics
                    .iter()
                    .filter(|it| !it.is_empty() && !self.comments.contains(*it));
                let words = ["the test reported `not ok`"]
                    .into_iter()
                    .chain(reasons.map(String::as_str));
                Some(report.wrong(&Vec::from_iter(words).join("; ")))
            }
        };
        names.map(|name| (name.to_owned(), failure(name))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_a_result_is_read() {
        let stream = Stream::parse(
            "TAP version 14\n1..7\nok\nokay\nnot ok 2 - a \\# b\n#  got:  1\n  ---\n  want: 2\n  ...\n    ok 1 - inner\n\
             ok 3 sum\nok 4 - sum\r\nok 5 # SKIP why\nnot ok - later # todo\nok 7 - -1 is odd\nBail out!\nok 8\n",
        );
        let points = stream
            .points
            .iter()
            .map(|it| (&*it.name, it.is_ok, it.has_directive));
        #[rustfmt::skip]
        let expected = [
            ("1", true, false), ("a # b", false, false), ("sum", true, false), ("sum (2)", true, false),
            ("5", true, true), ("later", false, true), ("-1 is odd", true, false),
        ];
        assert_eq!(Vec::from_iter(points), expected);
        assert_eq!(stream.points[1].diagnostics, ["got: 1", "want: 2"]);
        assert_eq!(stream.plan, Some(7));
    }

    #[test]
    fn a_result_counts_for_one_test_only() {
        let expected = Expected::of(&Stream::parse("ok - a\nok - b\nok - got 3\n"));
        let matched = |text| {
            let stream = Stream::parse(text);
            let results = expected.results(&stream).into_iter();
            Vec::from_iter(results.map(|(name, point)| format!("{name}={}", point.name)))
        };
        assert_eq!(matched("ok - b\n"), ["b=b"]);
        assert_eq!(
            matched("ok - a\nok - b\nnot ok - got 4\n"),
            ["a=a", "b=b", "got 3=got 4"]
        );
    }
}
