//! Applies `[rules]`: to a submission in its `test` job, and to the teacher's own programs in `Prepare`.

mod names;

use std::collections::BTreeMap;

use proofmark_ir::Unit;
use proofmark_model::{BrokenRule, Files, Rule, is_header, is_source};
use proofmark_plan::{Preparation, Remark, TestNotes};
use proofmark_search::request::JudgeRules;
use proofmark_search::{Compiled, CompiledProgram, Judgement};

use crate::analysis_input::{Known, line_directive};
use crate::layout::{linkage, words};
use crate::{Generated, JobContext, JobError, Prepared, Stage};

const OBJECT: &str = "proofmark-rules.o";
/// Parsing has no budget, so this only sets the backstop on CPU time.
const NOMINAL_SECONDS: f64 = 2.0;
/// The most broken rules that a warning lists.
const MOST_LISTED: usize = 10;

/// Notes the rules that a submission breaks. It must build.
pub(crate) fn judge(
    context: &JobContext,
    files: &Files,
    notes: &mut TestNotes,
) -> Result<(), JobError> {
    if context.assignment.settings.rules.apply() {
        let Judgement { broken, doubts } = judgement(context, compile(context, files)?)?;
        notes.rules = broken;
        notes.attention.extend(
            doubts.iter().map(|cause| {
                format!("Check by hand whether it keeps the rules, because of {cause}.")
            }),
        );
    }
    Ok(())
}

/// Adds the teacher's mistakes in `[rules]` to a preparation.
pub(crate) fn review(
    context: &JobContext,
    mut preparation: Preparation,
) -> Result<Preparation, JobError> {
    if let Preparation::Ready {
        prepared, warnings, ..
    } = &mut preparation
        && context.assignment.settings.rules.apply()
    {
        let reviewed = match Prepared::load(context.blobs, *prepared)?.unit {
            Some(suite) if context.assignment.has_only_unit_tests() => {
                suite.enter(context, remarks)
            }
            _ => remarks(context),
        };
        match reviewed? {
            Ok(remarks) => warnings.extend(remarks),
            Err(message) => return Ok(Preparation::Broken { message }),
        }
    }
    Ok(preparation)
}

/// The inner error says why the assignment is broken.
fn remarks(context: &JobContext) -> Result<Result<Vec<Remark>, String>, JobError> {
    let (reference, mut remarks) = (compile(context, &context.assignment.reference)?, Vec::new());
    let sources = reference.iter().flat_map(|program| &program.sources);
    for (rule, message) in names::unknown(context, sources.flat_map(|it| &it.undefined))? {
        // A name that nothing has can be forbidden at no student's cost. Other C libraries have `strrev`, for example.
        match rule {
            Rule::Forbid => remarks.push(Remark::Doubt { doubt: message }),
            Rule::Allow | Rule::Require => return Ok(Err(message)),
        }
    }
    let listed = |broken: &[BrokenRule]| {
        let first = broken.iter().take(MOST_LISTED);
        String::from_iter(first.map(|it| format!("\n  {}", it.with_place())))
    };
    let Judgement { broken, doubts } = judgement(context, reference)?;
    remarks.extend((!broken.is_empty()).then(|| Remark::Doubt {
        doubt: format!(
            "the reference breaks a rule; correct it, or [rules]{}",
            listed(&broken)
        ),
    }));
    remarks.extend(doubts.iter().map(|cause| {
        Remark::Plain(format!(
            "it is not known whether the reference keeps the rules, because of {cause}"
        ))
    }));
    for (name, files) in context.alternatives() {
        let broken = judgement(context, compile(context, &files)?)?.broken;
        remarks.extend((!broken.is_empty()).then(|| {
            Remark::Plain(format!(
                "alternatives/{name} breaks a rule{}",
                listed(&broken)
            ))
        }));
    }
    Ok(Ok(remarks))
}

fn judgement(context: &JobContext, program: Known<CompiledProgram>) -> Result<Judgement, JobError> {
    let rules = context.assignment.settings.rules.clone();
    let judged = match program {
        Ok(program) => (context.analyse(JudgeRules { program, rules }, NOMINAL_SECONDS)?)
            .map_err(|cause| format!("its size, on which {cause}")),
        Err(cause) => Err(cause),
    };
    Ok(judged.unwrap_or_else(|cause| Judgement {
        broken: Vec::new(),
        doubts: vec![cause],
    }))
}

/// Preprocesses and compiles each source of the build, with that build's compiler and flags.
fn compile(context: &JobContext, files: &Files) -> Result<Known<CompiledProgram>, JobError> {
    if let Some(cause) = context.why_opaque(files)? {
        return Ok(Err(cause));
    }
    let failed = || Ok(Err("a source that does not compile by itself".into()));
    let (Ok(project), Ok(tree)) = (
        context.project(files)?,
        context.lay_out(files, &Generated::default())?,
    ) else {
        return failed();
    };
    let is_c = |path: &&String| {
        is_source(path) || is_header(path) || context.assignment.settings.build.make.is_none()
    };
    if let Some(cause) = line_directive(files.keys().filter(is_c), &project) {
        return Ok(Err(cause));
    }
    let own = files
        .keys()
        .filter(|path| context.replacement(path).is_none());
    let text = |path: &String| {
        (
            path.clone(),
            String::from_utf8_lossy(project.text(path)).into(),
        )
    };
    let texts: BTreeMap<String, String> = own.map(text).collect();
    // All sources are preprocessed first, so that `__has_include` sees the same files as in the build.
    context.reserve_names(&tree)?;
    let (mut units, mut sources) = (Vec::new(), Vec::new());
    for source in &tree.sources {
        let request = ["-E", "-dD", "-w", "-fno-working-directory"];
        let Ok(preprocessed) =
            context.compile_source(Stage::Preprocess, &tree, source, &request)?
        else {
            return failed();
        };
        units.push(Unit::new(&preprocessed.stdout));
    }
    for (source, unit) in tree.sources.iter().zip(units) {
        let request = ["-w", "-fno-builtin", "-fno-lto", "-c", "-o", OBJECT];
        let object = match context.compile_source(Stage::Build, &tree, source, &request)? {
            Ok(_) => tree.folder.read(OBJECT)?,
            Err(_) => None,
        };
        let Some((defined, undefined)) = object.and_then(|object| linkage(&object)) else {
            return failed();
        };
        sources.push(Compiled {
            unit,
            is_provided: !texts.contains_key(&source.path),
            defined,
            undefined,
        });
    }
    let function = context.assignment.settings.function.as_ref();
    let mut entries = Vec::from_iter(function.map(|it| it.name.clone()));
    for &digest in context.assignment.unit.values() {
        let named = words(&context.blobs.get(digest)?).into_iter();
        entries.extend(named.filter(|name| name != "main"));
    }
    Ok(Ok(CompiledProgram {
        sources,
        texts,
        entries: entries.into_iter().collect(),
        runs_main: function.is_none() && context.unit.is_none(),
    }))
}
