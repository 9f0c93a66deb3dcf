//! `index.html`: one static page that needs no server and no network.
//!
//! A browser lays out nothing inside a closed `<details>`, which keeps thousands of rows quick.

use minijinja::value::ViaDeserialize;
use minijinja::{Environment, Value, context};
use proofmark_course::{Drawing, readable};
use proofmark_plan::{Notice, Row};
use serde::Serialize;

use crate::drawing::figures;
use crate::similarity::Overview;
use crate::summary::{Tally, by_assignment};

/// Longer text is cut in the page; `results.jsonl` has it whole.
const SHOWN_CHARACTERS: usize = 3000;

#[derive(Serialize)]
struct Section<'a> {
    name: &'a str,
    tally: Tally,
    overview: Overview,
    rows: &'a [Row],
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
    for (name, text) in [
        ("head.html", include_str!("../templates/head.html")),
        ("index.html", include_str!("../templates/index.html")),
        (
            "submission.html",
            include_str!("../templates/submission.html"),
        ),
        (
            "similarity.html",
            include_str!("../templates/similarity.html"),
        ),
        ("report.css", include_str!("../templates/report.css")),
        (
            "similarity.css",
            include_str!("../templates/similarity.css"),
        ),
        ("filter.js", include_str!("../templates/filter.js")),
    ] {
        templates.add_template(name, text)?;
    }
    Ok(templates)
}

pub(crate) fn render(
    course: &str,
    rows: &[Row],
    notices: &[Notice],
) -> Result<String, minijinja::Error> {
    let sections = by_assignment(rows).map(|rows| Section {
        name: &rows[0].assignment,
        tally: Tally::of(rows),
        overview: Overview::of(rows),
        rows,
    });
    let sections: Vec<_> = sections.collect();
    let page = context! { course, notices, sections, total => Tally::of(rows) };
    templates()?.get_template("index.html")?.render(page)
}

fn shown(text: &str) -> String {
    let end = text.char_indices().nth(SHOWN_CHARACTERS);
    let (start, rest) = text.split_at(end.map_or(text.len(), |(at, _)| at));
    let cut = if rest.is_empty() { "" } else { "…" };
    readable(start.as_bytes()).replace('\r', "␍") + cut
}
