//! Folds rows of tokens into commands: sequences, loops, and choices that depend on the last value
//! read.

use std::collections::{BTreeMap, BTreeSet};

use proofmark_interp::Form;

use super::commands::{self, Command};
use super::lists::Lists;
use super::spelling::{self, MOST_CHOICES, Site, quoted};
use super::terms::{Complexity, Kind, Value, Variable, integer_terms};
use super::tokens::{Reading, Token};
use super::{patterns, relations};

const MOST_DEPTH: usize = 12;
/// A value may act as a mode, which selects the alphabet of the next text. It must have at most
/// this many distinct values, each with enough examples.
const MOST_MODES: usize = 3;
const LEAST_PER_MODE: usize = 5;

/// The unread rest of a test, or of one iteration of a loop.
#[derive(Clone)]
struct Row<'t> {
    tokens: &'t [Token<'t>],
    /// The value of each variable in scope.
    values: Vec<Value<'t>>,
}

type Scope = Vec<Variable>;

struct Folder<'t> {
    readings: &'t [Reading<'t>],
    keywords: &'t BTreeSet<Vec<u8>>,
    variables: usize,
    depth: usize,
    /// Whether a loop has read the input to its very end.
    is_at_end: bool,
}

/// `keywords` are the string literals of the reference.
pub(super) fn commands(readings: &[Reading], keywords: &BTreeSet<Vec<u8>>) -> Option<Vec<Command>> {
    let mut folder = Folder {
        readings,
        keywords,
        variables: 0,
        depth: 0,
        is_at_end: false,
    };
    let rows = readings.iter().map(|reading| Row {
        tokens: &reading.tokens,
        values: Vec::new(),
    });
    let mut commands = folder.sequence(&mut Vec::from_iter(rows), &mut Scope::new(), true)?;
    if !folder.is_at_end {
        let rests = Vec::from_iter(readings.iter().map(|reading| reading.rest));
        commands.push(Command::Text(spelling::gap(&rests)?));
    }
    Some(commands)
}

fn gap_before<'r, 't: 'r>(rows: impl IntoIterator<Item = &'r Row<'t>>) -> Option<String> {
    let firsts = rows.into_iter().filter_map(|row| row.tokens.first());
    spelling::gap(&Vec::from_iter(firsts.map(|token| token.gap)))
}

fn equals(Variable { name, kind }: &Variable, value: &[u8]) -> String {
    match kind {
        Kind::Text => format!("{name} == {}", quoted(value)),
        _ => format!("{name} == {}", String::from_utf8_lossy(value)),
    }
}

impl Row<'_> {
    fn site(&self) -> Option<usize> {
        self.tokens.first().map(|token| token.site)
    }
}

/// The earliest of the sites that the rows read next. Rows can differ, since one whose loop has no
/// iterations is already at a later site.
fn next_site(rows: &[Row]) -> Option<usize> {
    let heads: BTreeSet<_> = rows.iter().filter_map(Row::site).collect();
    let comes_later = |head: usize| {
        let mut others = rows.iter().filter(|row| row.site() != Some(head));
        others.any(|row| row.tokens.iter().any(|token| token.site == head))
    };
    let first = heads.iter().find(|&&head| !comes_later(head));
    first.or(heads.first()).copied()
}

/// Splits the rows into the branches of a choice, by their next site. Returns `None` unless the
/// previous value determines that site and has few distinct values.
fn ways<'t>(rows: &[Row<'t>]) -> Option<Vec<Vec<Row<'t>>>> {
    let (mut sites, mut ways) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    for row in rows {
        let value = Some(row.values.last()?.text).filter(|text| !text.is_empty())?;
        (*sites.entry(value).or_insert(row.site()) == row.site()).then_some(())?;
        (sites.len() <= MOST_CHOICES).then_some(())?;
        ways.entry(row.site()).or_default().push(row.clone());
    }
    (ways.len() > 1).then(|| ways.into_values().collect())
}

/// Cuts from each row the iterations of the loop that starts at `head`. Each iteration gets its
/// index as a further value.
fn iterations<'t>(rows: &mut [Row<'t>], head: usize) -> Vec<Vec<Row<'t>>> {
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
            .zip(0..)
            .map(|(tokens, number)| Row {
                tokens,
                values: [&row.values[..], &[Value::computed(number)]].concat(),
            })
            .collect()
    };
    rows.iter_mut().map(cut).collect()
}

