//! Attributes. Some change nothing, some change only a type, and some only say when a function runs or
//! what it promises. Any other may change what the program means even if no run reaches it.

use lang_c::ast::{DeclarationSpecifier, Declarator, Extension, FunctionSpecifier};
use lang_c::span::{Node, Span};
use lang_c::visit::{self, Visit};

use super::layout::Packing;
use super::startup::Hook;
use super::{Lowered, Lowering, declarator};
use crate::{Callee, Exit, FunctionId, Library, Program, Property, Unsupported};

const HARMLESS: &str = "always_inline artificial cold deprecated fallthrough flatten format format_arg hot noclone \
    noinline noipa nonstring nothrow sentinel unused used visibility warn_unused_result";
/// These change a type in a way that is followed.
const PACKING: &str = "aligned packed";
/// These change a type in a way that is not.
const RETYPING: &str =
    "may_alias mode ms_struct scalar_storage_order transparent_union vector_size";
/// What a function may promise. The compiler relies on it, and the IR does not check it.
const PROMISES: &str = "const malloc nonnull pure returns_nonnull";

/// The priority of a constructor or a destructor that states none.
const DEFAULT_PRIORITY: i128 = 65535;
/// What `aligned` means without an argument.
const GREATEST_ALIGNMENT: i128 = 16;

fn name(extension: &Extension) -> &str {
    match extension {
        Extension::Attribute(attribute) => attribute.name.node.trim_matches('_'),
        _ => "asm",
    }
}

fn is_in(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

/// The names and offsets of the attributes that must be applied, whether or not a run reaches them.
struct Weighty<'ast>(Vec<(&'ast str, usize)>);

impl<'ast> Visit<'ast> for Weighty<'ast> {
    fn visit_extension(&mut self, extension: &'ast Extension, span: &'ast Span) {
        let name = name(extension);
        if ![HARMLESS, PACKING, RETYPING]
            .iter()
            .any(|list| is_in(list, name))
        {
            self.0.push((name, span.start));
        }
        visit::visit_extension(self, extension, span);
    }
}

/// The functions whose promises make some of their runs unsupported.
#[derive(Default)]
pub(super) struct Promises {
    unchecked: Vec<(FunctionId, Unsupported)>,
    never_return: Vec<FunctionId>,
}

impl Promises {
    pub fn apply(self, program: &mut Program) {
        for id in self.never_return {
            let function = &mut program.functions[id.index()];
            for block in &mut function.blocks {
                if let Exit::Return { at, .. } = block.exit {
                    let what = format!(
                        "a return from `{}`, which is declared never to return",
                        function.name
                    );
                    block.exit = Exit::Unsupported(Unsupported::new(
                        what,
                        program.lines[usize::from(at.0)].clone(),
                    ));
                }
            }
        }
        for (id, cause) in self.unchecked {
            super::unusable::refuse_entry(&mut program.functions[id.index()], cause);
        }
    }
}

