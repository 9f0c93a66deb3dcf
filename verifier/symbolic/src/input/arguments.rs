//! The command line, as all the texts that `args.ctd` admits.
//!
//! It is read once, before the programs start. An argument that is one number, or one run of bytes from a class, keeps
//! its unknown length. Any other has a path for each length.

use std::rc::Rc;

use proofmark_ir::Scalar;
use proofmark_smt::{Formula, Term};

use super::{InputAutomaton, Next, Reader, Slice};
use crate::encoding::{Encode, encode_as, variant};
use crate::memory::{Base, with_sign_of};
use crate::{Array, Cause, Path, Step, integer};

const MAX_ARGUMENTS: usize = 16;
/// The longest run of bytes that is followed inside a longer argument.
const MAX_SPELLED: i128 = 64;
const MAX_DIGITS: u32 = 30;

/// A text of unknown length. Its terms depend on the input alone, so a cut keeps them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Word {
    /// A number in decimal, and the most digits that it may have.
    Numeral(Term, u32),
    Slice(Slice),
}

encode_as!(Word: |word| match word {
    Word::Numeral(value, digits) => variant("numeral", &[value, digits]),
    Word::Slice(slice) => slice.encode(),
});

fn magnitude(value: Term) -> Term {
    value.below(0).choose(-value, value)
}

impl Word {
    fn numeral(value: Term) -> Option<Self> {
        let (low, high) = value.interval()?;
        let digits = low.abs().max(high.abs()).max(1).ilog10() + 1;
        (digits <= MAX_DIGITS).then_some(Self::Numeral(value, digits))
    }

    pub fn length(&self) -> Term {
        match *self {
            Self::Numeral(value, digits) => {
                let sign_and_units = value.below(0).term() + 1.into();
                (1..digits).fold(sign_and_units, |length, power| {
                    length + magnitude(value).at_least(10i128.pow(power)).term()
                })
            }
            Self::Slice(ref slice) => slice.length,
        }
    }

    /// The `char` at `index` of the string, which may be its terminator.
    pub fn element(&self, index: Term) -> Term {
        let byte = match *self {
            Self::Numeral(value, digits) => {
                let digit = |power| integer::digit(magnitude(value), power);
                let place = self.length() - index - 1.into();
                let digit = (1..digits).fold(digit(0), |lower, power| {
                    place.equals(i128::from(power)).choose(digit(power), lower)
                });
                (value.below(0) & index.equals(0))
                    .choose(i128::from(b'-').into(), digit + i128::from(b'0').into())
            }
            // No valid argument holds a zero byte.
            Self::Slice(ref slice) => {
                let byte = slice.byte(index);
                with_sign_of(byte.equals(0).choose(1.into(), byte), Scalar::CHAR)
            }
        };
        index.equals(self.length()).choose(0.into(), byte)
    }

    /// What ties the elements to the input.
    fn definition(&self) -> Formula {
        match *self {
            Self::Numeral(value, digits) => integer::has_digits(magnitude(value), digits),
            Self::Slice(_) => true.into(),
        }
    }

    /// Its `char`s, with a path for each length.
    fn spelled(&self, path: &mut Path) -> Step<Vec<Term>> {
        if let Self::Numeral(value, _) = *self {
            return integer::spelling(path, value);
        }
        let Some(length) = path.enumerate(self.length(), 0..=MAX_SPELLED)? else {
            return path.fail(Cause::Unsupported("a long argument in args.ctd".into()));
        };
        path.spend(length as u64)?;
        Ok((0..length)
            .map(|index| self.element(index.into()))
            .collect())
    }
}

impl Array {
    /// The array to read an element from, if it is an argument. Where paths may fork freely, a number is spelled out as
    /// it is on standard input, which is far easier for the solver.
    pub(crate) fn for_reading(&self, path: &mut Path, is_stepping: bool) -> Step<Option<Self>> {
        match &self.base {
            Base::Word(word) if !is_stepping && let Word::Numeral(..) = **word => {
                let base = Base::Table(word.spelled(path)?.into());
                Ok(Some(Self {
                    base,
                    ..self.clone()
                }))
            }
            Base::Word(word) => path.assume_always(word.definition()).map(|()| None),
            _ => Ok(None),
        }
    }
}

enum Piece {
    Char(Term),
    Word(Word),
}

/// One argument of the program.
pub struct Argument {
    pub text: Array,
    pub length: Term,
    /// The number that it spells, if it is one `INT`.
    pub value: Option<Term>,
}

impl Argument {
    fn of(path: &mut Path, pieces: Vec<Piece>) -> Step<Self> {
        let (base, length, value) = match &pieces[..] {
            [Piece::Word(word)] => {
                let value = match *word {
                    Word::Numeral(value, _) => Some(value),
                    Word::Slice(_) => None,
                };
                (Base::Word(Rc::new(word.clone())), word.length(), value)
            }
            _ => {
                let mut chars = Vec::new();
                for piece in pieces {
                    match piece {
                        Piece::Char(char) => chars.push(char),
                        Piece::Word(word) => chars.extend(word.spelled(path)?),
                    }
                }
                let length = (chars.len() as i128).into();
                (Base::Table(chars.into()), length, None)
            }
        };
        let text = Array {
            element: Scalar::CHAR,
            base,
            writes: Vec::new(),
        };
        Ok(Self {
            text,
            length,
            value,
        })
    }

    /// Whether it is a text whose every byte is a term of its own.
    pub fn is_spelled(&self) -> bool {
        self.text.is_table()
    }
}

#[derive(Default)]
pub struct CommandLine {
    pub arguments: Vec<Argument>,
    /// The values that it gives to the automaton's variables, where a later part reads them.
    pub variables: Vec<(usize, Term)>,
}

impl InputAutomaton {
    /// The symbolic command line, with a path for each number of arguments. It is empty without `args.ctd`.
    pub fn command_line(&self, path: &mut Path) -> Step<CommandLine> {
        let Some(part) = self.arguments() else {
            return Ok(CommandLine::default());
        };
        let (mut reader, mut arguments, mut pieces) =
            (Reader::at(self, part), Vec::new(), Vec::new());
        loop {
            path.spend(2)?;
            if let Some(slice) = reader.slice(self, path)?.filter(|it| !it.may_hold(b'\n')) {
                reader.skip(self, slice.length);
                pieces.push(Piece::Word(Word::Slice(slice)));
            } else if let Next::Integer(value) = reader.peek(self, path)?
                && let Some(numeral) = Word::numeral(value).filter(|_| value.constant().is_none())
            {
                reader.take(self, path);
                pieces.push(Piece::Word(numeral));
            } else if let Some(byte) = reader.peek_byte(self, path)? {
                reader.take(self, path);
                path.assume(!byte.equals(0))?;
                if !path.decide(byte.equals(i128::from(b'\n')))? {
                    pieces.push(Piece::Char(with_sign_of(byte, Scalar::CHAR)));
                } else if arguments.len() < MAX_ARGUMENTS {
                    arguments.push(Argument::of(path, std::mem::take(&mut pieces))?);
                } else {
                    let cause = format!("more than {MAX_ARGUMENTS} arguments in args.ctd");
                    return path.fail(Cause::Unsupported(cause.into()));
                }
            } else {
                break;
            }
        }
        // A valid command line ends with a newline.
        path.assume(pieces.is_empty().into())?;
        let variables = (reader.variables.into_iter().enumerate())
            .filter(|&(variable, _)| self.is_passed_on(variable))
            .collect();
        Ok(CommandLine {
            arguments,
            variables,
        })
    }
}
