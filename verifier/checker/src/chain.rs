//! Proof through a stepping stone, which is another student's program: the stone is equivalent to the reference, and
//! the submission is equivalent to the stone.
//!
//! The second link covers only the inputs on which the stone ends without undefined behaviour. The first link shows
//! that every valid input is one of those, provided that it has no assumptions. The submission is then equivalent to
//! the reference, provided that the `[output]` rule is transitive. The chain has the assumptions of its second link.

use proofmark_model::Input;
use proofmark_model::settings::Output;
use proofmark_model::verdict::Assumption;
use proofmark_product::{Rejection, Task};
use proofmark_smt::Budget;

use crate::{Certificate, Chain};

/// Whether output comparison is transitive.
pub fn is_transitive(output: &Output) -> bool {
    output.float_tolerance.is_none() && output.checker.is_none()
}

pub(crate) fn check(
    task: &Task,
    chain: &Chain,
    budget: &Budget,
    native_runs: &mut Vec<Input>,
) -> Result<Vec<Assumption>, Rejection> {
    let refuse = |why| Err(Rejection::Incomplete(why));
    if !is_transitive(task.output) {
        return refuse("the output rule is not transitive");
    }
    let is_chain = |link: &Certificate| matches!(link, Certificate::Chain(_));
    // The second link may not be exhaustive. Such a proof holds only once the real binary has passed its native runs,
    // and that was done only for the stone.
    if is_chain(&chain.first) || is_chain(&chain.second) || chain.second == Certificate::Exhaustive
    {
        return refuse("a chain cannot have such a link");
    }
    let source = chain.source.as_ref();
    let Some(source) = source.filter(|source| source.digest() == chain.stone) else {
        return refuse("the stone that the chain names is not at hand");
    };
    let Some(stone) = source.lower() else {
        return refuse("the stone cannot be analysed");
    };
    let link = |reference, submission, certificate: &Certificate| {
        let task = Task {
            reference,
            submission,
            ..*task
        };
        // An input on which a link fails is evidence about the stone, so it must not be reported as a witness against
        // the submission.
        crate::check(&task, certificate.clone(), budget).map_err(|rejection| match rejection {
            Rejection::Input(_) => Rejection::Incomplete("a link of the chain does not hold"),
            other => other,
        })
    };
    match link(task.reference, &stone, &chain.first) {
        Ok(first) if first.assumes.is_empty() => {
            *native_runs = first.native_runs;
            let assumes = link(&stone, task.submission, &chain.second)?.assumes;
            match assumes.contains(&Assumption::ExactArithmetic) {
                // That the stone computes with floats does not make a difference from the reference one of rounding.
                true => refuse("a chain cannot have such a link"),
                false => Ok(assumes),
            }
        }
        Ok(_) | Err(Rejection::MayOverflow) => {
            refuse("the stone's own proof rests on an assumption")
        }
        Err(rejection) => Err(rejection),
    }
}
