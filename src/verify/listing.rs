//! Inputs and outputs as numbered lines in quotes, where every character can be seen.

use std::fmt::Write;

use proofmark_report::visible;
use unicode_width::UnicodeWidthStr;

const MOST_LINES: usize = 12;
const MOST_CHARS: usize = 160;

/// The lines near the byte `mark`, which gets a `^`, or else the first ones.
pub fn listing(text: &str, mark: Option<usize>) -> String {
    if text.is_empty() {
        return "(nothing)".into();
    }
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    // A mark at the very end points just behind the last line.
    let marked = mark.map(|mark| {
        let number = text[..mark].matches('\n').count().min(lines.len() - 1);
        (number, mark - lines[..number].concat().len())
    });
    let first = marked.map_or(0, |(number, _)| number.saturating_sub(MOST_LINES / 2));
    let first = first.min(lines.len().saturating_sub(MOST_LINES));
    let mut rows = Vec::new();
    if first > 0 {
        rows.push(format!("    … {first} more"));
    }
    for (number, line) in lines.iter().enumerate().skip(first).take(MOST_LINES) {
        let column = marked
            .filter(|&(at, _)| at == number)
            .map(|(_, column)| column);
        // An excerpt does not say which line it starts at.
        let label = if text.starts_with('…') {
            String::new()
        } else {
            (number + 1).to_string()
        };
        rows.push(row(&label, line, column));
    }
    if let Some(left @ 1..) = lines.len().checked_sub(first + MOST_LINES) {
        rows.push(format!("    … {left} more"));
    }
    rows.join("\n")
}

fn row(label: &str, line: &str, column: Option<usize>) -> String {
    let start = line.floor_char_boundary(column.unwrap_or(0).saturating_sub(MOST_CHARS / 2));
    let end = line.floor_char_boundary(start + MOST_CHARS);
    let cut = |is_cut| if is_cut { "…" } else { "" };
    let opening = format!("{}\"", cut(start > 0));
    let mut row = format!(
        "{label:>3} | {opening}{}\"{}",
        visible(&line[start..end]),
        cut(end < line.len())
    );
    if let Some(column) = column {
        let indent = opening.width() + visible(&line[start..column]).width();
        write!(row, "\n    | {:indent$}^", "").expect("a string takes any text");
    }
    row
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_stays_invisible() {
        let shown = listing("a \t\r\n\u{a0}\u{200b}\x1b é ", None);
        assert_eq!(
            shown,
            "  1 | \"a \\t\\r\\n\"\n  2 | \"\\u{a0}\\u{200b}\\u{1b} é \""
        );
    }

    #[test]
    fn the_mark_stands_under_its_character() {
        assert_eq!(
            listing("\t漢x\n", Some(4)),
            "  1 | \"\\t漢x\\n\"\n    |      ^"
        );
        assert_eq!(listing("a\n", Some(2)), "  1 | \"a\\n\"\n    |     ^");
    }

    #[test]
    fn any_mark_is_in_view() {
        let text = format!(
            "{}{}\n{}",
            "é\n".repeat(20),
            "é".repeat(200),
            "b\n".repeat(20)
        );
        for mark in (0..=text.len()).filter(|&mark| text.is_char_boundary(mark)) {
            let shown = listing(&text, Some(mark));
            assert!(
                shown.contains('^') && shown.lines().count() <= MOST_LINES + 3,
                "{shown}"
            );
        }
    }
}
