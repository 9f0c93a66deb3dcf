//! Lists every valid input of a grammar.
//!
//! The grammar is run as a writer once for each sequence of choices. A choice ranges over every
//! spelling that a command could read, or over both answers to `ISEOF` and `MATCH`. Validating a
//! valid input follows one such sequence, so no input is missed. A sequence may still produce an
//! invalid input, as when two numbers touch. Any fault or exhausted budget abandons the whole list.

use std::collections::BTreeSet;

use num_traits::ToPrimitive;
use proofmark_model::Input;
use regex_syntax::hir::{Hir, HirKind};

use crate::draft::{Draft, Next};
use crate::error::{MismatchKind, Stop, fault, reject};
use crate::joined::Joined;
use crate::machine::{Site, Tape, run};
use crate::numeral::{FloatFormat, fixed};
use crate::pattern::{Pattern, members};
use crate::store::Lookahead;
use crate::syntax::{BigInt, BigRational, Notation};
use crate::validate::{command_line, validate};
use crate::value::MAX_DIGITS;
use crate::work::Work;
use crate::{Grammar, InputGrammar};

/// What writing one float costs, in steps.
const STEPS_PER_FLOAT: usize = 80;

/// Every valid input, unless there may be more than `limit`.
pub(crate) fn enumerate(grammar: &Grammar, limit: usize) -> Option<Vec<Joined>> {
    let most_runs = limit.saturating_mul(16).saturating_add(1024);
    let mut work = Work::new(limit.saturating_mul(1000).saturating_add(1_000_000));
    let mut inputs = BTreeSet::new();
    // The largest sizes come first, so a grammar with too many inputs is detected early.
    let mut writer = Writer::new(Start::Last, most_runs);
    for _ in 0..most_runs {
        let written = writer.write(grammar, &mut work);
        let input = writer.draft.text.clone();
        work.spend(input.len()).ok()?;
        match written.and_then(|()| {
            validate(grammar, &input, None, &mut work).map_err(|mismatch| mismatch.kind)
        }) {
            Ok(()) => drop(inputs.insert((input.len(), input))),
            Err(MismatchKind::Rejected) => {}
            Err(MismatchKind::Fault) => return None,
        }
        if inputs.len() > limit {
            return None;
        }
        if !writer.choices.advance() {
            return Some(inputs.into_iter().map(|(_, input)| input).collect());
        }
    }
    None
}

/// Where an enumeration starts.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    First,
    /// It then goes backwards.
    Last,
    /// The first choice takes the option that lies this fraction of the way through, and the others any.
    Near(f64),
}

/// A stream that has every valid input, perhaps more than once, and perhaps invalid ones too.
pub struct Enumeration<'g> {
    grammar: &'g InputGrammar,
    is_one_integer: bool,
    writer: Writer,
    has_ended: bool,
}

/// One item of an [`Enumeration`].
pub struct Written {
    /// `None` if the grammar rejected it on the way.
    pub input: Option<Input>,
    /// How many steps that took.
    pub effort: usize,
}

/// The grammar has a fault, or a command with too many spellings, so its inputs cannot all be listed.
pub struct Unlistable;

impl<'g> Enumeration<'g> {
    pub fn new(grammar: &'g InputGrammar) -> Self {
        Self {
            grammar,
            is_one_integer: grammar.is_one_integer(),
            writer: Writer::new(Start::First, usize::MAX),
            has_ended: false,
        }
    }

    pub fn restart(&mut self, start: Start) {
        (self.writer, self.has_ended) = (Writer::new(start, usize::MAX), false);
    }

    /// The product of the numbers of options at the choices of one item. Its mean over random choices is the number of
    /// items.
    pub fn weight_at(&self, start: Start) -> u64 {
        let mut writer = Writer::new(start, usize::MAX);
        match writer.write(&self.grammar.grammar, &mut Work::for_input(0)) {
            Err(MismatchKind::Fault) => u64::MAX,
            _ => (writer.choices.path.iter())
                .map(|it| it.options as u64)
                .product(),
        }
    }

    /// The number in the last item, if the grammar [is one integer](InputGrammar::is_one_integer).
    pub fn number(&self) -> Option<i64> {
        self.writer.last_integer.filter(|_| self.is_one_integer)
    }
}

impl Iterator for Enumeration<'_> {
    type Item = Result<Written, Unlistable>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.has_ended {
            return None;
        }
        let mut work = Work::for_input(0);
        let allowed = work.left();
        let mut written = self.writer.write(&self.grammar.grammar, &mut work);
        let text = &self.writer.draft.text;
        if written.is_ok() && self.grammar.describes_arguments() {
            written = command_line(text.part(0)).map_err(|stop| stop.kind);
        }
        if written == Err(MismatchKind::Fault) {
            return Some(Err(Unlistable));
        }
        self.has_ended = !self.writer.choices.advance();
        Some(Ok(Written {
            input: written.ok().map(|()| self.grammar.split(text)),
            effort: allowed - work.left(),
        }))
    }
}

struct Choice {
    /// How many options come before the one that is taken.
    position: usize,
    options: usize,
}

/// The sequence of choices for one run. It counts like an odometer.
struct Choices {
    path: Vec<Choice>,
    made: usize,
    is_backwards: bool,
    /// Where the next new choice starts, as a fraction of its options.
    fraction: f64,
    /// The most that the numbers of options may multiply to, and their product so far.
    limit: usize,
    product: usize,
}

impl Choices {
    /// Moves to the next sequence, if there is one.
    fn advance(&mut self) -> bool {
        self.fraction = 0.0;
        while (self.path.pop_if(|it| it.position + 1 == it.options)).is_some() {}
        self.path.last_mut().map(|it| it.position += 1).is_some()
    }

