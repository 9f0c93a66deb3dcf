//! Every request that the runner can put to the analysis: its fields, the type of its reply, and how it is answered.
//!
//! A reply of the type `Result<_, String>` fails with a teacher's mistake, or with the cause of an `unknown`.

use std::collections::BTreeMap;

use proofmark_function::{Contract, Interface, Progress, Refusal};
use proofmark_ir::Unit;
use proofmark_model::verdict::{Finding, Proof, Warning};
use proofmark_model::{Args, Input, InputSource, Method, Rules, settings};
use proofmark_similarity::{Graph, Lines, Profile, structure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{
    Admitted, AnalysisInput, Authored, Checked, Classmates, CompiledProgram, Confirmed, Coverage,
    Difference, Generated, Goal, Judgement, Observed, Origin, ProofOutcome, Runs, ShapeOutcome,
    ShapeViolation, Sizes, Stone, Texts, Values, check, function, largest, outputs, proof,
    property, recheck, reference, rounding, rules, screening, shape, similarity, stones, warnings,
};

pub trait Request: Into<AnyRequest> {
    type Reply: Serialize + DeserializeOwned;
    const WORK: Work;

    fn answer(self) -> Self::Reply;
}

/// What a request mostly spends its time on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    Interpret,
    Search,
    Compare,
    Other,
}

