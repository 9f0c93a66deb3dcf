//! A property's interface and contract. Its parameters are the variables of `forall`.
//!
//! In the contract, a macro redirects calls of the function under test to a stub, [`TESTED`]. The
//! stub replays the results that it has been given, one for each call, and stops the evaluation at
//! the first call for which it has none.

mod evaluation;

use proofmark_ir::{Block, Callee, Exit, Expr, Function, FunctionId, Instruction, Program, Scalar};
use proofmark_model::settings;
use serde::{Deserialize, Serialize};

use crate::interface::{listed, parameters};
use crate::{Clause, Interface, Kind, TESTED};
pub use evaluation::Progress;

/// How many calls one evaluation of `ensures` may make.
const MAX_CALLS: usize = 64;

const FORALL: &str = "__proofmark_forall";
/// The C function that gives the stub one more result.
const ANSWER: &str = "__proofmark_answer";
/// The C function that tells whether the stub has stopped the evaluation.
const WAITS: &str = "__proofmark_waits";
/// The prefix of the C functions, one for each parameter, that return the stub's last arguments.
const PASSED: &str = "__proofmark_passed";

/// The library functions that write through none of their pointers.
#[rustfmt::skip]
const READERS: [&str; 12] = [
    "atoi", "atol", "fputs", "memcmp", "printf", "puts", "strchr", "strcmp", "strlen", "strncmp", "strrchr", "strstr",
];

/// What a property asserts about the function under test.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub ensures: String,
    pub tested: Interface,
}

/// Formats the message for a teacher's mistake under a key of the `[[property]]` with this name.
pub fn property_mistake(name: &str, key: &str, what: impl std::fmt::Display) -> String {
    format!("assignment.toml: property `{name}`: `{key}`: {what}")
}

impl Interface {
    /// C that declares the variables of `forall`, for a property of this function.
    pub fn forall_source(&self, forall: &str, headers: &[String]) -> String {
        let mut lines = self.preamble(&["stdbool", "stddef", "stdint"], headers);
        lines.push(format!(
            "#undef linux\n#undef unix\n#line 1 \"property.forall\"\nvoid {FORALL}(\n{forall}\n) {{}}\n"
        ));
        lines.join("\n")
    }

    /// The interface of a property of this function, from its lowered [`Self::forall_source`]. An
    /// error describes the teacher's mistake.
    pub fn property(&self, forall: &Program, stated: &settings::Property) -> Result<Self, String> {
        let mistake = |key: &str, what: String| property_mistake(&stated.name, key, what);
        let is_plain = |function: &&Function| {
            !stated.forall.contains("...") && !function.parameter_names.contains(&String::new())
        };
        let function = (forall.find(FORALL).map(|id| forall.function(id)))
            .filter(is_plain)
            .ok_or_else(|| {
                let what = "it is no list of variables; give each a type and a name, as in \"int n, int *a\"";
                mistake("forall", what.into())
            })?;
        let names = &function.parameter_names;
        if let Some(unknown) = stated.args.keys().find(|key| !names.contains(key)) {
            let known = listed(names);
            let what = format!("`forall` has no `{unknown}`; name one it has: {known}");
            return Err(mistake("args", what));
        }
        Ok(Self {
            name: stated.name.clone(),
            result: None,
            parameters: parameters(forall, function, &stated.args, mistake)?,
            requires: stated.requires.clone(),
            claim: Some(Box::new(Claim {
                ensures: stated.ensures.clone(),
                tested: self.clone(),
            })),
        })
    }
}

fn calls_stub(contract: &Program, clause: Clause) -> bool {
    let (mut calls, stub) = (false, contract.find(TESTED).map(Callee::Defined));
    if let Some(id) = clause.find(contract) {
        contract.function(id).walk(&mut |expr| {
            calls |= matches!(expr, Expr::Function(callee) if Some(*callee) == stub)
        });
    }
    calls
}

/// Whether an address may point into an argument.
fn may_point_into_argument(address: &Expr) -> bool {
    match address {
        Expr::Offset { base, .. } => may_point_into_argument(base),
        Expr::Slot(_) | Expr::Global(_) | Expr::Stream(_) | Expr::Constant(..) => false,
        _ => true,
    }
}

/// Whether an instruction may pass an argument's address to a library function or an indirect
/// callee.
fn may_pass_argument(instruction: &Instruction) -> bool {
    let Instruction::Call(call) = instruction else {
        return false;
    };
    let mut pointers = (call.arguments.iter()).filter(|each| each.ty == Scalar::Pointer);
    !matches!(call.callee, Expr::Function(Callee::Defined(_)))
        && pointers.any(|pointer| may_point_into_argument(&pointer.value))
}

/// A function, and all the functions that it refers to, directly or indirectly.
fn reached(program: &Program, start: FunctionId) -> impl Iterator<Item = &Function> {
    let (mut reached, mut next) = (vec![start], 0);
    while let Some(&id) = reached.get(next) {
        program.function(id).walk(&mut |expr| match expr {
            Expr::Function(Callee::Defined(id)) if !reached.contains(id) => reached.push(*id),
            _ => {}
        });
        next += 1;
    }
    reached.into_iter().map(|id| program.function(id))
}

