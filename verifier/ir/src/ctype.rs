//! The functions of `ctype.h`, as glibc implements them in the C locale.

use std::ops::RangeInclusive;

use crate::Library;

/// The arguments that glibc's tables have an entry for.
pub const DOMAIN: RangeInclusive<i32> = -128..=255;

/// The character's entry in glibc's class table, which the `is...` macros test with a mask.
fn classes(character: i32) -> i32 {
    let Ok(byte) = u8::try_from(character) else {
        return 0;
    };
    let members = [
        (Library::Isupper, byte.is_ascii_uppercase()),
        (Library::Islower, byte.is_ascii_lowercase()),
        (Library::Isalpha, byte.is_ascii_alphabetic()),
        (Library::Isdigit, byte.is_ascii_digit()),
        (Library::Isxdigit, byte.is_ascii_hexdigit()),
        (Library::Isspace, crate::format::is_space(byte)),
        (Library::Isprint, byte.is_ascii_graphic() || byte == b' '),
        (Library::Isgraph, byte.is_ascii_graphic()),
        (Library::Isblank, byte == b' ' || byte == b'\t'),
        (Library::Iscntrl, byte.is_ascii_control()),
        (Library::Ispunct, byte.is_ascii_punctuation()),
        (Library::Isalnum, byte.is_ascii_alphanumeric()),
    ];
    members
        .into_iter()
        .filter(|&(_, member)| member)
        .filter_map(|(class, _)| mask(class))
        .sum()
}

fn mask(class: Library) -> Option<i32> {
    Some(match class {
        Library::Isblank => 0x1,
        Library::Iscntrl => 0x2,
        Library::Ispunct => 0x4,
        Library::Isalnum => 0x8,
        Library::Isupper => 0x100,
        Library::Islower => 0x200,
        Library::Isalpha => 0x400,
        Library::Isdigit => 0x800,
        Library::Isxdigit => 0x1000,
        Library::Isspace => 0x2000,
        Library::Isprint => 0x4000,
        Library::Isgraph => 0x8000,
        _ => return None,
    })
}

/// What `function` returns for a `character` in [`DOMAIN`], or `None` if the function is not from
/// `ctype.h`.
pub fn apply(function: Library, character: i32) -> Option<i32> {
    // The case tables map a negative `char` other than EOF to its unsigned value.
    let cased = |change: fn(&u8) -> u8| {
        if character == -1 {
            -1
        } else {
            change(&(character as u8)).into()
        }
    };
    Some(match function {
        Library::ClassTable => classes(character),
        Library::Tolower | Library::LowerTable => cased(u8::to_ascii_lowercase),
        Library::Toupper | Library::UpperTable => cased(u8::to_ascii_uppercase),
        // gcc replaces a call of `isdigit` with a comparison, so the result is 0 or 1.
        Library::Isdigit => (classes(character) & mask(function)? != 0).into(),
        _ => mask(function)? & classes(character),
    })
}
