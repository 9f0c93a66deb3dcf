//! A student's sources in colour, with what was found at each line.

use std::sync::LazyLock;

use proofmark_model::{BlobError, Blobs, Files, readable};
use regex::Regex;
use serde::Serialize;

use super::Item;
use crate::printable;

/// The most source bytes that are shown for one submission. The rest is cut.
const MOST_BYTES: usize = 256 << 10;

/// The kind of each group of [`TOKEN`].
const KINDS: [&str; 5] = ["comment", "string", "directive", "keyword", "number"];

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let keywords = "auto|break|case|char|const|continue|default|do|double|else|enum|extern|float|for|goto|if|inline|int|long|\
                    register|restrict|return|short|signed|sizeof|static|struct|switch|typedef|union|unsigned|void|volatile|while";
    let pattern = format!(
        r#"(?m-u)(//(?u:.)*|/\*(?su:.)*?(?:\*/|\z))|("(?u:[^"\\\n]|\\.)*"|'(?u:[^'\\\n]|\\.)*')|(^[ \t]*#[ \t]*\w+)|\b({keywords})\b|\b([0-9][\w.]*)"#
    );
    Regex::new(&pattern).expect("it is a regex")
});

#[derive(Serialize)]
pub(super) struct Listing {
    name: String,
    lines: Vec<Line>,
    is_cut: bool,
}

#[derive(Default, Serialize)]
struct Line {
    /// The tokens, each with its kind, which may be empty.
    tokens: Vec<(&'static str, String)>,
    /// The notes, each with a flag that says whether it is only advice.
    notes: Vec<(bool, String)>,
}

impl Listing {
    pub fn has(&self, (file, line): &(String, u32)) -> bool {
        self.name == *file && (1..=self.lines.len()).contains(&(*line as usize))
    }
}

fn lines(text: &str) -> Vec<Line> {
    let (mut lines, mut end) = (vec![Line::default()], 0);
    let mut add = |kind, text: &str| {
        for (number, part) in text.split('\n').enumerate() {
            lines.extend((number > 0).then(Line::default));
            let line = lines.last_mut().expect("there is a first line");
            line.tokens
                .extend((!part.is_empty()).then(|| (kind, part.into())));
        }
    };
    for found in TOKEN.captures_iter(text) {
        for (kind, token) in KINDS
            .into_iter()
            .zip(found.iter().skip(1))
            .filter_map(|(kind, token)| Some((kind, token?)))
        {
            add("", &text[end..token.start()]);
            add(kind, token.as_str());
            end = token.end();
        }
    }
    add("", &text[end..]);
    lines
}

pub(super) fn listings(
    sources: &Files,
    items: &[&Item],
    blobs: &dyn Blobs,
) -> Result<Vec<Listing>, BlobError> {
    let (mut listings, mut room) = (Vec::new(), MOST_BYTES);
    for (name, &digest) in sources {
        let bytes = blobs.get(digest)?;
        let (shown, rest) = bytes.split_at(bytes.len().min(room));
        room -= shown.len();
        let text = printable(&readable(shown).replace("\r\n", "\n").replace('\r', "\n"));
        let mut lines = lines(text.trim_start_matches('\u{feff}').trim_end_matches('\n'));
        for item in items {
            let place = item.place.as_ref().filter(|(file, _)| file == name);
            if let Some(line) =
                place.and_then(|(_, line)| lines.get_mut((*line as usize).checked_sub(1)?))
            {
                line.notes
                    .push((item.is_advice, format!("{}: {}", item.title, item.text)));
            }
        }
        listings.push(Listing {
            name: name.clone(),
            lines,
            is_cut: !rest.is_empty(),
        });
    }
    Ok(listings)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_have_their_kinds_and_keep_their_lines() {
        let shown = lines("#if 1\nint x1 = '\"'; /* é\nif */ \"a//\\\"\"")
            .into_iter()
            .map(|line| {
                line.tokens
                    .iter()
                    .map(|(kind, text)| format!("{kind:.1}<{text}>"))
                    .collect::<String>()
            });
        assert_eq!(
            Vec::from_iter(shown),
            [
                "d<#if>< >n<1>",
                "k<int>< x1 = >s<'\"'><; >c</* é>",
                "c<if */>< >s<\"a//\\\"\">"
            ]
        );
    }
}
