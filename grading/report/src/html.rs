//! `index.html`: one static page that needs no server and no network.
//!
//! A browser lays out nothing inside a closed `<details>`, which keeps thousands of rows quick.

use std::collections::BTreeMap;

use minijinja::context;
use proofmark_plan::{Notice, Row};
use serde::Serialize;

use crate::feedback::page_name;
use crate::grades::FileLine;
use crate::similarity::Overview;
use crate::summary::{Tally, by_assignment};
use crate::templates::templates;
use crate::{Heading, insights};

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
