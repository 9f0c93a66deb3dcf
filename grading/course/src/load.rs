//! Reads a course from disk into a blob store.
//!
//! A teacher's mistake stops the load, with its place and its fix. Whatever is wrong with a
//! submission rejects that submission alone.

mod class_records;
mod draft;
mod earlier;
mod grammars;
mod kattis;
mod lateness;
mod moment;
pub mod names;
mod overrides;
mod roster;
mod scope;
mod settings;
mod submissions;
mod test_files;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use proofmark_model::{Blobs, Digest, is_source};

use crate::error::{LoadError, MOST_ID_BYTES, Place};
use crate::folder::Kept;
use crate::{
    Assignment, Course, EARLIER, Entry, Register, StudentRule, Submission, folder, is_earlier,
};
use kattis::Package;
use names::locate;
use settings::Merged;
use submissions::Class;
pub use submissions::unpack;

/// The loader's warnings for the teacher about one assignment.
#[derive(Clone, Default)]
struct Remarks {
    warnings: Vec<String>,
    /// The warnings that every row repeats in its `attention`.
    attention: Vec<String>,
}

impl Remarks {
    fn warn(&mut self, text: String) {
        self.warnings.push(text);
    }

    /// Warns of something that may have changed the scores, and adds it to every row's `attention`.
    fn doubt(&mut self, text: impl Into<String>) {
        let text = text.into();
        self.attention.push(text.clone());
        self.warn(text);
    }

    fn add_to(self, entry: &mut Entry) {
        entry.warnings.extend(self.warnings);
        entry.assignment.attention.extend(self.attention);
    }
}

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

/// Loads each assignment with its folder. Without `with_class` it reads the teacher's files alone.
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

/// Loads `submissions/` in `parent`, for an assignment that was loaded before.
pub fn load_submissions(
    parent: &Path,
    assignment: &Assignment,
    blobs: &dyn Blobs,
) -> Result<(Vec<Submission>, Register), LoadError> {
    let class = Class::load(parent, &[], Kept::of(&assignment.settings), blobs)?;
    Ok(class.submissions(&assignment.source_rule(), &assignment.provided, blobs)?)
}

/// Loads one submission from files in memory, under the rules for a student's folder. Files that
/// break those rules give a rejected submission. An invalid `id` is an error.
pub fn load_files(
    id: &str,
    files: impl IntoIterator<Item = (String, Vec<u8>)>,
    assignment: &Assignment,
    blobs: &dyn Blobs,
) -> Result<(Submission, Register), LoadError> {
    if id.is_empty() || id.len() > MOST_ID_BYTES || is_earlier(id) || id.contains(char::is_control)
    {
        return Err(LoadError::InvalidId);
    }

    let class = Class::of_files(id, files, Kept::of(&assignment.settings), blobs)?;
    let (mut submissions, register) =
        class.submissions(&assignment.source_rule(), &assignment.provided, blobs)?;
    Ok((
        submissions.pop().expect("the class has one submission"),
        register,
    ))
}

