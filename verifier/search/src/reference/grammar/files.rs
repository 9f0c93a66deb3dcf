//! Infers the grammar of a file from the contents that the tests give it.

use std::collections::BTreeSet;

use proofmark_model::is_text;

use super::patterns::{Texts, any_shorter, span};
use super::spelling::quoted;
use super::{Inference, is_number, layout};

/// A table of numbers keeps its form. Any other file keeps its kinds of character, its greatest length, and its lines if they
/// all end.
pub(super) fn infer(contents: &Texts, keywords: &BTreeSet<Vec<u8>>) -> String {
    let distinct = BTreeSet::from_iter(contents.iter().copied());
    let filled = Vec::from_iter(distinct.iter().copied().filter(|it| !it.is_empty()));
    let as_numbers = || {
        let readings = layout::readings(&filled, false)?;
        let mut tokens = readings.iter().flat_map(|reading| &reading.tokens);
        tokens.any(|token| is_number(token.form)).then_some(())?;
        let inference = Inference {
            program: None,
            keywords: keywords.clone(),
            ..Inference::default()
        };
        inference.explain(&readings, &distinct)
    };
    let (least, most) = span(distinct.iter().map(|it| it.len())).unwrap_or_default();
    if filled.is_empty() {
        return "EOF\n".into();
    }
    if !filled.iter().all(|it| is_text(it)) {
        return format!("REGEX(\".{{{least},{most}}}\")\n");
    }
    if let Some(text) = as_numbers() {
        return text;
    }
    if !filled.iter().all(|it| it.ends_with(b"\n")) {
        return format!(
            "REGEX({})\n",
            quoted(&any_shorter(&Vec::from_iter(distinct)))
        );
    }
    let lines = |text: &'_ [u8]| text.iter().filter(|&&byte| byte == b'\n').count();
    let (least, most) = span(distinct.iter().map(|it| lines(it))).unwrap_or_default();
    let all = filled
        .iter()
        .flat_map(|it| it[..it.len() - 1].split(|&byte| byte == b'\n'));
    let line = match &any_shorter(&Vec::from_iter(all))[..] {
        [] => "NEWLINE".into(),
        pattern => format!("REGEX({}) NEWLINE", quoted(pattern)),
    };
    match (least, most) {
        (1, 1) => line + "\n",
        (0, _) => format!("WHILEI(i, !ISEOF && i < {most})\n  {line}\nEND\n"),
        _ => format!("WHILEI(i, i < 1 || (!ISEOF && i < {most}))\n  {line}\nEND\n"),
    }
}
