//! Proofs of the laws that stand for C's operations on floats and on the bits of integers.
//!
//! Each proof runs the real code on unknown operands, and collects what it has assumed and what it returns. All that
//! is written in SMT-LIB's theories of bit vectors and of IEEE floats, where every operation has its true meaning,
//! and Z3 shows that no operands break it.

mod floats;
mod integers;
mod rounding;

use std::fmt::Write;

use proofmark_ir::{Binary, Float};
use proofmark_smt::{Arithmetic, Budget, Formula, Function, Name, Node, Solver, Term, TermKind};
use rustc_hash::FxHashSet;
use z3::{Params, SatResult};

use crate::{Explorer, Halt, Path, Step};

/// Z3's resource limit for one proof. It only serves to turn a hang into a failure.
const EFFORT: u32 = 2_000_000_000;

/// SMT-LIB definitions of keys and of their arithmetic on x86-64. An operation returns its first NaN operand, and a NaN
/// that it creates is negative.
const FLOATS: &str = "
(define-fun flip ((b (_ BitVec 64))) (_ BitVec 64) (ite (bvslt b #x0000000000000000) (bvxor b #x7fffffffffffffff) b))
(define-fun bits ((k Number)) (_ BitVec 64) (flip ((_ extract 63 0) k)))
(define-fun key_of_bits ((b (_ BitVec 64))) Number ((_ sign_extend 8) (flip b)))
(define-fun value ((k Number)) Float64 ((_ to_fp 11 53) (bits k)))
(define-fun key ((x Float64)) Number (key_of_bits (ite (fp.isNaN x) #xfff8000000000000 (fp.to_ieee_bv x))))
(define-fun result ((a Number) (b Number) (x Float64)) Number
  (ite (fp.isNaN (value a)) a (ite (fp.isNaN (value b)) b (key x))))
(define-fun single ((x Float64)) Float32 ((_ to_fp 8 24) RNE x))
(define-fun double ((x Float32)) Float64 ((_ to_fp 11 53) RNE x))
(define-fun narrow ((k Number)) Number
  (ite (fp.isNaN (value k)) (key_of_bits (bvand (bits k) #xffffffffe0000000)) (key (double (single (value k))))))
(define-fun is_quiet ((k Number)) Bool (=> (fp.isNaN (value k)) (= ((_ extract 51 51) (bits k)) #b1)))
";
/// The width of the sort `Number` in [`FLOATS`]. It leaves room for sums of keys.
const FLOAT_WIDTH: u32 = 72;

fn unknown(number: usize, range: (i128, i128)) -> Term {
    Function::new(Name::Number(number), Some(range)).variable()
}

/// An SMT-LIB script that represents integers as bit vectors of one width, which must hold every term's interval.
struct Script {
    width: u32,
    text: String,
    defined: FxHashSet<usize>,
    /// What the operands are known to satisfy.
    given: Vec<String>,
    claims: Vec<String>,
}

impl Script {
    fn new(width: u32) -> Self {
        let floats = if width == FLOAT_WIDTH { FLOATS } else { "" };
        Self {
            width,
            text: format!("(define-sort Number () (_ BitVec {width})){floats}"),
            defined: FxHashSet::default(),
            given: Vec::new(),
            claims: Vec::new(),
        }
    }

    fn number(&self, value: i128) -> String {
        assert!(
            matches!(value >> (self.width - 1), 0 | -1),
            "{value} is too wide"
        );
        format!("(_ bv{} {})", value.rem_euclid(1 << self.width), self.width)
    }

    fn term(&mut self, term: Term) -> String {
        self.node(term.node())
    }

    fn formula(&mut self, formula: Formula) -> String {
        self.node(formula.node())
    }

    fn node(&mut self, node: &'static Node) -> String {
        let name = format!("n{}", node.id);
        if !self.defined.insert(node.id) {
            return name;
        }
        let below = Vec::from_iter(node.below().into_iter().map(|it| self.node(it)));
        let (all, zero) = (below.join(" "), self.number(0));
        let (sort, meaning) = match &node.kind {
            TermKind::Truth(truth) => ("Bool", truth.to_string()),
            TermKind::AtMostZero(_) => ("Bool", format!("(bvsle {all} {zero})")),
            TermKind::IsZero(_) => ("Bool", format!("(= {all} {zero})")),
            TermKind::Not(_) => ("Bool", format!("(not {all})")),
            TermKind::All(_) => ("Bool", format!("(and {all})")),
            _ => ("Number", self.meaning(node, &name, &below)),
        };
        _ = writeln!(self.text, "(define-fun {name} () {sort} {meaning})");
        if let Some((low, high)) = node.interval.filter(|_| sort == "Number") {
            let [low, high] = [low, high].map(|end| self.number(end));
            let within = format!("(and (bvsle {low} {name}) (bvsle {name} {high}))");
            match node.kind {
                TermKind::Apply(_, ref arguments) if arguments.is_empty() => {
                    self.given.push(within)
                }
                TermKind::Apply(..) => self.claims.push(within),
                _ => {}
            }
        }
        name
    }

    fn meaning(&mut self, node: &'static Node, name: &str, below: &[String]) -> String {
        let (all, width) = (below.join(" "), self.width);
        let remainder = |a: &str, b: &str| {
            let size = format!("(ite (bvslt {b} {}) (bvneg {b}) {b})", self.number(0));
            format!("(bvsmod {a} {size})")
        };
        match (&node.kind, below) {
            (TermKind::Sum(constant, parts), _) => {
                let scaled = parts.iter().zip(below);
                scaled.fold(self.number(*constant), |sum, (&(_, factor), part)| {
                    let op = if factor < 0 { "bvsub" } else { "bvadd" };
                    format!("({op} {sum} (bvmul {} {part}))", self.number(factor.abs()))
                })
            }
            (TermKind::Product(..), _) => format!("(bvmul {all})"),
            (TermKind::Quotient(..), [a, b]) => {
                format!("(bvsdiv (bvsub {a} {}) {b})", remainder(a, b))
            }
            (TermKind::Remainder(..), [a, b]) => remainder(a, b),
            (TermKind::And(bits, ..), _) => {
                format!("(bvand {all} {})", self.number((1 << bits) - 1))
            }
            (TermKind::Choice(..), _) => format!("(ite {all})"),
            // Only as many bits are unknown as the range needs, which keeps a small range quick.
            (TermKind::Apply(Function { range, .. }, _), []) => {
                let (low, high) = range.expect("an operand has a range");
                let bits = (high - low).ilog2() + 1;
                _ = writeln!(self.text, "(declare-const {name}_ (_ BitVec {bits}))");
                let low = self.number(low);
                format!("(bvadd {low} ((_ zero_extend {}) {name}_))", width - bits)
            }
            (TermKind::Apply(function, _), _) => true_meaning(function.name, below),
            (kind, _) => panic!("no law here makes {kind:?}"),
        }
    }

    fn counterexample(&self) -> SatResult {
        let (given, claims) = (self.given.join(" "), self.claims.join(" "));
        let (solver, mut params) = (z3::Solver::new_for_logic("QF_FPBV").unwrap(), Params::new());
        params.set_u32("rlimit", EFFORT);
        solver.set_params(&params);
        solver.from_string(format!(
            "{}(assert (and true {given}))(assert (not (and true {claims})))",
            self.text
        ));
        assert_eq!(
            solver.get_assertions().len(),
            2,
            "Z3 cannot read {}",
            self.text
        );
        solver.check()
    }
}

fn true_meaning(name: Name, arguments: &[String]) -> String {
    match (name, arguments) {
        (Name::FloatOperation(op, Float::F64), [a, b]) => {
            format!(
                "(result {a} {b} ({} RNE (value {a}) (value {b})))",
                ieee(op)
            )
        }
        (Name::Narrow, [a]) => format!("(narrow {a})"),
        (Name::ToFloat(Float::F64), [a]) => format!("(key ((_ to_fp 11 53) RNE {a}))"),
        (Name::Truncate, [a]) => format!("((_ fp.to_sbv {FLOAT_WIDTH}) RTZ (value {a}))"),
        _ => panic!("no law here speaks of {name:?}"),
    }
}

fn ieee(op: Binary) -> &'static str {
    match op {
        Binary::Add => "fp.add",
        Binary::Subtract => "fp.sub",
        Binary::Multiply => "fp.mul",
        _ => "fp.div",
    }
}

/// Runs `code` along each of its paths, and gives `visit` what it returns there with the facts of that path.
fn each_path<T>(code: impl Fn(&mut Path) -> Step<T>, mut visit: impl FnMut(T, &[Formula])) {
    let mut solver = Solver::new(Arithmetic::Exact, Budget::of_seconds(60.0));
    let (mut explorer, mut paths) = (Explorer::new(usize::MAX), 0);
    while let Some(mut path) = explorer.next(&mut solver) {
        match code(&mut path) {
            Ok(result) => visit(result, path.facts()),
            Err(Halt::Ended) => continue,
            Err(halt) => panic!("{halt:?}"),
        }
        paths += 1;
    }
    assert!(paths > 0, "the code has ruled out every run");
}
