//! Tokenises the tests by their lines and words alone. This is for a reference whose reads do not
//! show the input's form: one that stops reading once it knows the answer, parses numbers itself,
//! or cannot be interpreted.
//!
//! The tests are split into blocks of similar lines. A block is one line, or as many as earlier
//! numbers say. The search backtracks until the blocks cover every test. Each column of a block
//! then becomes a site.

use std::collections::BTreeSet;
use std::ops::Range;

use proofmark_interp::Form;

use super::terms::{Kind, Value, Variable, float, integer, integer_terms};
use super::tokens::{Reading, Token};

const MOST_BLOCKS: usize = 12;
/// A line with more words than this is a list, even if it has the same length in all tests.
const MOST_COLUMNS: usize = 8;
/// How many blocks the search may try.
const MOST_ATTEMPTS: usize = 500;

/// The byte ranges of a line's words in its test.
type Line = Vec<Range<usize>>;

/// What the lines of a block consist of.
#[derive(Clone, Copy)]
enum Columns {
    /// This many words.
    Fixed(usize),
    /// This many words, and then a list whose length is known.
    ListAfter(usize),
    /// Text, with any number of words.
    Text,
}

#[derive(Clone)]
struct Block {
    columns: Columns,
    /// How many lines of each test it takes.
    counts: Vec<usize>,
}

/// The part of a test that no block has taken yet.
#[derive(Clone)]
struct Rest<'l> {
    input: &'l [u8],
    lines: &'l [Line],
    /// The integers on the single lines so far.
    numbers: Vec<Value<'l>>,
}

fn lines(input: &[u8]) -> Vec<Line> {
    let (mut lines, mut line, mut start) = (Vec::new(), Line::new(), 0);
    for (at, byte) in input.iter().chain(b"\n").enumerate() {
        if byte.is_ascii_whitespace() {
            line.extend((start < at).then_some(start..at));
            start = at + 1;
        }
        if *byte == b'\n' && !line.is_empty() {
            lines.push(std::mem::take(&mut line));
        }
    }
    lines
}

/// Evaluates each candidate expression over the rows' numbers. Returns the plausible results, each
/// as one count per row.
fn explained_counts(rows: &[&[Value]]) -> Vec<Vec<usize>> {
    let unnamed = Variable {
        name: String::new(),
        kind: Kind::Integer,
    };
    let scope = vec![unnamed; rows.first().map_or(0, |row| row.len())];
    let terms = integer_terms(&scope).into_iter();
    let counts = terms.filter_map(|term| {
        let count = |row: &&[Value]| usize::try_from(term.value(row)?).ok();
        let counts: Vec<_> = rows.iter().map(count).collect::<Option<_>>()?;
        let needed = term.complexity.values_needed().max(2);
        (BTreeSet::from_iter(&counts).len() >= needed).then_some(counts)
    });
    counts.collect()
}

/// What the first `counts` lines of the tests have in common, if anything.
fn columns(rests: &[Rest], counts: &[usize], allows_text: bool) -> Option<Columns> {
    let mut lines = Vec::new();
    for (rest, &count) in rests.iter().zip(counts) {
        lines.extend(rest.lines.get(..count)?.iter().map(|line| (rest, line)));
    }
    let width = lines.first()?.1.len();
    if lines.iter().all(|(_, line)| line.len() == width) {
        return Some(match width {
            ..=MOST_COLUMNS => Columns::Fixed(width),
            _ => Columns::ListAfter(0),
        });
    }
    let is_list_after = |&leading: &usize| {
        let with_own = |(rest, line): &(&Rest, &Line)| {
            let own = line.get(..leading)?.iter();
            let own = own.map(|word| integer(&rest.input[word.clone()]).unwrap_or(-1));
            let all = rest.numbers.iter().map(|it| it.number).chain(own);
            Some(Vec::from_iter(all.map(Value::computed)))
        };
        let lengths = lines.iter().map(|(_, line)| line.len() - leading);
        let rows: Option<Vec<_>> = lines.iter().map(with_own).collect();
        rows.is_some_and(|rows| {
            let rows = Vec::from_iter(rows.iter().map(Vec::as_slice));
            explained_counts(&rows).contains(&lengths.collect())
        })
    };
    let has_text = || {
        let mut words = (lines.iter())
            .flat_map(|(rest, line)| line.iter().map(|word| &rest.input[word.clone()]));
        words.any(|word| float(word).is_none())
    };
    match (0..=2).find(is_list_after) {
        Some(leading) => Some(Columns::ListAfter(leading)),
        None => (allows_text && has_text()).then_some(Columns::Text),
    }
}

struct Search {
    allows_text: bool,
    attempts: usize,
    blocks: Vec<Block>,
}

