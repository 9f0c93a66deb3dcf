//! Judges a program by the assignment's `[rules]`.
//!
//! It reads the preprocessed and parsed units, so a macro or an `#include` hides nothing, and neither a comment nor a call
//! that the compiler substitutes counts. Any mention of a function is a use, which covers pointers to it. The symbols
//! of the object files settle what the syntax leaves open. What cannot be judged is a doubt, and is never charged.

mod authors;
mod declarator;
mod macros;
mod program;
mod syntax;
mod text;
mod uses;

use std::collections::{BTreeMap, BTreeSet};

use proofmark_ir::{Line, LineMap, Parsed, Unit, Unsupported, parse};
use proofmark_model::{BrokenRule, Construct, Rule, Rules};
use serde::{Deserialize, Serialize};

use authors::{Author, Authors};
use macros::Expansions;
use program::Program;
use syntax::Syntax;
use uses::{Occurrence, Used};

const MOST_BROKEN: usize = 100;
const MOST_NAME_BYTES: usize = 100;
/// The functions through which a program can call another without naming it.
const INDIRECT: [&str; 3] = ["dlsym", "dlvsym", "syscall"];

/// One source of the build.
#[derive(Debug, Serialize, Deserialize)]
pub struct Compiled {
    /// Preprocessed with `-dD`.
    pub unit: Unit,
    pub is_provided: bool,
    /// The symbols that its object file defines, and those that it needs.
    pub defined: BTreeSet<String>,
    pub undefined: BTreeSet<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CompiledProgram {
    pub sources: Vec<Compiled>,
    /// The text of each of the student's own files, by its path.
    pub texts: BTreeMap<String, String>,
    /// The functions that the tests may call by name.
    pub entries: BTreeSet<String>,
    /// Whether any test runs the program from its `main`.
    pub runs_main: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Judgement {
    /// Sorted by their places.
    pub broken: Vec<BrokenRule>,
    /// Why it may break further rules.
    pub doubts: Vec<String>,
}

struct Source<'t> {
    compiled: &'t Compiled,
    authors: &'t Authors,
    is_parsed: bool,
    map: &'t LineMap,
    expansions: Expansions<'t>,
    /// Empty if it is not parsed.
    syntax: Syntax<'t>,
}

impl<'t> Source<'t> {
    fn new(
        compiled: &'t Compiled,
        parsed: &'t Result<Parsed, (Unsupported, Box<LineMap>)>,
        authors: &'t Authors,
    ) -> Self {
        let (text, map, syntax) = match parsed {
            Ok(parsed) => (&*parsed.text, &parsed.map, syntax::read(parsed, authors)),
            Err((_, map)) => (compiled.unit.text(), &**map, Syntax::default()),
        };
        Self {
            compiled,
            authors,
            is_parsed: parsed.is_ok(),
            map,
            expansions: Expansions::of(text, map, authors),
            syntax,
        }
    }

    /// The symbol that a name is linked to.
    fn symbol(&'t self, name: &'t str) -> &'t str {
        let label = self
            .syntax
            .names
            .get(name)
            .and_then(|it| it.symbol.as_ref());
        let pragma = self.expansions.renamed.iter().find(|it| it.0 == name);
        label.map_or(pragma.map_or(name, |it| it.1), |it| &it.0)
    }

    fn students_line(&self, offset: usize) -> Option<Line> {
        Some(self.map.line(offset)).filter(|line| self.authors.of(&line.file) == Author::Student)
    }

    /// The first label that the assembler may read as another name than it seems to be.
    fn obscure_label(&self) -> Option<Line> {
        let labels = self
            .syntax
            .names
            .values()
            .filter_map(|it| it.symbol.as_ref());
        let obscure = labels.filter(|(symbol, _)| !symbol.chars().all(text::is_in_word));
        obscure.filter_map(|it| self.students_line(it.1)).min()
    }
}

