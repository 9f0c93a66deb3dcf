//! Cuts a list with [forgotten entries](crate::garbage). Its size, and any global that holds its length, become terms
//! over one variable, so that a node needs no invariant to relate them.

use proofmark_smt::{Interval, Term};

use super::Cut;
use crate::garbage::POINTER_BYTES;
use crate::memory::Contents;
use crate::{Kind, ObjectId, Role, Thread, Value};

/// How many blocks a list may hold. More would not fit into any machine's memory.
const ENTRIES: Interval = Some((1, 1 << 36));

/// A number of a run that depends on the count of forgotten entries.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Size(ObjectId),
    Cell(ObjectId, u64),
}

impl Place {
    pub fn set(self, thread: &mut Thread, term: Term) {
        let (Self::Size(id) | Self::Cell(id, _)) = self;
        let Some(object) = thread.objects.get_mut(&id) else {
            return;
        };
        match (self, &mut object.contents) {
            (Self::Size(_), _) => object.size = term,
            (Self::Cell(_, offset), Contents::Cells(cells, _)) => {
                cells.entry(offset).and_modify(|cell| cell.1 = term.into());
            }
            (Self::Cell(..), Contents::Array(_)) => {}
        }
    }
}

impl Cut {
    /// Replaces each count of forgotten entries. The numbers that depend on one are set to 0, and returned as the terms
    /// that they must get once the rest of the run is cut.
    pub(super) fn lists(&mut self, thread: &mut Thread) -> Vec<(Place, Term)> {
        let mut dependent = Vec::new();
        for (&list, forgotten) in &mut thread.forgotten {
            let before = forgotten.count;
            self.of(Role::Pending)
                .replace_anew(&mut forgotten.count, ENTRIES, Kind::Integer);
            let length = thread.objects[&list].size.divided_exactly(POINTER_BYTES);
            let Some(length) = length.filter(|&length| (length - before).constant().is_some())
            else {
                continue;
            };
            let after = length - before + forgotten.count;
            dependent.push((Place::Size(list), after * POINTER_BYTES.into()));
            for (&id, object) in thread.objects.iter().filter(|(_, it)| !it.read_only) {
                if let (ObjectId::Global(_), Contents::Cells(cells, _)) = (id, &object.contents) {
                    let counts = cells
                        .iter()
                        .filter(|(_, cell)| cell.1 == Value::Number(length));
                    dependent.extend(counts.map(|(&offset, _)| (Place::Cell(id, offset), after)));
                }
            }
        }
        for (place, _) in &dependent {
            place.set(thread, 0.into());
        }
        dependent
    }
}