impl Search {
    /// Adds blocks that cover `rests`, or returns false and adds none.
    fn cover(&mut self, rests: &[Rest]) -> bool {
        let left: Vec<_> = rests.iter().map(|rest| rest.lines.len()).collect();
        if left.iter().all(|&count| count == 0) {
            return true;
        }
        if self.blocks.len() == MOST_BLOCKS {
            return false;
        }
        let numbers = Vec::from_iter(rests.iter().map(|rest| &rest.numbers[..]));
        let mut options = explained_counts(&numbers);
        // An empty list has a blank line, and blank lines have been dropped. So its block takes no
        // line.
        let unless_empty = |counts: &Vec<usize>| Vec::from_iter(counts.iter().map(|&it| it.min(1)));
        let optional: Vec<_> = options.iter().map(unless_empty).collect();
        if left[0] > 3 && left.iter().all(|&count| count == left[0]) {
            options.push(left.clone());
        }
        options.push(vec![1; rests.len()]);
        options.extend(optional);
        options.extend(self.allows_text.then_some(left));
        let mut tried = BTreeSet::new();
        options.retain(|counts| tried.insert(counts.clone()));
        options.into_iter().any(|counts| self.take(rests, counts))
    }

    fn take(&mut self, rests: &[Rest], counts: Vec<usize>) -> bool {
        let fits = (rests.iter().zip(&counts)).all(|(rest, &count)| count <= rest.lines.len());
        if !fits || self.attempts == MOST_ATTEMPTS {
            return false;
        }
        self.attempts += 1;
        let Some(columns) = columns(rests, &counts, self.allows_text) else {
            return false;
        };
        let mut rests = rests.to_vec();
        if let Columns::Fixed(width) | Columns::ListAfter(width) = columns
            && counts.iter().all(|&count| count == 1)
        {
            for column in 0..width {
                let number = |rest: &Rest| integer(&rest.input[rest.lines[0][column].clone()]);
                let numbers: Option<Vec<_>> = rests.iter().map(number).collect();
                for (rest, number) in rests.iter_mut().zip(numbers.into_iter().flatten()) {
                    rest.numbers.push(Value::computed(number));
                }
            }
        }
        for (rest, &count) in rests.iter_mut().zip(&counts) {
            rest.lines = &rest.lines[count..];
        }
        self.blocks.push(Block { columns, counts });
        let is_covered = self.cover(&rests);
        if !is_covered {
            self.blocks.pop();
        }
        is_covered
    }
}

/// Tokenises the inputs by layout. With `allows_text`, lines that have no common form are taken as
/// text, and there may be any number of them.
pub(super) fn readings<'t>(inputs: &[&'t [u8]], allows_text: bool) -> Option<Vec<Reading<'t>>> {
    let all_lines: Vec<_> = inputs.iter().map(|input| lines(input)).collect();
    let rests = inputs.iter().zip(&all_lines).map(|(input, lines)| Rest {
        input,
        lines,
        numbers: Vec::new(),
    });
    let mut search = Search {
        allows_text,
        attempts: 0,
        blocks: Vec::new(),
    };
    search.cover(&rests.collect::<Vec<_>>()).then_some(())?;

    let reading = |(test, &input): (usize, &&'t [u8])| {
        let (mut tokens, mut end, mut lines) = (Vec::new(), 0, all_lines[test].iter());
        for (number, block) in search.blocks.iter().enumerate() {
            for line in lines.by_ref().take(block.counts[test]) {
                let whole = line[0].start..line[line.len() - 1].end;
                let (words, last_column) = match block.columns {
                    Columns::Fixed(last) | Columns::ListAfter(last) => (&line[..], last),
                    Columns::Text => (std::slice::from_ref(&whole), 0),
                };
                for (column, word) in words.iter().enumerate() {
                    tokens.push(Token {
                        site: number * (MOST_COLUMNS + 1) + column.min(last_column),
                        form: Form::Word,
                        gap: &input[end..word.start],
                        text: &input[word.clone()],
                    });
                    end = word.end;
                }
            }
        }
        Reading {
            input,
            tokens,
            rest: &input[end..],
            meets_end: allows_text,
        }
    };
    let mut readings: Vec<_> = inputs.iter().enumerate().map(reading).collect();
    find_numbers(&mut readings);
    Some(readings)
}

/// Marks the sites that hold only numbers as integers or floats.
fn find_numbers(readings: &mut [Reading]) {
    let (mut not_integers, mut not_floats) = (BTreeSet::new(), BTreeSet::new());
    for token in readings.iter().flat_map(|reading| &reading.tokens) {
        not_integers.extend(integer(token.text).is_none().then_some(token.site));
        not_floats.extend(float(token.text).is_none().then_some(token.site));
    }
    for token in readings.iter_mut().flat_map(|reading| &mut reading.tokens) {
        if !not_integers.contains(&token.site) {
            token.form = Form::Integer;
        } else if !not_floats.contains(&token.site) {
            token.form = Form::Float;
        }
    }
}
