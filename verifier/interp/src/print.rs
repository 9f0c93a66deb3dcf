//! Calls of `printf` whose format is constant and converts only integers and characters, checked once when they are
//! compiled.

use proofmark_ir::format::{self, Print, Style};
use proofmark_ir::{Argument, Expr, Int, Program, Scalar};
use proofmark_libc::{Direction, OpenFiles, STDOUT};

use crate::state::bytecode::{CELLS, Operand, Piece};
use crate::value::Value;

/// The steps of a library call, before its own work.
pub(crate) const STEPS_PER_CALL: u64 = 4;

/// The steps of one piece of a format that gives `length` bytes.
#[inline(always)]
pub(crate) fn steps_of_piece(length: usize) -> u64 {
    6 + length as u64 / 4
}

/// The pieces of such a call. `operands` has the value of each argument after the format.
pub(crate) fn pieces(
    program: &Program,
    arguments: &[Argument],
    operands: &[Operand],
) -> Option<Vec<Piece>> {
    let (format, rest) = arguments.split_first()?;
    let mut rest = rest.iter().zip(operands);
    let piece = |piece| match piece {
        Print::Text(text) => Some(Piece::Text(text)),
        Print::Convert {
            spec,
            width: false,
            precision: false,
        } if spec.is_within_limit() => {
            let (_, &operand) = rest.next().filter(|(argument, _)| spec.accepts(argument))?;
            match spec.style {
                Style::Integer(int, letter) => Some(Piece::Integer(spec, int, letter, operand)),
                Style::Character if spec.width == 0 => Some(Piece::Character(operand)),
                _ => None,
            }
        }
        Print::Convert { .. } => None,
    };
    let parsed = format::printing(&constant_string(program, &format.value)?).ok()?;
    let pieces = parsed.into_iter().map(piece).collect();
    if rest.next().is_none() { pieces } else { None }
}

/// The string at the start of a constant array of characters.
fn constant_string(program: &Program, address: &Expr) -> Option<Vec<u8>> {
    let Expr::Global(id) = address else {
        return None;
    };
    let global = Some(&program.globals[id.index()]).filter(|it| it.read_only)?;
    let mut text = Vec::new();
    for (offset, ty, value) in &global.values {
        match (ty, value) {
            (Scalar::Int(Int::I8 | Int::U8), Expr::Constant(_, bits))
                if *offset == text.len() as u64 =>
            {
                text.push(*bits as u8)
            }
            _ => return None,
        }
    }
    text.truncate(
        text.iter()
            .position(|&byte| byte == 0)
            .unwrap_or(text.len()),
    );
    ((text.len() as u64) < global.size?).then_some(text)
}

/// Standard output, as bytecode prints to it. A call may take up to `fuel` steps, and returns how many it took. Either
/// meter takes them as they are. A call that returns `None` has printed nothing.
pub(crate) struct Output<'m> {
    pub formats: &'m [Vec<Piece>],
    pub files: &'m OpenFiles,
    pub text: &'m mut Vec<u8>,
    pub limit: usize,
}

impl Output<'_> {
    #[inline(never)]
    pub fn printf(&mut self, format: u32, cells: &[Value; CELLS], fuel: i64) -> Option<i64> {
        let start = self.text.len();
        let steps = append(&self.formats[format as usize], cells, self.text);
        self.keep(start, steps, fuel)
    }

    #[inline(never)]
    pub fn putchar(&mut self, byte: u8, fuel: i64) -> Option<i64> {
        self.text.push(byte);
        self.keep(self.text.len() - 1, Some(STEPS_PER_CALL), fuel)
    }

    /// Keeps the text from `start` on, if it is whole and within the limits. The library must have printed before, since
    /// its first call changes the stream's state.
    #[inline(always)]
    fn keep(&mut self, start: usize, steps: Option<u64>, fuel: i64) -> Option<i64> {
        let is_writing = matches!(self.files.table.get(STDOUT), Some(Some(it)) if it.buffer == Some(Direction::Write));
        match steps {
            Some(steps) if is_writing && steps as i64 <= fuel && self.text.len() <= self.limit => {
                Some(steps as i64)
            }
            _ => {
                self.text.truncate(start);
                None
            }
        }
    }
}

/// Appends the pieces to `text`, and returns the steps of the call. `None` at a marked argument.
#[inline(always)]
fn append(pieces: &[Piece], cells: &[Value; CELLS], text: &mut Vec<u8>) -> Option<u64> {
    let mut steps = STEPS_PER_CALL;
    for piece in pieces {
        let start = text.len();
        match *piece {
            Piece::Text(ref bytes) if let [byte] = bytes[..] => text.push(byte),
            Piece::Text(ref bytes) => text.extend_from_slice(bytes),
            Piece::Integer(ref spec, int, letter, operand) => {
                spec.integer(int, letter, operand.value(cells)?, text)
            }
            Piece::Character(operand) => text.push(operand.value(cells)? as u8),
        }
        steps += steps_of_piece(text.len() - start);
    }
    Some(steps)
}
