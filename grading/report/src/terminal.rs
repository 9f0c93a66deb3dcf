//! Text for a terminal, where a student's file name or output must not act as a command.

use proofmark_plan::{Notice, Severity};

/// The text with each control character but tabs and line feeds written as an escape.
pub fn printable(text: &str) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if (c.is_control() && c != '\n' && c != '\t') || reorders(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// With an escape for each character that is not visible or is not what it looks like.
pub fn visible(text: &str) -> String {
    let shown = |c: char| match c {
        '"' | '\'' | '\\' => c.to_string(),
        _ => c.escape_debug().to_string(),
    };
    text.chars().map(shown).collect()
}

pub fn notice_text(notice: &Notice) -> String {
    let (label, consequence) = match notice.severity {
        Severity::Error => ("error", "\n  note: nobody is graded on this assignment"),
        Severity::Warning => ("warning", ""),
    };
    let message = notice.message.trim_end().replace('\n', "\n  ");
    printable(&format!(
        "{label}: {}: {message}{consequence}",
        notice.assignment
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_escaped() {
        let shown = printable("é\x1b[2J\r\u{9b}\u{202e}\n");
        assert_eq!(shown, "é\\u{1b}[2J\\r\\u{9b}\\u{202e}\n");
    }
}
