//! Differences that do not stop the search: rounding, and answers that most of the class shares.
//!
//! This only steers the search. The runner decides again, on the real binaries, what refutes.

use proofmark_ir::{Dialect, Program, Unit, lower};
use proofmark_model::Input;
use proofmark_product::Task;
use proofmark_smt::Budget;
use serde::{Deserialize, Serialize};

use crate::AnalysisInput;
use crate::rounding::{self, Difference, Origin};

/// The programs of a class that vote on a disputed input.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Classmates {
    pub programs: Vec<Vec<Unit>>,
    /// How many must give an answer for it to be the class's.
    pub majority: usize,
}

#[derive(Default)]
pub(super) struct Excuses {
    classmates: Vec<Program>,
    majority: usize,
    /// Whether the runner has excused a difference already.
    is_known: bool,
    /// Whether it has excused one that is more than rounding.
    is_beyond_rounding: bool,
    rounding: Option<Input>,
    disputed: Option<Input>,
}

impl Excuses {
    pub fn after_one(
        analysis_input: &AnalysisInput,
        classmates: &Classmates,
        is_only_rounding: bool,
    ) -> Self {
        let dialect = Dialect::of(&analysis_input.settings.build.flags);
        let programs = classmates.programs.iter();
        Self {
            classmates: programs
                .filter_map(|units| lower(units, &dialect).ok())
                .collect(),
            majority: classmates.majority,
            is_known: true,
            is_beyond_rounding: !is_only_rounding,
            ..Self::default()
        }
    }

    /// Whether the programs are known to differ, so that no proof can succeed.
    pub fn rule_out_proof(&self) -> bool {
        self.is_known || self.rounding.is_some() || self.disputed.is_some()
    }

    /// Whether that holds for a proof in exact arithmetic too.
    pub fn rule_out_exact_proof(&self) -> bool {
        self.is_beyond_rounding || self.disputed.is_some()
    }

    /// The first input of each kind.
    pub fn examples(self) -> impl Iterator<Item = Input> {
        self.rounding.into_iter().chain(self.disputed)
    }

    /// Whether the wrong answer on this input is excused.
    pub fn cover(&mut self, task: &Task, input: &Input, budget: &Budget) -> bool {
        if task.property.is_some() {
            return false;
        }
        let output = |program| rounding::output(task, program, input, None, budget).ok();
        let Some((expected, actual)) = output(task.reference).zip(output(task.submission)) else {
            return false;
        };
        let Some(difference) = Difference::first(task, input, &expected, &actual) else {
            // It is the exit status that differs.
            return false;
        };
        let origin = rounding::explain(task, true, &difference, budget);
        if origin == Origin::TurnedBranch && !self.is_beyond_rounding {
            (self.is_beyond_rounding, self.rounding) = (true, None);
        }
        if origin != Origin::Mistake {
            self.rounding.get_or_insert(difference.input);
            return true;
        }
        let answers = self.classmates.iter().filter_map(output);
        let agreeing = answers.filter(|answer| difference.is_shared_by(task, answer));
        let is_disputed =
            self.majority > 0 && agreeing.take(self.majority).count() == self.majority;
        if is_disputed {
            self.disputed.get_or_insert(difference.input);
        }
        is_disputed
    }
}
