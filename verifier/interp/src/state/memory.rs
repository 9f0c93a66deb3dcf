//! An object in memory: its bytes, and a mark for each.

use proofmark_ir::{At, Int, Scalar};

use crate::value::Mark;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Static,
    Stack,
    /// A heap block, with the line that allocated it.
    Heap(At),
    /// Null, a function, a stream or an undefined variable. It has an address but no bytes.
    Foreign,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Object<'p> {
    pub name: &'p str,
    pub storage: Storage,
    pub alive: bool,
    pub read_only: bool,
    /// What `Mark::UNTOUCHED` stands for.
    pub untouched: Mark,
    pub bytes: Vec<u8>,
    pub marks: Vec<u16>,
}

impl Object<'_> {
    pub fn is_block(&self) -> bool {
        self.alive && matches!(self.storage, Storage::Heap(_))
    }

    #[inline]
    pub fn mark(&self, offset: usize) -> Mark {
        match Mark(self.marks[offset]) {
            Mark::UNTOUCHED => self.untouched,
            mark => mark,
        }
    }

    /// Reads a scalar of up to 8 bytes, if it lies inside the object and plainly has a value of its kind.
    #[inline(always)]
    pub fn read(&self, offset: usize, ty: Scalar) -> Option<u64> {
        let bits = match ty.size() {
            1 => self.read_bytes::<1>(offset, ty),
            2 => self.read_bytes::<2>(offset, ty),
            4 => self.read_bytes::<4>(offset, ty),
            8 => self.read_bytes::<8>(offset, ty),
            _ => None,
        }?;
        match ty {
            Scalar::Int(Int::Bool) if bits > 1 => None,
            Scalar::Int(int) => Some(int.wrap(bits)),
            _ => Some(bits),
        }
    }

    #[inline(always)]
    fn read_bytes<const N: usize>(&self, offset: usize, ty: Scalar) -> Option<u64> {
        let mut word = [0; 8];
        word[..N].copy_from_slice(self.bytes.get(offset..)?.first_chunk::<N>()?);
        let (bits, marks) = (
            u64::from_le_bytes(word),
            self.marks.get(offset..)?.first_chunk::<N>()?,
        );
        let is_zeroed = || self.untouched == Mark::DEFINED && *marks == [Mark::UNTOUCHED.0; N];
        (*marks == [Mark::of_stored(ty, bits).0; N] || is_zeroed()).then_some(bits)
    }

    /// Writes a defined scalar of up to 8 bytes, if that is allowed here.
    #[inline(always)]
    pub fn write(&mut self, offset: usize, ty: Scalar, bits: u64) -> Option<()> {
        match ty.size() {
            _ if self.read_only => None,
            1 => self.write_bytes::<1>(offset, ty, bits),
            2 => self.write_bytes::<2>(offset, ty, bits),
            4 => self.write_bytes::<4>(offset, ty, bits),
            8 => self.write_bytes::<8>(offset, ty, bits),
            _ => None,
        }
    }

    #[inline(always)]
    fn write_bytes<const N: usize>(&mut self, offset: usize, ty: Scalar, bits: u64) -> Option<()> {
        *self.bytes.get_mut(offset..)?.first_chunk_mut::<N>()? =
            *bits.to_le_bytes().first_chunk()?;
        *self.marks.get_mut(offset..)?.first_chunk_mut()? = [Mark::of_stored(ty, bits).0; N];
        Some(())
    }
}
