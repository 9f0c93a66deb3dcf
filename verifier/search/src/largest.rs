//! Generates the largest inputs that a grammar or a contract admits, or smaller ones under a given
//! ceiling.

use std::cell::Cell;

use proofmark_ctd::InputGrammar;
use proofmark_function::{Contract, MAX_LARGEST_CELLS};
use proofmark_model::{Grammars, Input};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The count or length that is used where no limit is stated. It is small enough that a quadratic
/// algorithm stays within the default limits, since the teacher has not asked for a faster one.
const OPEN_SIZE: usize = 10_000;
/// Sizes without a limit multiply when they are nested, so all but the first are this small.
const INNER_OPEN_SIZE: usize = 8;
/// An input that is not admitted is retried with other values, up to this many attempts and this
/// much total effort.
const MAX_ATTEMPTS: u64 = 200;
const MAX_EFFORT: usize = 1_500_000;
/// The largest inputs that the pool's generators write, in bytes of a program's input and in elements
/// of arguments.
const ORDINARY_BYTES: usize = 1 << 20;
const ORDINARY_CELLS: usize = 200_000;

/// Whether an input is larger than any in the pool. Shrinking it piece by piece would take too long.
pub fn is_oversized(input: &Input) -> bool {
    let cells = |value: &Value| match value {
        Value::Array(elements) => elements.len(),
        Value::String(text) => text.len(),
        _ => 0,
    };
    match input {
        Input::Program { .. } => input.program_bytes() > ORDINARY_BYTES,
        Input::Call(args) => args.values().map(cells).sum::<usize>() > ORDINARY_CELLS,
    }
}

/// The grammar or the contract that defines the admitted inputs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Admitted {
    Grammar(Grammars),
    Contract(Box<Contract>),
}

/// How to choose the numbers and characters of an input that are not sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Values {
    Greatest,
    Random,
    Least,
    Ascending,
    Descending,
}

impl Values {
    /// Equal, ascending and descending values are the usual worst cases of sorting and of search trees.
    pub const ALL: [Self; 5] = [
        Self::Greatest,
        Self::Random,
        Self::Least,
        Self::Ascending,
        Self::Descending,
    ];
}

/// A count or length for the sizes that have a stated limit, and one for those that have none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sizes {
    pub stated: usize,
    pub open: usize,
}

impl Sizes {
    /// The ceiling for the largest inputs.
    pub const MOST: Self = Self {
        stated: MAX_LARGEST_CELLS,
        open: OPEN_SIZE,
    };

