//! The stub that stands for the function under test in a property's contract.
//!
//! A macro redirects the calls in `ensures` to the stub. It replays the results that it has been
//! given, one for each call, and stops the evaluation at the first call for which it has none.

use proofmark_ir::{Callee, Expr, Program, Scalar};

use crate::{Claim, Clause, Kind};

/// The name of the stub, which has the type of the function under test.
pub const TESTED: &str = "__proofmark_tested";

/// How many calls one evaluation of `ensures` may make.
pub(super) const MAX_CALLS: usize = 64;

/// The C function that gives the stub one more result.
pub(super) const ANSWER: &str = "__proofmark_answer";
/// The C function that tells whether the stub has stopped the evaluation.
pub(super) const WAITS: &str = "__proofmark_waits";
/// The prefix of the C functions, one for each parameter, that return the stub's last arguments.
pub(super) const PASSED: &str = "__proofmark_passed";

fn calls_stub(contract: &Program, clause: Clause) -> bool {
    let (mut calls, stub) = (false, contract.find(TESTED).map(Callee::Defined));
    if let Some(id) = clause.find(contract) {
        contract.function(id).walk(&mut |expr| {
            calls |= matches!(expr, Expr::Function(callee) if Some(*callee) == stub)
        });
    }
    calls
}

impl Claim {
    /// The C code that defines the stub and redirects the teacher's calls to it.
    pub(crate) fn stub(&self) -> String {
        let (name, parameters) = (&self.tested.name, &self.tested.parameters);
        let (mut lines, mut declarations, mut body) = (Vec::new(), Vec::new(), String::new());
        for (position, parameter) in parameters.iter().enumerate() {
            let kind = &parameter.kind;
            let declare = |name: String| match kind.present() {
                Kind::Matrix { .. } | Kind::Strings { .. } => format!("const void *{name}"),
                _ if kind.is_pointer() => format!("const {}", kind.declare(&name)),
                _ => kind.declare(&name),
            };
            let (kept, getter) = (
                format!("__proofmark_kept_{position}"),
                format!("{PASSED}_{position}(void)"),
            );
            lines.push(format!("static {};", declare(kept.clone())));
            lines.push(match kind.is_struct_value() {
                true => format!("void *{getter} {{ return &{kept}; }}"),
                false => format!("{} {{ return {kept}; }}", declare(getter)),
            });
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
}
