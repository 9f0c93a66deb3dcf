//! An input or an output in which every character can be seen, and the first difference is marked.

use proofmark_model::settings::Output;
use proofmark_model::{Args, Input, readable};

use serde::Serialize;

use crate::{difference, visible};

const MOST_BYTES: usize = 2000;

#[derive(Debug, PartialEq, Serialize)]
pub(super) struct Piece {
    pub text: String,
    /// Whether this is a visible symbol for invisible characters.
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

fn plain(text: &str) -> Marked {
    vec![Piece {
        text: visible(text),
        is_sign: false,
        differs: false,
    }]
}

fn cut(text: String) -> String {
    let (start, rest) = text.split_at(text.floor_char_boundary(MOST_BYTES));
    format!("{start}{}", if rest.is_empty() { "" } else { "…" })
}

/// As much of an input and its outputs as a student is shown.
#[derive(Debug, Default, Serialize)]
pub(super) struct Run {
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<String>,
    /// The arguments of the calls before it, one call on each line.
    #[serde(skip_serializing_if = "Option::is_none")]
    earlier: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stdin: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    argv: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expected: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    actual: Option<String>,
}

impl Run {
    pub fn of(input: &Input, outputs: Option<(&str, &str)>) -> Self {
        let mut run = Self::default();
        match input {
            Input::Call(args) => {
                let line = |args: &Args| {
                    let args = args.iter().map(|(name, value)| format!("{name} = {value}"));
                    Vec::from_iter(args).join(", ")
                };
                run.args = Some(cut(line(args)));
                let earlier = Vec::from_iter(args.earlier.iter().map(line));
                run.earlier = (!earlier.is_empty()).then(|| cut(earlier.join("\n")));
            }
            Input::Program { stdin, argv, .. } => {
                let (start, rest) = stdin.split_at(stdin.len().min(MOST_BYTES));
                run.stdin = Some(readable(start) + if rest.is_empty() { "" } else { "…" });
                run.argv = (!argv.is_empty()).then(|| cut(format!("{argv:?}")));
            }
        }
        (run.expected, run.actual) = outputs
            .map(|(expected, actual)| (expected.into(), actual.into()))
            .unzip();
        run
    }

    pub fn panes(&self, rule: &Output) -> Vec<(&'static str, Marked)> {
        let mut panes = Vec::new();
        panes.extend(
            self.earlier
                .iter()
                .map(|it| ("Earlier calls in the same process", plain(it))),
        );
        panes.extend(self.args.iter().map(|it| ("Arguments", plain(it))));
        panes.extend(self.stdin.iter().map(|it| ("Input", marked(it, None))));
        panes.extend(self.argv.iter().map(|it| ("Command line", plain(it))));
        if let (Some(expected), Some(actual)) = (&self.expected, &self.actual) {
            let marks = difference::first(rule, expected, actual);
            panes.push(("Expected", marked(expected, marks.map(|[mark, _]| mark))));
            panes.push((
                "Your program gave",
                marked(actual, marks.map(|[_, mark]| mark)),
            ));
        }
        panes
    }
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
