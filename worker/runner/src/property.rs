//! Prepares the contract of a `[[property]]`, and decides the property for one submission.
//!
//! The order is that of the equivalence proof: undefined behaviour on the samples, the real binary on them, and then
//! the search, whose suspects are replayed. Values on which the reference breaks the property in the same way refute
//! nothing.

mod largest;
mod native;

use std::cell::OnceCell;

use proofmark_analysis::{
    AnalysisInput, ProofOutcome, PropertyRequest, Request, Runs, is_oversized,
};
use proofmark_function::Contract;
use proofmark_model::verdict::{Proof, Reason, Refutation};
use proofmark_model::{Args, Digest, Files, Input, Method};
use proofmark_plan::Remark;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::brief::Known;
use crate::largest::Largest;
use crate::suspicion::example;
use crate::workbench::once;
use crate::{Binary, JobError, Workbench, driver};
pub(crate) use largest::add_largest;
use native::Native;

const SAMPLES: usize = 200;

/// A property as `Prepare` stores it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Property {
    pub contract: Contract,
    /// Admitted values of `forall`, the smallest first: a `Vec<Args>`, as JSON.
    samples: Digest,
    /// This is absent if an earlier version prepared the assignment.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    largest: Option<Largest>,
}

/// The assignment's properties, or the teacher's mistake.
pub(crate) fn prepare(
    bench: &Workbench,
    with_inputs: bool,
) -> Result<Result<Vec<Property>, String>, JobError> {
    let mut properties = Vec::new();
    for stated in &bench.assignment.settings.properties {
        let contract = match driver::property_contract(bench, stated)? {
            Ok(contract) => contract,
            Err(mistake) => return Ok(Err(mistake)),
        };
        let samples = match with_inputs {
            true => driver::samples(bench, &contract, SAMPLES)?,
            false => Vec::new(),
        };
        let samples = bench.blobs.put_json(&samples)?;
        properties.push(Property {
            contract,
            samples,
            largest: None,
        });
    }
    Ok(Ok(properties))
}

/// Warns the teacher if a property admits no values, or if the reference violates it.
pub(crate) fn remarks(bench: &Workbench, properties: &[Property]) -> Result<Vec<Remark>, JobError> {
    let (mut remarks, reference) = (Vec::new(), Judge::new(bench, &bench.assignment.reference));
    for property in properties {
        let interface = &property.contract.interface;
        let samples = property.samples(bench)?;
        if samples.is_empty() {
            let what = "no values that it admits could be generated; correct or simplify it";
            remarks.push(interface.mistake("requires", what));
        } else if let Err(Proof::Refuted(refutation)) = reference.screen(property, samples)? {
            let (cause, example) = (refutation.message, example(&refutation.witness)?);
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

    fn samples(&self, bench: &Workbench) -> Result<Vec<Input>, JobError> {
        let samples: Vec<Args> = bench.blobs.get_json(self.samples)?;
        Ok(samples.into_iter().map(Input::Call).collect())
    }
}

fn ask<Reply: DeserializeOwned>(
    bench: &Workbench,
    request: PropertyRequest,
) -> Result<Known<Reply>, JobError> {
    let request = Request::Property(Box::new(request));
    let reply = bench.analyse(&request, bench.assignment.settings.budget.proof)?;
    Ok(reply.flatten())
}

/// Decides the properties of one program.
pub(crate) struct Judge<'b> {
    bench: &'b Workbench<'b>,
    files: &'b Files,
    brief: OnceCell<Known<Box<AnalysisInput>>>,
    binary: OnceCell<Binary>,
    reference: OnceCell<Box<Judge<'b>>>,
}

/// A program that no sample refutes.
struct Screened<'b> {
    native: Native<'b>,
    brief: AnalysisInput,
}

impl<'b> Judge<'b> {
    pub fn new(bench: &'b Workbench<'b>, files: &'b Files) -> Self {
        Self {
            bench,
            files,
            brief: OnceCell::new(),
            binary: OnceCell::new(),
            reference: OnceCell::new(),
        }
    }

    fn reference(&self) -> &Self {
        let reference = || Box::new(Self::new(self.bench, &self.bench.assignment.reference));
        self.reference.get_or_init(reference)
    }

    fn brief(
        &self,
        property: &Property,
        samples: Vec<Input>,
    ) -> Result<Known<AnalysisInput>, JobError> {
        let brief = once(&self.brief, || self.bench.brief(self.files, &[], &[]))?;
        Ok(brief.clone().map(|brief| AnalysisInput {
            contract: Some(property.contract.clone()),
            pool: samples,
            ..*brief
        }))
    }

