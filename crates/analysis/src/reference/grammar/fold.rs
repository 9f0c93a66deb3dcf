//! Folds rows of tokens into commands: sequences, loops, and choices by the value that was read last.

use std::collections::{BTreeMap, BTreeSet};

use proofmark_interp::Form;

use super::spelling::{self, integer, quoted};
use super::tokens::{Reading, Token};

const MOST_DEPTH: usize = 12;
/// Of the numbers read so far, those that may explain a count.
const MOST_COUNTERS: usize = 8;

/// What is left of a test, or of one round of a loop.
#[derive(Clone)]
struct Row<'t> {
    tokens: &'t [Token<'t>],
    /// The value of each variable in scope.
    values: Vec<&'t [u8]>,
}

/// A variable, and whether it holds an integer.
type Scope = Vec<(String, bool)>;

struct Folder<'t> {
    readings: &'t [Reading<'t>],
    constants: &'t [i64],
    variables: usize,
    depth: usize,
    /// Whether a loop has read the input to its very end.
    is_at_end: bool,
}

pub(super) fn grammar(readings: &[Reading], constants: &[i64]) -> Option<String> {
    let mut folder = Folder {
        readings,
        constants,
        variables: 0,
        depth: 0,
        is_at_end: false,
    };
    let rows = readings.iter().map(|reading| Row {
        tokens: &reading.tokens,
        values: Vec::new(),
    });
    let mut text = folder.sequence(rows.collect(), Scope::new(), true)?;
    if !folder.is_at_end {
        text += &spelling::gap(&Vec::from_iter(readings.iter().map(|reading| reading.rest)));
    }
    for name in (1..=folder.variables).map(|number| format!("x{number}")) {
        if text
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| *word == name)
            .count()
            == 1
        {
            text = text.replace(&format!(", {name})"), ")");
        }
    }
    let lines = text
        .lines()
        .map(|line| line.trim_end().to_owned() + "\n")
        .filter(|line| line != "\n");
    Some(
        Some(lines.collect::<String>())
            .filter(|text| !text.is_empty())
            .unwrap_or("EOF\n".into()),
    )
}

pub(super) fn block(head: &str, body: &str) -> String {
    let lines = body.lines().filter(|line| !line.trim().is_empty());
    format!(
        "\n{head}\n{}END\n",
        lines.map(|line| format!("  {line}\n")).collect::<String>()
    )
}

fn then(command: &str) -> String {
    match command {
        "" => String::new(),
        "NEWLINE" => "NEWLINE\n".into(),
        _ => format!("{command} "),
    }
}

fn gap_before<'t>(rows: impl IntoIterator<Item = &'t Row<'t>>) -> String {
    spelling::gap(&Vec::from_iter(
        rows.into_iter()
            .filter_map(|row| Some(row.tokens.first()?.gap)),
    ))
}

fn equals((name, is_integer): &(String, bool), value: &[u8]) -> String {
    match integer(value).filter(|_| *is_integer) {
        Some(number) => format!("{name} == {number}"),
        None => format!("{name} == {}", quoted(value)),
    }
}

impl Row<'_> {
    fn site(&self) -> Option<usize> {
        self.tokens.first().map(|token| token.site)
    }
}

/// The rows by their next site, if the value before decides that.
fn ways<'t>(rows: &[Row<'t>]) -> Option<Vec<Vec<Row<'t>>>> {
    let (mut sites, mut ways) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    for row in rows {
        (*sites.entry(row.values.last()?).or_insert(row.site()) == row.site()).then_some(())?;
        ways.entry(row.site()).or_default().push(row.clone());
    }
    (ways.len() > 1).then(|| ways.into_values().collect())
}

/// Cuts from each row the rounds of the loop that starts at `head`.
fn rounds<'t>(rows: &mut [Row<'t>], head: usize) -> Vec<Vec<Row<'t>>> {
    let mut body = BTreeSet::from([head]);
    for row in rows.iter().filter(|row| row.site() == Some(head)) {
        let last = row
            .tokens
            .iter()
            .rposition(|token| token.site == head)
            .unwrap_or(0);
        body.extend(row.tokens[..last].iter().map(|token| token.site));
    }
    let cut = |row: &mut Row<'t>| {
        let length = row
            .tokens
            .iter()
            .take_while(|token| row.site() == Some(head) && body.contains(&token.site))
            .count();
        let (own, rest) = row.tokens.split_at(length);
        row.tokens = rest;
        own.chunk_by(|_, next| next.site != head)
            .map(|tokens| Row {
                tokens,
                values: row.values.clone(),
            })
            .collect()
    };
    rows.iter_mut().map(cut).collect()
}