/// Finds an expression over the variables in scope that equals each row's count.
fn count(rows: &[Row], counts: &[usize], scope: &Scope) -> Option<String> {
    let different = BTreeSet::from_iter(counts).len();
    let found = integer_terms(scope).into_iter().find(|term| {
        let is_length = term.operands.iter().any(|&at| scope[at].kind == Kind::Text);
        let complexity = match is_length {
            true => term.complexity.max(Complexity::Offset),
            false => term.complexity,
        };
        let mut pairs = rows.iter().zip(counts);
        different >= complexity.values_needed()
            && pairs.all(|(row, &count)| term.value(&row.values) == Some(count as i128))
    });
    Some(found?.text)
}

/// A value that ends a loop: it starts the last iteration, and no other.
enum Sentinel<'t> {
    Exactly(&'t [u8]),
    Negative,
}

fn sentinel<'t>(loops: &[Vec<Row<'t>>]) -> Option<Sentinel<'t>> {
    let first = loops.first()?.last()?.tokens[0];
    let tells = |is_last: &dyn Fn(&[u8]) -> bool| {
        loops.iter().all(|iterations| {
            iterations
                .iter()
                .position(|iteration| is_last(iteration.tokens[0].text))
                .is_some_and(|at| at + 1 == iterations.len())
        })
    };
    let varies = loops
        .iter()
        .any(|iterations| iterations.len() != loops[0].len());
    let is_usual = matches!(first.text, b"0" | b"-1") || first.form == Form::Word;
    let is_number = matches!(first.form, Form::Integer | Form::Float);
    if (varies || is_usual) && tells(&|text| text == first.text) {
        Some(Sentinel::Exactly(first.text))
    } else {
        (varies && is_number && tells(&|text| text.starts_with(b"-"))).then_some(Sentinel::Negative)
    }
}

/// The commands for a text whose alphabet depends on the value before it. That value is the last
/// variable of `scope`.
fn by_mode(site: &Site, name: &str, rows: &[Row], scope: &Scope) -> Option<Vec<Command>> {
    let mode = scope
        .last()
        .filter(|it| matches!(it.kind, Kind::Integer | Kind::Text))?;
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (row, &text) in rows.iter().zip(site.seen) {
        groups
            .entry(row.values[scope.len() - 1].text)
            .or_default()
            .push(text);
    }
    let (values, groups): (Vec<_>, Vec<_>) = groups.into_iter().unzip();
    let is_mode = (2..=MOST_MODES).contains(&groups.len())
        && groups.iter().all(|group| group.len() >= LEAST_PER_MODE)
        && patterns::have_different_alphabets(&groups);
    is_mode.then_some(())?;
    let tests = Vec::from_iter(values.iter().map(|value| equals(mode, value)));
    let mut commands = vec![Command::Text(format!("ASSERT({})", tests.join(" || ")))];
    for (test, seen) in tests.iter().zip(&groups) {
        let (body, kind) = Site { seen, ..*site }.commands(name);
        (kind == Kind::Text).then_some(())?;
        commands.push(Command::block(format!("IF({test})"), body));
    }
    Some(commands)
}

/// A loop that is being folded.
struct Loop<'t> {
    /// The number of iterations in each run of the loop.
    counts: Vec<usize>,
    /// The iterations of all runs, in order.
    iterations: Vec<Row<'t>>,
    /// The variables in scope in an iteration.
    scope: Scope,
    /// The position of the counter in `scope`.
    counter: usize,
    /// The commands for the gap before the first iteration, and for the gap between iterations.
    opening: String,
    between: String,
}

impl<'t> Loop<'t> {
    fn counter(&self) -> String {
        self.scope[self.counter].name.clone()
    }

    /// The separator, as the last argument of the loop's command.
    fn separator(&self) -> String {
        match self.between.as_str() {
            "" => String::new(),
            between => format!(", {between}"),
        }
    }

    fn runs(&self) -> Vec<Vec<&[Value<'t>]>> {
        let mut iterations = self
            .iterations
            .iter()
            .map(|iteration| &iteration.values[..]);
        let run = |&count: &usize| iterations.by_ref().take(count).collect();
        self.counts.iter().map(run).collect()
    }

