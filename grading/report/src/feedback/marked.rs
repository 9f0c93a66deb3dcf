//! An input or an output in which every character can be seen, and the first difference is marked.

use std::collections::BTreeMap;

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

fn start_of(bytes: &[u8]) -> String {
    let (start, rest) = bytes.split_at(bytes.len().min(MOST_BYTES));
    readable(start) + if rest.is_empty() { "" } else { "…" }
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
    /// A file that is too large for a row is only named.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    files: BTreeMap<String, String>,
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
            Input::Program {
                stdin,
                argv,
                files,
                large_files,
            } => {
                let held = files
                    .iter()
                    .map(|(path, bytes)| (path.clone(), start_of(bytes)));
                run.files = held
                    .chain(large_files.keys().map(|path| (path.clone(), "…".into())))
                    .collect();
                run.stdin = Some(start_of(stdin));
                run.argv = (!argv.is_empty()).then(|| cut(format!("{argv:?}")));
            }
        }
        (run.expected, run.actual) = outputs
            .map(|(expected, actual)| (expected.into(), actual.into()))
            .unzip();
        run
    }

    pub fn panes(&self, rule: &Output) -> Vec<(String, Marked)> {
        let mut panes = Vec::new();
        let mut add = |title: &str, pane| panes.push((title.to_owned(), pane));
        let lists = [
            ("Earlier calls in the same process", &self.earlier),
            ("Arguments", &self.args),
            ("Command line", &self.argv),
        ];
        for (title, text) in lists {
            text.iter().for_each(|it| add(title, plain(it)));
        }
        for (path, text) in &self.files {
            add(&format!("File {}", visible(path)), marked(text, None));
        }
        let has_other_parts = self.argv.is_some() || !self.files.is_empty();
        if let Some(stdin) = self
            .stdin
            .as_ref()
            .filter(|it| !it.is_empty() || !has_other_parts)
        {
            add("Input", marked(stdin, None));
        }
        if let (Some(expected), Some(actual)) = (&self.expected, &self.actual) {
            let marks = difference::first(rule, expected, actual);
            add("Expected", marked(expected, marks.map(|[mark, _]| mark)));
            add(
                "Your program gave",
                marked(actual, marks.map(|[_, mark]| mark)),
            );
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
