//! Who handed in what: `submissions/` and `submissions.zip`, read into one class.

mod container;
mod definitions;
mod handed;
mod layout;
mod unpack;
mod upload;
mod whole_class;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use proofmark_model::{BlobError, Blobs, Files, SourceRule, is_archive, is_header, is_source};

use super::names::locate;
use crate::error::{LoadError, Place, unreadable};
use crate::folder::Kept;
use crate::{Account, Fate, Receipt, Register, Submission, folder};
use container::{Archive, Container, Folder, Item, Kind, Memory};
use handed::Handed;
use layout::Group;
pub use unpack::unpack;
use upload::{JUNK, MOST_CODE_MIB};

const SAME_ID: &str = "Another submission has the same id, and only you know which counts.";
const EXPORT: &str = "submissions.zip";
/// The limit for all sources and headers in one export, unpacked.
const MOST_EXPORT_GIB: u64 = 4;

#[derive(Default)]
pub struct Class {
    uploads: BTreeMap<String, Handed>,
    /// The junk that belongs to nobody.
    strays: Vec<String>,
    /// Whether the class is known to be a single learner's upload.
    is_one_upload: bool,
    kept: Kept,
    pub warnings: Vec<String>,
}

/// The uploads that have each id so far, each with its name in its folder or export.
type Claims = BTreeMap<String, Vec<(String, Handed)>>;

type Export = (Archive<BufReader<File>>, Vec<Item>);

fn refusal(path: &Path) -> impl Fn(String) -> LoadError {
    move |reason| Place::of(path).mistake(reason, "download it again, or unpack it as submissions/")
}

fn open_export(path: &Path) -> Result<Export, LoadError> {
    let file = File::open(path).map_err(unreadable(path))?;
    let (archive, items) =
        Archive::list(BufReader::new(file), folder::is_junk).map_err(refusal(path))?;
    // A larger file rejects its submission alone, and is not read.
    let size = |item: &Item| match item.kind {
        Kind::File { unpacked_bytes, .. } if is_source(&item.path) || is_header(&item.path) => {
            unpacked_bytes.min(MOST_CODE_MIB << 20)
        }
        _ => 0,
    };
    if items.iter().map(size).sum::<u64>() > MOST_EXPORT_GIB << 30 {
        let problem = format!("its sources are larger than {MOST_EXPORT_GIB} GiB when unpacked");
        return Err(Place::of(path).mistake(problem, "grade it in parts"));
    }
    Ok((archive, items))
}

fn is_of_a_system(path: &Path) -> bool {
    open_export(path).is_ok_and(|(mut archive, mut items)| {
        !layout::of_system(&mut items, &mut archive).is_ok_and(|groups| groups.is_empty())
    })
}

/// Whether the archive `name` in `folder` is called like a whole class's, and may be one.
fn is_download(folder: &Path, name: &str) -> bool {
    whole_class::is_named_so(name)
        && open_export(&folder.join(name)).is_ok_and(|(_, mut items)| {
            layout::unwrap_export(&mut items);
            layout::may_be_submissions(&items)
        })
}

impl Class {
    /// `parent` is an assignment's folder, or the course's. The folders `not_handed_in` of its `submissions/` are left out.
    pub fn load(
        parent: &Path,
        not_handed_in: &[&str],
        kept: Kept,
        blobs: &dyn Blobs,
    ) -> Result<Self, LoadError> {
        let folder = locate(parent, "submissions");
        let beside = Some(locate(parent, EXPORT)).filter(|path| folder::is_present(path));
        Self::read(
            Some(&*folder).filter(|folder| folder::is_present(folder)),
            not_handed_in,
            Vec::from_iter(beside),
            kept,
            blobs,
        )
    }

    /// `path` is like `submissions/`, like `submissions.zip`, or like the folder that holds them.
    pub fn load_any(path: &Path, blobs: &dyn Blobs) -> Result<Self, LoadError> {
        if !path.is_dir() {
            Self::read(None, &[], vec![path.into()], Kept::Code, blobs)
        } else if ["submissions", EXPORT]
            .iter()
            .any(|name| path.join(name).exists())
        {
            Self::load(path, &[], Kept::Code, blobs)
        } else {
            Self::read(Some(path), &[], Vec::new(), Kept::Code, blobs)
        }
    }

    /// The submissions in several folders of `parent`, each with its folder's name before its id.
    pub fn of_folders(parent: &Path, names: &[&str], blobs: &dyn Blobs) -> Result<Self, LoadError> {
        let mut class = Self::default();
        for name in names.iter().filter(|name| parent.join(name).is_dir()) {
            let uploads = Self::read(Some(&parent.join(name)), &[], Vec::new(), Kept::Code, blobs)?
                .uploads
                .into_iter();
            class
                .uploads
                .extend(uploads.map(|(id, upload)| (format!("{name}-{id}"), upload)));
        }
        Ok(class)
    }

    /// One submission, as if its files were in the folder `id` of `submissions/`.
    pub fn of_files(
        id: &str,
        files: impl IntoIterator<Item = (String, Vec<u8>)>,
        kept: Kept,
        blobs: &dyn Blobs,
    ) -> Result<Self, BlobError> {
        let (mut container, items) = Memory::list(files);
        let group = Group {
            items,
            ..Group::default()
        };
        let handed = Handed::read(
            group,
            &mut container,
            &format!("submissions/{id}"),
            kept,
            blobs,
        )?;
        Ok(Self {
            uploads: [(id.into(), handed)].into(),
            is_one_upload: true,
            ..Self::default()
        })
    }