/// An expression of the variables that gives each row's count.
fn count(rows: &[Row], counts: &[usize], scope: &Scope) -> Option<String> {
    let counters: Vec<_> = scope
        .iter()
        .enumerate()
        .rev()
        .filter(|(_, (_, is_integer))| *is_integer)
        .take(MOST_COUNTERS)
        .collect();
    let holds = |value: &dyn Fn(&Row) -> Option<i64>| {
        rows.iter()
            .zip(counts)
            .all(|(row, &count)| value(row) == Some(count as i64))
    };
    let shifted = |(by, suffix): (i64, &str)| {
        let found = counters
            .iter()
            .find(|(at, _)| holds(&|row| integer(row.values[*at])?.checked_add(by)));
        found.map(|(_, (name, _))| format!("{name}{suffix}"))
    };
    let mut pairs = counters
        .iter()
        .flat_map(|one| counters.iter().map(move |other| (one, other)));
    let product = pairs.find(|((one, _), (other, _))| {
        holds(&|row| integer(row.values[*one])?.checked_mul(integer(row.values[*other])?))
    });
    let varies = counts.iter().any(|&count| count != counts[0]);
    let product = product.map(|((_, (one, _)), (_, (other, _)))| format!("{other} * {one}"));
    shifted((0, "")).or(product).or_else(|| {
        [(-1, " - 1"), (1, " + 1")]
            .into_iter()
            .filter(|_| varies)
            .find_map(shifted)
    })
}

/// What holds of the first value in each last round, and in no other.
fn sentinel(loops: &[Vec<Row>], name: &str) -> Option<String> {
    let first = loops.first()?.last()?.tokens[0];
    let tells = |is_last: &dyn Fn(&[u8]) -> bool| {
        loops.iter().all(|rounds| {
            rounds
                .iter()
                .position(|round| is_last(round.tokens[0].text))
                .is_some_and(|at| at + 1 == rounds.len())
        })
    };
    let varies = loops.iter().any(|rounds| rounds.len() != loops[0].len());
    let is_usual = matches!(first.text, b"0" | b"-1") || first.form == Form::Word;
    let is_number = matches!(first.form, Form::Integer | Form::Float);
    match () {
        () if (varies || is_usual) && tells(&|text| text == first.text) => {
            Some(equals(&(name.into(), is_number), first.text))
        }
        () if varies && is_number && tells(&|text| text.starts_with(b"-")) => {
            Some(format!("{name} < 0"))
        }
        () => None,
    }
}

impl<'t> Folder<'t> {
    fn fresh(&mut self, stem: char) -> String {
        self.variables += 1;
        format!("{stem}{}", self.variables)
    }

    /// `with_gap` says whether the first token's gap is still to be read.
    fn sequence(
        &mut self,
        mut rows: Vec<Row<'t>>,
        mut scope: Scope,
        mut with_gap: bool,
    ) -> Option<String> {
        let mut text = String::new();
        while let Some(head) = rows.iter().find_map(Row::site) {
            let is_common = rows.iter().all(|row| row.site() == Some(head));
            let repeats = rows.iter().any(|row| {
                row.tokens
                    .iter()
                    .filter(|token| token.site == head)
                    .nth(1)
                    .is_some()
            });
            if is_common && !repeats {
                text += &then(&if with_gap {
                    gap_before(&rows)
                } else {
                    String::new()
                });
                let name = self.fresh('x');
                text += &self.value(&mut rows, &mut scope, name, true);
            } else if let Some(looped) =
                self.nested(|folder| folder.repetition(&mut rows, &scope, head))
            {
                text += &looped;
            } else {
                return Some(text + &self.nested(|folder| folder.choice(&rows, &scope))?);
            }
            with_gap = true;
        }
        Some(text)
    }

    fn nested(&mut self, fold: impl FnOnce(&mut Self) -> Option<String>) -> Option<String> {
        self.depth += 1;
        let text = (self.depth <= MOST_DEPTH).then(|| fold(self)).flatten();
        self.depth -= 1;
        text
    }

