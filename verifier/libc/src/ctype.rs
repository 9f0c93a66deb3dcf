//! `ctype.h`, as glibc implements it in the C locale.

use proofmark_ir::format::is_space;
use proofmark_ir::{FaultKind, Number};

use crate::memory::{Memory, Step};

/// The arguments that glibc's tables have an entry for.
const DOMAIN: (i128, i128) = (-128, 255);

/// Defines each class's function, and the table that glibc's macros test with the class's mask.
macro_rules! classes {
    ($($function:ident $mask:literal $has:expr,)*) => {
        $(pub(crate) fn $function<M: Memory>(m: &mut M, character: M::Number) -> Step<M> {
            look_up(m, character, false, |each| $mask * is_in(each, $has))
        })*

        pub(crate) fn __ctype_b_loc<M: Memory>(m: &mut M, character: M::Number) -> Step<M> {
            look_up(m, character, false, |each| {
                DIGIT * is_in(each, u8::is_ascii_digit) $(+ $mask * is_in(each, $has))*
            })
        }
    };
}

const DIGIT: i128 = 0x800;

classes! {
    isblank 0x1 |byte| b" \t".contains(byte),
    iscntrl 0x2 u8::is_ascii_control,
    ispunct 0x4 u8::is_ascii_punctuation,
    isalnum 0x8 u8::is_ascii_alphanumeric,
    isupper 0x100 u8::is_ascii_uppercase,
    islower 0x200 u8::is_ascii_lowercase,
    isalpha 0x400 u8::is_ascii_alphabetic,
    isxdigit 0x1000 u8::is_ascii_hexdigit,
    isspace 0x2000 |&byte| is_space(byte),
    isprint 0x4000 |byte| (b' '..=b'~').contains(byte),
    isgraph 0x8000 u8::is_ascii_graphic,
}

/// gcc replaces a call with a comparison, so the result is 0 or 1, and any argument will do.
pub(crate) fn isdigit<M: Memory>(m: &mut M, character: M::Number) -> Step<M> {
    if !has_entry(m, character)? {
        return Ok(M::Number::from(0).into());
    }
    look_up(m, character, false, |each| is_in(each, u8::is_ascii_digit))
}

pub(crate) fn tolower<M: Memory>(m: &mut M, character: M::Number) -> Step<M> {
    if !has_entry(m, character)? {
        return Ok(character.into());
    }
    __ctype_tolower_loc(m, character)
}

pub(crate) fn toupper<M: Memory>(m: &mut M, character: M::Number) -> Step<M> {
    if !has_entry(m, character)? {
        return Ok(character.into());
    }
    __ctype_toupper_loc(m, character)
}

pub(crate) fn __ctype_tolower_loc<M: Memory>(m: &mut M, character: M::Number) -> Step<M> {
    look_up(m, character, true, |each| {
        shift(each, u8::to_ascii_lowercase)
    })
}

pub(crate) fn __ctype_toupper_loc<M: Memory>(m: &mut M, character: M::Number) -> Step<M> {
    look_up(m, character, true, |each| {
        shift(each, u8::to_ascii_uppercase)
    })
}

/// 1 if the character is in the class, and otherwise 0.
#[inline]
fn is_in(character: i128, has: impl Fn(&u8) -> bool) -> i128 {
    u8::try_from(character).is_ok_and(|byte| has(&byte)).into()
}

/// What a case table adds to a character. It maps a negative `char` other than EOF to its unsigned
/// value.
#[inline]
fn shift(character: i128, change: impl Fn(&u8) -> u8) -> i128 {
    match character {
        -1 => 0,
        _ => i128::from(change(&(character as u8))) - character,
    }
}

fn has_entry<M: Memory>(m: &mut M, character: M::Number) -> Step<M, bool> {
    let what = "a number that is no character, given to a function of ctype.h";
    m.is_usual(character.within(DOMAIN), what)
}

/// Reads one of glibc's tables. See [`Memory::look_up`].
fn look_up<M: Memory>(
    m: &mut M,
    character: M::Number,
    is_relative: bool,
    table: impl Fn(i128) -> i128,
) -> Step<M> {
    if has_entry(m, character)? {
        return Ok(m.look_up(character, DOMAIN, is_relative, table)?.into());
    }
    m.fault(FaultKind::OutOfBounds, |_| {
        let given = (character.constant()).map_or("a number".into(), |known| known.to_string());
        Ok(format!(
            "passes {given} to a function of ctype.h, which takes only a character or EOF"
        ))
    })
}
