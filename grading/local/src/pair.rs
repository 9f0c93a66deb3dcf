//! Finds the files that belong to a pair, and loads them as a course with one submission.
//!
//! The loader knows one layout, so that layout is built in a temporary folder: links to the teacher's files,
//! and a copy of the submission, in which the loader follows no link.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use proofmark_course::names::{is_recognised, locate};
use proofmark_course::{Assignment, Course, Entry, load_assignments};
use proofmark_model::{Blobs, Files, is_archive, is_header, is_source, readable};
use walkdir::WalkDir;

/// Both limits exceed the loader's, so the loader rejects any submission that is truncated here.
const MOST_ITEMS: usize = 20_000;
const MOST_BYTES: u64 = 80 << 20;
/// The loader keeps no file this large, unless it is C.
const MOST_OTHER_BYTES: u64 = 257 << 10;

/// The assignment's own files, which the pair replaces.
const REPLACED: [&str; 4] = ["reference.c", "reference", "submissions", "submissions.zip"];

/// What the user names. A part that is `None` is looked for in the assignment's folder.
pub struct Paths {
    pub reference: PathBuf,
    pub submission: PathBuf,
    pub assignment: Option<PathBuf>,
    pub input_ctd: Option<PathBuf>,
    pub settings: Option<PathBuf>,
    pub course_settings: Option<PathBuf>,
    pub tests: Option<PathBuf>,
    pub provided: Option<PathBuf>,
}

pub struct Pair {
    /// The assignment, with exactly one submission.
    entry: Entry,
    /// The assignment's folder.
    pub home: PathBuf,
    /// The reference, and each other file or folder of the teacher's that counts.
    pub used: Vec<PathBuf>,
    pub tests: PathBuf,
    pub provided: PathBuf,
    /// The submission's files on disk.
    handed_in: Vec<PathBuf>,
}

impl Pair {
    pub fn course(&self) -> Course {
        Course {
            name: self.entry.name.clone(),
            entries: vec![self.entry.clone()],
        }
    }

    pub fn assignment(&self) -> &Assignment {
        &self.entry.assignment
    }

    /// The submission's files, or `None` if it is rejected.
    pub fn files(&self) -> Option<&Files> {
        self.entry.submissions[0].files.as_ref().ok()
    }

    /// Where the submission's file of this name lies, unless that is in an archive.
    pub fn path_of(&self, name: &str) -> Option<&Path> {
        let as_loaded = |path: &Path| PathBuf::from(readable(path.as_os_str().as_encoded_bytes()));
        let paths = self
            .handed_in
            .iter()
            .filter(|path| as_loaded(path).ends_with(name));
        paths
            .map(PathBuf::as_path)
            .min_by_key(|path| path.components().count())
    }
}

/// The folder that holds `path`, written as the user would.
fn above(path: &Path) -> PathBuf {
    let parent = path.file_name().and(path.parent());
    parent.map_or_else(|| path.join(".."), Path::to_owned)
}

/// `.` has no name of its own, and the empty path stands for it.
fn name_of(path: &Path) -> Result<PathBuf> {
    let whole = Path::new(".").join(path).canonicalize()?;
    Ok(path
        .file_name()
        .or(whole.file_name())
        .map_or("assignment".into(), PathBuf::from))
}

fn is_assignment(folder: &Path) -> bool {
    let mut signs = ["assignment.toml", "input.ctd", "args.ctd"]
        .iter()
        .chain(&REPLACED);
    signs.any(|sign| locate(folder, sign).exists())
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(Path::new(".").join(folder))
        .into_iter()
        .flatten()
        .flatten();
    entries.map(move |entry| folder.join(entry.file_name()))
}

