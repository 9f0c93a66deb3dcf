//! Reads a course from disk into a blob store.
//!
//! A teacher's mistake stops the load, with its place and its fix. Whatever is wrong with a
//! submission rejects that submission alone.

mod draft;
mod earlier;
mod error;
pub(crate) mod folder;
mod kattis;
mod lateness;
mod overrides;
mod paperwork;
mod roster;
mod settings;
mod submissions;
mod test_files;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use proofmark_ctd::Grammar;

use crate::{
    Assignment, Blobs, Course, Digest, EARLIER, Entry, Files, Register, StudentRule, Submission,
    is_earlier, is_source,
};
pub use error::LoadError;
pub(crate) use error::Place;
use kattis::Package;
pub use paperwork::UNTIMED;
use settings::Merged;
use submissions::Class;

/// As for the name of a folder.
const MOST_ID_BYTES: usize = 255;

/// `path` is a folder of assignments, or one assignment.
pub fn load(path: &Path, blobs: &dyn Blobs, needs_reference: bool) -> Result<Course, LoadError> {
    let (mut loader, folders) = Loader::new(path, blobs, needs_reference)?;
    let entries = folders.iter().map(|folder| {
        let entry = loader.assignment(folder)?;
        loader.with_class(folder, entry)
    });
    let mut entries = entries.collect::<Result<Vec<_>, _>>()?;
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(Course {
        name: folder::name(path)?,
        entries,
    })
}

/// An assignment as the commands that work on its folder need it.
pub struct Loaded {
    pub folder: PathBuf,
    /// Its warnings are those about the teacher's files.
    pub entry: Entry,
    pub class_warnings: Vec<String>,
}

/// Each assignment with its folder. Without `with_class` it reads the teacher's files alone.
pub fn load_assignments(
    path: &Path,
    blobs: &dyn Blobs,
    with_class: bool,
) -> Result<Vec<Loaded>, LoadError> {
    let (mut loader, folders) = Loader::new(path, blobs, true)?;
    let load = |folder: PathBuf| {
        let mut entry = loader.assignment(&folder)?;
        let own = entry.warnings.len();
        if with_class {
            entry = loader.with_class(&folder, entry)?;
        }
        let class_warnings = entry.warnings.split_off(own);
        Ok(Loaded {
            folder,
            entry,
            class_warnings,
        })
    };
    folders.into_iter().map(load).collect()
}

/// What `submissions/` in `parent` holds, for an assignment that was loaded before.
pub fn load_submissions(
    parent: &Path,
    assignment: &Assignment,
    blobs: &dyn Blobs,
) -> Result<(Vec<Submission>, Register), LoadError> {
    let class = Class::load(parent, &[], blobs)?;
    Ok(class.submissions(&assignment.source_rule(), &assignment.provided, blobs)?)
}

/// One submission from files in memory, under the rules for a student's folder. Files that break them give a
/// rejected submission, and only an unfit `id` is a mistake.
pub fn load_files(
    id: &str,
    files: impl IntoIterator<Item = (String, Vec<u8>)>,
    assignment: &Assignment,
    blobs: &dyn Blobs,
) -> Result<(Submission, Register), LoadError> {
    if id.is_empty() || id.len() > MOST_ID_BYTES || is_earlier(id) || id.contains(char::is_control)
    {
        return Err(LoadError::Mistake {
            place: "the submission's id".into(),
            problem: "it could not be a folder's name".into(),
            fix: format!("use 1 to {MOST_ID_BYTES} bytes, without `/` or a control character"),
        });
    }

    let class = Class::of_files(id, files, blobs)?;
    let (mut submissions, register) =
        class.submissions(&assignment.source_rule(), &assignment.provided, blobs)?;
    Ok((
        submissions.pop().expect("the class has one submission"),
        register,
    ))
}