    /// Takes the first token of each row.
    fn value(
        &mut self,
        rows: &mut [Row<'t>],
        scope: &mut Scope,
        name: String,
        may_choose: bool,
    ) -> String {
        let (form, seen) = (
            rows[0].tokens[0].form,
            Vec::from_iter(rows.iter().map(|row| row.tokens[0].text)),
        );
        for row in rows.iter_mut() {
            row.values.push(row.tokens[0].text);
            row.tokens = &row.tokens[1..];
        }
        let command = spelling::value(
            form,
            &seen,
            &name,
            may_choose && ways(rows).is_some(),
            self.constants,
        );
        scope.push((name, command.starts_with("INT")));
        then(&command)
    }

    fn choice(&mut self, rows: &[Row<'t>], scope: &Scope) -> Option<String> {
        let (variable, mut text, mut all) = (scope.last()?, String::new(), Vec::new());
        for way in ways(rows)? {
            let values: BTreeSet<_> = way.iter().filter_map(|row| row.values.last()).collect();
            let test = Vec::from_iter(values.into_iter().map(|value| equals(variable, value)))
                .join(" || ");
            if way[0].site().is_some() {
                text += &block(
                    &format!("IF({test})"),
                    &self.sequence(way, scope.clone(), true)?,
                );
            }
            all.push(test);
        }
        Some(
            if variable.1 {
                format!("ASSERT({})", all.join(" || "))
            } else {
                String::new()
            } + &text,
        )
    }

    /// Leaves `rows` as they are if it fails.
    fn repetition(
        &mut self,
        rows: &mut Vec<Row<'t>>,
        scope: &Scope,
        head: usize,
    ) -> Option<String> {
        let mut rest = rows.clone();
        let loops = rounds(&mut rest, head);
        let counts: Vec<_> = loops.iter().map(Vec::len).collect();
        let (least, most) = (*counts.iter().min()?, *counts.iter().max()?);
        let opening = gap_before(loops.iter().filter_map(|rounds| rounds.first()));
        let between = gap_before(loops.iter().flat_map(|rounds| rounds.iter().skip(1)));
        let separator = if between.is_empty() {
            String::new()
        } else {
            format!(", {between}")
        };
        let meets_end = self.depth == 1
            && rest.iter().all(|row| row.tokens.is_empty())
            && self.readings.iter().all(|it| it.meets_end);
        let (counter, name) = (self.fresh('i'), self.fresh('x'));
        let (counted, last) = (
            count(rows, &counts, scope),
            sentinel(&loops, &name).filter(|_| !meets_end),
        );
        let text = match (
            counted.or((least == most && !meets_end && last.is_none()).then(|| most.to_string())),
            last,
        ) {
            (Some(count), _) => {
                let body = self.sequence(loops.concat(), scope.clone(), false)?;
                match () {
                    () if opening == between || most == 1 => {
                        block(&format!("REP({count})"), &(then(&opening) + &body))
                    }
                    () if least > 0 || opening.is_empty() => {
                        opening + &block(&format!("REP({count}{separator})"), &body)
                    }
                    () => block(
                        &format!("IF({count} > 0)"),
                        &(opening + &block(&format!("REP({count}{separator})"), &body)),
                    ),
                }
            }
            (None, Some(is_last)) => {
                let (mut rounds, mut scope, more) =
                    (loops.concat(), scope.clone(), self.fresh('m'));
                let read = self.value(&mut rounds, &mut scope, name, false);
                let (mut others, mut lasts) = (Vec::new(), Vec::new());
                for count in counts {
                    others.extend(rounds.drain(..count));
                    lasts.extend(others.pop());
                }
                let ending = block(
                    &format!("IF({is_last})"),
                    &(self.sequence(lasts, scope.clone(), true)? + &format!("SET({more} = 0)")),
                );
                let going_on = format!(
                    "ASSERT({counter} < {}) {}",
                    most - 1,
                    self.sequence(others, scope, true)?
                );
                let body = read + &ending + &block(&format!("IF({more} == 1)"), &going_on);
                format!(
                    "{}SET({more} = 1){}",
                    then(&opening),
                    block(&format!("WHILEI({counter}, {more} == 1{separator})"), &body)
                )
            }
            (None, None) if meets_end => {
                let gaps = loops
                    .iter()
                    .flat_map(|rounds| rounds.iter().skip(1))
                    .map(|round| round.tokens[0].gap);
                let gaps: Vec<_> = gaps.chain(self.readings.iter().map(|it| it.rest)).collect();
                let after = spelling::gap(&Vec::from_iter(
                    gaps.iter().copied().filter(|gap| !gap.is_empty()),
                ));
                let after = if gaps.contains(&&b""[..]) {
                    format!("IF(!ISEOF) {after} END")
                } else {
                    after
                };
                let body = self.sequence(loops.concat(), scope.clone(), false)? + &after;
                self.is_at_end = true;
                opening
                    + &block(
                        &format!(
                            "WHILEI({counter}, {counter} < {least} || (!ISEOF && {counter} < {most}))"
                        ),
                        &body,
                    )
            }
            (None, None) => return None,
        };
        *rows = rest;
        Some(text)
    }
}
