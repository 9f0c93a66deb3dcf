//! Prepares the contract of a `[[property]]`, and decides the property for one submission.
//!
//! The order is that of the equivalence proof: undefined behaviour on the samples, the real binary on them, and then
//! the search, whose suspects are replayed. Values on which the reference breaks the property in the same way refute
//! nothing.

mod largest;
mod native;

use std::cell::OnceCell;

use proofmark_model::verdict::{Proof, Reason, Refutation};
use proofmark_model::{Args, Files, Input, Method, Obstacle};
use proofmark_plan::Remark;
use proofmark_search::request::{Prove, ScreenProperty, ShrinkViolation, Unviolated};
use proofmark_search::{AnalysisInput, Request, is_oversized};

use crate::analysis_input::Known;
use crate::job_context::once;
use crate::prepared::Property;
use crate::suspicion::example;
use crate::{Binary, JobContext, JobError, driver};
pub(crate) use largest::add_largest;
use native::Native;

const SAMPLES: usize = 200;

/// The assignment's properties, or the teacher's mistake.
pub(crate) fn prepare(
    context: &JobContext,
    with_inputs: bool,
) -> Result<Result<Vec<Property>, String>, JobError> {
    let mut properties = Vec::new();
    for stated in &context.assignment.settings.properties {
        let contract = match driver::property_contract(context, stated)? {
            Ok(contract) => contract,
            Err(mistake) => return Ok(Err(mistake)),
        };
        let samples = match with_inputs {
            true => driver::samples(context, &contract, SAMPLES)?,
            false => Vec::new(),
        };
        let samples = context.blobs.put_json(&samples)?;
        properties.push(Property {
            contract,
            samples,
            largest: None,
        });
    }
    Ok(Ok(properties))
}

/// Warns the teacher if a property admits no values, or if the reference violates it.
pub(crate) fn remarks(
    context: &JobContext,
    properties: &[Property],
) -> Result<Vec<Remark>, JobError> {
    let (mut remarks, reference) = (
        Vec::new(),
        Judge::new(context, &context.assignment.reference),
    );
    for property in properties {
        let interface = &property.contract.interface;
        let samples = property.samples(context)?;
        if samples.is_empty() {
            let what = "no values that it admits could be generated; correct or simplify it";
            remarks.push(interface.mistake("requires", what));
        } else if let Err(Proof::Refuted(refutation)) = reference.screen(property, samples)? {
            let (cause, example) = (refutation.message, example(&refutation.witness));
            let what = format!(
                "the reference itself breaks it: {cause}; submissions that do the same lose no points, so correct it \
                 or narrow `requires`\nvalues: {example}"
            );
            remarks.push(interface.mistake("ensures", what));
        }
    }
    Ok(remarks.into_iter().map(Remark::Plain).collect())
}

impl Property {
    pub fn name(&self) -> &str {
        &self.contract.interface.name
    }

    fn samples(&self, context: &JobContext) -> Result<Vec<Input>, JobError> {
        let samples: Vec<Args> = context.blobs.get_json(self.samples)?;
        Ok(samples.into_iter().map(Input::Call).collect())
    }
}

fn ask<T>(
    context: &JobContext,
    request: impl Request<Reply = Known<T>>,
) -> Result<Known<T>, JobError> {
    let reply = context.analyse(request, context.assignment.settings.budget.proof)?;
    Ok(reply.flatten())
}

/// Decides the properties of one program.
pub(crate) struct Judge<'b> {
    context: &'b JobContext<'b>,
    files: &'b Files,
    analysis_input: OnceCell<Known<AnalysisInput>>,
    binary: OnceCell<Binary>,
    reference: OnceCell<Box<Judge<'b>>>,
}

/// A program that no sample refutes.
struct Screened<'b> {
    native: Native<'b>,
    analysis_input: AnalysisInput,
}

impl<'b> Judge<'b> {
    pub fn new(context: &'b JobContext<'b>, files: &'b Files) -> Self {
        Self {
            context,
            files,
            analysis_input: OnceCell::new(),
            binary: OnceCell::new(),
            reference: OnceCell::new(),
        }
    }

    fn reference(&self) -> &Self {
        let reference = || Box::new(Self::new(self.context, &self.context.assignment.reference));
        self.reference.get_or_init(reference)
    }

    fn analysis_input(
        &self,
        property: &Property,
        samples: Vec<Input>,
    ) -> Result<Known<AnalysisInput>, JobError> {
        let analysis_input = once(&self.analysis_input, || {
            self.context.analysis_input(self.files, &[], &[])
        })?;
        Ok(analysis_input.clone().map(|analysis_input| AnalysisInput {
            contract: Some(property.contract.clone()),
            pool: samples,
            ..analysis_input
        }))
    }