impl Lowering<'_> {
    /// Refuses the program if lowering the unit has left out an attribute that matters. The system's
    /// headers use such attributes only to describe the library.
    pub(super) fn require_attributes_followed(&mut self) {
        let (unit, mut found) = (self.unit, Weighty(Vec::new()));
        for external in (unit.tree.0.iter()).filter(|it| !unit.map.is_system(it.span.start)) {
            found.visit_external_declaration(&external.node, &external.span);
        }
        found
            .0
            .retain(|(_, offset)| !self.followed.contains(offset));
        if let Some(&(name, offset)) = found.0.first() {
            self.mark_unfaithful(
                unit.map
                    .unsupported(format!("the attribute `{name}`"), offset),
            );
        }
    }

    /// What these attributes say about a layout. It fails if they change a type in another way.
    pub(super) fn packing(&mut self, extensions: &[Node<Extension>]) -> Lowered<Packing> {
        let mut packing = Packing::default();
        for extension in extensions {
            match name(&extension.node) {
                "packed" => packing.is_packed = true,
                "aligned" => {
                    let align = self.attribute_argument(&extension.node, GREATEST_ALIGNMENT)?;
                    packing.align = packing.align.max(Some(align as u64));
                }
                name if is_in(RETYPING, name) => {
                    return self.refuse(format!("the attribute `{name}`"), extension.span);
                }
                _ => {}
            }
        }
        Ok(packing)
    }

    fn attribute_argument(&mut self, extension: &Extension, default: i128) -> Lowered<i128> {
        match extension {
            Extension::Attribute(attribute) if let [argument] = &attribute.arguments[..] => {
                self.constant(argument)
            }
            _ => Ok(default),
        }
    }

    /// Applies the attributes in a declaration or a definition of a function.
    pub(super) fn function_attributes(
        &mut self,
        specifiers: &[Node<DeclarationSpecifier>],
        declarator: &Node<Declarator>,
    ) -> Lowered<()> {
        if self.unit.map.is_system(declarator.span.start) {
            return Ok(());
        }
        let mut extensions = Vec::from_iter(&declarator.node.extensions);
        let function = declarator::name(&declarator.node).unwrap_or_default();
        for specifier in specifiers {
            match &specifier.node {
                DeclarationSpecifier::Extension(leading) => extensions.extend(leading),
                DeclarationSpecifier::Function(promise)
                    if promise.node == FunctionSpecifier::Noreturn
                        && !self.promise(function, "noreturn", promise.span) =>
                {
                    self.mark_unfaithful(
                        self.unit.map.unsupported("`_Noreturn`", promise.span.start),
                    );
                }
                _ => {}
            }
        }
        for extension in extensions {
            let is_followed = match name(&extension.node) {
                "constructor" => self.hook(function, extension, true)?,
                "destructor" => self.hook(function, extension, false)?,
                name if name == "noreturn" || is_in(PROMISES, name) => {
                    self.promise(function, name, extension.span)
                }
                _ => false,
            };
            self.followed
                .extend(is_followed.then_some(extension.span.start));
        }
        Ok(())
    }

    /// Notes a function's promise, and returns whether that is enough.
    fn promise(&mut self, function: &str, promise: &str, span: Span) -> bool {
        let cause = self
            .unit
            .map
            .unsupported(format!("the attribute `{promise}`"), span.start);
        let callee = self.known_callee(function);
        let promises = &mut self.linked.promises;
        match (callee, promise) {
            (Some(Callee::Defined(id)), "noreturn") => promises.never_return.push(id),
            (Some(Callee::Defined(id)), _) => promises.unchecked.push((id, cause)),
            (Some(Callee::Library(it)), "noreturn") => {
                return it == Library::Exit || it.has(Property::Aborts);
            }
            (Some(Callee::Library(_)), _) => return false,
            // The IR follows no other call of a function that it does not know.
            (None, _) => {
                return !["atexit", "rand", "srand", "time"].contains(&function)
                    && !function.starts_with("__");
            }
        }
        true
    }

    /// Notes a constructor or a destructor, and returns whether it could.
    fn hook(
        &mut self,
        function: &str,
        attribute: &Node<Extension>,
        is_constructor: bool,
    ) -> Lowered<bool> {
        // gcc applies the attribute only to a definition that follows in the same unit.
        let to_come = self.linked.program.functions.len()..self.function_limit;
        match self.known_callee(function) {
            Some(Callee::Defined(function))
                if self.scopes.len() == 1 && to_come.contains(&function.index()) =>
            {
                let hook = Hook {
                    priority: self.attribute_argument(&attribute.node, DEFAULT_PRIORITY)?,
                    function,
                    at: self.at(attribute.span),
                };
                self.linked.startup.add(hook, is_constructor);
                Ok(true)
            }
            _ => Ok(false),
        }
    }
}
