//! Command lines for a program that reads `argc` or `argv`: too few arguments, too many, and
//! awkward ones.

use proofmark_function::hints;
use proofmark_model::Input;
use proofmark_product::{Domain, Task};

use crate::AnalysisInput;

const WORDS: [&str; 10] = [
    "0",
    "-1",
    "10",
    "32",
    "1000",
    "2147483647",
    "-2147483648",
    "",
    "a",
    "-",
];
const LONG_WORDS: [usize; 3] = [20, 130, 1100];
const MAX_CONSTANTS: usize = 8;
/// How many arguments are added beyond those of the longest test.
const MORE_ARGUMENTS: usize = 3;

/// Whether the submission reads a command line that the teacher has not described.
pub(crate) fn are_open(task: &Task, analysis_input: &AnalysisInput) -> bool {
    let is_stated = analysis_input
        .grammar
        .as_ref()
        .is_some_and(|it| it.states_arguments);
    let main = task
        .submission
        .find("main")
        .filter(|_| !is_stated && !matches!(task.domain, Domain::Calls { .. }));
    main.is_some_and(|main| {
        [0, 1]
            .iter()
            .any(|&position| task.submission.function(main).uses_argument(position))
    })
}

/// The command lines to try, the shortest first. Each has the other inputs of the test that it is
/// derived from.
pub(crate) fn of(task: &Task, analysis_input: &AnalysisInput) -> Vec<Input> {
    let runs = analysis_input
        .tests
        .iter()
        .chain(&analysis_input.pool)
        .filter(|input| !input.has_large_files());
    let longest = runs.min_by_key(|input| std::cmp::Reverse(input.argv().len()));
    let Some(run) = longest.filter(|_| are_open(task, analysis_input)) else {
        return Vec::new();
    };
    let usual = run.argv();
    let constants = hints(task.submission)
        .into_iter()
        .rev()
        .take(MAX_CONSTANTS)
        .flat_map(|constant| [constant, constant.saturating_add(1)]);
    let mut words: Vec<_> = WORDS
        .map(String::from)
        .into_iter()
        .chain(constants.map(|constant| constant.to_string()))
        .collect();
    words.extend(LONG_WORDS.map(|length| "1".repeat(length)));
    let plain = |count: usize| {
        (0..count)
            .map(|position| usual.get(position).cloned().unwrap_or_else(|| "1".into()))
            .collect::<Vec<_>>()
    };
    let mut lines: Vec<_> = (0..=usual.len() + MORE_ARGUMENTS).map(plain).collect();
    for line in lines.clone() {
        for (position, word) in
            (0..line.len()).flat_map(|position| words.iter().map(move |word| (position, word)))
        {
            lines.push(
                [
                    &line[..position],
                    std::slice::from_ref(word),
                    &line[position + 1..],
                ]
                .concat(),
            );
        }
    }
    lines
        .into_iter()
        .map(|argv| run.clone().with_argv(argv))
        .collect()
}