/// The course's folder, and its assignments.
fn find_assignments(path: &Path) -> Result<(PathBuf, Vec<PathBuf>), LoadError> {
    let holds = |folder: &Path, names: &[&str]| names.iter().any(|name| folder.join(name).exists());
    let surely = |folder: &Path| {
        holds(
            folder,
            &["reference.c", "reference", "assignment.toml", kattis::MARK],
        )
    };
    let perhaps = |folder: &Path| {
        holds(
            folder,
            &["submissions", "submissions.zip", "tests", "input.ctd"],
        )
    };
    let fix = "name a folder of assignments, or one assignment: a folder with reference.c and submissions/";
    if !path.is_dir() {
        return Err(Place::of(path).mistake("there is no such folder", fix));
    }
    if !surely(path) {
        let mut inner = folder::children(path)?;
        inner.retain(|child| {
            let is_class =
                child.ends_with("submissions") || child.ends_with(EARLIER) && !surely(child);
            !is_class && (surely(child) || perhaps(child))
        });
        if !inner.is_empty() {
            return Ok((path.into(), inner));
        }
        if !perhaps(path) {
            return Err(Place::of(path).mistake("it holds no assignment", fix));
        }
    }
    let parent = path.file_name().and(path.parent());
    Ok((
        parent.map_or(path.join(".."), Path::to_owned),
        vec![path.into()],
    ))
}

struct Loader<'a> {
    blobs: &'a dyn Blobs,
    needs_reference: bool,
    root: PathBuf,
    defaults: Merged,
    /// The course's own submissions, once an assignment has needed them.
    shared: Option<Class>,
}

impl<'a> Loader<'a> {
    fn new(
        path: &Path,
        blobs: &'a dyn Blobs,
        needs_reference: bool,
    ) -> Result<(Self, Vec<PathBuf>), LoadError> {
        let (root, folders) = find_assignments(path)?;
        let defaults = Merged::default().with_file(&root.join("course.toml"))?;
        Ok((
            Self {
                blobs,
                needs_reference,
                defaults,
                root,
                shared: None,
            },
            folders,
        ))
    }

    fn assignment(&self, folder: &Path) -> Result<Entry, LoadError> {
        let (blobs, package) = (self.blobs, Package::at(folder));
        let (mut merged, mut warnings) = (self.defaults.clone(), Vec::new());
        let (mut test_files, mut grammar) = (
            test_files::list(&folder.join("tests"))?,
            folder.join("input.ctd"),
        );
        let mut solutions = Vec::new();
        if let Some(package) = &package {
            warnings = package.configure(&mut merged.settings)?;
            merged.attribute("output.checker", &folder.join(kattis::MARK));
            test_files.extend(package.tests()?);
            grammar = package
                .grammar()?
                .filter(|_| !folder::is_present(&grammar))
                .unwrap_or(grammar);
            solutions = package.solutions()?;
        }
        let merged = merged.with_file(&folder.join("assignment.toml"))?;
        merged.check()?;
        let tests = test_files::load(test_files, &merged.settings.output, blobs, &mut warnings)?;
        if merged.settings.function.is_some() && !tests.is_empty() {
            return Err(merged.place("function").mistake(
                "a function assignment ignores `main`, so the files in tests/ cannot run",
                "write them as `cases` under [function], and remove tests/",
            ));
        }
        let mut solutions = solutions.into_iter();
        let grammar = self.grammar(&grammar)?;
        let mut assignment = Assignment {
            reference: self.reference(folder, &mut solutions)?,
            tests,
            grammar,
            is_draft: self.is_draft(folder, &merged, grammar)?,
            provided: folder::code(&folder.join("provided"), blobs)?,
            starter: folder::code(&folder.join("starter"), blobs)?,
            alternatives: folder::code(&folder.join("alternatives"), blobs)?,
            checker: self.checker(folder, &merged)?,
            settings: merged.settings.clone(),
        };
        for path in solutions {
            assignment
                .alternatives
                .insert(folder::name(&path)?, blobs.put(&folder::read(&path)?)?);
        }
        warnings.extend(merged.idle_globs(&assignment.test_names()));
        Ok(Entry {
            name: folder::name(folder)?,
            assignment,
            warnings,
            ..Entry::default()
        })
    }

