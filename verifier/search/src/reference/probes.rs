//! Builds inputs for a reference about which nothing else is known. Whenever a read hits the end of
//! the input, a value is appended and the run starts again.

use std::collections::BTreeSet;

use proofmark_interp::{Ending, Form};
use proofmark_ir::Program;
use proofmark_model::Input;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const ATTEMPTS: usize = 60;
const MOST_VALUES: usize = 120;
/// The most values for a program that reads until the end of its input.
const MOST_OPTIONAL: usize = 12;

fn value(form: Form, largest: i32, random: &mut ChaCha8Rng) -> String {
    let word = |random: &mut ChaCha8Rng| -> String {
        (0..random.random_range(1..7))
            .map(|_| random.random_range('a'..='f'))
            .collect()
    };
    match form {
        Form::Integer => random.random_range(0..=largest).to_string(),
        Form::Float => format!(
            "{:.1}",
            f64::from(random.random_range(0..=10 * largest)) / 10.0
        ),
        Form::Word => word(random),
        Form::Character | Form::Line => (0..random.random_range(1..4))
            .map(|_| word(random))
            .collect::<Vec<_>>()
            .join(" "),
    }
}

fn probe(program: &Program, largest: i32, random: &mut ChaCha8Rng) -> Option<Vec<u8>> {
    let (mut input, enough) = (Vec::new(), random.random_range(1..=MOST_OPTIONAL));
    for count in 0..MOST_VALUES {
        let run = super::run(program, &Input::stdin(&input[..]));
        let (ends, reads) = (matches!(run.ending, Ending::Exit(_)), run.log?.reads);
        let mut starved = reads.iter().filter(|read| read.bytes.is_empty());
        let Some(first) = starved.next() else {
            return ends.then_some(input);
        };
        let is_in_loop = reads
            .iter()
            .any(|read| read.site == first.site && !read.bytes.is_empty());
        if ends && is_in_loop && count >= enough && starved.next().is_none() {
            return Some(input);
        }
        input.extend(value(first.form, largest, random).bytes().chain([b'\n']));
    }
    None
}

pub(crate) fn inputs(program: &Program) -> Vec<Input> {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let largest = [3, 9, 20].into_iter().cycle().take(ATTEMPTS);
    let found: BTreeSet<_> = largest
        .filter_map(|largest| probe(program, largest, &mut random))
        .map(|input| (input.len(), input))
        .collect();
    found
        .into_iter()
        .map(|(_, input)| Input::stdin(input))
        .collect()
}