    /// If the iterations fill a table with blanks between its columns, returns the expressions for
    /// its height and width.
    fn table(&self, count: &str) -> Option<[String; 2]> {
        let is_width = |width: &dyn Fn(&Row) -> Option<i128>| {
            self.iterations.iter().all(|iteration| {
                let (number, width) = (iteration.values[self.counter].number, width(iteration));
                let starts_line = width.and_then(|width| number.checked_rem(width)) == Some(0);
                number == 0 || iteration.tokens[0].gap == if starts_line { b"\n" } else { b" " }
            })
        };
        if ["SPACE", "NEWLINE"].contains(&self.between.as_str()) || self.counts.contains(&0) {
            return None;
        }
        if let Ok(cells) = count.parse::<i128>() {
            let mut widths = (2..cells).filter(|width| cells % width == 0);
            let width = widths.find(|&width| is_width(&|_| Some(width)))?;
            return Some([cells / width, width].map(|it| it.to_string()));
        }
        let (one, other) = count.split_once(" * ")?;
        let found = [[one, other], [other, one]].into_iter().find(|[_, width]| {
            let at = self.scope.iter().position(|it| it.name == *width);
            is_width(&|iteration| Some(iteration.values[at?].number))
        });
        Some(found?.map(String::from))
    }

    /// Adds to `body` the facts that relate iterations, and returns the commands that must come
    /// before the loop.
    fn constrain(
        &self,
        body: &mut Vec<Command>,
        count: Option<&str>,
        sentinel: Option<String>,
    ) -> Vec<Command> {
        let lists = Lists {
            runs: self.runs(),
            scope: &self.scope,
            counter: self.counter,
            count,
            sentinel,
        };
        lists.constrain(body)
    }

    /// If each iteration reads one integer, adds their sum as a variable of the enclosing `rows`.
    /// Returns the commands that go before the loop, at the end of an iteration, and after the
    /// loop.
    fn total(&self, rows: &mut [Row<'t>], scope: &mut Scope) -> [Vec<Command>; 3] {
        let [item] = &self.scope[self.counter + 1..] else {
            return Default::default();
        };
        if item.kind != Kind::Integer {
            return Default::default();
        }
        let name = format!("sum{}", &item.name[1..]);
        for (row, iterations) in rows.iter_mut().zip(self.runs()) {
            let items = iterations
                .iter()
                .map(|iteration| iteration[self.counter + 1].number);
            row.values.push(Value::computed(items.sum()));
        }
        let update = |text| Command::Update {
            variable: name.clone(),
            text,
        };
        let start = update(format!("SET({name} = 0)"));
        let add = update(format!("SET({name} = {name} + {})", item.name));
        scope.push(Variable {
            name,
            kind: Kind::Total,
        });
        let values: Vec<_> = rows.iter().map(|row| &row.values[..]).collect();
        [vec![start], vec![add], relations::facts(&values, scope)]
    }
}

impl<'t> Folder<'t> {
    fn fresh(&mut self, stem: char) -> String {
        self.variables += 1;
        format!("{stem}{}", self.variables)
    }

