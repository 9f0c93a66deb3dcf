//! An input or an output in which every character can be seen, and the first difference is marked.

use proofmark_course::settings::Output;
use proofmark_course::{Input, readable};
use serde::Serialize;

use crate::{difference, visible};

const MOST_BYTES: usize = 2000;

#[derive(Debug, PartialEq, Serialize)]
pub(super) struct Piece {
    pub text: String,
    /// Whether it stands for what cannot be seen.
    pub is_sign: bool,
    pub differs: bool,
}

pub(super) type Marked = Vec<Piece>;

/// The mark runs from the byte `mark` to the end of its line.
fn marked(text: &str, mark: Option<usize>) -> Marked {
    let end = |start: usize| {
        text[start..]
            .find('\n')
            .map_or(text.len(), |length| start + length + 1)
    };
    let (span, mut pieces) = (mark.map_or(0..0, |start| start..end(start)), Marked::new());
    for (at, character) in text.char_indices() {
        let shown = match character {
            ' ' => "·".into(),
            '\t' => "→".into(),
            '\r' => "␍".into(),
            '\n' => "↵\n".into(),
            _ => visible(character.encode_utf8(&mut [0; 4])),
        };
        let (is_sign, differs) = (!shown.chars().eq([character]), span.contains(&at));
        match pieces
            .last_mut()
            .filter(|last| (last.is_sign, last.differs) == (is_sign, differs))
        {
            Some(last) => last.text += &shown,
            None => pieces.push(Piece {
                text: shown,
                is_sign,
                differs,
            }),
        }
    }
    pieces.extend((mark == Some(text.len())).then(|| Piece {
        text: "(end)".into(),
        is_sign: true,
        differs: true,
    }));
    pieces
}

fn plain(text: String) -> Marked {
    let (start, rest) = text.split_at(text.floor_char_boundary(MOST_BYTES));
    vec![Piece {
        text: visible(start) + if rest.is_empty() { "" } else { "…" },
        is_sign: false,
        differs: false,
    }]
}

pub(super) fn panes(
    input: &Input,
    outputs: Option<(&str, &str)>,
    rule: &Output,
) -> Vec<(&'static str, Marked)> {
    let mut panes = Vec::new();
    match input {
        Input::Call(args) => panes.push((
            "Arguments",
            plain(
                Vec::from_iter(args.iter().map(|(name, value)| format!("{name} = {value}")))
                    .join(", "),
            ),
        )),
        Input::Program { stdin, argv } => {
            let (start, rest) = stdin.split_at(stdin.len().min(MOST_BYTES));
            panes.push((
                "Input",
                marked(
                    &(readable(start) + if rest.is_empty() { "" } else { "…" }),
                    None,
                ),
            ));
            panes.extend((!argv.is_empty()).then(|| ("Command line", plain(format!("{argv:?}")))));
        }
    }
    if let Some((expected, actual)) = outputs {
        let marks = difference::first(rule, expected, actual);
        panes.push(("Expected", marked(expected, marks.map(|[mark, _]| mark))));
        panes.push((
            "Your program gave",
            marked(actual, marks.map(|[_, mark]| mark)),
        ));
    }
    panes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_stays_invisible() {
        let shown = |text, mark| {
            marked(text, mark)
                .into_iter()
                .map(|it| {
                    if it.differs {
                        format!("[{}]", it.text)
                    } else {
                        it.text
                    }
                })
                .collect::<String>()
        };
        assert_eq!(shown("é 1\u{a0}\r\n\tb", Some(3)), "é·[1][\\u{a0}␍↵\n]→b");
        assert_eq!(shown("a", Some(1)), "a[(end)]");
    }
}