    fn below(&mut self, options: usize) -> Result<usize, Stop> {
        match (options, self.product.checked_mul(options)) {
            (0, _) => return reject("nothing fits here"),
            (1, _) => return Ok(0),
            (_, Some(product)) if product <= self.limit => self.product = product,
            _ => return too_many(),
        }
        if self.made == self.path.len() {
            let position = ((self.fraction * options as f64) as usize).min(options - 1);
            self.path.push(Choice { position, options });
            // An irrational factor scatters the later choices.
            self.fraction = (self.fraction * 1000.0 * std::f64::consts::E).fract();
        }
        self.made += 1;
        let position = self.path[self.made - 1].position;
        Ok(if self.is_backwards {
            options - 1 - position
        } else {
            position
        })
    }

    fn between(&mut self, min: &BigInt, max: &BigInt) -> Result<BigInt, Stop> {
        // Most bounds are small, and then need no arithmetic on the heap.
        let options = match min.to_i64().zip(max.to_i64()) {
            Some((min, max)) => (i128::from(max) - i128::from(min) + 1).max(0).to_usize(),
            None => (max - min + 1u8).max(BigInt::ZERO).to_usize(),
        };
        Ok(min + self.below(options.map_or_else(too_many, Ok)?)?)
    }

    fn spell(&mut self, hir: &Hir, text: &mut Vec<u8>, work: &mut Work) -> Result<(), Stop> {
        work.spend(1)?;
        match hir.kind() {
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(literal) => {
                work.spend(literal.0.len())?;
                text.extend_from_slice(&literal.0);
            }
            HirKind::Class(class) => {
                let choice = self.below(members(class).count())?;
                text.extend(members(class).nth(choice));
            }
            HirKind::Repetition(repeated) => {
                let max = repeated.max.map_or_else(too_many, Ok)?;
                for _ in 0..repeated.min as usize + self.below((max - repeated.min) as usize + 1)? {
                    self.spell(&repeated.sub, text, work)?;
                }
            }
            HirKind::Capture(group) => self.spell(&group.sub, text, work)?,
            HirKind::Concat(parts) => parts
                .iter()
                .try_for_each(|part| self.spell(part, text, work))?,
            HirKind::Alternation(branches) => {
                let choice = self.below(branches.len())?;
                self.spell(&branches[choice], text, work)?;
            }
        }
        Ok(())
    }
}

fn too_many<T>() -> Result<T, Stop> {
    fault("there may be too many inputs")
}

struct Writer {
    draft: Draft,
    choices: Choices,
    last_integer: Option<i64>,
}

impl Writer {
    fn new(start: Start, limit: usize) -> Self {
        let choices = Choices {
            path: Vec::new(),
            made: 0,
            is_backwards: start == Start::Last,
            fraction: if let Start::Near(fraction) = start {
                fraction
            } else {
                0.0
            },
            limit,
            product: 1,
        };
        Self {
            draft: Draft::new(),
            choices,
            last_integer: None,
        }
    }

    /// Writes the input of the current choices into the draft.
    fn write(&mut self, grammar: &Grammar, work: &mut Work) -> Result<(), MismatchKind> {
        self.draft.clear();
        (self.choices.made, self.choices.product) = (0, 1);
        run(grammar, self, work).map_err(|(_, stop)| stop.kind)
    }
}

impl Lookahead for Writer {
    fn at_end(&mut self) -> Result<bool, Stop> {
        self.draft
            .comes_next(&Next::end(), || Ok(self.choices.below(2)? == 0))
    }

    fn next_is_in(&mut self, bytes: &[u8]) -> Result<bool, Stop> {
        self.draft
            .comes_next(&Next::one_of(bytes), || Ok(self.choices.below(2)? == 1))
    }
}

impl<'a> Tape<'a> for Writer {
    fn literal(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        self.draft.write(bytes)
    }

    fn end(&mut self) -> Result<(), Stop> {
        self.draft.end()
    }

    fn start_part(&mut self) {
        self.draft.start_part();
    }

    fn integer(&mut self, _: Site<'_, 'a>, min: &BigInt, max: &BigInt) -> Result<BigInt, Stop> {
        let number = self.choices.between(min, max)?;
        self.last_integer = number.to_i64();
        let text = self
            .last_integer
            .map_or_else(|| number.to_string(), |it| it.to_string());
        self.draft.write(text.as_bytes())?;
        Ok(number)
    }

    fn float(&mut self, site: Site<'_, 'a>, format: &FloatFormat) -> Result<BigRational, Stop> {
        // Exponents and free decimals give one value many spellings.
        let Some(allowed) = format
            .decimals
            .clone()
            .filter(|allowed| format.notation == Notation::Fixed && *allowed.end() < MAX_DIGITS)
        else {
            return too_many();
        };
        site.store.work.spend(STEPS_PER_FLOAT)?;
        let decimals = allowed.start() + self.choices.below(allowed.clone().count())?;
        let (min, max) = format.units(decimals);
        let text = fixed(&self.choices.between(&min, &max)?, decimals);
        self.draft.write(text.as_bytes())?;
        Ok(format.read(text.as_bytes())?.0)
    }

    fn text(&mut self, site: Site<'_, 'a>, pattern: &Pattern) -> Result<Vec<u8>, Stop> {
        let mut text = Vec::new();
        self.choices
            .spell(&pattern.hir, &mut text, &mut site.store.work)?;
        self.draft.write(&text)?;
        Ok(text)
    }
}
