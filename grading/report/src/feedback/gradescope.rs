//! Gradescope's `results.json`. Every text in it is marked as plain.

use serde_json::{Value, json};

use super::{Feedback, Item, Section};
use crate::printable;

fn text(item: &Item) -> String {
    let place = item
        .place
        .as_ref()
        .map(|(file, line)| format!(" at {file}:{line}"))
        .unwrap_or_default();
    let heading = (!item.title.is_empty()).then(|| format!("{}{place}: {}", item.title, item.text));
    let panes = item.panes.iter().map(|(title, pieces)| {
        format!(
            "{title}:\n{}",
            pieces
                .iter()
                .map(|it| &*it.text)
                .collect::<String>()
                .trim_end()
        )
    });
    let command = item
        .command
        .iter()
        .map(|command| format!("To see it again:\n{command}"));
    Vec::from_iter(
        heading
            .into_iter()
            .chain(item.message.clone())
            .chain(panes)
            .chain(command),
    )
    .join("\n")
}

fn entry(assignment: &str, section: &Section) -> Value {
    let output = [section.summary.clone()]
        .into_iter()
        .chain(section.items.iter().map(text));
    let has_failed = matches!(
        section.status,
        "error" | "rejected" | "broken" | "bugs" | "refuted" | "internal_error"
    );
    json!({
        "name": format!("{assignment}: {}", section.title),
        "name_format": "text",
        "status": if has_failed { "failed" } else { "passed" },
        "output": printable(&Vec::from_iter(output).join("\n\n")),
        "output_format": "text",
        "visibility": "visible",
    })
}

fn sum(feedback: &Feedback) -> String {
    let parts = feedback
        .parts
        .iter()
        .map(|part| format!("{} {:.2} of {:.2}", part.name, part.points, part.most));
    let adjusted = feedback
        .adjustments
        .iter()
        .map(|it| format!("then {:.2}: {}", it.to, it.reason));
    let score = feedback
        .score
        .map_or("not graded".into(), |score| format!("{score:.2} of 100"));
    format!(
        "{}: {score} ({})",
        feedback.assignment,
        Vec::from_iter(parts.chain(adjusted)).join("; ")
    )
}

/// The result has no `score` if any assignment has none, so that Gradescope shows an autograder
/// failure instead of a zero.
pub(crate) fn gradescope(all: &[Feedback]) -> Value {
    let entries = all.iter().flat_map(|it| {
        it.sections
            .iter()
            .map(|section| entry(it.assignment, section))
    });
    let mut results = json!({
        "output": printable(&Vec::from_iter(all.iter().map(sum)).join("\n")),
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "stdout_visibility": "hidden",
        "tests": Vec::from_iter(entries),
    });
    if let Some(hundredths) = all
        .iter()
        .map(|it| Some(it.score? * it.points))
        .sum::<Option<f64>>()
    {
        results["score"] = json!(hundredths.round() / 100.0);
    }
    results
}
