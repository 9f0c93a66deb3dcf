//! The faults that a run has continued past.

use std::collections::BTreeMap;

use proofmark_ir::{At, FaultKind};

use crate::value::Mark;
use crate::{Ending, Fault};

#[derive(Default)]
pub(crate) struct Harmless {
    /// The first fault of each kind at each of the student's lines.
    pub seen: BTreeMap<(At, FaultKind), Fault>,
    /// The postponed faults. Marks refer to them by index.
    pub postponed: Vec<Fault>,
    /// The last mark, keyed by the line, the student's line that led there, and the kind of fault.
    pub last: BTreeMap<(At, At, FaultKind), Mark>,
    /// See [`Run::status_fault`].
    pub status_fault: Option<Fault>,
}

impl Harmless {
    /// The recorded faults that proved harmless, given how the run ended.
    pub fn into_faults(self, ending: &Ending) -> Vec<Fault> {
        let did_no_harm = |fault: &Fault| match ending {
            Ending::Fault(last) => (last.kind, &last.line) != (fault.kind, &fault.line),
            Ending::Exit(_) | Ending::Abort => true,
            // The run was cut short, so a postponed value might still have been used.
            Ending::Exhausted | Ending::Unsupported(_) => matches!(
                fault.kind,
                FaultKind::InvalidShift | FaultKind::FormatMismatch
            ),
        };
        self.seen.into_values().filter(did_no_harm).collect()
    }
}