pub fn judge(program: &CompiledProgram, rules: &Rules) -> Judgement {
    let authors = Authors::new(&program.texts);
    let parsed = Vec::from_iter(program.sources.iter().map(|Compiled { unit, .. }| {
        parse(unit).map_err(|cause| (cause, Box::new(LineMap::new(unit.text()))))
    }));
    let pairs = program.sources.iter().zip(&parsed);
    let sources = Vec::from_iter(pairs.map(|(it, parsed)| Source::new(it, parsed, &authors)));
    let linked = Program::link(&sources);
    let occurrences =
        uses::occurrences(&linked, linked.starts(&program.entries, program.runs_main));

    let mut doubts = Vec::new();
    for (source, parsed) in sources.iter().zip(&parsed) {
        if let Err((cause, _)) = parsed
            && source.expansions.has_students_code()
        {
            doubts.push(format!(
                "{cause}{}",
                suspect_symbols(&linked, source, rules)
            ));
        }
        let unknown = source.expansions.unknown.iter();
        doubts.extend(unknown.map(|line| {
            format!(
                "code in {}, which was not handed in under that name",
                line.file
            )
        }));
    }
    if !sources.iter().any(|it| it.expansions.has_students_code()) {
        doubts.push("a build that compiles none of its code by itself".into());
    }
    let is_read_whole = doubts.is_empty();
    doubts.extend(
        sources
            .iter()
            .filter_map(Source::obscure_label)
            .map(|line| format!("an `asm` label, at {line}")),
    );
    doubts.extend(occurrences.iter().find_map(|it| indirection(it, rules)));

    let mut broken = Vec::from_iter(occurrences.iter().filter_map(|it| violation(it, rules)));
    broken.sort();
    broken.dedup();
    broken.truncate(MOST_BROKEN);
    let is_met =
        |name: &str| (occurrences.iter()).any(|it| it.is_reached && it.used.name() == Some(name));
    let unmet = BTreeSet::from_iter(
        rules
            .require
            .iter()
            .filter(|name| is_read_whole && !is_met(name)),
    );
    broken.extend(unmet.into_iter().map(|name| missing(name)));
    doubts.dedup();
    Judgement { broken, doubts }
}

/// The rule that this use breaks, if any.
fn broken_by(used: Used, rules: &Rules) -> Option<Rule> {
    let lists = |rule| used.name().is_some_and(|name| rules.lists(rule, name));
    let needs_leave = rules.allow.is_some() && matches!(used, Used::LibraryFunction(_));
    match lists(Rule::Forbid) {
        true => Some(Rule::Forbid),
        false => {
            (needs_leave && !lists(Rule::Allow) && !lists(Rule::Require)).then_some(Rule::Allow)
        }
    }
}

fn violation(occurrence: &Occurrence, rules: &Rules) -> Option<BrokenRule> {
    let Occurrence { used, line, .. } = occurrence;
    let rule = broken_by(*used, rules).filter(|_| occurrence.is_certain)?;
    let short = |name: &str| name[..name.floor_char_boundary(MOST_NAME_BYTES)].to_owned();
    let name = short(used.name()?);
    let message = match *used {
        Used::Construct(Construct::Loop, keyword) => {
            format!("this `{keyword}` makes a loop, and loops are forbidden")
        }
        Used::Construct(Construct::Global, it) => {
            format!(
                "`{}` is a global variable, and those are forbidden",
                short(it)
            )
        }
        Used::Construct(Construct::Recursion, it) => {
            format!(
                "this call leads back to `{}`, and recursion is forbidden",
                short(it)
            )
        }
        _ if rule == Rule::Allow => format!("`{name}` is not among the allowed library functions"),
        _ => format!("`{name}` is forbidden"),
    };
    Some(BrokenRule {
        file: Some(line.file.clone()),
        line: Some(line.number),
        rule,
        name,
        message,
    })
}

fn missing(name: &str) -> BrokenRule {
    let message = match Construct::named(name) {
        Some(Construct::Recursion) => "recursion is required, but no function that can run calls itself, directly or through others".into(),
        Some(_) => format!("a {name} is required, but the code that can run has none"),
        None => format!("`{name}` is required, but the code that can run does not use it"),
    };
    BrokenRule {
        file: None,
        line: None,
        rule: Rule::Require,
        name: name.into(),
        message,
    }
}

/// Describes a use that can stand for any other, unless it breaks a rule anyway.
fn indirection(Occurrence { used, line, .. }: &Occurrence, rules: &Rules) -> Option<String> {
    let forbids_functions = rules.forbid.iter().any(|it| Construct::named(it).is_none());
    match used {
        Used::Assembler => Some(format!("inline assembler, at {line}")),
        Used::LibraryFunction(name)
            if INDIRECT.contains(name)
                && forbids_functions
                && broken_by(*used, rules).is_none() =>
        {
            Some(format!("`{name}`, at {line}"))
        }
        _ => None,
    }
}

/// Names the functions that an unparsed source links and a rule excludes. The compiler may have put them there.
fn suspect_symbols<'t>(program: &Program<'t>, source: &Source<'t>, rules: &Rules) -> String {
    let undefined = source.compiled.undefined.iter();
    let linked = undefined.filter_map(|symbol| program.external(symbol));
    let names = linked
        .filter(|&it| broken_by(it, rules).is_some())
        .filter_map(Used::name);
    let names = Vec::from_iter(names.filter(|it| !it.starts_with('_')).take(10));
    match names.is_empty() {
        true => String::new(),
        false => format!("; that file links `{}`", names.join("`, `")),
    }
}
