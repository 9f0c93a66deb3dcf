//! Writes one input whose counts and lengths the caller chooses, so that they can be as great as the grammar allows.

use std::cell::{Cell, RefCell};

use proofmark_model::Input;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::backtracking::Backtracking;
use super::choices::{Alphabet, Form, Numbers};
use super::style::Style;
use super::writer::{Order, Writer};
use crate::InputGrammar;
use crate::draft::MAX_LARGEST_BYTES;
use crate::machine::run;
use crate::roles::Roles;
use crate::validate::validate;
use crate::work::Work;

/// The step budget for writing one input. It is enough for over two million numbers.
const STEPS: usize = 40_000_000;
/// The step budget for all tries of a search together.
const SEARCH_STEPS: usize = 4_000_000;

/// How to choose the numbers and characters that are not sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Values {
    Greatest,
    Least,
    Uniform,
    /// Each list goes from its least value to its greatest in even steps. A value outside any list
    /// is the greatest possible.
    Ascending,
    Descending,
    /// A mix of all kinds, which is the most likely to pass the grammar's assertions.
    Mixed,
    /// The least that pass the assertions, found by backtracking.
    SearchedLeast,
    /// Those, and then each as great as it can become while the others stay, from the last to the first.
    SearchedGreatest,
}

/// One attempt to write a large input.
pub struct Largest {
    /// The input, or `None` if the attempt broke an assertion or a limit.
    pub input: Option<Input>,
    /// How many steps the attempt took.
    pub effort: usize,
    /// Whether the range of some integer reaches the maximum of C's `int`, which suggests that the
    /// teacher had no limit in mind.
    pub has_open_range: bool,
}

pub(crate) fn largest(
    of: &InputGrammar,
    values: Values,
    seed: u64,
    size: &dyn Fn(Option<usize>) -> usize,
) -> Largest {
    if !matches!(values, Values::SearchedLeast | Values::SearchedGreatest) {
        return write(of, (values, seed), size, None, STEPS);
    }
    // `size` may answer by how often it was asked, so each try repeats the first one's answers.
    let (answers, asked) = (RefCell::new(Vec::new()), Cell::new(0));
    let repeated = |limit| {
        let (mut answers, position) = (answers.borrow_mut(), asked.replace(asked.get() + 1));
        if answers.get(position).is_none_or(|&(old, _)| old != limit) {
            answers.truncate(position);
            answers.push((limit, size(limit)));
        }
        answers[position].1
    };
    let effort = Cell::new(0);
    let try_with = |choices: &mut Backtracking| {
        let steps = SEARCH_STEPS.saturating_sub(effort.get());
        asked.set(0);
        let tried = write(of, (values, seed), &repeated, Some(choices), steps);
        effort.set(effort.get() + tried.effort);
        tried
    };
    let mut choices = Backtracking::default();
    let mut found = try_with(&mut choices);
    while found.input.is_none() && effort.get() < SEARCH_STEPS && choices.retreat() {
        found = try_with(&mut choices);
    }
    if values == Values::SearchedGreatest && found.input.is_some() {
        for position in (0..choices.written()).rev() {
            while effort.get() < SEARCH_STEPS
                && let Some(mut raised) = choices.raised(position)
                && let tried = try_with(&mut raised)
                && tried.input.is_some()
            {
                (choices, found) = (raised, tried);
            }
        }
    }
    Largest {
        effort: effort.get(),
        ..found
    }
}

fn write(
    of: &InputGrammar,
    (values, seed): (Values, u64),
    size: &dyn Fn(Option<usize>) -> usize,
    backtracking: Option<&mut Backtracking>,
    steps: usize,
) -> Largest {
    let grammar = &of.grammar;
    let mut style = Style::at_random(&mut ChaCha8Rng::seed_from_u64(seed));
    (style.chooser, style.form, style.precision) = (Some(size), Form::Plain, 6);
    (style.numbers, style.alphabet) = match values {
        Values::Greatest | Values::Ascending | Values::Descending => (Numbers::Max, Alphabet::Last),
        Values::Least | Values::SearchedLeast | Values::SearchedGreatest => {
            (Numbers::Min, Alphabet::First)
        }
        Values::Uniform => (Numbers::Uniform, Alphabet::Words),
        Values::Mixed => (Numbers::Mixed, Alphabet::Printable),
    };
    let (roles, mut work) = (Roles::of(grammar), Work::new(steps));
    let mut writer = Writer::new(&roles, style);
    writer.draft.limit = MAX_LARGEST_BYTES;
    writer.backtracking = backtracking;
    writer.order = match values {
        Values::Ascending => Some(Order::Ascending),
        Values::Descending => Some(Order::Descending),
        _ => None,
    };
    let is_written = run(grammar, &mut writer, &mut work).is_ok();
    let (has_open_range, (input, _)) = (writer.has_open_range, writer.finish());
    let is_valid =
        is_written && validate(grammar, &input, None, &mut Work::for_input(input.len())).is_ok();
    Largest {
        effort: steps - work.left() + input.len(),
        input: is_valid.then(|| of.split(&input)),
        has_open_range,
    }
}
