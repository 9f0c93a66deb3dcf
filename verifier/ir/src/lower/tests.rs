//! Small C texts, each beside the IR that it is lowered to.
//!
//! A listing names a register as the source does, a temporary as `t` and its number, and the address
//! of a slot or a global with `&`. An operator is followed by the type that it computes in.

use insta::assert_snapshot;

use crate::{
    Callee, Dialect, Exit, Expr, Function, Instruction, Program, Register, Scalar, SlotId, Unit,
    lower,
};

/// Lowers `source`, and lists its function `f` with whatever keeps the program from being trusted.
fn check(source: &str) -> String {
    let unit = Unit::new(format!("# 1 \"test.c\"\n{}", source.trim_start()).as_bytes());
    let program = match lower(&[unit], &Dialect::default()) {
        Ok(program) => program,
        Err(refusal) => return format!("refused: {refusal}"),
    };
    let function = program.function(program.find("f").expect("the source defines f"));
    let listing = Listing {
        program: &program,
        function,
    };
    let mut lines = Vec::new();
    lines.extend((program.unfaithful.iter()).map(|cause| format!("unfaithful: {cause}")));
    lines.extend((program.order_dependent.iter()).map(|cause| format!("order-dependent: {cause}")));
    for (number, block) in function.blocks.iter().enumerate() {
        let steps = block.instructions.iter().map(|it| listing.instruction(it));
        lines.push(format!("b{number}:"));
        lines.extend(
            steps
                .chain([listing.exit(&block.exit)])
                .map(|it| format!("  {it}")),
        );
    }
    lines.join("\n")
}

struct Listing<'p> {
    program: &'p Program,
    function: &'p Function,
}

impl Listing<'_> {
    fn register(&self, register: Register) -> String {
        let name = self.function.registers[register.index()].name.clone();
        name.unwrap_or_else(|| format!("t{}", register.0))
    }

    fn slot(&self, slot: SlotId) -> &str {
        &self.function.slots[slot.index()].name
    }

    fn instruction(&self, instruction: &Instruction) -> String {
        let show = |expr| self.expr(expr);
        match instruction {
            Instruction::Assign { register, value } => {
                format!("{} = {}", self.register(*register), show(value))
            }
            Instruction::Forget(register) => format!("forget {}", self.register(*register)),
            Instruction::Store {
                ty, address, value, ..
            } => format!("store.{}({}, {})", ty.name(), show(address), show(value)),
            Instruction::Copy { to, from, size, .. } => {
                format!("copy({}, {}, {size})", show(to), show(from))
            }
            Instruction::Enter {
                slot, size, zeroed, ..
            } => {
                let contents = if *zeroed { "zeroed" } else { "uninitialized" };
                format!(
                    "enter {}: {} bytes, {contents}",
                    self.slot(*slot),
                    show(size)
                )
            }
            Instruction::Freeze(slot) => format!("freeze {}", self.slot(*slot)),
            Instruction::Leave(slot) => format!("leave {}", self.slot(*slot)),
            Instruction::Call(call) => {
                let result = call
                    .result
                    .map(|it| self.register(it) + " = ")
                    .unwrap_or_default();
                let arguments = Vec::from_iter(call.arguments.iter().map(|it| show(&it.value)));
                format!("{result}{}({})", show(&call.callee), arguments.join(", "))
            }
        }
    }

    fn exit(&self, exit: &Exit) -> String {
        match exit {
            Exit::Jump(target) => format!("goto b{}", target.0),
            Exit::Branch {
                condition,
                then,
                otherwise,
                ..
            } => format!(
                "if {} b{} else b{}",
                self.expr(condition),
                then.0,
                otherwise.0
            ),
            Exit::Return { value: None, .. } => "return".into(),
            Exit::Return {
                value: Some(value), ..
            } => format!("return {}", self.expr(value)),
            Exit::Unsupported(cause) => format!("unsupported: {cause}"),
        }
    }

    fn expr(&self, expr: &Expr) -> String {
        let show = |expr| self.expr(expr);
        match expr {
            Expr::Constant(Scalar::Int(int), bits) => int.value(*bits).to_string(),
            Expr::Constant(Scalar::Float(float), bits) => format!("{:?}", float.value(*bits)),
            Expr::Constant(..) => "null".into(),
            Expr::Extended(number, _) => format!("{number}L"),
            Expr::Register(register, _) => self.register(*register),
            Expr::Slot(slot) => format!("&{}", self.slot(*slot)),
            Expr::Global(global) => format!("&{}", self.program.globals[global.index()].name),
            Expr::Function(Callee::Defined(id)) => self.program.function(*id).name.clone(),
            Expr::Function(Callee::Library(function)) => format!("libc.{}", function.name()),
            Expr::Stream(stream) => format!("{stream:?}"),
            Expr::Load { ty, address, .. } => format!("load.{}({})", ty.name(), show(address)),
            Expr::Unary {
                op, ty, operand, ..
            } => format!("{op:?}.{}({})", ty.name(), show(operand)),
            Expr::Binary {
                op,
                ty,
                left,
                right,
                ..
            } => format!(
                "({} {}.{} {})",
                show(left),
                op.symbol(),
                ty.name(),
                show(right)
            ),
            Expr::Compare {
                op,
                ty,
                left,
                right,
                ..
            } => format!("({} {op:?}.{} {})", show(left), ty.name(), show(right)),
            Expr::Convert { to, operand, .. } => format!("{}({})", to.name(), show(operand)),
            Expr::Offset {
                base,
                index,
                stride,
                bound,
                ..
            } => {
                let bound = bound.as_ref().map(|it| format!(" of {}", show(&it.length)));
                format!(
                    "{}[{}{} * {}]",
                    show(base),
                    show(index),
                    bound.unwrap_or_default(),
                    show(stride)
                )
            }
            Expr::Distance { left, right, .. } => {
                format!("distance({}, {})", show(left), show(right))
            }
        }
    }
}