impl Paths {
    pub fn load(self, blobs: &dyn Blobs) -> Result<Pair> {
        self.check()?;
        let (reference, beside) = self.reference()?;
        let home = self.assignment.clone().unwrap_or(beside);
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let mut layout = Layout::new(folder.path(), &home)?;
        let inside = layout.assignment.clone();
        if reference.is_dir() {
            layout.link(inside.join("reference"), &reference)?;
        } else {
            fs::create_dir(inside.join("reference"))?;
            layout.link(
                inside.join("reference").join(name_of(&reference)?),
                &reference,
            )?;
        }
        let mut used = vec![reference];
        let mut take = |named: Option<PathBuf>, name: &str| {
            let path = named.unwrap_or_else(|| locate(&home, name));
            if path.symlink_metadata().is_ok() {
                layout.link(inside.join(name), &path)?;
                used.push(path.clone());
            }
            io::Result::Ok(path)
        };
        take(self.input_ctd, "input.ctd")?;
        take(None, "args.ctd")?;
        take(None, "files")?;
        take(self.settings, "assignment.toml")?;
        take(None, "alternatives")?;
        take(None, "unit")?;
        let (tests, provided) = (take(self.tests, "tests")?, take(self.provided, "provided")?);
        let defaults = self
            .course_settings
            .unwrap_or_else(|| locate(&above(&home), "course.toml"));
        if defaults.symlink_metadata().is_ok() {
            layout.link(folder.path().join("course.toml"), &defaults)?;
            used.push(defaults);
        }
        layout.link_the_rest(folder.path(), &home)?;
        let handed_in = hand_in(&self.submission, &inside.join("submissions"))
            .with_context(|| format!("cannot read {}", self.submission.display()))?;

        // The warnings about the class, such as its lateness, mean nothing for a pair.
        let mut loaded = load_assignments(&inside, blobs, true)
            .map_err(|error| error.map_path(|path| layout.as_named(path)))?;
        let entry = loaded
            .pop()
            .map(|it| it.entry)
            .filter(|entry| entry.submissions.len() == 1);
        let entry = entry.with_context(|| {
            format!(
                "{}: this is not one submission\n  help: name one student's .c file, folder or archive, \
                 by a name that neither starts with `.` nor ends with `~`",
                self.submission.display()
            )
        })?;
        Ok(Pair {
            entry,
            home,
            used,
            tests,
            provided,
            handed_in,
        })
    }

    /// Checks that each path on the command line exists, and is a file or a folder as required.
    fn check(&self) -> Result<()> {
        let files = [&self.input_ctd, &self.settings, &self.course_settings];
        let folders = [&self.assignment, &self.tests, &self.provided];
        let named = files
            .into_iter()
            .flatten()
            .map(|path| (path, "a file", path.is_file()));
        let named = named.chain(
            folders
                .into_iter()
                .flatten()
                .map(|path| (path, "a folder", path.is_dir())),
        );
        let programs = [&self.reference, &self.submission].map(|path| {
            (
                path,
                "a plain file or a folder",
                path.is_file() || path.is_dir(),
            )
        });
        for (path, kind, is_of_kind) in programs.into_iter().chain(named) {
            let shown = path.display();
            fs::metadata(path).with_context(|| format!("cannot read {shown}"))?;
            ensure!(is_of_kind, "{shown}: this is not {kind}");
        }
        Ok(())
    }

    /// The reference's file or folder, and the folder that it lies in.
    fn reference(&self) -> Result<(PathBuf, PathBuf)> {
        let (path, shown) = (&self.reference, self.reference.display());
        if path.is_file() {
            ensure!(
                is_source(&path.to_string_lossy()),
                "{shown}: this is not a C source\n  help: name the teacher's .c file first, and the submission second"
            );
            return Ok((path.clone(), above(path)));
        }
        let references = ["reference.c", "reference"].map(|name| locate(path, name));
        match references.map(|path| path.exists().then_some(path)) {
            _ if path.ends_with("reference") => return Ok((path.clone(), above(path))),
            [Some(only), None] | [None, Some(only)] => return Ok((only, path.clone())),
            [Some(_), Some(_)] => {
                bail!("{shown}: it holds reference.c and reference/\n  help: name one of the two")
            }
            [None, None] => {}
        }
        if let Some(inner) = children(path).filter(|child| is_assignment(child)).min() {
            bail!(
                "{shown}: this is a course\n  help: name one of its assignments, such as {}",
                inner.display()
            );
        }
        ensure!(
            !is_assignment(path),
            "{shown}: the assignment has no reference.c or reference/\n  help: name the teacher's .c file itself"
        );
        Ok((path.clone(), above(path)))
    }
}