    /// A lower ceiling than these sizes, if there is one. Sizes without a stated limit are lowered
    /// first.
    pub fn lowered(self) -> Option<Self> {
        match self {
            Self { open, .. } if open > 10 => Some(Self {
                stated: MAX_LARGEST_CELLS,
                open: open / 10,
            }),
            Self { stated: 4.., open } => Some(Self {
                stated: self.stated / 4,
                open,
            }),
            _ => None,
        }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Generated {
    /// `None` if no attempt gave an admitted input.
    pub input: Option<Input>,
    /// The greatest sizes that were chosen.
    pub sizes: Sizes,
    /// Whether the ceiling kept a size below its stated limit.
    pub is_cut: bool,
    /// Whether the input has a size or an integer without a stated limit.
    pub is_open: bool,
    /// Whether the attempt was so large that another would be too costly.
    pub is_costly: bool,
}

/// An input if one was made, the effort that took, and whether it has an integer without a stated limit.
type Attempt = (Option<Input>, usize, bool);
type Chooser<'c> = &'c dyn Fn(Option<usize>) -> usize;

pub(crate) fn generate(
    admitted: &Admitted,
    values: Values,
    ceiling: Sizes,
) -> Result<Generated, String> {
    // After the first attempt, the values are mixed.
    macro_rules! choice {
        ($generator:ident, $attempt:expr) => {
            match (values, $attempt) {
                (Values::Greatest, 0) => $generator::Values::Greatest,
                (Values::Least, 0) => $generator::Values::Least,
                (Values::Random, 0) => $generator::Values::Uniform,
                (Values::Ascending, 0) => $generator::Values::Ascending,
                (Values::Descending, 0) => $generator::Values::Descending,
                _ => $generator::Values::Mixed,
            }
        };
    }
    let series = match values {
        // An input without a list then repeats that of the greatest values, and is not run again.
        Values::Ascending | Values::Descending => Values::Greatest,
        values => values,
    };
    let seed = |attempt| series as u64 * MAX_ATTEMPTS + attempt;
    Ok(match admitted {
        Admitted::Grammar(text) => {
            let grammar = InputGrammar::parse(text).map_err(|error| error.to_string())?;
            let make = |values, attempt, size: Chooser| {
                let made = grammar.largest(values, seed(attempt), size);
                (made.input, made.effort, made.has_open_range)
            };
            let drawn = first_admitted(ceiling, MAX_ATTEMPTS, |attempt, size| {
                make(choice!(proofmark_ctd, attempt), attempt, size)
            });
            let searching = match values {
                _ if drawn.input.is_some() || drawn.is_costly => None,
                Values::Least => Some(proofmark_ctd::Values::SearchedLeast),
                Values::Greatest => Some(proofmark_ctd::Values::SearchedGreatest),
                Values::Random | Values::Ascending | Values::Descending => None,
            };
            let searched = searching.map(|values| {
                first_admitted(ceiling, 1, |attempt, size| make(values, attempt, size))
            });
            searched.filter(|it| it.input.is_some()).unwrap_or(drawn)
        }
        Admitted::Contract(contract) => {
            let program = contract.lower()?;
            first_admitted(ceiling, MAX_ATTEMPTS, |attempt, size| {
                let values = choice!(proofmark_function, attempt);
                let made = (contract.interface).largest(&program, values, seed(attempt), size);
                (
                    made.input.map(Input::Call),
                    made.effort,
                    made.has_open_range,
                )
            })
        }
    })
}

fn first_admitted(
    ceiling: Sizes,
    attempts: u64,
    make: impl Fn(u64, Chooser) -> Attempt,
) -> Generated {
    let (mut generated, mut spent) = (Generated::default(), 0usize);
    for attempt in 0..attempts {
        let (sizes, is_cut) = (Cell::new(Sizes::default()), Cell::new(false));
        let choose = |limit: Option<usize>| {
            let Sizes { stated, open } = sizes.get();
            // A limit that is just the maximum of `int` is not one that the teacher intended.
            let Some(limit) = limit.filter(|&limit| limit < i32::MAX as usize - 1) else {
                let size = if open == 0 {
                    ceiling.open.max(1)
                } else {
                    INNER_OPEN_SIZE
                };
                sizes.set(Sizes {
                    stated,
                    open: open.max(size),
                });
                return size;
            };
            let size = limit.min(ceiling.stated);
            is_cut.set(is_cut.get() || size < limit);
            sizes.set(Sizes {
                stated: stated.max(size),
                open,
            });
            size
        };
        let (input, effort, has_open_range) = make(attempt, &choose);
        spent = spent.saturating_add(effort);
        generated = Generated {
            input,
            sizes: sizes.get(),
            is_cut: is_cut.get(),
            is_open: has_open_range || sizes.get().open > 0,
            is_costly: effort > MAX_EFFORT,
        };
        if generated.input.is_some() || spent > MAX_EFFORT {
            break;
        }
    }
    generated
}

#[cfg(test)]
mod tests {
    use super::*;

    fn generated(grammar: &str, values: Values, ceiling: Sizes) -> (String, Generated) {
        let admitted = Admitted::Grammar(grammar.into());
        let generated = generate(&admitted, values, ceiling).unwrap();
        let Some(Input::Program { stdin, .. }) = &generated.input else {
            panic!("{grammar} gives no input")
        };
        (String::from_utf8_lossy(stdin).into(), generated)
    }

    #[test]
    fn every_stated_size_is_at_its_limit() {
        for (grammar, values, expected) in [
            (
                "INT(0, 3, n) REP(n) SPACE INT(-5, 7) END",
                Values::Greatest,
                "3 7 7 7",
            ),
            (
                "INT(0, 3, n) REP(n) SPACE INT(-5, 7) END",
                Values::Least,
                "3 -5 -5 -5",
            ),
            (
                "INT(1, 2, n) REP(n) SPACE INT(0, n + 1, m) REP(m) STRING(\"x\") END END",
                Values::Least,
                "2 3xxx 3xxx",
            ),
            ("REGEX(\"[a-z]{1,4}\")", Values::Greatest, "zzzz"),
            (
                "WHILEI(i, i < 1 || (!ISEOF && i < 3)) INT(1, 2) SPACE END",
                Values::Greatest,
                "2 2 2 ",
            ),
            (
                "REGEX(\"[a-z]+\", s) ASSERT(STRLEN(s) <= 5)",
                Values::Least,
                "aaaaa",
            ),
        ] {
            let (text, generated) = generated(grammar, values, Sizes::MOST);
            assert_eq!(
                (&*text, generated.is_cut, generated.is_open),
                (expected, false, false)
            );
        }
    }

    #[test]
    fn a_loop_that_waits_for_a_value_in_range_ends() {
        let grammar = "SET(x = 0) WHILE(x <= 0 || x >= 9) INT(-1, 9, x) NEWLINE END";
        let (text, _) = generated(grammar, Values::Least, Sizes { stated: 9, open: 5 });
        assert!(text.starts_with("-1\n-1\n") && text.len() < 100, "{text}");
    }

    #[test]
    fn a_list_comes_in_both_orders() {
        #[rustfmt::skip]
        let cases = [
            ("INT(1, 4, n) REP(n) SPACE INT(-3, 6) END", "4 -3 0 3 6", "4 6 3 0 -3"),
            ("INT(1, 3, n) REPI(i, n) SPACE INT(1, n, p[i]) END ASSERT(UNIQUE(p))", "3 1 2 3", "3 3 2 1"),
            ("REP(3, SPACE) FLOATP(0, 1, 1, 1) END", "0.0 0.5 1.0", "1.0 0.5 0.0"),
            ("REP(2, NEWLINE) REP(3, SPACE) INT(0, 8) END END", "0 4 8\n0 4 8", "8 4 0\n8 4 0"),
            ("REP(3, NEWLINE) REP(2, SPACE) INT(0, 8) END END", "0 0\n4 4\n8 8", "8 8\n4 4\n0 0"),
            ("REP(4, SPACE) REGEX(\"[ab]{2}\") END", "aa ab ba bb", "bb ba ab aa"),
            ("INT(1, 5) REGEX(\"[a-z]{1,3}\")", "5zzz", "5zzz"),
        ];
        for (grammar, ascending, descending) in cases {
            let texts = [Values::Ascending, Values::Descending]
                .map(|values| generated(grammar, values, Sizes::MOST).0);
            assert_eq!(texts, [ascending, descending]);
        }
    }

    #[test]
    fn a_ceiling_that_cuts_a_stated_size_is_told() {
        let ceiling = Sizes { stated: 2, open: 3 };
        let (text, list) = generated(
            "INT(0, 9, n) REP(n) SPACE INT(1, 1) END",
            Values::Random,
            ceiling,
        );
        assert_eq!((&*text, list.is_cut, list.is_open), ("2 1 1", true, false));
        let (text, stream) = generated(
            "WHILE(!ISEOF) INT(1, 1) NEWLINE END",
            Values::Random,
            ceiling,
        );
        assert_eq!(
            (&*text, stream.is_cut, stream.is_open),
            ("1\n1\n1\n", false, true)
        );
    }
}