    fn read(
        folder: Option<&Path>,
        not_handed_in: &[&str],
        mut exports: Vec<PathBuf>,
        kept: Kept,
        blobs: &dyn Blobs,
    ) -> Result<Self, LoadError> {
        let (mut class, mut claims) = (Self::default(), Claims::new());
        class.kept = kept;
        if let Some(folder) = folder {
            let (mut container, mut items) = Folder::list(folder).map_err(unreadable(folder))?;
            items.retain(|item| !not_handed_in.contains(&item.split().0));
            let is_alone = items.iter().filter(|item| !item.is_junk()).count() == 1;
            // An export may keep the name that it was downloaded under, unless a student could have put it there.
            let is_export = |item: &Item| {
                item.is_file()
                    && item.split().1.is_empty()
                    && is_archive(&item.path)
                    && (is_of_a_system(&folder.join(&item.path))
                        || is_alone && is_download(folder, &item.path))
            };
            let has_only_exports = items.iter().all(|item| item.is_junk() || is_export(item));
            let inner = items.extract_if(.., |item| {
                item.is_file() && (has_only_exports || item.path == EXPORT)
            });
            exports.splice(0..0, inner.map(|item| folder.join(item.path)));
            let groups = layout::of_system(&mut items, &mut container).map_err(refusal(folder))?;
            if groups.is_empty() {
                layout::unwrap_download(&mut items);
            }
            class.claim(&mut claims, &mut container, (groups, items), folder, blobs)?;
        }
        for path in exports {
            let (mut container, mut items) = open_export(&path)?;
            let groups = layout::of_system(&mut items, &mut container).map_err(refusal(&path))?;
            if groups.is_empty() {
                class.warnings.extend(layout::unwrap_export(&mut items));
            }
            class.claim(&mut claims, &mut container, (groups, items), &path, blobs)?;
        }
        class.settle(claims);
        Ok(class)
    }

    /// Reads the groups that an LMS layout recognised, and groups the other items by their names.
    fn claim(
        &mut self,
        claims: &mut Claims,
        container: &mut dyn Container,
        (groups, mut others): (Vec<Group>, Vec<Item>),
        source: &Path,
        blobs: &dyn Blobs,
    ) -> Result<(), LoadError> {
        let source = folder::name(source)?;
        let is_export = !groups.is_empty();
        let strays = others.extract_if(.., |item| item.is_junk() && item.split().1.is_empty());
        self.strays
            .extend(strays.map(|item| format!("{source}/{}", item.origin)));
        let others = layout::by_name(others);
        if let Some(other) = others.first().filter(|_| is_export) {
            self.warnings.push(format!("{source} is an export of an LMS, but {} things in it, such as `{}`, are not named so; each counts as a submission of its own", others.len(), other.name));
        }
        for group in groups.into_iter().chain(others) {
            let (id, name) = (group.id.clone(), group.name.clone());
            claims.entry(id).or_default().push((
                name,
                Handed::read(group, container, &source, self.kept, blobs)?,
            ));
        }
        Ok(())
    }

    /// Resolves clashing ids. Different uploads with one id are all graded, since only the teacher
    /// knows which counts.
    fn settle(&mut self, claims: Claims) {
        let mut clashes = Vec::new();
        for (id, uploads) in claims {
            if uploads
                .iter()
                .all(|(_, upload)| upload.files == uploads[0].1.files)
            {
                self.uploads.extend(
                    uploads
                        .into_iter()
                        .map(|(_, upload)| upload)
                        .reduce(Handed::with_copy)
                        .map(|upload| (id, upload)),
                );
            } else {
                clashes.push((id, uploads));
            }
        }
        for (id, uploads) in clashes {
            let mut ids = Vec::new();
            for (name, mut upload) in uploads {
                upload.receipt.doubts.push(SAME_ID.into());
                let numbered = (2..).map(|number| format!("{name}~{number}"));
                let mut names = [name.clone()].into_iter().chain(numbered);
                let free = names.find(|name| !self.uploads.contains_key(name));
                let free = free.expect("the numbers never end");
                ids.push(format!("`{free}`"));
                self.uploads.insert(free, upload);
            }
            self.warnings.push(format!(
                "several submissions have the id `{id}`, so they are graded as {}; keep the one that counts",
                ids.join(" and ")
            ));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.uploads.is_empty()
    }

    /// Whether an upload may be a whole class's export. That takes three programs, or two if it is
    /// the only upload.
    fn may_be_a_class(
        &self,
        upload: &Handed,
        rule: &SourceRule,
        blobs: &dyn Blobs,
    ) -> Result<bool, BlobError> {
        let is_one_students = self.is_one_upload || upload.receipt != Receipt::default();
        let least = if self.uploads.len() == 1 { 2 } else { 3 };
        match &upload.files {
            Ok(files) if !is_one_students => whole_class::is_likely(files, least, rule, blobs),
            _ => Ok(false),
        }
    }

    /// The submissions as one assignment sees them, sorted by id, and their register.
    pub fn submissions(
        &self,
        rule: &SourceRule,
        provided: &Files,
        blobs: &dyn Blobs,
    ) -> Result<(Vec<Submission>, Register), BlobError> {
        let (mut submissions, mut register) = (Vec::new(), Register::default());
        for (id, upload) in &self.uploads {
            let files = upload.for_assignment(id, rule, provided, blobs, &mut register.files)?;
            submissions.push(Submission {
                id: id.clone(),
                files,
            });
            let mut receipt = upload.receipt.clone();
            if self.may_be_a_class(upload, rule, blobs)? {
                receipt.doubts.push(whole_class::DOUBT.into());
            }
            if receipt != Receipt::default() {
                register.receipts.insert(id.clone(), receipt);
            }
        }
        let stray = |path: &String| Account {
            path: path.clone(),
            submission: None,
            source: None,
            fate: Fate::Ignored,
            why: JUNK.into(),
        };
        register.files.extend(self.strays.iter().map(stray));
        Ok((submissions, register))
    }
}
