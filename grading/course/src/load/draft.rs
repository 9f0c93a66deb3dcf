//! The line `# draft`, with which `init` marks what the teacher has not yet read. A draft's inputs cost no points.

fn is_mark(line: &str) -> bool {
    let comment = line.trim_start_matches('\u{feff}').trim().strip_prefix('#');
    comment.is_some_and(|comment| comment.trim().eq_ignore_ascii_case("draft"))
}

pub(super) fn marks_grammar(text: &[u8]) -> bool {
    String::from_utf8_lossy(text)
        .split(['\n', '\r'])
        .any(is_mark)
}

/// Whether the mark is inside the `[function]` table of a settings file, or among the comments just above it.
pub(super) fn marks_function(text: &str) -> bool {
    let (mut is_inside, mut is_above) = (false, false);
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        if let Some(header) = line
            .strip_prefix('[')
            .map(|rest| rest.trim_start_matches(['[', ' ']))
            && header.starts_with(char::is_alphabetic)
        {
            is_inside = header.starts_with("function");
        }
        is_above |= is_mark(line);
        if is_inside && is_above {
            return true;
        }
        is_above &= line.starts_with('#');
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mark_is_a_line_of_its_own() {
        for marked in ["# draft\nEOF", "\u{feff}# draft\r\nEOF", "EOF\r  #Draft "] {
            assert!(marks_grammar(marked.as_bytes()), "{marked}");
        }
        for other in [
            "# remove the line `# draft`\nEOF",
            "# drafted\nEOF",
            "STRING(\"# draft\")",
        ] {
            assert!(!marks_grammar(other.as_bytes()), "{other}");
        }
    }

    #[test]
    fn in_settings_it_must_belong_to_the_function() {
        let marked = [
            "# draft\n# Read this.\n\n[function]\nname = 'f'",
            "[limits]\ncpu_seconds = 1\n[function]\nname = 'f'\n# draft",
            "[function]\ncases = [\n[1],\n]\n# draft\n[limits]",
        ];
        assert_eq!(marked.map(marks_function), [true; 3]);
        let others = [
            "# draft\n[limits]\n[function]",
            "[function]\n[limits]\n# draft",
            "[function]",
        ];
        assert_eq!(others.map(marks_function), [false; 3]);
    }
}
