//! What the caller of a function under test does with its memory: it passes objects in, and reads them afterwards.

use proofmark_ir::{At, Scalar};
use proofmark_smt::Term;

use crate::memory::{Contents, Object};
use crate::{ObjectId, Path, Step, Thread, Value};

impl Thread<'_> {
    /// Makes the object that the argument at `position` points to, from scalars at these offsets. The other bytes are
    /// zero if `zeroed` is set, and else uninitialized.
    pub fn pass_cells(
        &mut self,
        position: usize,
        size: u64,
        cells: impl IntoIterator<Item = (u64, (Scalar, Value))>,
        zeroed: bool,
    ) -> Value {
        let object = Object {
            start: 0.into(),
            size: i128::from(size).into(),
            read_only: false,
            contents: Contents::Cells(cells.into_iter().collect(), zeroed),
        };
        self.objects.insert(ObjectId::Argument(position), object);
        Value::Pointer(ObjectId::Argument(position), 0.into())
    }

    /// Makes the argument at `position` a copy of one of the caller's objects, and returns its size. What the object
    /// points to is copied too, to unused positions from `spare` on. `None` if that holds pointers as well.
    pub fn pass_copy(
        &mut self,
        caller: &Thread,
        id: ObjectId,
        position: usize,
        spare: Option<usize>,
    ) -> Option<Term> {
        let mut object = caller.objects.get(&id)?.clone();
        if let Contents::Cells(cells, _) = &mut object.contents {
            for (_, value) in cells.values_mut() {
                match value {
                    Value::Unset | Value::Number(_) | Value::Pointer(ObjectId::Null, _) => {}
                    Value::Pointer(inner, _) => {
                        let is_unused =
                            |it: &usize| !self.objects.contains_key(&ObjectId::Argument(*it));
                        let unused = (spare?..).find(is_unused)?;
                        self.pass_copy(caller, *inner, unused, None)?;
                        *inner = ObjectId::Argument(unused);
                    }
                    _ => return None,
                }
            }
        }
        object.read_only = false;
        let size = object.size;
        self.objects.insert(ObjectId::Argument(position), object);
        Some(size)
    }

    /// Reads the scalar that lies `offset` bytes after a pointer, under the run's UB policy.
    pub fn read(
        &mut self,
        path: &mut Path,
        pointer: Value,
        offset: Term,
        ty: Scalar,
        at: At,
    ) -> Step<Value> {
        let value = self.load(path, pointer.unconfined().moved(offset), ty, at)?;
        Ok(value.unconfined())
    }

    /// Whether both runs have this object, with the same terms in it.
    pub fn shares(&self, other: &Thread, id: ObjectId) -> bool {
        (self.objects.get(&id)).is_some_and(|object| other.objects.get(&id) == Some(object))
    }
}
