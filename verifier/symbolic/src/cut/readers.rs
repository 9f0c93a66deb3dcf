//! Cuts the state of a run's readers: their positions in the input, and the variables of the input automaton.

use proofmark_smt::{Interval, Term};

use super::{COUNTS, Cut};
use crate::input::{InputAutomaton, Reader};
use crate::{Kind, Role, Thread};

/// The greatest distance between two runs' input positions that a node keeps as a constant.
const MAX_LEAD: i128 = 8;

impl Cut {
    pub(super) fn readers(&mut self, thread: &mut Thread) {
        let Some(automaton) = thread.context.automaton.filter(|_| thread.ending.is_none()) else {
            thread.reader = Reader::new(None);
            return;
        };
        let program_info = thread.context.program_info;
        match thread
            .frames
            .iter()
            .any(|frame| program_info.may_read(frame))
        {
            true => self.reader(automaton, automaton.parts.len() - 1, &mut thread.reader),
            false => thread.reader.forget(),
        }
        for (part, reader) in thread.files.readers.values_mut() {
            self.reader(automaton, *part, reader);
        }
    }

    fn reader(&mut self, automaton: &InputAutomaton, part: usize, reader: &mut Reader) {
        reader.starts_round = false;
        reader
            .pending
            .iter_mut()
            .for_each(|byte| self.of(Role::Pending).byte(byte));
        // Where there are several parts, most are unread or finished, and would only add variables.
        if automaton.parts.len() > 1 && reader.is_unread(automaton, part) {
            return;
        }
        if automaton.parts.len() > 1 && reader.is_finished(automaton) {
            reader.variables.fill(0.into());
            reader.position = 0.into();
            return;
        }
        let first = self.first_readers.get(&(part, Role::Position));
        let lead = first.and_then(|&(first, _)| (reader.position - first).constant());
        let is_level = lead.is_some_and(|lead| lead.abs() <= MAX_LEAD);
        for (number, variable) in reader.variables.iter_mut().enumerate() {
            if automaton.belongs_to(number, part) && automaton.keeps(number, reader.step) {
                // A counter is one ahead in a reader that has skipped the white space after a number.
                let (range, most) = (automaton.variable_ranges[number], is_level.then_some(1));
                self.of(Role::Grammar(number));
                self.beside_first(part, variable, range, most);
            } else {
                *variable = 0.into();
            }
        }
        self.of(Role::Position);
        self.beside_first(part, &mut reader.position, COUNTS, Some(MAX_LEAD));
    }

    /// Replaces `term` with the first reader's variable plus a constant, if the node keeps leads and that constant is
    /// at most `most` in size. Otherwise it gets a variable of its own.
    fn beside_first(&mut self, part: usize, term: &mut Term, range: Interval, most: Option<i128>) {
        let (key, value) = ((part, self.origin.role), *term);
        if let Some(&(first, variable)) = self.first_readers.get(&key)
            && let Some(lead) = (value - first).constant()
            && self.keeps_lead
            && Some(lead.abs()) <= most
        {
            *term = variable + lead.into();
        } else {
            self.replace(term, range, Kind::Integer);
            self.first_readers.insert(key, (value, *term));
        }
    }
}
