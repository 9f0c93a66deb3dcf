//! The format strings of `printf` and `scanf`. The interpreter and the symbolic executor share this
//! parser.

use crate::{Argument, Float, Int, Scalar};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BadFormat {
    /// C does not define the format.
    Invalid,
    /// The format is valid, but proofmark does not model it.
    Unmodelled,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Print {
    Text(Vec<u8>),
    /// `width` and `precision` say whether a `*` takes that number from an argument.
    Convert {
        spec: Spec,
        width: bool,
        precision: bool,
    },
}

/// One conversion of `printf`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Spec {
    pub style: Style,
    pub left: bool,
    pub zeros: bool,
    pub alternate: bool,
    /// `+` or a blank, shown before a number that is not negative.
    pub sign: Option<u8>,
    pub width: usize,
    pub precision: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Style {
    /// The type that the argument is read as, and the letter: `d`, `u`, `o`, `x` or `X`.
    Integer(Int, u8),
    /// The letter: `f`, `e`, `g` or `a`, in either case.
    Floating(u8),
    /// The same letters after `L`.
    Extended(u8),
    Character,
    String,
}

impl Spec {
    /// Applies a width that came from an argument.
    pub fn set_width(&mut self, width: i32) {
        self.left |= width < 0;
        self.width = width.unsigned_abs() as usize;
    }

    pub fn set_precision(&mut self, precision: i32) {
        self.precision = usize::try_from(precision).ok();
    }

    /// The 32-bit type that this conversion reads its argument as, if it does.
    #[inline]
    pub fn reads_32_bits(&self) -> Option<Int> {
        match self.style {
            Style::Integer(int, _) => Some(int.promoted()).filter(|int| int.size() == 4),
            Style::Character => Some(Int::I32),
            _ => None,
        }
    }

    /// Whether this conversion may be given `argument`. A difference of sign alone is harmless.
    #[inline]
    pub fn accepts(&self, argument: &Argument) -> bool {
        match (self.style, argument.ty) {
            (Style::Integer(int, _), Scalar::Int(given)) => int.promoted().size() == given.size(),
            (Style::Character, Scalar::Int(given)) => given.size() == 4,
            (Style::Floating(_), Scalar::Float(_)) | (Style::Extended(_), Scalar::Extended) => true,
            (Style::String, Scalar::Pointer) => {
                argument.pointee.is_none_or(|pointee| pointee.size() == 1)
            }
            _ => false,
        }
    }
}

/// Whether an argument is a 64-bit integer. If the format asks for 32 bits, `printf` reads its
/// lower half. That is harmless as long as the value, as a `long`, fits in the type that is read.
#[inline]
pub fn is_64_bit_integer(argument: &Argument) -> bool {
    matches!(argument.ty, Scalar::Int(int) if int.size() == 8)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scan {
    /// Skips any white space.
    Space,
    Literal(u8),
    Convert {
        field: Field,
        width: Option<usize>,
        assigns: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Field {
    /// An integer's type and base. The base is 0 for `%i`.
    Integer(Int, u32),
    Floating(Float),
    Extended,
    Characters,
    Word,
    /// `%[...]`, with a flag for each byte that it accepts.
    Set(Box<[bool; 256]>),
    /// `%n`.
    Count(Int),
}

impl Field {
    /// The type of what is stored.
    pub fn scalar(&self) -> Scalar {
        match self {
            Self::Integer(int, _) | Self::Count(int) => Scalar::Int(*int),
            Self::Floating(float) => Scalar::Float(*float),
            Self::Extended => Scalar::Extended,
            Self::Characters | Self::Word | Self::Set(_) => Scalar::CHAR,
        }
    }

    /// Whether this conversion may store through `argument`. A difference of sign alone is harmless.
    pub fn accepts(&self, argument: &Argument) -> bool {
        argument.ty == Scalar::Pointer
            && match (self.scalar(), argument.pointee) {
                (Scalar::Int(stored), Some(Scalar::Int(declared))) => {
                    stored.size() == declared.size()
                }
                (stored, declared) => declared.is_none_or(|declared| declared == stored),
            }
    }
}

#[inline]
pub fn is_space(byte: u8) -> bool {
    byte == b' ' || (9..=13).contains(&byte)
}

struct Cursor<'a>(&'a [u8]);

impl Cursor<'_> {
    fn next(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn eat(&mut self, byte: u8) -> bool {
        self.0.first() == Some(&byte) && self.next().is_some()
    }

    fn number(&mut self) -> Result<Option<usize>, BadFormat> {
        let mut number = None;
        while let Some(digit) = self.0.first().filter(|byte| byte.is_ascii_digit()) {
            number = Some(number.unwrap_or(0) * 10 + usize::from(digit - b'0'));
            if number > Some(i32::MAX as usize) {
                return Err(BadFormat::Unmodelled);
            }
            self.next();
        }
        Ok(number)
    }

    /// Parses a length modifier and a conversion letter. The modifier is returned as the size of an
    /// integer in bytes, or as 16 for `L`.
    fn conversion(&mut self) -> Result<(u64, u8), BadFormat> {
        let size = if self.eat(b'h') {
            if self.eat(b'h') { 1 } else { 2 }
        } else if self.eat(b'l') {
            if self.eat(b'l')
                && !self
                    .0
                    .first()
                    .is_some_and(|letter| b"diuoxX".contains(letter))
            {
                return Err(BadFormat::Unmodelled);
            }
            8
        } else if self.eat(b'L') {
            if !self
                .0
                .first()
                .is_some_and(|letter| b"fFeEgG".contains(letter))
            {
                return Err(BadFormat::Unmodelled);
            }
            16
        } else if self.eat(b'z') || self.eat(b'j') || self.eat(b't') {
            8
        } else {
            4
        };
        Ok((size, self.next().ok_or(BadFormat::Invalid)?))
    }
}

fn integer(size: u64, letter: u8) -> Int {
    let (signed, unsigned) = match size {
        1 => (Int::I8, Int::U8),
        2 => (Int::I16, Int::U16),
        4 => (Int::I32, Int::U32),
        _ => (Int::I64, Int::U64),
    };
    if b"din".contains(&letter) {
        signed
    } else {
        unsigned
    }
}

/// Classifies an unhandled letter: it is unmodelled if glibc knows it, and invalid otherwise.
fn unknown(letter: u8) -> BadFormat {
    if b"aAbBcCeEfFgGILmnpqsSZ[$'%".contains(&letter) {
        BadFormat::Unmodelled
    } else {
        BadFormat::Invalid
    }
}

pub fn printing(format: &[u8]) -> Result<Vec<Print>, BadFormat> {
    let (mut cursor, mut pieces) = (Cursor(format), Vec::new());
    while let Some(byte) = cursor.next() {
        if byte == b'%' && !cursor.eat(b'%') {
            pieces.push(print_conversion(&mut cursor)?);
        } else if let Some(Print::Text(text)) = pieces.last_mut() {
            text.push(byte);
        } else {
            pieces.push(Print::Text(vec![byte]));
        }
    }
    Ok(pieces)
}

fn print_conversion(cursor: &mut Cursor) -> Result<Print, BadFormat> {
    let length = cursor
        .0
        .iter()
        .take_while(|byte| b"-+ #0".contains(byte))
        .count();
    let flags = cursor.0.split_off(..length).unwrap_or_default();
    let star_width = cursor.eat(b'*');
    let width = if star_width { None } else { cursor.number()? };
    let dot = cursor.eat(b'.');
    let star_precision = dot && cursor.eat(b'*');
    let precision = if dot && !star_precision {
        Some(cursor.number()?.unwrap_or(0))
    } else {
        None
    };
    let style = match cursor.conversion()? {
        // With `%#g`, if rounding switches to exponent notation, glibc drops zeros that C says to
        // keep.
        (_, b'g' | b'G') if flags.contains(&b'#') => return Err(BadFormat::Unmodelled),
        (size, b'd' | b'i') => Style::Integer(integer(size, b'd'), b'd'),
        (size, letter @ (b'u' | b'o' | b'x' | b'X')) => {
            Style::Integer(integer(size, letter), letter)
        }
        (4 | 8, letter @ (b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A')) => {
            Style::Floating(letter)
        }
        (16, letter) => Style::Extended(letter),
        (4, b'c') => Style::Character,
        (4, b's') => Style::String,
        (_, letter) => return Err(unknown(letter)),
    };
    let spec = Spec {
        style,
        left: flags.contains(&b'-'),
        zeros: flags.contains(&b'0'),
        alternate: flags.contains(&b'#'),
        sign: [b'+', b' '].into_iter().find(|sign| flags.contains(sign)),
        width: width.unwrap_or(0),
        precision,
    };
    Ok(Print::Convert {
        spec,
        width: star_width,
        precision: star_precision,
    })
}

pub fn scanning(format: &[u8]) -> Result<Vec<Scan>, BadFormat> {
    let (mut cursor, mut pieces) = (Cursor(format), Vec::new());
    while let Some(byte) = cursor.next() {
        match byte {
            b'%' if cursor.eat(b'%') => pieces.extend([Scan::Space, Scan::Literal(b'%')]),
            b'%' => pieces.push(scan_conversion(&mut cursor)?),
            _ if is_space(byte) => pieces.push(Scan::Space),
            _ => pieces.push(Scan::Literal(byte)),
        }
    }
    Ok(pieces)
}

fn scan_conversion(cursor: &mut Cursor) -> Result<Scan, BadFormat> {
    let assigns = !cursor.eat(b'*');
    let width = cursor.number()?.filter(|&width| width > 0);
    let field = match cursor.conversion()? {
        (size, letter @ (b'd' | b'u')) => Field::Integer(integer(size, letter), 10),
        (size, b'i') => Field::Integer(integer(size, b'i'), 0),
        (size, b'o') => Field::Integer(integer(size, b'o'), 8),
        (size, b'x' | b'X') => Field::Integer(integer(size, b'x'), 16),
        (size, b'n') => Field::Count(integer(size, b'n')),
        (4, b'f' | b'F' | b'e' | b'E' | b'g' | b'G') => Field::Floating(Float::F32),
        (8, b'f' | b'F' | b'e' | b'E' | b'g' | b'G') => Field::Floating(Float::F64),
        (16, _) => Field::Extended,
        (4, b'c') => Field::Characters,
        (4, b's') => Field::Word,
        (4, b'[') => Field::Set(scan_set(cursor)?),
        (_, letter) => return Err(unknown(letter)),
    };
    Ok(Scan::Convert {
        field,
        width,
        assigns,
    })
}

fn scan_set(cursor: &mut Cursor) -> Result<Box<[bool; 256]>, BadFormat> {
    let negated = cursor.eat(b'^');
    let length = 1 + cursor
        .0
        .iter()
        .skip(1)
        .position(|&byte| byte == b']')
        .ok_or(BadFormat::Invalid)?;
    let members = cursor.0.split_off(..length).unwrap_or_default();
    cursor.next();
    let mut set = Box::new([negated; 256]);
    for (index, &byte) in members.iter().enumerate() {
        let neighbours = index
            .checked_sub(1)
            .map(|before| members[before])
            .zip(members.get(index + 1));
        match neighbours {
            Some((low, &high)) if byte == b'-' && low <= high => {
                set[usize::from(low)..=usize::from(high)].fill(!negated)
            }
            _ => set[usize::from(byte)] = !negated,
        }
    }
    Ok(set)
}