#[test]
fn conversions_are_explicit() {
    let source = "double f(char c, long n) { return (c + 1) * n / 2.0f; }";
    assert_snapshot!(check(source), @r"
    b0:
      return double((float((long((int(c) +.int 1)) *.long n)) /.float 2.0))
    ");
}

#[test]
fn constants_are_folded_unless_that_is_undefined() {
    let source = "int f(void) { return 6 * 7 + sizeof(long); }";
    assert_snapshot!(check(source), @r"
    b0:
      return 50
    ");
    let source = "int f(void) { return (-2147483647 - 1) / -1; }";
    assert_snapshot!(check(source), @r"
    b0:
      return (-2147483648 /.int -1)
    ");
}

#[test]
fn a_loop_becomes_blocks() {
    let source = "
        int f(int n) {
            int sum = 0;
            for (int i = 0; i < n; i++) sum += i;
            return sum;
        }";
    assert_snapshot!(check(source), @r"
    b0:
      forget sum
      sum = 0
      forget i
      i = 0
      goto b1
    b1:
      if (i Less.int n) b2 else b3
    b2:
      sum = (sum +.int i)
      i = (i +.int 1)
      goto b1
    b3:
      return sum
    ");
}

#[test]
fn a_short_circuit_becomes_branches() {
    let source = "int f(int *p) { if (p && *p > 0) return 1; return 0; }";
    assert_snapshot!(check(source), @r"
    b0:
      if (p NotEqual.pointer null) b3 else b2
    b1:
      return 1
    b2:
      return 0
    b3:
      if (load.int(p) Greater.int 0) b1 else b2
    ");
}

#[test]
fn a_switch_falls_through() {
    let source =
        "int f(int n) { switch (n) { case 1: n++; case 2: return n; default: return 0; } }";
    assert_snapshot!(check(source), @r"
    b0:
      t1 = n
      if (t1 Equal.int 1) b3 else b2
    b1:
      return n
    b2:
      if (t1 Equal.int 2) b5 else b4
    b3:
      n = (n +.int 1)
      goto b1
    b4:
      return 0
    b5:
      goto b1
    ");
}

#[test]
fn an_array_lives_in_a_slot_and_its_index_has_a_bound() {
    let source = "int f(int i) { int a[3] = {7}; return a[i]; }";
    assert_snapshot!(check(source), @r"
    b0:
      enter a: 12 bytes, zeroed
      store.int(&a, 7)
      return load.int(&a[long(i) of 3 * 4])
    ");
}

#[test]
fn a_struct_is_bytes_at_offsets() {
    let source = "
        struct pair { char tag; double value; };
        double f(struct pair *p) { struct pair q = *p; return q.value; }";
    assert_snapshot!(check(source), @r"
    b0:
      enter q: 16 bytes, uninitialized
      copy(&q, p, 16)
      return load.double(&q[8 * 1])
    ");
}

#[test]
fn a_call_converts_its_arguments() {
    let source = r#"
        int printf(const char *, ...);
        long twice(long n) { return 2 * n; }
        void f(int n, float x) { printf("%ld %f", twice(n), x); }"#;
    assert_snapshot!(check(source), @r"
    b0:
      t2 = twice(long(n))
      libc.printf(&a string literal, t2, double(x))
      return
    ");
}

#[test]
fn an_unsupported_statement_stops_only_the_runs_that_reach_it() {
    let source = "int g(void); int f(int n) { if (n) return g(); return 0; }";
    assert_snapshot!(check(source), @r"
    b0:
      if n b1 else b2
    b1:
      unsupported: the library function `g`, at line 1 of test.c
    b2:
      return 0
    ");
}

#[test]
fn an_unspecified_order_is_noted() {
    let source = "int f(int i) { return i++ + i; }";
    assert_snapshot!(check(source), @r"
    b0:
      unsupported: an expression that may depend on the order of evaluation, at line 1 of test.c
    ");
    let source = "
        int count;
        int next(void) { return ++count; }
        int f(void) { return count - next(); }";
    assert_snapshot!(check(source), @r"
    order-dependent: an expression that may depend on the order of evaluation, at line 3 of test.c
    b0:
      t0 = next()
      return (load.int(&count) -.int t0)
    ");
}

#[test]
fn text_that_cannot_be_parsed_is_refused() {
    let source = "int f(void) { return ) ; }";
    assert_snapshot!(check(source), @"refused: syntax that the analysis cannot parse, at line 1 of test.c");
}
