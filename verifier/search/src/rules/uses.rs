//! Lists what the student's own code uses that a rule can name.

use proofmark_ir::{Line, is_built_in};
use proofmark_model::Construct;

use super::authors::Author;
use super::declarator::Kind;
use super::program::{Definitions, Program};
use super::syntax::{Access, What};
use super::text::is_in_word;

/// The library's variables that a program may declare itself. Any other name that it takes from the library is a function,
/// whichever type it is declared with.
const VARIABLES: &str = "daylight edata end environ errno etext optarg opterr optind optopt \
    program_invocation_name program_invocation_short_name signgam stderr stdin stdout timezone tzname";
/// What gcc and glibc put before a function's name, in its other names.
const PREFIXES: &str = "__isoc99_ __isoc23_ __libc_ __xpg_ _IO_";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Used<'t> {
    LibraryFunction(&'t str),
    /// A provided function, a built-in or a macro that is no library function. `allow` need not list it.
    Other(&'t str),
    /// A construct, with its keyword or the name of the variable or function.
    Construct(Construct, &'t str),
    Assembler,
}

impl<'t> Used<'t> {
    /// What a rule calls it.
    pub fn name(self) -> Option<&'t str> {
        match self {
            Self::LibraryFunction(name) | Self::Other(name) => Some(name),
            Self::Construct(construct, _) => Some(construct.name()),
            Self::Assembler => None,
        }
    }

    /// Names a symbol that the program does not define. `__builtin_strlen` and `__strlen_chk` are `strlen`.
    pub fn external(symbol: &'t str) -> Option<Self> {
        let built_in = symbol.strip_prefix("__builtin_");
        let name = built_in.unwrap_or(symbol);
        let mut prefixes = PREFIXES.split(' ');
        let name = prefixes
            .find_map(|it| name.strip_prefix(it))
            .unwrap_or(name);
        let name = match name.strip_prefix("__") {
            Some(bare) => {
                (bare.strip_suffix("_chk")).unwrap_or(if is_built_in(bare) { bare } else { name })
            }
            None => name,
        };
        let is_the_compilers = built_in.is_some() && !is_built_in(name)
            || name.starts_with("__sync_")
            || name.starts_with("__atomic_");
        match is_the_compilers {
            _ if VARIABLES.split(' ').any(|it| it == name) => None,
            true => Some(Self::Other(name)),
            false => Some(Self::LibraryFunction(name)),
        }
    }
}

pub(super) struct Occurrence<'t> {
    pub used: Used<'t>,
    pub line: Line,
    /// Whether it may run, as what is required must.
    pub is_reached: bool,
    /// Whether it is surely there, as what is forbidden must be.
    pub is_certain: bool,
}

pub(super) fn occurrences<'t>(
    program: &Program<'t>,
    (starts, ignored_main): (Definitions, Definitions),
) -> Vec<Occurrence<'t>> {
    let live = program.reached(&starts, |it| it.is_live);
    // What serves only an ignored `main` is the student's own test code.
    let ignored = &program.reached(&ignored_main, |_| true) - &program.reached(&starts, |_| true);
    let kept =
        Definitions::from_iter((0..program.definitions.len()).filter(|it| !ignored.contains(it)));
    let writes = kept.iter().flat_map(|&at| program.uses(at));
    let writes = writes.filter(|(it, _)| matches!(it.what, What::Name(_, Access::Write)));
    let written = Definitions::from_iter(writes.flat_map(|(_, targets)| targets).copied());

    let mut all = Vec::new();
    let mut add = |at: usize, used, offset, is_reached, is_certain| {
        let source = &program.sources[program.definitions[at].0];
        if let Some(line) = source.students_line(offset) {
            all.push(Occurrence {
                used,
                line,
                is_reached,
                is_certain,
            });
        }
    };
    for &at in &kept {
        let (position, definition) = program.definitions[at];
        let source = &program.sources[position];
        let is_written = |word, offset| !source.expansions.is_supplied(word, offset);
        let is_global = definition.kind == Kind::Variable
            || definition.kind == Kind::PointerToConstant && written.contains(&at);
        if is_global && is_written(definition.name, definition.name_offset) {
            let global = Used::Construct(Construct::Global, definition.name);
            add(at, global, definition.name_offset, true, true);
        }
        for (it, targets) in program.uses(at) {
            let is_written = |word| is_written(word, it.offset);
            let used = match &it.what {
                What::Name(name, access) if is_written(name) => {
                    Vec::from_iter(function(program, position, name, *access, targets))
                }
                What::Loop(keyword) if is_written(keyword) => {
                    vec![Used::Construct(Construct::Loop, keyword)]
                }
                What::Goto if is_written("goto") => vec![Used::Construct(Construct::Goto, "goto")],
                What::Assembler(text)
                    if ["asm", "__asm", "__asm__"].into_iter().all(is_written) =>
                {
                    let text = text.replace("\\t", " ").replace("\\n", " ");
                    let words = text.split(|it| !is_in_word(it) || it == '$');
                    let symbols = words.filter_map(|word| source.compiled.undefined.get(word));
                    let called = symbols.filter_map(|symbol| program.external(symbol));
                    called.chain([Used::Assembler]).collect()
                }
                _ => Vec::new(),
            };
            for used in used {
                add(at, used, it.offset, it.is_live && live.contains(&at), true);
            }
        }
    }
    for (among, is_required) in [(&kept, false), (&live, true)] {
        for (caller, offset) in program.recursive_calls(among, is_required) {
            let used = Used::Construct(Construct::Recursion, program.definitions[caller].1.name);
            add(caller, used, offset, is_required, !is_required);
        }
    }
    for &at in &kept {
        let (position, definition) = program.definitions[at];
        let invocations = program.sources[position].expansions.invocations.iter();
        for it in invocations.filter(|it| definition.range.contains(&it.offset)) {
            all.push(Occurrence {
                used: match it.is_library_function {
                    true => Used::LibraryFunction(it.name),
                    false => Used::Other(it.name),
                },
                line: it.line.clone(),
                is_reached: live.contains(&at),
                is_certain: true,
            });
        }
    }
    all
}

/// The library's or the teacher's function that a name refers to. `targets` are its definitions in the program.
fn function<'t>(
    program: &Program<'t>,
    source: usize,
    name: &'t str,
    access: Access,
    targets: &[usize],
) -> Option<Used<'t>> {
    let source = &program.sources[source];
    let symbol = source.symbol(name);
    if !targets.is_empty() {
        let is_provided =
            |&at: &usize| program.author(at) == Author::Teacher && program.is_function(at);
        return targets
            .iter()
            .all(is_provided)
            .then_some(Used::Other(symbol));
    }
    let is_function = match source.syntax.names.get(name) {
        Some(known) => known.kind == Kind::Function || known.author != Author::System,
        None => access == Access::Call,
    };
    program.external(symbol).filter(|_| is_function)
}

impl<'t> Program<'t> {
    /// What a symbol is that no parsed source defines.
    pub(super) fn external(&self, symbol: &'t str) -> Option<Used<'t>> {
        let mut sources = self.sources.iter();
        match sources.find(|it| it.compiled.defined.contains(symbol)) {
            Some(source) => source.compiled.is_provided.then_some(Used::Other(symbol)),
            None => Used::external(symbol),
        }
    }
}
