//! A run's command line, where `args.ctd` describes it.

use proofmark_smt::Term;

use crate::input::Word;
use crate::memory::Contents;
use crate::{CommandLine, ObjectId, Path, Step, Thread, Value};

fn is_argument(id: ObjectId) -> bool {
    matches!(id, ObjectId::Argument(_))
}

impl Thread<'_> {
    /// Starts at `main`, with this command line.
    pub fn start_with(&mut self, path: &mut Path, command_line: &CommandLine) -> Step<()> {
        for &(variable, value) in &command_line.variables {
            self.reader.variables[variable] = value;
        }
        self.files.variables = command_line.variables.clone();
        let arguments = command_line.arguments.iter().enumerate();
        let arguments: Vec<_> = arguments
            .map(|(position, it)| self.pass_array(position, it.text.clone(), it.length + 1.into()))
            .collect();
        self.start_main(path, &arguments)
    }

    /// The value and the length of the numeral that `text` points to, if that is a whole `INT` of the command line.
    pub(crate) fn numeral_argument(&self, text: Value) -> Option<(Term, Term)> {
        let Value::Pointer(id, offset) = text else {
            return None;
        };
        match *self.elements(id)?.0.word()? {
            ref word @ Word::Numeral(value, _) if offset.constant() == Some(0) => {
                Some((value, word.length()))
            }
            _ => None,
        }
    }

    /// Drops `argv` and its strings once nothing leads to them, so that all command lines share the later nodes.
    pub(crate) fn drop_unreachable_arguments(&mut self) {
        if self
            .context
            .automaton
            .is_none_or(|it| it.arguments().is_none())
        {
            return;
        }
        let registers = self.frames.iter().flat_map(|frame| &frame.registers);
        let passed = self
            .progress
            .iter()
            .flat_map(|progress| &progress.arguments);
        let cells = self
            .objects
            .iter()
            .filter_map(|(&id, object)| match &object.contents {
                Contents::Cells(cells, _) if !is_argument(id) => Some(cells.values()),
                _ => None,
            });
        let is_reachable = (registers.chain([&self.next_token]))
            .chain(passed.chain(cells.flatten()).map(|(_, value)| value))
            .any(|value| matches!(value.unconfined(), Value::Pointer(id, _) if is_argument(id)));
        if !is_reachable || self.ending.is_some() {
            self.objects.retain(|&id, _| !is_argument(id));
        }
    }
}
