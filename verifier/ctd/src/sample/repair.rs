//! A tape that writes an input from the values of another input. It generates new values where
//! those are missing or do not fit.

use std::collections::{BTreeMap, VecDeque};

use rand_chacha::ChaCha8Rng;

use super::style::Style;
use super::writer::Writer;
use crate::Grammar;
use crate::error::Stop;
use crate::joined::Joined;
use crate::machine::{Event, Site, Tape, run};
use crate::numeral::{FloatFormat, read_integer};
use crate::pattern::Pattern;
use crate::roles::Roles;
use crate::store::Lookahead;
use crate::syntax::{BigInt, BigRational, Command, Place};
use crate::validate::validate;
use crate::work::Work;

struct Repair<'a, 'v> {
    writer: Writer<'a, 'static>,
    /// The unused values of each command, keyed by its place.
    values: BTreeMap<Place, VecDeque<&'v [u8]>>,
}

/// Writes a valid input in which each command reuses its `values` in order, as far as they fit.
pub(crate) fn repaired<'a, 'v>(
    grammar: &'a Grammar,
    roles: &'a Roles<'a>,
    values: impl Iterator<Item = (&'v Command, &'v [u8])>,
    random: &mut ChaCha8Rng,
    work: &mut Work,
) -> Option<Joined> {
    let mut repair = Repair {
        writer: Writer::new(roles, Style::at_random(random)),
        values: BTreeMap::new(),
    };
    for (command, text) in values {
        let place = command.place();
        repair.values.entry(place).or_default().push_back(text);
    }
    run(grammar, &mut repair, work).ok()?;
    let (input, _) = repair.writer.finish();
    validate(grammar, &input, None, work).ok().map(|()| input)
}

impl Repair<'_, '_> {
    /// Writes the command's next value, if `read` accepts the whole of it.
    fn reuse<T>(
        &mut self,
        command: &Command,
        read: impl FnOnce(&[u8]) -> Option<(T, usize)>,
    ) -> Option<T> {
        let place = command.place();
        let text = self.values.get_mut(&place)?.pop_front()?;
        let (value, length) = read(text)?;
        (length == text.len() && self.writer.literal(text).is_ok()).then_some(value)
    }
}

impl Lookahead for Repair<'_, '_> {
    fn at_end(&mut self) -> Result<bool, Stop> {
        self.writer.at_end()
    }

    fn next_is_in(&mut self, bytes: &[u8]) -> Result<bool, Stop> {
        self.writer.next_is_in(bytes)
    }
}

impl<'a> Tape<'a> for Repair<'a, '_> {
    fn literal(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        self.writer.literal(bytes)
    }

    fn end(&mut self) -> Result<(), Stop> {
        self.writer.end()
    }

    fn start_part(&mut self) {
        self.writer.start_part();
    }

    fn integer(&mut self, site: Site<'_, 'a>, min: &BigInt, max: &BigInt) -> Result<BigInt, Stop> {
        self.reuse(site.command, |text| read_integer(text, min, max).ok())
            .map_or_else(|| self.writer.integer(site, min, max), Ok)
    }

    fn float(&mut self, site: Site<'_, 'a>, format: &FloatFormat) -> Result<BigRational, Stop> {
        self.reuse(site.command, |text| format.read(text).ok())
            .map_or_else(|| self.writer.float(site, format), Ok)
    }

    fn text(&mut self, site: Site<'_, 'a>, pattern: &Pattern) -> Result<Vec<u8>, Stop> {
        let work = &mut site.store.work;
        let read = |text: &[u8]| Some((text.to_vec(), pattern.find(text, work).ok()??));
        self.reuse(site.command, read)
            .map_or_else(|| self.writer.text(site, pattern), Ok)
    }

    fn note(&mut self, event: Event<'a>) {
        self.writer.note(event);
    }
}