/// The course's folder, and its assignments.
fn find_assignments(path: &Path) -> Result<(PathBuf, Vec<PathBuf>), LoadError> {
    let holds = |folder: &Path, names: &[&str]| {
        folder.is_dir() && names.iter().any(|name| locate(folder, name).exists())
    };
    let surely = |folder: &Path| {
        holds(
            folder,
            &["reference.c", "reference", "assignment.toml", kattis::MARK],
        )
    };
    let perhaps = |folder: &Path| {
        // Any folder of scripts may hold a `test/`.
        holds(
            folder,
            &["submissions", "submissions.zip", "input.ctd", "args.ctd"],
        ) || folder.join("tests").exists()
    };
    let fix = "name a folder of assignments, or one assignment: a folder with reference.c and submissions/";
    if !path.is_dir() {
        return Err(Place::of(path).mistake("there is no such folder", fix));
    }
    if !surely(path) {
        let mut inner = folder::children(path)?;
        let [class, earlier] = ["submissions", EARLIER].map(|name| locate(path, name));
        inner.retain(|child| {
            let is_class = *child == class || *child == earlier && !surely(child);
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
    /// The remarks about the files in the course's folder.
    remarks: Remarks,
    /// The course's own submissions, once an assignment has needed them, for each kind of [`Kept`].
    shared: [Option<Class>; 2],
}

impl<'a> Loader<'a> {
    fn new(
        path: &Path,
        blobs: &'a dyn Blobs,
        needs_reference: bool,
    ) -> Result<(Self, Vec<PathBuf>), LoadError> {
        let (root, folders) = find_assignments(path)?;
        let mut remarks = Remarks::default();
        names::review(&root, &names::IN_COURSE, &mut remarks)?;
        let defaults = Merged::default().with_file(&locate(&root, "course.toml"))?;
        Ok((
            Self {
                blobs,
                needs_reference,
                defaults,
                remarks,
                root,
                shared: Default::default(),
            },
            folders,
        ))
    }

    fn assignment(&self, folder: &Path) -> Result<Entry, LoadError> {
        let (blobs, mut remarks) = (self.blobs, self.remarks.clone());
        names::review(folder, &names::IN_ASSIGNMENT, &mut remarks)?;
        let package = Package::at(folder)?;
        let mut merged = self.defaults.clone();
        let mut files = test_files::list(&locate(folder, "tests"))?;
        let mut judging = None;
        if let Some(package) = &package {
            files.extend(package.test_files(&mut remarks)?);
            judging = Some(package.configure(&mut merged.settings, &files, blobs)?);
            merged.attribute("output.checker", &locate(folder, kattis::MARK));
        }
        let merged = merged.with_file(&locate(folder, "assignment.toml"))?;
        merged.check()?;
        let code = |name| folder::code(&locate(folder, name), blobs);
        let mut assignment = Assignment {
            unit: code("unit")?,
            provided: folder::program(
                &locate(folder, "provided"),
                Kept::of(&merged.settings),
                blobs,
            )?,
            starter: code("starter")?,
            alternatives: code("alternatives")?,
            checker: self.checker(folder, &merged)?,
            settings: merged.settings.clone(),
            ..Assignment::default()
        };
        // A course's own `-lcs50` names a library that provided/cs50.c stands in for.
        let libraries = assignment.provided_libraries();
        (assignment.settings.build.flags).retain(|flag| !libraries.contains_key(flag));
        let grammars = grammars::load(
            &mut assignment,
            folder,
            package.as_ref(),
            blobs,
            &mut remarks,
        )?;
        assignment.is_draft |=
            merged.settings.function.is_some() && self.is_function_a_draft(folder)?;
        let reader = test_files::Reader {
            home: folder,
            settings: &merged,
            grammars: &grammars,
            blobs,
        };
        assignment.tests = reader.load(&files, &mut remarks)?;
        if merged.settings.function.is_some() && !assignment.tests.is_empty() {
            return Err(merged.place("function").mistake(
                "a function assignment ignores `main`, so the files in tests/ cannot run",
                "write them as `cases` under [function], and remove tests/",
            ));
        }
        if let Some((package, judging)) = package.as_ref().zip(judging) {
            package.complete(&mut assignment, judging, blobs, &mut remarks)?;
        }
        self.add_reference(&mut assignment, folder, package.as_ref())?;
        // The names of unit tests are not known before the assignment is prepared.
        if assignment.unit.is_empty() {
            merged.review_globs(folder, &assignment.test_names(), &mut remarks);
        }
        let mut entry = Entry {
            name: folder::name(folder)?,
            assignment,
            ..Entry::default()
        };
        remarks.add_to(&mut entry);
        Ok(entry)
    }

    fn with_class(&mut self, folder: &Path, mut entry: Entry) -> Result<Entry, LoadError> {
        let (blobs, package, mut remarks) = (self.blobs, Package::at(folder)?, Remarks::default());
        let packaged = package.as_ref().map(|it| it.own_submissions(&mut remarks));
        let packaged = packaged.transpose()?.unwrap_or_default();
        let packaged: Vec<_> = packaged.iter().map(String::as_str).collect();
        let kept = Kept::of(&entry.assignment.settings);
        let (own, examples) = (
            Class::load(folder, &packaged, kept, blobs)?,
            OnceCell::new(),
        );
        if own.is_empty() {
            names::review(&self.root, &names::SHARED_CLASS, &mut remarks)?;
        }
        remarks.add_to(&mut entry);
        let mut class = match &mut self.shared[kept as usize] {
            _ if !own.is_empty() => &own,
            Some(shared) => shared,
            unread => unread.insert(Class::load(&self.root, &[], kept, blobs)?),
        };
        if class.is_empty() && package.is_some() {
            let loaded = Class::of_folders(&locate(folder, "submissions"), &packaged, blobs)?;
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
        if let Some(package) = package.filter(|_| examples.get().is_some()) {
            package.fill_in(&mut entry.submissions, blobs)?;
        }
        let students = StudentRule::new(settings.similarity.student.as_deref());
        warnings.extend(
            students
                .expect("the regex was tried when read")
                .doubt(&entry.submissions),
        );
        let uses_course = own.is_empty() && !folder::is_present(&locate(folder, EARLIER));
        let parent = if uses_course { &self.root } else { folder };
        entry.earlier = earlier::load(parent, &rule, blobs, warnings)?;
        class_records::apply(&mut entry, folder, &self.root)?;
        Ok(entry)
    }

    /// Loads the reference. An assignment without one takes its package's first solution. The
    /// package's other single-file solutions become alternatives.
    fn add_reference(
        &self,
        assignment: &mut Assignment,
        folder: &Path,
        package: Option<&Package>,
    ) -> Result<(), LoadError> {
        let (several, single) = (locate(folder, "reference"), locate(folder, "reference.c"));
        let files = &mut assignment.reference;
        // A plain file named `reference` is the compiled program, and is ignored.
        if !several.is_file() {
            *files = folder::program(&several, Kept::of(&assignment.settings), self.blobs)?;
        }
        if single.exists() {
            if !files.is_empty() {
                return Err(
                    Place::of(&single).mistake("there is also reference/", "keep one of the two")
                );
            }
            let source = self.blobs.put(&folder::read_code(&single)?)?;
            files.insert("reference.c".into(), source);
        }
        let solutions = package.map(|it| it.solutions(self.blobs)).transpose()?;
        for (name, solution) in solutions.into_iter().flatten() {
            match (files.is_empty(), solution.get(&name).copied()) {
                (true, Some(source)) => _ = files.insert("reference.c".into(), source),
                (true, None) => *files = solution,
                (false, Some(source)) => _ = assignment.alternatives.insert(name, source),
                (false, None) => {}
            }
        }
        if !self.needs_reference || files.keys().any(|name| is_source(name)) {
            return Ok(());
        }
        if package.is_some() {
            let problem = "the package has no accepted solution in C; add one as reference.c";
            assignment.package.refusal.get_or_insert(problem.into());
            return Ok(());
        }
        Err(Place::of(folder).mistake(
            "the assignment has no reference",
            "add your solution as reference.c or reference/, or pass `--jobs similarity`",
        ))
    }

    fn is_function_a_draft(&self, folder: &Path) -> Result<bool, LoadError> {
        for path in [
            locate(folder, "assignment.toml"),
            locate(&self.root, "course.toml"),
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
        Ok(Some(self.blobs.put(&folder::read_code(&path)?)?))
    }
}