/// The temporary course.
struct Layout {
    assignment: PathBuf,
    /// Each path in it, and what the user calls that.
    names: Vec<(PathBuf, PathBuf)>,
}

impl Layout {
    fn new(course: &Path, home: &Path) -> Result<Self> {
        let assignment = course.join(name_of(home)?);
        fs::create_dir(&assignment)?;
        let names = vec![(assignment.clone(), Path::new(".").join(home))];
        Ok(Self { assignment, names })
    }

    fn link(&mut self, path: PathBuf, target: &Path) -> io::Result<()> {
        symlink(std::path::absolute(target)?, &path)?;
        self.names.push((path, target.into()));
        Ok(())
    }

    /// Settings may name any file in the assignment's folder or in the course's, such as a checker.
    fn link_the_rest(&mut self, course: &Path, home: &Path) -> io::Result<()> {
        for (from, to) in [
            (home, &self.assignment.clone()),
            (&above(home), &course.into()),
        ] {
            // The files that the loader knows by name are already linked, or do not matter for a pair.
            let is_wanted = |child: &PathBuf| {
                child.ends_with("problem.yaml")
                    || !is_recognised(child) && !child.ends_with("reference")
            };
            for child in children(from).filter(is_wanted) {
                let path = to.join(child.file_name().unwrap_or_default());
                if path.symlink_metadata().is_err() {
                    self.link(path, &child)?;
                }
            }
        }
        Ok(())
    }

    /// The user's own path for a path in the temporary course.
    fn as_named(&self, temporary: &Path) -> Option<PathBuf> {
        let names = self.names.iter();
        let matching =
            names.filter_map(|(path, name)| Some((temporary.strip_prefix(path).ok()?, name)));
        let (rest, name) = matching.min_by_key(|(rest, _)| rest.components().count())?;
        // `join` would add a slash if the rest is empty.
        Some(name.iter().chain(rest).collect())
    }
}

/// Copies what the loader reads of a submission into `submissions`, and lists its files.
fn hand_in(submission: &Path, submissions: &Path) -> Result<Vec<PathBuf>> {
    fs::create_dir(submissions)?;
    let (mut files, mut room) = (Vec::new(), MOST_BYTES);
    // As in submissions/, ana.h beside ana.c is a part of it.
    let header = Some(submission.with_extension("h"))
        .filter(|header| is_source(&submission.to_string_lossy()) && header.is_file());
    for root in [submission].into_iter().chain(header.as_deref()) {
        let top = submissions.join(name_of(root)?);
        let is_shown = |entry: &walkdir::DirEntry| {
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            entry.depth() == 0 || !is_hidden
        };
        for entry in WalkDir::new(root)
            .into_iter()
            .filter_entry(is_shown)
            .take(MOST_ITEMS)
        {
            let entry = entry?;
            let (path, is_root) = (entry.path(), entry.depth() == 0);
            let copy: PathBuf = top.join(path.strip_prefix(root)?).components().collect();
            let name = path.to_string_lossy().to_ascii_lowercase();
            if entry.file_type().is_dir() || is_root && path.is_dir() {
                fs::create_dir(copy)?;
            } else if !entry.file_type().is_file() && !is_root {
                symlink("nowhere", copy)?;
            } else if is_source(&name) || is_header(&name) || is_archive(&name) {
                room -= io::copy(&mut File::open(path)?.take(room), &mut File::create(copy)?)?;
                ensure!(room > 0, "it is larger than {} MiB", MOST_BYTES >> 20);
                files.push(path.into());
            } else {
                // A Makefile may need it.
                let most = room.min(MOST_OTHER_BYTES);
                room -= io::copy(&mut File::open(path)?.take(most), &mut File::create(copy)?)?;
            }
        }
    }
    Ok(files)
}