macro_rules! requests {
    ($(
        $(#[$doc:meta])*
        $work:ident $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty),* $(,)? } -> $reply:ty $answer:block
    )*) => {
        /// A request as it is sent.
        #[derive(Debug, Serialize, Deserialize)]
        pub enum AnyRequest {
            $($name(Box<$name>),)*
        }

        impl AnyRequest {
            /// The reply, as JSON.
            pub(crate) fn answer(self) -> serde_json::Result<Vec<u8>> {
                match self {
                    $(Self::$name(request) => serde_json::to_vec(&request.answer()),)*
                }
            }
        }

        $(
            $(#[$doc])*
            #[derive(Debug, Serialize, Deserialize)]
            pub struct $name {
                $($(#[$field_doc])* pub $field: $type,)*
            }

            impl From<$name> for AnyRequest {
                fn from(request: $name) -> Self {
                    Self::$name(Box::new(request))
                }
            }

            impl Request for $name {
                type Reply = $reply;
                const WORK: Work = Work::$work;

                fn answer(self) -> $reply {
                    let Self { $($field),* } = self;
                    $answer
                }
            }
        )*
    };
}

requests! {
    Other JudgeRules { program: CompiledProgram, rules: Rules } -> Judgement {
        rules::judge(&program, &rules)
    }

    // The `check` and `proof` jobs.

    Search Check { analysis_input: AnalysisInput } -> Checked {
        check(&analysis_input)
    }
    /// The advice alone, for a submission whose `Check` ran out of time or memory.
    Other Warnings { units: Vec<Unit> } -> Vec<Warning> {
        warnings::of(&units)
    }
    /// The runs with which `Check` begins, for a proof that follows no `check` job.
    Interpret Screen { analysis_input: AnalysisInput } -> Runs {
        screening::screen(&analysis_input)
    }
    /// Like `Screen`, for further inputs. It stops at the first fault, and uses the proof's budget.
    Interpret FirstFault { analysis_input: AnalysisInput } -> Runs {
        screening::first_fault(&analysis_input)
    }
    /// For each input of the pool, the output of a short run that is free of undefined and unspecified behaviour.
    Interpret Outputs { analysis_input: AnalysisInput } -> Vec<Option<String>> {
        outputs::on_the_pool(&analysis_input)
    }
    /// `None` if the interpreter cannot finish the run.
    Interpret ReferenceIsFaulty { analysis_input: AnalysisInput, input: Input } -> Option<bool> {
        analysis_input.reference_is_faulty(&input)
    }
    Search Prove { analysis_input: AnalysisInput, methods: Vec<Method> } -> ProofOutcome {
        proof::prove(&analysis_input, &methods)
    }
    /// Like `Prove`, for a submission with a known difference that is excused.
    Search Refute {
        analysis_input: AnalysisInput,
        methods: Vec<Method>,
        classmates: Classmates,
        /// Whether a proof in exact arithmetic is still possible.
        is_only_rounding: bool,
    } -> ProofOutcome {
        proof::refute(&analysis_input, &methods, &classmates, is_only_rounding)
    }
    Interpret Explain {
        analysis_input: AnalysisInput,
        /// Without it, only the reference is run.
        has_submission: bool,
        differences: Vec<Difference>,
    } -> Option<Vec<Origin>> {
        rounding::explain_all(&analysis_input, has_submission, &differences)
    }
    Search ProveShape { analysis_input: AnalysisInput, methods: Vec<Method> } -> ShapeOutcome {
        shape::prove_shape(&analysis_input, &methods)
    }
    /// The reply has the position of the stone that the proof goes through.
    Search ProveThrough {
        analysis_input: AnalysisInput,
        stones: Vec<Stone>,
        methods: Vec<Method>,
    } -> Option<(usize, Proof)> {
        stones::prove_through(&analysis_input, &stones, &methods)
    }
    /// One of the largest inputs whose sizes stay under the ceiling.
    Other Largest { admitted: Admitted, values: Values, ceiling: Sizes } -> Result<Generated, String> {
        largest::generate(&admitted, values, ceiling)
    }

    // Function assignments.

    /// The function's interface, and the constants of the reference.
    Other FunctionInterface {
        reference: Vec<Unit>,
        settings: settings::Function,
        /// The number of parameters that gcc sees, if it sees the function.
        arity: Option<usize>,
    } -> Result<(Interface, Vec<i64>), String> {
        function::interface(&reference, &settings, arity)
    }
    /// Whether the contract admits each input.
    Other Examine { contract: Contract, inputs: Vec<Args> } -> Result<Vec<Result<(), Refusal>>, String> {
        let program = contract.lower()?;
        Ok(inputs.iter().map(|args| contract.interface.examine(&program, args)).collect())
    }
    Other Samples { contract: Contract, seed: u64, count: usize } -> Result<Vec<Args>, String> {
        Ok(contract.interface.samples(&contract.lower()?, seed, count, &contract.hints))
    }
    /// Admitted arguments in which the one at `position` is smaller.
    Other Smaller { contract: Contract, args: Args, position: usize } -> Result<Vec<Args>, String> {
        Ok(contract.interface.smaller(&contract.lower()?, &args, position))
    }
    /// The state that the submission may keep between calls, where that matters.
    Other KeptState { analysis_input: AnalysisInput } -> Result<Option<String>, String> {
        analysis_input.with_task(function::kept_state)?
    }

    // Properties, which `Prove` proves.

    Other PropertyInterface { forall: Unit, stated: settings::Property, tested: Interface } -> Result<Interface, String> {
        property::interface(forall, &stated, &tested)
    }
    /// Like `FirstFault`, unless the property is ambiguous for this submission.
    Interpret ScreenProperty { analysis_input: AnalysisInput } -> Result<Runs, String> {
        property::screen(&analysis_input)
    }
    /// The pool's inputs on which the interpreter shows no violation of the property.
    Interpret Unviolated { analysis_input: AnalysisInput } -> Result<Vec<Input>, String> {
        analysis_input.with_task(|task| property::unviolated(task, &analysis_input))
    }
    /// How far `ensures` gets on each input.
    Interpret EvaluateProperty {
        contract: Contract,
        /// The values of the variables, with the results of the first calls.
        inputs: Vec<(Args, Vec<u64>)>,
    } -> Result<Vec<Progress>, String> {
        let program = contract.lower()?;
        Ok(inputs.iter().map(|(args, results)| contract.interface.progress(&program, args, results)).collect())
    }
    /// The smallest input found that fails on the interpreter in the same way as this one.
    Interpret ShrinkViolation { analysis_input: AnalysisInput, input: Input } -> Result<Input, String> {
        analysis_input.with_task(|task| property::shrink(task, &analysis_input, &input))
    }

    // Confirming stored verdicts. None of these searches.

    Other CheckProof {
        analysis_input: AnalysisInput,
        goal: Goal,
        proof: Proof,
        /// The sources of the stepping stone, for a chain.
        stone: Option<Vec<Unit>>,
        records_questions: bool,
    } -> Result<Confirmed, String> {
        recheck::proof(&analysis_input, goal, &proof, stone, records_questions)
    }
    /// Whether the grammar or the contract admits the input.
    Other Admits { analysis_input: AnalysisInput, input: Input } -> Result<bool, String> {
        analysis_input.with_task(|task| task.domain.admits(&input))
    }
    /// The faults that the interpreter shows on the input.
    Interpret Faults { analysis_input: AnalysisInput, input: Input } -> Result<Vec<Finding>, String> {
        analysis_input.with_task(|task| recheck::faults(task, &analysis_input, &input))
    }
    /// How the submission violates its shape on the input.
    Interpret Breach { analysis_input: AnalysisInput, input: Input } -> Result<Option<ShapeViolation>, String> {
        analysis_input.with_task(|task| shape::breach_on(task, &analysis_input, input))?
    }

    // Setting up an assignment. The reference is passed as the submission.

    /// Grammars that admit the examples, and generalise little beyond them.
    Other InferGrammars { analysis_input: AnalysisInput, observed: Observed } -> Result<BTreeMap<InputSource, String>, String> {
        reference::grammar::infer(analysis_input.submission().ok().as_ref(), &observed)
    }
    /// Inputs that answer the reference's reads with small values.
    Other Probes { analysis_input: AnalysisInput } -> Result<Vec<Input>, String> {
        Ok(reference::probes::inputs(&analysis_input.submission()?))
    }
    /// The coverage of the tests, and then of the pool.
    Other MeasureCoverage { analysis_input: AnalysisInput } -> Result<Coverage, String> {
        analysis_input.with_task(|task| Coverage::of(task, analysis_input.tests.iter().chain(&analysis_input.pool)))
    }
    /// Drafts of `[function]`, the widest first, if the reference has no `main`.
    Other DraftFunction { analysis_input: AnalysisInput } -> Result<Vec<settings::Function>, String> {
        Ok(reference::signature::drafts(&analysis_input.submission()?))
    }

    // Similarity.

    Compare Profiles { submissions: Vec<Texts>, models: Vec<Texts>, with_main: bool } -> Vec<Profile> {
        similarity::profiles(&submissions, &models, with_main)
    }
    /// The matching regions of each pair.
    Compare Regions { pairs: Vec<[Texts; 2]>, handed_out: Texts } -> Vec<Vec<[Lines; 2]>> {
        similarity::matching(&pairs, &handed_out)
    }
    /// `None` if the program does not parse, as in the next request.
    Compare ControlFlow { program: Authored } -> Option<Graph> {
        program.graph()
    }
    Compare Structure { program: Authored, models: Vec<Graph> } -> Option<f64> {
        program.graph().map(|graph| structure(&graph, &models))
    }
    /// The positions of the models, the most similar first.
    Compare Nearest { program: Authored, models: Vec<Graph> } -> Vec<usize> {
        program.nearest(&models)
    }
}
