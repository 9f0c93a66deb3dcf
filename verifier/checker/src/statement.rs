//! The statement to be proved, built from the preprocessed sources and the assignment's settings.
//!
//! A proof of the wrong statement is worth nothing, so this is trusted code like the rules themselves.

use proofmark_ctd::InputGrammar;
use proofmark_function::{Contract, Fact};
use proofmark_ir::{Dialect, Program, Unit, Unsupported, lower};
use proofmark_model::settings::Output;
use proofmark_model::{Grammars, OutputRule, ResultParts, Settings};
use proofmark_product::{Domain, Task};

/// Everything that a proof depends on.
#[derive(Clone, Copy)]
pub struct Statement<'s> {
    pub settings: &'s Settings,
    pub reference: &'s [Unit],
    pub submission: &'s [Unit],
    /// What says which inputs of a whole program are valid.
    pub grammar: Option<&'s Grammars>,
    pub result_parts: &'s ResultParts,
    /// If this is the contract of a property, the statement is that property.
    pub contract: Option<&'s Contract>,
}

/// A placeholder for a reference that cannot be parsed. Every run of it is unsupported.
fn unparsed(cause: Unsupported) -> Program {
    Program {
        lines: vec![cause.line.clone()],
        unfaithful: Some(cause),
        ..Program::default()
    }
}

impl Statement<'_> {
    /// The lowered submission, or the reason why the IR would not mean what the source means.
    pub fn submission(&self) -> Result<Program, String> {
        let dialect = Dialect::of(&self.settings.build.flags);
        let submission = lower(self.submission, &dialect).map_err(|cause| cause.to_string())?;
        let submission = self.as_started(submission);
        match &submission.unfaithful {
            Some(cause) => Err(cause.to_string()),
            None => Ok(submission),
        }
    }

    fn as_started(&self, program: Program) -> Program {
        match self.contract.map(|contract| &contract.interface) {
            Some(interface) if interface.claim.is_some() => program.without_main(),
            Some(interface) => program.without_main().starting_in(&interface.name),
            None if self.grammar.is_some() => program.starting_in("main"),
            None => program,
        }
    }

    /// What the `[shape]` table asks for, beyond what every shape covers.
    pub fn shape_facts(&self) -> Result<Vec<Fact>, String> {
        let (contract, shape) = (self.contract.zip(self.settings.shape.as_ref()))
            .ok_or("the assignment has no `[shape]` table")?;
        contract.interface.facts(&shape.ensures)
    }

    /// Lowers both programs, and calls `analyse` on the task. The error says why the task cannot be built.
    pub fn with_task<T>(&self, analyse: impl FnOnce(&Task) -> T) -> Result<T, String> {
        let submission = self.submission()?;
        let grammar = (self.grammar.map(InputGrammar::parse).transpose())
            .map_err(|error| error.to_string())?;
        let contract = self.contract.map(Contract::lower).transpose()?;
        let domain = match (self.contract.zip(contract.as_ref()), &grammar) {
            (Some((stated, contract)), _) => Domain::Calls {
                interface: &stated.interface,
                contract,
            },
            (None, Some(grammar)) => Domain::Program(grammar),
            (None, None) => Domain::Tests,
        };
        let claim = (self.contract).and_then(|stated| stated.interface.claim.as_deref());
        let (mut lowered, unprinted);
        let (reference, output) = match claim.zip(contract.as_ref()) {
            Some((claim, contract)) => {
                if let Some(cause) = claim.ambiguity(contract, Some(&submission)) {
                    return Err(cause);
                }
                unprinted = Output::default();
                (contract, &unprinted)
            }
            None => {
                let dialect = Dialect::of(&self.settings.build.flags);
                lowered = self.as_started(lower(self.reference, &dialect).unwrap_or_else(unparsed));
                // The reference's file may have the same name as the student's, and a message must say whose line it
                // means.
                lowered.rename_files(|_| "the reference".to_owned());
                (&lowered, &self.settings.output)
            }
        };
        let rule = OutputRule::new(output).map_err(|error| error.to_string())?;
        Ok(analyse(&Task {
            reference,
            submission: &submission,
            domain,
            property: claim.map(|claim| &claim.tested),
            output,
            rule: &rule,
            result_parts: self.result_parts,
            limits: self.settings.limits,
            is_exact: false,
        }))
    }
}
