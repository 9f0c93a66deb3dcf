//! Lowers lang-c's syntax tree to the IR.
//!
//! It only sees sources that gcc has accepted, so it reports no errors: whatever it does not
//! understand becomes `Unsupported`. Each file of this module adds the methods for one part of the
//! language.

mod aliasing;
mod attribute;
mod bit_field;
mod body;
mod build;
mod builtin;
mod call;
mod clang;
mod condition;
mod counter;
mod declaration;
mod declarator;
mod errno;
mod expression;
mod folding;
mod hazard;
mod initializer;
mod layout;
mod literal;
mod operand;
mod operator;
mod order;
mod parts;
mod record;
mod spelling;
mod startup;
mod statement;
#[cfg(test)]
mod tests;
mod unevaluated;
mod unprototyped;
mod unusable;
mod variadic;
mod weak;

use std::sync::LazyLock;

use lang_c::ast::ExternalDeclaration;
use lang_c::span::Span;
use quick_cache::sync::Cache;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::parse::{Parsed, parse};
use crate::{
    At, Dialect, Expr, FunctionId, GlobalId, Line, Program, Register, SlotId, Type, Unit,
    Unsupported, UnsupportedKind,
};
use body::Body;
use hazard::Hazards;

type Lowered<T> = Result<T, Unsupported>;

type Source = (Vec<Unit>, Dialect);

/// Most requests of a job are about the same few programs, which are thus lowered once.
static RECENT: LazyLock<Cache<Source, Lowered<Program>>> = LazyLock::new(|| Cache::new(8));

/// Lowers and links the units of one program. It fails only on a unit that cannot be parsed.
pub fn lower(units: &[Unit], dialect: &Dialect) -> Result<Program, Unsupported> {
    let source = (units.to_vec(), dialect.clone());
    RECENT.get(&source).unwrap_or_else(|| {
        let lowered = lower_anew(units, dialect);
        RECENT.insert(source, lowered.clone());
        lowered
    })
}

fn lower_anew(units: &[Unit], dialect: &Dialect) -> Result<Program, Unsupported> {
    let mut parsed = units.iter().map(parse).collect::<Lowered<Vec<_>>>()?;
    weak::drop_replaced_definitions(&mut parsed);
    let mut dialects = dialect.of_units(units);
    let program = link(units, &parsed, &dialects, Hazards::default());
    if program.order_dependent.is_none() || !dialects.iter().any(|it| it.clang) {
        return Ok(program);
    }
    // clang's order takes more registers, so it is used only where the order may matter.
    for dialect in &mut dialects {
        dialect.in_clang_order = dialect.clang;
    }
    let ordered = link(units, &parsed, &dialects, Hazards::default());
    Ok(Program {
        unfaithful: program.unfaithful.or(ordered.unfaithful),
        order_dependent: program.order_dependent,
        order_conflicts: program.order_conflicts,
        ..ordered
    })
}

fn link(units: &[Unit], parsed: &[Parsed], dialects: &[Dialect], hazards: Hazards) -> Program {
    let mut linked = Linked {
        hazards,
        ..Linked::default()
    };
    linked.program.lines.push(Line::default());
    let statics: Vec<_> = parsed
        .iter()
        .map(|unit| (linked.number_functions(unit), linked.function_count))
        .collect();
    for (((unit, (statics, function_limit)), source), dialect) in
        parsed.iter().zip(statics).zip(units).zip(dialects)
    {
        let mut lowering = Lowering {
            linked: &mut linked,
            unit,
            dialect,
            unsigned_char: source.unsigned_char,
            static_functions: statics,
            function_limit,
            followed: FxHashSet::default(),
            static_globals: FxHashMap::default(),
            scopes: vec![Scope::default()],
            body: Body::new(),
            folds_variables: false,
            is_in_prototype: false,
        };
        lowering.unit();
    }
    let Linked {
        mut program,
        effects,
        erasures,
        longs,
        startup,
        promises,
        unusable_globals,
        hazards,
        ..
    } = linked;
    // The hazards are known only now, since they depend on which globals have their address taken.
    let found = effects.hazards(&program);
    if hazards.is_empty() && !found.is_empty() {
        return link(units, parsed, dialects, Hazards::new(found));
    }
    for id in unusable_globals {
        let global = &mut program.globals[id.index()];
        (global.ty, global.size, global.values) = (Type::Void, None, Vec::new());
    }
    promises.apply(&mut program);
    errno::mark_clobbering_calls(&mut program);
    startup.insert_into(&mut program);
    clang::mark_math_arguments(&mut program, dialects);
    let confusion = aliasing::first_confusion(&erasures)
        .map(|at| program.unsupported(aliasing::CAUSE, at))
        .or_else(|| Some(program.unsupported(aliasing::LONG_CAUSE, longs.first_confusion()?)));
    program.unfaithful = program.unfaithful.or(confusion);
    program.order_conflicts = (effects.call_conflicts(&program).into_iter())
        .map(|(at, function)| (function, program.unsupported(order::CAUSE, at)))
        .collect();
    program.order_dependent = (program.order_conflicts.first()).map(|(_, cause)| cause.clone());
    if let Some(flag) = dialects.iter().find_map(|it| it.unmodelled.as_ref()) {
        let start = program
            .functions
            .first()
            .map_or(At::default(), |function| function.at);
        program.unfaithful = Some(Unsupported {
            kind: UnsupportedKind::Flag,
            ..program.unsupported(
                format!("the flag {flag}, which may change what C means"),
                start,
            )
        });
    }
    program
}

