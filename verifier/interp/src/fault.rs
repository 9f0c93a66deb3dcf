//! Builds faults and doubts, with the student's line and a message.

use proofmark_ir::{At, FaultKind};

use crate::value::{Mark, Value};
use crate::{Ending, Fault, Machine, Step};

impl Machine<'_> {
    /// The bits of a value that is about to determine a branch, an address or the output. It is a
    /// fault if the value is marked.
    #[inline]
    pub(crate) fn require_defined(&self, value: Value, at: At) -> Step<u64> {
        if value.is_defined() {
            Ok(value.bits)
        } else {
            self.reject_postponed(value)?;
            Err(self.uninitialized(value.mark().origin().unwrap_or(at), at))
        }
    }

    #[cold]
    fn uninitialized(&self, read: At, used: At) -> Box<Ending> {
        let name = self.unset.get(&read).map_or("a variable", String::as_str);
        let consequence = if read == used {
            String::new()
        } else {
            format!(
                ", and line {} depends on it",
                self.program.line(used).number
            )
        };
        self.fault(
            FaultKind::Uninitialized,
            read,
            format!("reads {name} before it is given a value{consequence}"),
        )
    }

    #[cold]
    pub(crate) fn first_read(&mut self, name: String, at: At) -> Value {
        self.note_doubt("a read of an uninitialized value", at);
        self.unset.insert(at, name);
        Value::marked(0, Mark::read_at(at))
    }

    #[cold]
    pub(crate) fn doubt(&mut self, what: &str, at: At) {
        self.has_other_doubt = true;
        self.note_doubt(what, at);
    }

    fn note_doubt(&mut self, what: &str, at: At) {
        self.anomalies += 1;
        self.doubt
            .get_or_insert_with(|| self.program.unsupported(what, at));
    }

    /// The student's line that led to `at`: `at` itself, or else the innermost active call in their
    /// code, or else their last return.
    pub(crate) fn own_line(&self, at: At) -> At {
        let mut lines = [at].into_iter().chain(self.calls.iter().rev().copied());
        lines
            .find(|&each| self.program.line(each).is_own())
            .or(self.returned_at)
            .unwrap_or(at)
    }

    pub(crate) fn describe_fault(&self, kind: FaultKind, at: At, description: &str) -> Fault {
        let (line, actual) = (
            self.program.line(self.own_line(at)).clone(),
            self.program.line(at),
        );
        let via = if line == *actual {
            String::new()
        } else {
            format!(" leads to {actual}, which")
        };
        Fault {
            kind,
            message: format!("line {}{via} {description}", line.number),
            line,
        }
    }

    #[cold]
    pub(crate) fn fault(
        &self,
        kind: FaultKind,
        at: At,
        description: impl AsRef<str>,
    ) -> Box<Ending> {
        Box::new(Ending::Fault(self.describe_fault(
            kind,
            at,
            description.as_ref(),
        )))
    }

    #[cold]
    pub(crate) fn unsupported(&self, what: impl Into<String>, at: At) -> Box<Ending> {
        Box::new(Ending::Unsupported(self.program.unsupported(what, at)))
    }
}