    fn with_class(&mut self, folder: &Path, mut entry: Entry) -> Result<Entry, LoadError> {
        let (blobs, is_package) = (self.blobs, Package::at(folder).is_some());
        let (own, examples) = (
            Class::load(
                folder,
                if is_package { &kattis::VERDICTS } else { &[] },
                blobs,
            )?,
            OnceCell::new(),
        );
        let mut class = match &mut self.shared {
            _ if !own.is_empty() => &own,
            Some(shared) => shared,
            unread => unread.insert(Class::load(&self.root, &[], blobs)?),
        };
        if class.is_empty() && is_package {
            let loaded = Class::of_folders(&folder.join("submissions"), &kattis::VERDICTS, blobs)?;
            class = examples.get_or_init(|| loaded);
        }
        let warnings = &mut entry.warnings;
        warnings.extend(class.warnings.iter().cloned());
        if class.is_empty() {
            warnings.push("nothing was handed in: add submissions/ or submissions.zip".into());
        }
        let settings = &entry.assignment.settings;

        let rule = entry.assignment.source_rule();
        (entry.submissions, entry.register) =
            class.submissions(&rule, &entry.assignment.provided, blobs)?;
        let students = StudentRule::new(settings.similarity.student.as_deref());
        warnings.extend(
            students
                .expect("the regex was tried when read")
                .doubt(&entry.submissions),
        );
        let uses_course = own.is_empty() && !folder::is_present(&folder.join(EARLIER));
        let parent = if uses_course { &self.root } else { folder };
        entry.earlier = earlier::load(parent, &rule, blobs, warnings)?;
        paperwork::complete(&mut entry, folder, &self.root)?;
        Ok(entry)
    }

    /// Without one of its own, it takes the first of a package's `solutions`.
    fn reference(
        &self,
        folder: &Path,
        solutions: &mut impl Iterator<Item = PathBuf>,
    ) -> Result<Files, LoadError> {
        let mut files = folder::code(&folder.join("reference"), self.blobs)?;
        let single = Some(folder.join("reference.c")).filter(|single| single.exists());
        if let Some(single) = single.or_else(|| files.is_empty().then(|| solutions.next())?) {
            if !files.is_empty() {
                return Err(
                    Place::of(&single).mistake("there is also reference/", "keep one of the two")
                );
            }
            files.insert(
                "reference.c".into(),
                self.blobs.put(&folder::read(&single)?)?,
            );
        }
        if self.needs_reference && !files.keys().any(|name| is_source(name)) {
            return Err(Place::of(folder).mistake(
                "the assignment has no reference",
                "add your solution as reference.c or reference/, or pass `--jobs similarity`",
            ));
        }
        Ok(files)
    }

    fn grammar(&self, path: &Path) -> Result<Option<Digest>, LoadError> {
        if !folder::is_present(path) {
            return Ok(None);
        }
        let text = folder::read(path)?;
        Grammar::parse(&text).map_err(|error| {
            Place::at(path, error.line).mistake(
                format!("column {}: {}", error.column, error.message),
                "this file is in the Checktestdata language, as in `INT(1, 99, n) NEWLINE`",
            )
        })?;
        Ok(Some(self.blobs.put(&text)?))
    }

    fn is_draft(
        &self,
        folder: &Path,
        merged: &Merged,
        grammar: Option<Digest>,
    ) -> Result<bool, LoadError> {
        if merged.settings.function.is_none() {
            let text = grammar.map(|digest| self.blobs.get(digest)).transpose()?;
            return Ok(text.is_some_and(|text| draft::marks_grammar(&text)));
        }
        for path in [
            folder.join("assignment.toml"),
            self.root.join("course.toml"),
        ] {
            if folder::is_present(&path) && draft::marks_function(&folder::read_text(&path)?) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn checker(&self, folder: &Path, merged: &Merged) -> Result<Option<Digest>, LoadError> {
        let Some(name) = &merged.settings.output.checker else {
            return Ok(None);
        };
        let mut candidates = [folder, &self.root].into_iter().map(|base| base.join(name));
        let path = candidates.find(|path| path.is_file()).ok_or_else(|| {
            merged.place("output.checker").mistake(
                format!("there is no file `{name}`"),
                "put the checker's C source in the assignment's folder, or in the course's",
            )
        })?;
        Ok(Some(self.blobs.put(&folder::read(&path)?)?))
    }
}