fn instructions(function: &Function) -> impl Iterator<Item = &Instruction> {
    function.blocks.iter().flat_map(|block| &block.instructions)
}

impl Claim {
    /// The C code that defines the stub and redirects the teacher's calls to it.
    pub(crate) fn stub(&self) -> String {
        let (name, parameters) = (&self.tested.name, &self.tested.parameters);
        let (mut lines, mut declarations, mut body) = (Vec::new(), Vec::new(), String::new());
        for (position, parameter) in parameters.iter().enumerate() {
            let constant = if parameter.kind.is_pointer() {
                "const "
            } else {
                ""
            };
            let declare = |name: String| format!("{constant}{}", parameter.kind.declare(&name));
            let kept = format!("__proofmark_kept_{position}");
            lines.push(format!(
                "static {};\n{} {{ return {kept}; }}",
                declare(kept.clone()),
                declare(format!("{PASSED}_{position}(void)")),
            ));
            declarations.push(declare(format!("__proofmark_{position}")));
            body += &format!("{kept} = __proofmark_{position}; ");
        }
        if declarations.is_empty() {
            declarations.push("void".into());
        }
        let declarator = format!("{TESTED}({})", declarations.join(", "));
        let (head, end) = match &self.tested.result {
            Some(kind) => (
                kind.declare(&declarator),
                "return __proofmark_results[__proofmark_made - 1];",
            ),
            None => (format!("void {declarator}"), ""),
        };
        let result = (self.tested.result.as_ref()).unwrap_or(&Kind::Scalar(Scalar::INT));
        let [results, one] = [
            &format!("__proofmark_results[{MAX_CALLS}]"),
            "__proofmark_0",
        ]
        .map(|name| result.declare(name));
        lines.push(format!(
            "void abort(void);\nstatic int __proofmark_made, __proofmark_known;\nstatic {results};\n\
             void {ANSWER}({one}) {{ __proofmark_results[__proofmark_known++] = __proofmark_0; }}\n\
             int {WAITS}(void) {{ return __proofmark_made > __proofmark_known; }}\n\
             {head} {{ {body}if (__proofmark_made++ == __proofmark_known) abort(); {end} }}\n\
             #undef {name}\n#define {name}(...) {TESTED}(__VA_ARGS__)"
        ));
        lines.join("\n")
    }

    /// Checks that a clause calls the function if and only if it is `ensures`, and describes the
    /// mistake otherwise.
    pub(crate) fn misplaced_call(&self, contract: &Program, clause: Clause) -> Option<String> {
        let name = &self.tested.name;
        match (clause == Clause::Ensures, calls_stub(contract, clause)) {
            (true, false) => Some(format!(
                "it never calls `{name}`; say what must hold of the results of its calls"
            )),
            (false, true) => Some(format!(
                "it calls `{name}`, which only `ensures` may; write `!(CONDITION) || ...` there"
            )),
            _ => None,
        }
    }

    /// Explains why the property is ambiguous for this submission, if it is: `ensures` reads memory
    /// that a call may change, and could mean the contents before or after the call. If no
    /// submission is given, the function is assumed to write.
    pub fn ambiguity(&self, contract: &Program, submission: Option<&Program>) -> Option<String> {
        let mut reads = false;
        for function in reached(contract, Clause::Ensures.find(contract)?)
            .filter(|function| function.name != TESTED)
        {
            reads |= instructions(function).any(|instruction| {
                may_pass_argument(instruction) || matches!(instruction, Instruction::Copy { .. })
            });
            function.walk(&mut |expr| {
                reads |= matches!(expr, Expr::Load { address, .. } if may_point_into_argument(address))
            });
        }
        let takes_pointers = (self.tested.parameters.iter()).any(|each| each.kind.is_pointer());
        let name = &self.tested.name;
        (reads && takes_pointers && submission.is_none_or(|program| self.may_write(program))).then(|| {
            format!(
                "`ensures` reads memory that `{name}` may write to, and could mean its contents before the \
                 call or after it"
            )
        })
    }

    fn may_write(&self, program: &Program) -> bool {
        let writes = |instruction: &Instruction| match instruction {
            Instruction::Store { address, .. } | Instruction::Copy { to: address, .. } => {
                may_point_into_argument(address)
            }
            Instruction::Call(call)
                if let Expr::Function(Callee::Library(function)) = call.callee
                    && READERS.contains(&function.name()) =>
            {
                false
            }
            _ => may_pass_argument(instruction),
        };
        let is_unsupported = |block: &Block| matches!(block.exit, Exit::Unsupported(_));
        let mut functions = program
            .find(&self.tested.name)
            .into_iter()
            .flat_map(|id| reached(program, id));
        functions.any(|function| {
            instructions(function).any(writes) || function.blocks.iter().any(is_unsupported)
        })
    }
}