    /// Runs the samples. If they already give a verdict, that is the inner error.
    fn screen<'s>(
        &'s self,
        property: &'s Property,
        samples: Vec<Input>,
    ) -> Result<Result<Screened<'s>, Proof>, JobError> {
        let (bench, unknown) = (self.bench, |cause| Ok(Err(Proof::Unknown { cause })));
        let brief = match self.brief(property, samples)? {
            Ok(brief) => brief,
            Err(cause) => return unknown(cause),
        };
        let runs: Runs = match ask(bench, PropertyRequest::Screen(brief.clone()))? {
            Ok(runs) => runs,
            Err(cause) => return unknown(cause),
        };
        if let Some(fault) = &runs.fault {
            return Ok(Err(Proof::Refuted(fault.into())));
        }
        let binary = once(&self.binary, || bench.rebuild(self.files))?;
        let mut native = Native::new(bench, &property.contract, binary)?;
        let found = native.search(&brief.pool, true)?;
        Ok(match self.verdict(property, found, &mut native, &brief)? {
            Some(proof) => Err(proof),
            None => Ok(Screened { native, brief }),
        })
    }

    pub fn decide(&self, property: &Property, methods: &[Method]) -> Result<Proof, JobError> {
        let samples = property.samples(self.bench)?;
        let shared = match self.decide_from(property, samples.clone(), methods)? {
            Proof::Refuted(refutation) if self.is_shared(property, &refutation)? => refutation,
            proof => return Ok(proof),
        };
        // The submission may have a bug of its own on values where the reference is right.
        if let Ok(brief) = self.reference().brief(property, samples)?
            && let Ok(samples) = ask(self.bench, PropertyRequest::Unbroken(brief))?
            && let Proof::Refuted(own) = self.decide_from(property, samples, methods)?
            && !self.is_shared(property, &own)?
        {
            return Ok(Proof::Refuted(own));
        }
        let values = example(&shared.witness)?;
        Ok(Proof::Unknown {
            cause: format!(
                "it breaks the property, but so does the reference, on {values}: {}",
                shared.message
            ),
        })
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
        let Screened { mut native, brief } = match self.screen(property, samples)? {
            Ok(screened) => screened,
            Err(proof) => return Ok(proof),
        };
        let request = Request::Prove(Box::new(brief.clone()), methods.to_vec());
        let attempted: ProofOutcome =
            match self.bench.analyse(&request, brief.settings.budget.proof)? {
                Ok(attempted) => attempted,
                Err(cause) => return Ok(Proof::Unknown { cause }),
            };
        if let Some(fault) = &attempted.fault {
            return Ok(Proof::Refuted(fault.into()));
        }
        for inputs in [&attempted.suspects, &attempted.every_input] {
            let found = native.search(inputs, false)?;
            if let Some(proof) = self.verdict(property, found, &mut native, &brief)? {
                return Ok(proof);
            }
        }
        let proof = self.conclude(property, &mut native, &brief, attempted.proof)?;
        Ok(match proof {
            Proof::Bounded { .. } if brief.pool.is_empty() => Proof::Unknown {
                cause: "no values that its `requires` admits could be generated".into(),
            },
            Proof::Bounded { bound, .. } => Proof::bounded(
                (bound.replace("no difference on the tests or", "no violation on"))
                    .replace("no difference", "no violation"),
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
        let binary = once(&self.binary, || self.bench.rebuild(self.files))?;
        Native::new(self.bench, &property.contract, binary)?.search(inputs, false)
    }

    /// Turns the result of a native search into a verdict with a shrunk witness. Returns `None` if the real binary
    /// passed.
    fn verdict(
        &self,
        property: &Property,
        found: Known<Option<Refutation>>,
        native: &mut Native,
        brief: &AnalysisInput,
    ) -> Result<Option<Proof>, JobError> {
        let refutation = match found {
            Ok(Some(refutation)) => refutation,
            Ok(None) => return Ok(None),
            Err(cause) => return Ok(Some(Proof::Unknown { cause })),
        };
        if is_oversized(&refutation.witness) {
            return Ok(Some(Proof::Refuted(refutation)));
        }
        let request = PropertyRequest::Shrink(brief.clone(), refutation.witness.clone());
        let smaller = match ask(self.bench, request)? {
            Ok(smaller) => native.search(&[smaller], false)?.unwrap_or_default(),
            Err(_) => None,
        };
        let is_reference = *self.files == self.bench.assignment.reference;
        Ok(Some(Proof::Refuted(match smaller {
            Some(smaller) if is_reference || !self.is_shared(property, &smaller)? => smaller,
            _ => refutation,
        })))
    }
}
