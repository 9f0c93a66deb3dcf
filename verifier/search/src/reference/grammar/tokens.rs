//! Splits a test into tokens as the reference reads it.

use std::collections::{BTreeMap, BTreeSet};

use proofmark_interp::{Form, Site};
use proofmark_ir::Program;
use proofmark_model::Input;

use crate::reference::run;

/// All the sites, each identified by its index. Consecutive character reads in a line form one
/// token, which has the site of the first read.
pub(super) type Sites = Vec<(Site, Form)>;

#[derive(Clone, Copy)]
pub(super) struct Token<'t> {
    pub site: usize,
    pub form: Form,
    /// The bytes between the previous token and this one.
    pub gap: &'t [u8],
    pub text: &'t [u8],
}

#[derive(Clone)]
pub(super) struct Reading<'t> {
    pub input: &'t [u8],
    pub tokens: Vec<Token<'t>>,
    /// The bytes after the last token.
    pub rest: &'t [u8],
    /// Whether the reference tried to read past the end.
    pub meets_end: bool,
}

pub(super) fn is_text(form: Form) -> bool {
    matches!(form, Form::Character | Form::Line)
}

impl<'t> Reading<'t> {
    /// `stdin` is that of `test`. Without a `program`, nothing is read.
    pub fn of(program: Option<&Program>, stdin: &'t [u8], test: &Input, sites: &mut Sites) -> Self {
        let log = program.and_then(|program| run(program, test).log);
        let reads = log.unwrap_or_default().reads;
        // After `ungetc`, the later read counts.
        let mut readers = vec![None; stdin.len()];
        for (number, read) in reads.iter().enumerate() {
            readers
                .iter_mut()
                .take(read.bytes.end)
                .skip(read.bytes.start)
                .for_each(|reader| *reader = Some(number));
        }
        let is_in_line = |at: usize| {
            readers[at].is_some_and(|read| is_text(reads[read].form))
                && !b"\r\n".contains(&stdin[at])
        };
        let positions: Vec<_> = (0..stdin.len()).collect();
        let runs = positions.chunk_by(|&a, &b| {
            if is_in_line(a) || is_in_line(b) {
                is_in_line(a) && is_in_line(b)
            } else {
                readers[a] == readers[b]
            }
        });
        let (mut tokens, mut end) = (Vec::new(), 0);
        for run in runs {
            let (start, text) = (run[0], &stdin[run[0]..][..run.len()]);
            let Some(read) = readers[start].filter(|_| !text.trim_ascii().is_empty()) else {
                continue;
            };
            let key = (reads[read].site.clone(), reads[read].form);
            let site = sites
                .iter()
                .position(|known| *known == key)
                .unwrap_or(sites.len());
            tokens.push(Token {
                site,
                form: key.1,
                gap: &stdin[end..start],
                text,
            });
            sites.extend((site == sites.len()).then_some(key));
            end = start + text.len();
        }
        Self {
            input: stdin,
            tokens,
            rest: &stdin[end..],
            meets_end: reads.iter().any(|read| read.bytes.is_empty()),
        }
    }
}

/// Possible priming reads: pairs of a site that reads once and a site that reads the same form in a
/// loop.
pub(super) fn primings(readings: &[Reading]) -> Vec<(usize, usize)> {
    let (mut forms, mut repeated) = (BTreeMap::new(), BTreeSet::new());
    for reading in readings {
        let mut seen = BTreeSet::new();
        repeated.extend(
            reading
                .tokens
                .iter()
                .map(|token| token.site)
                .filter(|&site| !seen.insert(site)),
        );
        forms.extend(reading.tokens.iter().map(|token| (token.site, token.form)));
    }
    let firsts = forms.keys().rev().filter(|site| !repeated.contains(site));
    let pairs = firsts.flat_map(|&first| repeated.iter().map(move |&later| (first, later)));
    pairs
        .filter(|(first, later)| forms[first] == forms[later])
        .collect()
}

pub(super) fn merged<'t>(readings: &[Reading<'t>], first: usize, later: usize) -> Vec<Reading<'t>> {
    let mut merged = readings.to_vec();
    let tokens = merged.iter_mut().flat_map(|reading| &mut reading.tokens);
    tokens
        .filter(|token| token.site == first)
        .for_each(|token| token.site = later);
    merged
}
