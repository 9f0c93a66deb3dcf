//! Compares the two runs once both have ended.

use proofmark_function::Kind;

use super::HeapProduct;
use super::machine::{DIFFERS, INVALID_INPUT, Machine, Step, Stop};
use super::matching::Matching;
use super::state::{Footprint, Goal, PROGRAMS, REFERENCE, Value};
use crate::Rejection;

impl Machine<'_, '_> {
    /// Raises an alarm unless the runs have reached their goal, or the input is invalid.
    pub fn compare_results(&mut self) -> Step {
        if self.state.goal == Goal::Whole && self.ignores_trailing_space() {
            for run in &mut self.state.runs {
                while run.output.pop_if(|token| token.is_space()).is_some() {}
            }
        }
        self.cancel_output()?;
        let mut matching = Matching::new(&self.state, self.node());
        let results = PROGRAMS.map(|side| self.state.runs[side].result);
        let are_alike = match self.state.goal {
            Goal::Whole => self.match_whole(&mut matching, results),
            Goal::Pair(footprint) => self.match_pair(&mut matching, results, footprint),
        };
        let strategy = self.product.strategy;
        match (self.state.goal, self.state.has_overflowed) {
            // Reading the result uses the value.
            (Goal::Whole, _) if matching.is_poisoned => return Err(INVALID_INPUT),
            (_, true) if matching.is_poisoned && strategy.may_poison => return Ok(()),
            (_, true) if matching.is_poisoned => {
                // This rejects the strategy, and is not to be reported as a possible overflow.
                self.state.has_overflowed = false;
                return Err(Stop::Alarm(HeapProduct::POISONED));
            }
            (_, true) => return Err(Stop::Alarm(Rejection::MayOverflow)),
            (_, false) => {}
        }
        let has_output = self.state.runs.iter().any(|run| !run.output.is_empty());
        if !are_alike || matching.is_poisoned || has_output || !self.path.entails(matching.equal)? {
            return Err(DIFFERS);
        }
        if let (Goal::Pair(_), Value::Number(result, _)) = (self.state.goal, results[REFERENCE])
            && !self.path.entails(strategy.results.contains(result))?
        {
            return Err(Stop::Alarm(HeapProduct::RESULT_OUT_OF_RANGE));
        }
        Ok(())
    }

    /// Matches what [`proofmark_function`] writes as the result of a call.
    fn match_whole(&self, matching: &mut Matching, results: [Value; 2]) -> bool {
        let interface = self.product.interface;
        let (mut are_alike, target) = match interface.result {
            None => (true, None),
            Some(Kind::Nodes(_)) => (matching.structures(results), None),
            Some(Kind::Into { position, .. }) => (true, Some(position)),
            Some(_) => (matching.numbers(results), None),
        };
        let pinned = (interface.parameters.iter().enumerate())
            .filter(|(_, it)| it.kind.is_pointer() && !interface.consumes(it));
        for (index, (position, _)) in pinned.enumerate() {
            let roots = PROGRAMS.map(|side| self.state.runs[side].pins[index]);
            let earlier = matching.pairs.len();
            are_alike &= roots == [Value::Dangling; 2] || matching.structures(roots);
            if target == Some(position) {
                are_alike &= match results {
                    [Value::Pointer(a, 0), Value::Pointer(b, 0)]
                    | [Value::Last(a), Value::Last(b)] => {
                        matching.pairs[earlier..].contains(&[a, b])
                    }
                    _ => results == [Value::Null; 2],
                };
            }
        }
        are_alike
    }

    fn match_pair(
        &self,
        matching: &mut Matching,
        results: [Value; 2],
        footprint: Footprint,
    ) -> bool {
        let handles = PROGRAMS.map(|side| {
            let pin = self.state.runs[side].pins.first();
            pin.copied().unwrap_or(results[side])
        });
        (footprint != Footprint::Rebuilt || matching.structures(handles) && !matching.is_shared)
            && (!matches!(results[REFERENCE], Value::Number(..)) || matching.numbers(results))
    }
}
