//! The templates of all pages, and their filters.

use minijinja::value::ViaDeserialize;
use minijinja::{Environment, Value};
use proofmark_model::{Drawing, readable};

use crate::drawing::figures;
use crate::printable;

/// Longer text is cut in the page; `results.jsonl` has it whole.
const SHOWN_CHARACTERS: usize = 3000;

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

pub(crate) fn shown(text: &str) -> String {
    let end = text.char_indices().nth(SHOWN_CHARACTERS);
    let (start, rest) = text.split_at(end.map_or(text.len(), |(at, _)| at));
    let cut = if rest.is_empty() { "" } else { "…" };
    printable(&readable(start.as_bytes()).replace('\r', "␍")) + cut
}
