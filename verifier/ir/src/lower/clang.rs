//! Where clang gives a program another meaning than gcc. Each difference is modelled, or else unsupported.
//!
//! The runner's flags remove the other differences: fused multiplication, strict aliasing at `-O1`, the removal of
//! endless loops, and undefined behaviour for an unused argument without a value.

use lang_c::ast::ExternalDeclaration;

use super::operand::Place;
use super::{Lowered, Lowering, declarator, folding};
use crate::{
    Argument, At, Call, Callee, Dialect, Expr, Instruction, Library, Math2, Program, Scalar, Type,
};

/// The functions that clang's optimiser evaluates itself even if the program defines them, besides those of gcc.
const BUILT_IN: &str =
    "fls flsl flsll memccpy memrchr strcspn strlcat strlcpy strpbrk strspn strtoll strtoull";

impl Lowering<'_> {
    /// Lowers what must be a constant. clang also takes a `const` variable there, as in `int table[N];`.
    pub(super) fn folding_variables<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.folds_variables, self.dialect.clang);
        let result = lower(self);
        self.folds_variables = before;
        result
    }

    /// The value of a `const` variable that was initialized with a constant, if such variables are being folded.
    pub(super) fn folded_variable(&self, place: &Place, ty: &Type) -> Option<Expr> {
        let scalar = ty.scalar().filter(|_| self.folds_variables)?;
        match place {
            Place::Register(register) => self.body.constants.get(register).cloned(),
            Place::Memory(Expr::Global(id)) => {
                let global = &self.linked.program.globals[id.index()];
                match &global.values[..] {
                    [(0, own, value @ Expr::Constant(..))]
                        if global.read_only && *own == scalar =>
                    {
                        Some(value.clone())
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    pub(super) fn check_clang_built_ins(&mut self) {
        let unit = self.unit;
        for external in unit.tree.0.iter().filter(|_| self.dialect.clang) {
            if let ExternalDeclaration::FunctionDefinition(definition) = &external.node
                && let Some(name) = declarator::name(&definition.node.declarator.node)
                && self.dialect.optimises
                && BUILT_IN.split(' ').any(|listed| listed == name)
                && !unit.map.is_system(external.span.start)
            {
                let what = format!("a second definition of `{name}`");
                self.mark_unfaithful(unit.map.unsupported(what, external.span.start));
            }
        }
    }

    /// Refuses a library function whose model rests on what gcc has built in.
    pub(super) fn check_clang_callee(&self, function: Library, name: &str, at: At) -> Lowered<()> {
        // Without the macro of `ctype.h`, `isdigit` gives 1 or 2048, as the optimiser decides.
        let is_implicit = self.lookup(name).is_none();
        if self.dialect.clang
            && (name == "isdigit" || is_implicit && function.result() != Some(Scalar::INT))
        {
            return self.unsupported(format!("`{name}` without its header, under clang"), at);
        }
        Ok(())
    }

    /// Keeps the arguments of `math.h` from looking like literals, on which gcc's own rounding would be assumed. Only
    /// with optimisation does clang fold such a call, and only a power does it then rewrite as gcc does.
    pub(super) fn hide_literals_from_math(
        &mut self,
        callee: &Expr,
        arguments: &mut [Argument],
        at: At,
    ) {
        let is_math = matches!(
            callee,
            Expr::Function(Callee::Library(Library::Math1(..) | Library::Math2(..)))
        );
        let is_power = matches!(
            callee,
            Expr::Function(Callee::Library(Library::Math2(Math2::Pow, _)))
        );
        if !is_math || !self.dialect.clang || is_power && self.dialect.optimises {
            return;
        }
        for argument in arguments.iter_mut().filter(|it| it.value.is_literal()) {
            let register = self.body.register(None, argument.ty);
            let value = std::mem::replace(&mut argument.value, Expr::Register(register, at));
            self.body.emit(Instruction::Assign { register, value });
        }
    }

    /// Refuses to initialize a local that has a union in it. clang may leave the bytes past the initialized member
    /// undefined, where gcc clears them.
    pub(super) fn check_clang_initializer(&self, ty: &Type, at: At) -> Lowered<()> {
        match self.dialect.clang && self.has_uneven_union(ty) {
            true => self.unsupported(
                "an initializer of a union whose members differ in size, under clang",
                at,
            ),
            false => Ok(()),
        }
    }

    fn has_uneven_union(&self, ty: &Type) -> bool {
        let ty = ty.innermost();
        let Type::Record(id) = ty else {
            return false;
        };
        let record = &self.linked.program.records[id.index()];
        record.fields.iter().any(|field| {
            record.is_union && self.size_of(&field.ty) != self.size_of(ty)
                || self.has_uneven_union(&field.ty)
        })
    }
}

fn never_folds(dialect: &Dialect) -> bool {
    dialect.clang && !dialect.optimises
}

/// Marks the arguments of `math.h` that the compiler may know, and refuses the powers that only clang rewrites.
pub(super) fn mark_math_arguments(program: &mut Program, dialects: &[Dialect]) {
    if dialects.iter().all(never_folds) {
        return;
    }
    folding::mark_arguments(program);
    if dialects.iter().any(|it| it.clang) {
        let rewritten = folding::instructions(program).find_map(|instruction| match instruction {
            Instruction::Call(call) if may_be_rewritten(call) => Some(call.at),
            _ => None,
        });
        let what = "a call of `pow` that clang may turn into `sqrt` or `exp2`";
        let cause = rewritten.map(|at| program.unsupported(what, at));
        program.unfaithful = program.unfaithful.take().or(cause);
    }
}

/// The rewritten forms give the same result for a whole exponent.
fn may_be_rewritten(call: &Call) -> bool {
    let (Expr::Function(Callee::Library(Library::Math2(Math2::Pow, _))), [base, exponent]) =
        (&call.callee, &call.arguments[..])
    else {
        return false;
    };
    let is_whole = match exponent.value {
        Expr::Convert {
            from: Scalar::Int(_),
            ..
        } => true,
        Expr::Constant(Scalar::Float(float), bits) => float.value(bits).fract() == 0.0,
        _ => false,
    };
    !is_whole && (base.may_be_constant || exponent.may_be_constant)
}
