//! A `[[property]]`: its contract, which `Prepare` makes, and its verdict for one submission.
//!
//! The order is that of the equivalence proof: undefined behaviour on the samples, the real binary on them, and then
//! the search, whose suspects are replayed.

mod native;

use std::cell::OnceCell;

use proofmark_analysis::{Attempted, Brief, PropertyRequest, Request, Runs};
use proofmark_course::{Args, Digest, Files, Input};
use proofmark_function::Contract;
use proofmark_plan::verdict::{Proof, Refutation};
use proofmark_plan::{Method, Remark};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::brief::Known;
use crate::suspicion::example;
use crate::workbench::once;
use crate::{Binary, JobError, Workbench, driver};
use native::Native;

const SAMPLES: usize = 200;

/// A property as `Prepare` stores it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Property {
    contract: Contract,
    /// Admitted values of `forall`, the smallest first: a `Vec<Args>`, as JSON.
    samples: Digest,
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
        properties.push(Property { contract, samples });
    }
    Ok(Ok(properties))
}

/// What the teacher should know: that a property admits nothing, or that the reference breaks it.
pub(crate) fn remarks(bench: &Workbench, properties: &[Property]) -> Result<Vec<Remark>, JobError> {
    let (mut remarks, reference) = (Vec::new(), Judge::new(bench, &bench.assignment.reference));
    for property in properties {
        let interface = &property.contract.interface;
        if property.samples(bench)?.is_empty() {
            let what = "no values that it admits could be generated; correct or simplify it";
            remarks.push(interface.mistake("requires", what));
        } else if let Err(Proof::Refuted(refutation)) = reference.screen(property)? {
            let (cause, example) = (refutation.message, example(&refutation.witness)?);
            let what = format!(
                "the reference itself breaks it: {cause}; submissions that do so lose points, so correct it \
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
    brief: OnceCell<Known<Box<Brief>>>,
    binary: OnceCell<Binary>,
}

/// A program that no sample refutes.
struct Screened<'b> {
    native: Native<'b>,
    brief: Brief,
}

impl<'b> Judge<'b> {
    pub fn new(bench: &'b Workbench<'b>, files: &'b Files) -> Self {
        Self {
            bench,
            files,
            brief: OnceCell::new(),
            binary: OnceCell::new(),
        }
    }

    /// Fails with the verdict, if the samples give one.
    fn screen<'s>(
        &'s self,
        property: &'s Property,
    ) -> Result<Result<Screened<'s>, Proof>, JobError> {
        let (bench, unknown) = (self.bench, |cause| Ok(Err(Proof::Unknown { cause })));
        let brief = match once(&self.brief, || bench.brief(self.files, &[], &[]))? {
            Ok(brief) => Brief {
                contract: Some(property.contract.clone()),
                pool: property.samples(bench)?,
                ..*brief.clone()
            },
            Err(cause) => return unknown(cause.clone()),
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
        Ok(match self.verdict(found, &mut native, &brief)? {
            Some(proof) => Err(proof),
            None => Ok(Screened { native, brief }),
        })
    }

    pub fn decide(&self, property: &Property, methods: &[Method]) -> Result<Proof, JobError> {
        let Screened { mut native, brief } = match self.screen(property)? {
            Ok(screened) => screened,
            Err(proof) => return Ok(proof),
        };
        let request = Request::Prove(Box::new(brief.clone()), methods.to_vec());
        let attempted: Attempted =
            match self.bench.analyse(&request, brief.settings.budget.proof)? {
                Ok(attempted) => attempted,
                Err(cause) => return Ok(Proof::Unknown { cause }),
            };
        if let Some(fault) = &attempted.fault {
            return Ok(Proof::Refuted(fault.into()));
        }
        for inputs in [&attempted.suspects, &attempted.every_input] {
            let found = native.search(inputs, false)?;
            if let Some(proof) = self.verdict(found, &mut native, &brief)? {
                return Ok(proof);
            }
        }
        Ok(match attempted.proof {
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

    /// `None` if the real binary passed.
    fn verdict(
        &self,
        found: Known<Option<Refutation>>,
        native: &mut Native,
        brief: &Brief,
    ) -> Result<Option<Proof>, JobError> {
        let refutation = match found {
            Ok(Some(refutation)) => refutation,
            Ok(None) => return Ok(None),
            Err(cause) => return Ok(Some(Proof::Unknown { cause })),
        };
        let request = PropertyRequest::Shrink(brief.clone(), refutation.witness.clone());
        let smaller = match ask(self.bench, request)? {
            Ok(smaller) => native.search(&[smaller], false)?.unwrap_or_default(),
            Err(_) => None,
        };
        Ok(Some(Proof::Refuted(smaller.unwrap_or(refutation))))
    }
}
