//! Proof through a stepping stone: the stone does what the reference does, and the submission what the stone does.
//!
//! The second link speaks only of inputs on which the stone ends without undefined behaviour. The first link
//! shows that every valid input is one of those, provided that it assumes nothing. The two results then give
//! the third, provided that the `[output]` rule is transitive. What the second link assumes, the chain assumes.

use proofmark_course::Digest;
use proofmark_course::settings::Output;
use proofmark_ir::{Dialect, Program, Unit, lower};
use proofmark_plan::verdict::Assumption;
use proofmark_product::{Rejection, Task};
use proofmark_symbolic::Budget;
use serde::{Deserialize, Serialize};

use crate::Certificate;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chain {
    /// The [`StoneSource::digest`] of the stone.
    pub stone: Digest,
    /// Proves the stone against the reference.
    pub first: Certificate,
    /// Proves the submission against the stone.
    pub second: Certificate,
    /// It is a classmate's work, so no result keeps it. Whoever checks a kept chain supplies it again.
    #[serde(skip)]
    pub source: Option<StoneSource>,
}

/// A stone as the compiler sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoneSource {
    pub units: Vec<Unit>,
    pub flags: Vec<String>,
}

impl StoneSource {
    /// The hash of a JSON array of two arrays of strings: the units' texts, and the flags.
    pub fn digest(&self) -> Digest {
        let texts = Vec::from_iter(self.units.iter().map(Unit::text));
        Digest::of(
            serde_json::json!([texts, self.flags])
                .to_string()
                .as_bytes(),
        )
    }

    /// `None` unless the IR means what the stone means.
    pub fn lower(&self) -> Option<Program> {
        let program = lower(&self.units, &Dialect::of(&self.flags)).ok()?;
        program.unfaithful.is_none().then_some(program)
    }
}

/// Whether an output that passes for one that passes for the reference's always passes for the reference's.
pub fn is_transitive(output: &Output) -> bool {
    output.float_tolerance.is_none() && output.checker.is_none()
}

pub(crate) fn check(
    task: &Task,
    chain: &Chain,
    budget: &Budget,
) -> Result<Vec<Assumption>, Rejection> {
    let refuse = |why| Err(Rejection::Incomplete(why));
    if !is_transitive(task.output) {
        return refuse("the output rule is not transitive");
    }
    let is_chain = |link: &Certificate| matches!(link, Certificate::Chain(_));
    // An exhaustive proof holds only once the real binary has been run on every input, as the stone's was.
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
        // Such an input says something of the stone, which must not pass for a witness.
        crate::check(&task, certificate.clone(), budget).map_err(|rejection| match rejection {
            Rejection::Input(_) => Rejection::Incomplete("a link of the chain does not hold"),
            other => other,
        })
    };
    match link(task.reference, &stone, &chain.first) {
        Ok(first) if first.assumes.is_empty() => {
            Ok(link(&stone, task.submission, &chain.second)?.assumes)
        }
        Ok(_) | Err(Rejection::MayOverflow) => {
            refuse("the stone's own proof rests on an assumption")
        }
        Err(rejection) => Err(rejection),
    }
}