    /// Runs the samples. If they already give a verdict, that is the inner error.
    fn screen<'s>(
        &'s self,
        property: &'s Property,
        samples: Vec<Input>,
    ) -> Result<Result<Screened<'s>, Proof>, JobError> {
        let context = self.context;
        let analysis_input = match self.analysis_input(property, samples)? {
            Ok(analysis_input) => analysis_input,
            Err(cause) => return Ok(Err(Proof::unknown(Obstacle::Unmodelled, cause))),
        };
        let request = ScreenProperty {
            analysis_input: analysis_input.clone(),
        };
        let runs = match context.analyse(request, analysis_input.settings.budget.proof)? {
            Ok(Ok(runs)) => runs,
            Ok(Err(cause)) => return Ok(Err(Proof::unknown(Obstacle::Unmodelled, cause))),
            Err(cause) => return Ok(Err(Proof::unknown(Obstacle::Budget, cause))),
        };
        if let Some(fault) = runs.faults.first() {
            return Ok(Err(Proof::Refuted(fault.into())));
        }
        let binary = once(&self.binary, || context.binary(self.files))?;
        let mut native = Native::new(context, &property.contract, binary)?;
        let found = native.search(&analysis_input.pool, true)?;
        Ok(
            match self.verdict(property, found, &mut native, &analysis_input)? {
                Some(proof) => Err(proof),
                None => Ok(Screened {
                    native,
                    analysis_input,
                }),
            },
        )
    }

    pub fn decide(&self, property: &Property, methods: &[Method]) -> Result<Proof, JobError> {
        let samples = property.samples(self.context)?;
        let shared = match self.decide_from(property, samples.clone(), methods)? {
            Proof::Refuted(refutation) if self.is_shared(property, &refutation)? => refutation,
            proof => return Ok(proof),
        };
        // The submission may have a bug of its own on values where the reference is right.
        if let Ok(analysis_input) = self.reference().analysis_input(property, samples)?
            && let Ok(samples) = ask(self.context, Unviolated { analysis_input })?
            && let Proof::Refuted(own) = self.decide_from(property, samples, methods)?
            && !self.is_shared(property, &own)?
        {
            return Ok(Proof::Refuted(own));
        }
        let values = example(&shared.witness);
        Ok(Proof::unknown(
            Obstacle::ReferenceFails,
            format!(
                "it breaks the property, but so does the reference, on {values}: {}",
                shared.message
            ),
        ))
    }

    /// Whether the reference breaks the property on the same values, and in the same way.
    fn is_shared(&self, property: &Property, refutation: &Refutation) -> Result<bool, JobError> {
        let is_fault = |reason| matches!(reason, Reason::Crash | Reason::UndefinedBehaviour);
        let samples = vec![refutation.witness.clone()];
        Ok(match self.reference().screen(property, samples)? {
            Err(Proof::Refuted(Refutation { reason, .. })) => {
                reason == refutation.reason || is_fault(reason) && is_fault(refutation.reason)
            }
            _ => false,
        })
    }

    fn decide_from(
        &self,
        property: &Property,
        samples: Vec<Input>,
        methods: &[Method],
    ) -> Result<Proof, JobError> {
        let Screened {
            mut native,
            analysis_input,
        } = match self.screen(property, samples)? {
            Ok(screened) => screened,
            Err(proof) => return Ok(proof),
        };
        let request = Prove {
            analysis_input: analysis_input.clone(),
            methods: methods.to_vec(),
        };
        let attempted = match self
            .context
            .analyse(request, analysis_input.settings.budget.proof)?
        {
            Ok(attempted) => attempted,
            Err(cause) => return Ok(Proof::unknown(Obstacle::Budget, cause)),
        };
        if let Some(fault) = &attempted.fault {
            return Ok(Proof::Refuted(fault.into()));
        }
        for inputs in [&attempted.suspects, &attempted.every_input] {
            let found = native.search(inputs, false)?;
            if let Some(proof) = self.verdict(property, found, &mut native, &analysis_input)? {
                return Ok(proof);
            }
        }
        let proof = self.conclude(property, &mut native, &analysis_input, attempted.proof)?;
        Ok(match proof {
            Proof::Bounded { .. } if analysis_input.pool.is_empty() => Proof::unknown(
                Obstacle::NoValidInput,
                "no values that its `requires` admits could be generated",
            ),
            proof => proof,
        })
    }

    /// Finds the first of these admitted values on which the real binary violates the property, without shrinking it.
    pub fn run_natively(
        &self,
        property: &Property,
        inputs: &[Input],
    ) -> Result<Known<Option<Refutation>>, JobError> {
        let binary = once(&self.binary, || self.context.binary(self.files))?;
        Native::new(self.context, &property.contract, binary)?.search(inputs, false)
    }

    /// Turns the result of a native search into a verdict with a shrunk witness. Returns `None` if the real binary
    /// passed.
    fn verdict(
        &self,
        property: &Property,
        found: Known<Option<Refutation>>,
        native: &mut Native,
        analysis_input: &AnalysisInput,
    ) -> Result<Option<Proof>, JobError> {
        let refutation = match found {
            Ok(Some(refutation)) => refutation,
            Ok(None) => return Ok(None),
            Err(cause) => return Ok(Some(Proof::unknown(Obstacle::Unconfirmed, cause))),
        };
        if is_oversized(&refutation.witness) {
            return Ok(Some(Proof::Refuted(refutation)));
        }
        let request = ShrinkViolation {
            analysis_input: analysis_input.clone(),
            input: refutation.witness.clone(),
        };
        let smaller = match ask(self.context, request)? {
            Ok(smaller) => native.search(&[smaller], false)?.unwrap_or_default(),
            Err(_) => None,
        };
        let is_reference = *self.files == self.context.assignment.reference;
        Ok(Some(Proof::Refuted(match smaller {
            Some(smaller) if is_reference || !self.is_shared(property, &smaller)? => smaller,
            _ => refutation,
        })))
    }
}
