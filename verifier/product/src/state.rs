//! The state of a product: its runs, and the symbolic arguments that they share.

use proofmark_smt::Term;
use proofmark_symbolic::{Array, Kind, Role, Thread};

use crate::Side;
use crate::entry::Unknown;

/// The deepest call stack that a run may have in a node.
const MAX_DEPTH: usize = 6;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct State<'c> {
    /// The reference's run and the submission's, or one run for each call of a property.
    pub threads: Vec<Thread<'c>>,
    pub(crate) arguments: Vec<Unknown>,
    /// The current pass of the run that repeats a loop.
    pub pass: Option<Box<Pass<'c>>>,
}

/// The current pass through a loop that a [`crate::Repeat`] runs several times.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pass<'c> {
    pub number: usize,
    pub(crate) side: Side,
    /// The run as it was when it entered the loop.
    pub(crate) entered: Thread<'c>,
    /// The numbers at the last pause of the pass before.
    pub(crate) left: Vec<(Role, Term, Kind)>,
}

impl State<'_> {
    pub fn is_running(&self) -> bool {
        self.threads.iter().any(Thread::is_running)
    }

    /// The indices of the runs that are in progress.
    pub fn running(&self) -> Vec<usize> {
        (0..self.threads.len())
            .filter(|&run| self.threads[run].is_running())
            .collect()
    }

    /// Whether a run has more than `most_backlog` items of uncompared output, or a deep call stack. Either suggests
    /// that the product has infinitely many nodes.
    pub fn has_diverged(&self, most_backlog: usize) -> bool {
        (self.threads.iter())
            .any(|thread| thread.backlog() > most_backlog || thread.depth() > MAX_DEPTH)
    }

    /// The amount of each run's output that has not been compared yet.
    pub fn backlogs(&self) -> Vec<usize> {
        self.threads.iter().map(Thread::backlog).collect()
    }

    /// One term for each argument: the value of a number, or the length of an array.
    pub fn scalars(&self) -> impl Iterator<Item = (Term, Kind)> {
        self.arguments.iter().map(|argument| match *argument {
            Unknown::Number(term, proofmark_ir::Scalar::Float(_)) => (term, Kind::Float),
            Unknown::Number(term, _) | Unknown::Array(_, term) => (term, Kind::Integer),
            Unknown::Matrix(_, length, _) => (length, Kind::Integer),
            _ => (0.into(), Kind::Integer),
        })
    }

    /// The names of the arguments and of their parts, such as `m[1]`, given those of the parameters.
    pub fn argument_names(&self, mut names: Vec<String>) -> Vec<String> {
        for (name, argument) in names.clone().iter().zip(&self.arguments) {
            let parts: Vec<_> = match argument {
                Unknown::Structs(_, numbers) => (numbers.iter())
                    .map(|(offset, part)| (*part, format!("{name}@{offset}")))
                    .collect(),
                Unknown::Pointers(rows) => (rows.iter().flatten().enumerate())
                    .map(|(index, part)| (*part, format!("{name}[{index}]")))
                    .collect(),
                _ => Vec::new(),
            };
            for (part, name) in parts {
                names.resize(names.len().max(part + 1), String::new());
                names[part] = name;
            }
        }
        // A struct that is returned lies in the object after the last argument.
        if names.len() == self.arguments.len() && !names.is_empty() {
            names.push("result".into());
        }
        names
    }

    /// The array arguments as they were passed: each one's position, and its length.
    pub(crate) fn arrays(&self) -> impl Iterator<Item = (usize, &Array, Term)> {
        self.arguments
            .iter()
            .enumerate()
            .filter_map(|(position, argument)| match argument {
                Unknown::Array(array, length) | Unknown::Matrix(array, length, _) => {
                    Some((position, array, *length))
                }
                _ => None,
            })
    }
}
