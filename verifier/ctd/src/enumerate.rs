//! Lists every valid input of a grammar that has few.
//!
//! The grammar is run as a writer once for each sequence of choices. A choice ranges over every
//! spelling that a command could read, or over both answers to `ISEOF` and `MATCH`. Validating a
//! valid input follows one such sequence, so no input is missed. A sequence may still produce an
//! invalid input, as when two numbers touch, so each result is validated. Any fault or exhausted
//! budget abandons the whole list.

use std::collections::BTreeSet;

use num_traits::ToPrimitive;
use regex_syntax::hir::{Hir, HirKind};

use crate::Grammar;
use crate::draft::{Draft, Next};
use crate::error::{MismatchKind, Stop, fault, reject};
use crate::joined::Joined;
use crate::machine::{Site, Tape, run};
use crate::numeral::{FloatFormat, fixed};
use crate::pattern::{Pattern, members};
use crate::store::Lookahead;
use crate::syntax::{BigInt, BigRational, Notation};
use crate::validate::validate;
use crate::value::MAX_DIGITS;
use crate::work::Work;

pub(crate) fn enumerate(grammar: &Grammar, limit: usize) -> Option<Vec<Joined>> {
    let most_runs = limit.saturating_mul(16).saturating_add(1024);
    let mut work = Work::new(limit.saturating_mul(1000).saturating_add(1_000_000));
    let mut inputs = BTreeSet::new();
    let mut path = Vec::new();
    for _ in 0..most_runs {
        let choices = Choices {
            path,
            made: 0,
            room: most_runs,
        };
        let mut writer = Writer {
            draft: Draft::new(),
            choices,
        };
        let written = run(grammar, &mut writer, &mut work).map_err(|(_, stop)| stop.kind);
        let input = writer.draft.text;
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
        path = writer.choices.path;
        while path.pop_if(|choice| *choice == 0).is_some() {}
        match path.last_mut() {
            Some(choice) => *choice -= 1,
            None => return Some(inputs.into_iter().map(|(_, input)| input).collect()),
        }
    }
    None
}

/// The sequence of choices for one run. It counts down like an odometer, so the largest sizes come
/// first and a grammar with too many inputs is detected early.
struct Choices {
    path: Vec<usize>,
    made: usize,
    /// How many runs the remaining choices may still multiply to: the limit, divided by the number
    /// of options at each choice so far.
    room: usize,
}

impl Choices {
    fn below(&mut self, options: usize) -> Result<usize, Stop> {
        match options {
            0 => return reject("nothing fits here"),
            1 => return Ok(0),
            _ if options > self.room => return too_many(),
            _ => self.room /= options,
        }
        if self.made == self.path.len() {
            self.path.push(options - 1);
        }
        self.made += 1;
        Ok(self.path[self.made - 1])
    }

    fn between(&mut self, min: &BigInt, max: &BigInt) -> Result<BigInt, Stop> {
        let options = (max - min + 1u8)
            .max(BigInt::ZERO)
            .to_usize()
            .map_or_else(too_many, Ok)?;
        Ok(min + self.below(options)?)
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
        self.draft.write(number.to_string().as_bytes())?;
        Ok(number)
    }

    fn float(&mut self, _: Site<'_, 'a>, format: &FloatFormat) -> Result<BigRational, Stop> {
        // Exponents and free decimals give one value many spellings.
        let Some(allowed) = format
            .decimals
            .clone()
            .filter(|allowed| format.notation == Notation::Fixed && *allowed.end() < MAX_DIGITS)
        else {
            return too_many();
        };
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
