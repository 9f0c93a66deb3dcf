//! `index.html`: one static page that needs no server and no network.
//!
//! A browser lays out nothing inside a closed `<details>`, which keeps thousands of rows quick.

use std::collections::BTreeMap;

use minijinja::value::ViaDeserialize;
use minijinja::{Environment, Value, context};
use proofmark_model::{Drawing, readable};
use proofmark_plan::{Notice, Row};
use serde::Serialize;

use crate::drawing::figures;
use crate::feedback::page_name;
use crate::grades::FileLine;
use crate::similarity::Overview;
use crate::summary::{Tally, by_assignment};
use crate::{Heading, insights, printable};

/// Longer text is cut in the page; `results.jsonl` has it whole.
const SHOWN_CHARACTERS: usize = 3000;

#[derive(Serialize)]
struct Section<'a> {
    name: &'a str,
    number: usize,
    tally: Tally,
    overview: Overview,
    rows: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    #[serde(flatten)]
    row: &'a Row,
    page: String,
    is_caught: bool,
}

pub(crate) fn templates() -> Result<Environment<'static>, minijinja::Error> {
    let mut templates = Environment::new();
    templates.set_trim_blocks(true);
    templates.set_lstrip_blocks(true);
    templates.add_filter("shown", shown);
    templates.add_filter("json", |value: Value| serde_json::to_string(&value).ok());
    templates.add_filter("figures", |drawing: ViaDeserialize<Drawing>| {
        Value::from_serialize(figures(&drawing))
    });
    // Values are escaped in every template whose name ends in `.html`.
    macro_rules! add {
        ($($name:literal),*) => {
            $(templates.add_template($name, include_str!(concat!("../templates/", $name)))?;)*
        };
    }
    add!(
        "head.html",
        "index.html",
        "submission.html",
        "insights.html"
    );
    add!("similarity.html", "feedback.html", "portal.html");
    add!("feedback.css", "report.css", "similarity.css");
    add!("filter.js", "pair.js");
    Ok(templates)
}

pub(crate) fn render(
    course: &str,
    rows: &[Row],
    notices: &[Notice],
    headings: &[Heading],
    files: &[FileLine],
    numbers: &BTreeMap<String, usize>,
) -> Result<String, minijinja::Error> {
    let entry = |row| Entry {
        row,
        page: page_name(&row.assignment, &row.submission),
        is_caught: insights::is_caught(row),
    };
    let sections = by_assignment(rows).map(|rows| Section {
        name: &rows[0].assignment,
        number: numbers[&rows[0].assignment],
        tally: Tally::of(rows),
        overview: Overview::of(rows),
        rows: rows.iter().map(entry).collect(),
    });
    let sections: Vec<_> = sections.collect();
    let page = context! { course, notices, sections, numbers, insights => insights::of(rows, headings, files), total => Tally::of(rows) };
    templates()?.get_template("index.html")?.render(page)
}

pub(crate) fn shown(text: &str) -> String {
    let end = text.char_indices().nth(SHOWN_CHARACTERS);
    let (start, rest) = text.split_at(end.map_or(text.len(), |(at, _)| at));
    let cut = if rest.is_empty() { "" } else { "…" };
    printable(&readable(start.as_bytes()).replace('\r', "␍")) + cut
}