/// What the units of a program share.
#[derive(Default)]
struct Linked {
    program: Program,
    function_count: usize,
    functions: FxHashMap<String, FunctionId>,
    globals: FxHashMap<String, GlobalId>,
    lines: FxHashMap<Line, At>,
    effects: order::Effects,
    erasures: Vec<aliasing::Erasure>,
    longs: aliasing::Longs,
    startup: startup::Startup,
    promises: attribute::Promises,
    /// The globals that have an unsupported declaration.
    unusable_globals: Vec<GlobalId>,
    hazards: Hazards,
    defines_variadic: bool,
    /// The constants that name the types of variadic arguments.
    type_codes: FxHashMap<[u8; 2], Expr>,
}

impl Linked {
    /// Gives each function that the unit defines its id, in the order in which they will be lowered.
    /// Returns the static ones.
    fn number_functions(&mut self, unit: &Parsed) -> FxHashMap<String, FunctionId> {
        let (mut internal, mut statics) = (FxHashSet::default(), FxHashMap::default());
        for external in unit
            .tree
            .0
            .iter()
            .filter(|external| !unit.map.is_system(external.span.start))
        {
            match &external.node {
                ExternalDeclaration::Declaration(declaration)
                    if declaration::is_static(&declaration.node.specifiers) =>
                {
                    let declarators = declaration.node.declarators.iter();
                    internal.extend(
                        declarators.filter_map(|each| declarator::name(&each.node.declarator.node)),
                    );
                }
                ExternalDeclaration::FunctionDefinition(definition) => {
                    let name =
                        declarator::name(&definition.node.declarator.node).unwrap_or_default();
                    let is_static = internal.contains(name)
                        || declaration::is_static(&definition.node.specifiers);
                    let table = if is_static {
                        &mut statics
                    } else {
                        &mut self.functions
                    };
                    let repeated = table
                        .insert(name.to_owned(), FunctionId::new(self.function_count))
                        .is_some();
                    self.function_count += 1;
                    self.defines_variadic |=
                        declarator::is_variadic(&definition.node.declarator.node);

                    if crate::reserved::is_built_in(name) || repeated {
                        let what = format!("a second definition of `{name}`");
                        self.program
                            .unfaithful
                            .get_or_insert(unit.map.unsupported(what, external.span.start));
                    }
                }
                _ => {}
            }
        }
        statics
    }
}

#[derive(Clone)]
enum Symbol {
    Register(Register, Type),
    Slot(SlotId, Type),
    Global(GlobalId, Type),
    Function(Type),
    Enumerator(i32),
    Typedef(declarator::Qualified),
    /// A name whose declaration is not supported.
    Unsupported(Unsupported),
}

#[derive(Default)]
struct Scope {
    symbols: FxHashMap<String, Symbol>,
    tags: FxHashMap<String, Type>,
}

/// The state of lowering one unit.
struct Lowering<'a> {
    linked: &'a mut Linked,
    unit: &'a Parsed,
    dialect: &'a Dialect,
    unsigned_char: bool,
    static_functions: FxHashMap<String, FunctionId>,
    /// The number of functions in this unit and in those before it.
    function_limit: usize,
    /// The offsets of the attributes that have been applied.
    followed: FxHashSet<usize>,
    static_globals: FxHashMap<String, GlobalId>,
    scopes: Vec<Scope>,
    /// The function under construction. At file scope it is a scratch body that must stay empty.
    body: Body,
    /// Whether a `const` variable is read as its initial value.
    folds_variables: bool,
    is_in_prototype: bool,
}

impl Lowering<'_> {
    fn unit(&mut self) {
        self.check_clang_built_ins();
        if let Some(pragma) = &self.unit.map.pragma {
            self.mark_unfaithful(pragma.clone());
        }
        for external in &self.unit.tree.0 {
            let system = self.unit.map.is_system(external.span.start);
            match &external.node {
                // If it fails, the uses of what it declares are unsupported.
                ExternalDeclaration::Declaration(declaration) => _ = self.declaration(declaration),
                ExternalDeclaration::FunctionDefinition(definition) if !system => {
                    self.function(definition)
                }
                // Inline functions in system headers are skipped, since they behave like the
                // library's.
                ExternalDeclaration::FunctionDefinition(_)
                | ExternalDeclaration::StaticAssert(_) => {}
            }
        }
        self.require_attributes_followed();
    }

    fn mark_unfaithful(&mut self, cause: Unsupported) {
        self.linked.program.unfaithful.get_or_insert(cause);
    }

    fn at(&mut self, span: Span) -> At {
        let line = self.unit.map.line(span.start);
        if let Some(&at) = self.linked.lines.get(&line) {
            return at;
        }
        let lines = &mut self.linked.program.lines;
        if lines.len() == At::LIMIT {
            let what = format!("more than {} lines of code", At::LIMIT);
            self.mark_unfaithful(Unsupported::new(what, line));
            return At::default();
        }
        let at = At(lines.len() as u16);
        lines.push(line.clone());
        self.linked.lines.insert(line, at);
        at
    }

    fn unsupported<T>(&self, what: impl Into<String>, at: At) -> Lowered<T> {
        Err(self.linked.program.unsupported(what, at))
    }

    fn refuse<T>(&self, what: impl Into<String>, span: Span) -> Lowered<T> {
        Err(self.unit.map.unsupported(what, span.start))
    }

    fn scope(&mut self) -> &mut Scope {
        self.scopes
            .last_mut()
            .expect("the file's scope is never left")
    }

    fn declare(&mut self, name: &str, symbol: Symbol) {
        self.scope().symbols.insert(name.to_owned(), symbol);
    }

    fn lookup(&self, name: &str) -> Option<&Symbol> {
        self.scopes
            .iter()
            .rev()
            .find_map(|scope| scope.symbols.get(name))
    }

    fn size_of(&self, ty: &Type) -> Option<u64> {
        ty.layout(&self.linked.program.records)
            .map(|layout| layout.size)
    }
}