    /// Folds all the remaining tokens of `rows`. A value that every row has is added to each row
    /// and to `scope`. `with_gap` says whether the first token's gap is still to be read.
    fn sequence(
        &mut self,
        rows: &mut [Row<'t>],
        scope: &mut Scope,
        mut with_gap: bool,
    ) -> Option<Vec<Command>> {
        let mut commands = Vec::new();
        while let Some(head) = next_site(rows) {
            let is_common = rows.iter().all(|row| row.site() == Some(head));
            let is_head = |token: &&Token| token.site == head;
            let repeats = |row: &Row| row.tokens.iter().filter(is_head).nth(1).is_some();
            if is_common && !rows.iter().any(repeats) {
                if with_gap {
                    commands.push(Command::Text(gap_before(&*rows)?));
                }
                commands.extend(self.value(rows, scope, true));
            } else if let Some(looped) = self.nested(|folder| folder.repetition(rows, scope, head))
            {
                commands.extend(looped);
            } else {
                commands.extend(self.nested(|folder| folder.choice(rows, scope))?);
                break;
            }
            with_gap = true;
        }
        Some(commands)
    }

    fn nested<T>(&mut self, fold: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let folded = (self.depth <= MOST_DEPTH).then(|| fold(self)).flatten();
        self.depth -= 1;
        folded
    }

    /// Takes the first token of each row.
    fn value(&mut self, rows: &mut [Row<'t>], scope: &mut Scope, may_choose: bool) -> Vec<Command> {
        let (name, form) = (self.fresh('x'), rows[0].tokens[0].form);
        let seen = Vec::from_iter(rows.iter().map(|row| row.tokens[0].text));
        for row in rows.iter_mut() {
            row.values.push(Value::read(row.tokens[0].text, Kind::Text));
            row.tokens = &row.tokens[1..];
        }
        let site = Site {
            form,
            seen: &seen,
            is_choice: may_choose && ways(rows).is_some(),
            keywords: self.keywords,
        };
        let (mut commands, kind) = site.commands(&name);
        if kind == Kind::Text && !site.is_choice {
            commands = by_mode(&site, &name, rows, scope).unwrap_or(commands);
        }
        for value in rows.iter_mut().filter_map(|row| row.values.last_mut()) {
            *value = Value::read(value.text, kind);
        }
        scope.push(Variable { name, kind });
        let values: Vec<_> = rows.iter().map(|row| &row.values[..]).collect();
        commands.extend(relations::facts(&values, scope));
        commands
    }

    fn choice(&mut self, rows: &[Row<'t>], scope: &Scope) -> Option<Vec<Command>> {
        let (variable, mut commands, mut all) = (scope.last()?, Vec::new(), Vec::new());
        for mut way in ways(rows)? {
            let values = way.iter().filter_map(|row| Some(row.values.last()?.text));
            let values = BTreeSet::from_iter(values).into_iter();
            let test = Vec::from_iter(values.map(|value| equals(variable, value))).join(" || ");
            if way[0].site().is_some() {
                let body = self.sequence(&mut way, &mut scope.clone(), true)?;
                commands.push(Command::block(format!("IF({test})"), body));
            }
            all.push(test);
        }
        if variable.kind != Kind::Text {
            commands.insert(0, Command::Text(format!("ASSERT({})", all.join(" || "))));
        }
        Some(commands)
    }

    /// Folds the loop that starts at `head`. On failure, `rows` and `scope` are unchanged.
    fn repetition(
        &mut self,
        rows: &mut [Row<'t>],
        scope: &mut Scope,
        head: usize,
    ) -> Option<Vec<Command>> {
        let mut rest = rows.to_vec();
        let loops = iterations(&mut rest, head);
        let counts: Vec<_> = loops.iter().map(Vec::len).collect();
        let meets_end = self.depth == 1
            && rest.iter().all(|row| row.tokens.is_empty())
            && self.readings.iter().all(|it| it.meets_end);
        let last = sentinel(&loops).filter(|_| !meets_end);
        let is_fixed = counts.iter().all(|&count| count == counts[0]);
        let fixed = (is_fixed && !meets_end && last.is_none()).then(|| counts[0].to_string());
        let count = count(rows, &counts, scope).or(fixed);
        let counter = Variable {
            name: self.fresh('i'),
            kind: Kind::Counter,
        };
        let looped = Loop {
            counts,
            opening: gap_before(loops.iter().filter_map(|iterations| iterations.first()))?,
            between: gap_before(
                loops
                    .iter()
                    .flat_map(|iterations| iterations.iter().skip(1)),
            )?,
            iterations: loops.into_iter().flatten().collect(),
            scope: [&scope[..], &[counter]].concat(),
            counter: scope.len(),
        };
        let commands = match (count, last) {
            (Some(count), _) => self.counted(looped, &count, &mut rest, scope)?,
            (None, Some(sentinel)) => self.until_sentinel(looped, &sentinel)?,
            (None, None) if meets_end => self.until_end(looped)?,
            (None, None) => return None,
        };
        rows.swap_with_slice(&mut rest);
        Some(commands)
    }

    fn counted(
        &mut self,
        mut looped: Loop<'t>,
        count: &str,
        rows: &mut [Row<'t>],
        scope: &mut Scope,
    ) -> Option<Vec<Command>> {
        let table = looped.table(count);
        let mut body = self.sequence(&mut looped.iterations, &mut looped.scope, false)?;
        let mut commands = looped.constrain(&mut body, Some(count), None);
        let [before, each, after] = looped.total(rows, scope);
        commands.extend(before);
        body.extend(each);
        let repeat = |arguments, body| Command::Repeat {
            counter: looped.counter(),
            arguments,
            body,
        };
        let opening = Command::Text(looped.opening.clone());
        if let Some([height, width]) = table
            && !commands::mentions(&body, &looped.counter())
        {
            let line = Command::block(format!("REP({width}, SPACE)"), body);
            commands.insert(0, opening);
            commands.push(Command::block(
                format!("REP({height}, NEWLINE)"),
                vec![line],
            ));
        } else if looped.opening == looped.between || looped.counts.iter().all(|&count| count <= 1)
        {
            body.insert(0, opening);
            commands.push(repeat(count.into(), body));
        } else {
            let iterations = repeat(format!("{count}{}", looped.separator()), body);
            if looped.counts.contains(&0) && !looped.opening.is_empty() {
                let head = format!("IF({count} > 0)");
                commands.push(Command::block(head, vec![opening, iterations]));
            } else {
                commands.insert(0, opening);
                commands.push(iterations);
            }
        }
        commands.extend(after);
        Some(commands)
    }

    fn until_sentinel(
        &mut self,
        mut looped: Loop<'t>,
        sentinel: &Sentinel,
    ) -> Option<Vec<Command>> {
        let (counter, more) = (looped.counter(), self.fresh('m'));
        let mut body = self.value(&mut looped.iterations, &mut looped.scope, false);
        let first = looped.scope.last()?;
        let is_last = match sentinel {
            Sentinel::Exactly(text) => equals(first, text),
            Sentinel::Negative if first.kind == Kind::Text => return None,
            Sentinel::Negative => format!("{} < 0", first.name),
        };
        let (mut all, mut lasts) = (
            std::mem::take(&mut looped.iterations).into_iter(),
            Vec::new(),
        );
        for count in &mut looped.counts {
            *count -= 1;
            looped.iterations.extend(all.by_ref().take(*count));
            lasts.extend(all.next());
        }
        let mut ending = self.sequence(&mut lasts, &mut looped.scope.clone(), true)?;
        ending.push(Command::Text(format!("SET({more} = 0)")));
        let most = looped.counts.iter().max()?;
        let mut going_on = vec![Command::Text(format!("ASSERT({counter} < {most})"))];
        going_on.extend(self.sequence(&mut looped.iterations, &mut looped.scope, true)?);
        body.push(Command::block(format!("IF({is_last})"), ending));
        body.push(Command::block(format!("IF({more} == 1)"), going_on));
        let mut commands = vec![Command::Text(looped.opening.clone())];
        commands.extend(looped.constrain(&mut body, None, Some(is_last)));
        commands.push(Command::Text(format!("SET({more} = 1)")));
        let head = format!("WHILEI({counter}, {more} == 1{})", looped.separator());
        commands.push(Command::block(head, body));
        Some(commands)
    }

    fn until_end(&mut self, mut looped: Loop<'t>) -> Option<Vec<Command>> {
        let later = (looped.iterations.iter())
            .filter(|iteration| iteration.values[looped.counter].number > 0);
        let mut gaps: Vec<_> = later.map(|iteration| iteration.tokens[0].gap).collect();
        let rests = self.readings.iter().map(|it| it.rest);
        // A separator that occurs only if another item follows, such as a comma in a list that ends
        // with a newline.
        let announces_more = gaps.first().copied().filter(|&first| {
            gaps.iter().all(|&gap| gap == first)
                && first.len() == 1
                && !looped.counts.contains(&0)
                && !rests.clone().any(|rest| rest.starts_with(first))
        });
        let mut body = self.sequence(&mut looped.iterations, &mut looped.scope, false)?;
        let mut commands = vec![Command::Text(looped.opening.clone())];
        commands.extend(looped.constrain(&mut body, None, None));
        let (goes_on, separator) = match announces_more {
            Some(gap) => (format!("MATCH({})", quoted(gap)), looped.separator()),
            None => {
                gaps.extend(rests);
                let may_be_missing = gaps.contains(&&b""[..]);
                gaps.retain(|gap| !gap.is_empty());
                let after = spelling::gap(&gaps)?;
                body.push(Command::Text(match may_be_missing {
                    true => format!("IF(!ISEOF) {after} END"),
                    false => after,
                }));
                self.is_at_end = true;
                ("!ISEOF".into(), String::new())
            }
        };
        let (least, most) = (looped.counts.iter().min()?, looped.counts.iter().max()?);
        let counter = looped.counter();
        let head = format!(
            "WHILEI({counter}, {counter} < {least} || ({goes_on} && {counter} < {most}){separator})"
        );
        commands.push(Command::block(head, body));
        Some(commands)
    }
}
