//! The choices that make up a style: how to pick numbers, which bytes strings have and in what
//! order, and how to spell floats.

use rand::Rng;
use rand_chacha::ChaCha8Rng;

/// How numbers are picked from their range.
#[derive(Clone, Copy)]
pub(super) enum Numbers {
    Min,
    Max,
    Zero,
    NearMin,
    NearMax,
    Extremes,
    Small,
    Negative,
    /// Powers, squares, products of small primes, digit patterns, and their neighbours.
    Notable,
    /// Every number of digits is equally likely.
    Scaled,
    Uniform,
    Mixed,
    /// The first three numbers of a series are drawn from three values, in an order that is derived
    /// from this counter's digits in base 3.
    Ordering(usize),
    Ties,
    Equal,
    Ascending,
    Descending,
    Palindrome,
    /// Derived from earlier numbers: the same, a neighbour, a multiple, a divisor, a sum.
    Related,
}

impl Numbers {
    /// The styles that are drawn at random, each as often as it is listed.
    pub const RANDOM: [Self; 24] = {
        use Numbers::*;
        [
            NearMin, NearMax, Extremes, Small, Small, Negative, Negative, Notable, Notable,
            Notable, Scaled, Scaled, Scaled, Uniform, Mixed, Mixed, Ties, Ties, Equal, Ascending,
            Descending, Palindrome, Related, Related,
        ]
    };
}

/// Which bytes a string is made of.
#[derive(Clone, Copy)]
pub(super) enum Alphabet {
    First,
    Last,
    One,
    Few,
    Edges,
    Words,
    Printable,
    Any,
}

/// How the bytes of a string relate to each other.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Plain,
    Runs,
    Palindrome,
    NearPalindrome,
    /// The same as an earlier string up to some point.
    SharedPrefix,
    /// Starts with a run of the lowest byte, such as zeros or blanks.
    LowStart,
    Sorted,
    Reversed,
    /// The string at position `rank` among `count` strings that are spread evenly in dictionary
    /// order.
    Ranked {
        rank: usize,
        count: usize,
    },
}

impl Alphabet {
    /// The alphabets that are drawn at random, each as often as it is listed.
    pub const RANDOM: [Self; 12] = {
        use Alphabet::*;
        [
            One, Few, Few, Few, Edges, Edges, Words, Words, Words, Printable, Printable, Any,
        ]
    };
}

impl Form {
    pub const RANDOM: [Self; 13] = {
        use Form::*;
        [
            Plain,
            Plain,
            Plain,
            Plain,
            Runs,
            Runs,
            Palindrome,
            NearPalindrome,
            SharedPrefix,
            SharedPrefix,
            LowStart,
            Sorted,
            Reversed,
        ]
    };
}

/// How floats are written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Spelling {
    Ordinary,
    /// Ordinary numbers, with an exponent.
    Exponent,
    /// Mostly zeros, and numbers that a program may read as zero.
    Underflowing,
}

/// Picks one of `options`, uniformly.
pub(super) fn pick<'a, T>(random: &mut ChaCha8Rng, options: &'a [T]) -> &'a T {
    &options[random.random_range(0..options.len())]
}
