//! Reads a course from disk into a blob store.
//!
//! A teacher's mistake stops the load, with its place and its fix. Whatever is wrong with a
//! submission rejects that submission alone.

mod earlier;
mod error;
mod folder;
mod settings;
mod submissions;
mod test_files;

use std::path::{Path, PathBuf};

use proofmark_ctd::Grammar;

use crate::{
    Assignment, Blobs, Course, Digest, EARLIER, Entry, Files, SourceRule, StudentRule, is_source,
};
pub use error::LoadError;
use error::Place;
use settings::Merged;
use submissions::Class;

/// `path` is a folder of assignments, or one assignment.
pub fn load(path: &Path, blobs: &dyn Blobs, needs_reference: bool) -> Result<Course, LoadError> {
    let (root, folders) = find_assignments(path)?;
    let mut loader = Loader {
        blobs,
        needs_reference,
        defaults: Merged::default().with_file(&root.join("course.toml"))?,
        root,
        shared: None,
    };
    let entries = folders.iter().map(|folder| loader.entry(folder));
    let mut entries = entries.collect::<Result<Vec<_>, _>>()?;
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(Course {
        name: folder::name(path)?,
        entries,
    })
}

/// The course's folder, and its assignments.
fn find_assignments(path: &Path) -> Result<(PathBuf, Vec<PathBuf>), LoadError> {
    let holds = |folder: &Path, names: &[&str]| names.iter().any(|name| folder.join(name).exists());
    let surely = |folder: &Path| holds(folder, &["reference.c", "reference", "assignment.toml"]);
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

impl Loader<'_> {
    fn entry(&mut self, folder: &Path) -> Result<Entry, LoadError> {
        let blobs = self.blobs;
        let merged = self
            .defaults
            .clone()
            .with_file(&folder.join("assignment.toml"))?;
        merged.check()?;
        let mut warnings = Vec::new();
        let output = &merged.settings.output;
        let tests = test_files::load(&folder.join("tests"), output, blobs, &mut warnings)?;
        if merged.settings.function.is_some() && !tests.is_empty() {
            return Err(merged.place("function").mistake(
                "a function assignment ignores `main`, so the files in tests/ cannot run",
                "write them as `cases` under [function], and remove tests/",
            ));
        }
        let assignment = Assignment {
            reference: self.reference(folder)?,
            tests,
            grammar: self.grammar(&folder.join("input.ctd"))?,
            provided: folder::code(&folder.join("provided"), blobs)?,
            starter: folder::code(&folder.join("starter"), blobs)?,
            alternatives: folder::code(&folder.join("alternatives"), blobs)?,
            checker: self.checker(folder, &merged)?,
            settings: merged.settings,
        };

        let own = Class::load(folder, blobs)?;
        let class = match &mut self.shared {
            _ if !own.is_empty() => &own,
            Some(shared) => shared,
            unread => unread.insert(Class::load(&self.root, blobs)?),
        };
        warnings.extend(class.warnings.iter().cloned());
        if class.is_empty() {
            warnings.push("nothing was handed in: add submissions/ or submissions.zip".into());
        }
        let settings = &assignment.settings;
        let rule =
            SourceRule::new(&settings.build.sources).expect("the globs were tried when read");
        let submissions = class.submissions(&rule);
        let students = StudentRule::new(settings.similarity.student.as_deref());
        warnings.extend(
            students
                .expect("the regex was tried when read")
                .doubt(&submissions),
        );
        let uses_course = own.is_empty() && !folder::is_present(&folder.join(EARLIER));
        let parent = if uses_course { &self.root } else { folder };
        Ok(Entry {
            name: folder::name(folder)?,
            submissions,
            earlier: earlier::load(parent, &rule, blobs, &mut warnings)?,
            assignment,
            warnings,
        })
    }

    fn reference(&self, folder: &Path) -> Result<Files, LoadError> {
        let single = folder.join("reference.c");
        let mut files = folder::code(&folder.join("reference"), self.blobs)?;
        if single.exists() {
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
