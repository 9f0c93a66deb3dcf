//! Which files a confined process may open, as a Landlock ruleset.
//!
//! Only named parts of `/usr` are readable, since a course may lie in `/usr/src` or
//! `/usr/local/share`.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreatedAttr, RulesetError, Scope, make_bitflags,
};

use crate::{Command, During, Profile, SandboxError};

const READ: BitFlags<AccessFs> = make_bitflags!(AccessFs::{ReadFile});
const RUN: BitFlags<AccessFs> = make_bitflags!(AccessFs::{ReadFile | Execute});
const WRITE: BitFlags<AccessFs> = make_bitflags!(AccessFs::{ReadFile | WriteFile | Truncate});
/// The access to the process's own folder. It cannot create links, FIFOs or folders, which could
/// mislead or block the code that reads the folder afterwards.
const OWN: BitFlags<AccessFs> =
    make_bitflags!(AccessFs::{ReadFile | WriteFile | Truncate | ReadDir | MakeReg | RemoveFile});

pub(crate) const NO_LANDLOCK: &str = "the kernel has no Landlock; it needs Linux 5.13 or later with `landlock` in its \
    `lsm=` boot parameter, and a container must allow the `landlock_*` system calls";

type Grant = (File, BitFlags<AccessFs>);

/// The paths that profiles may access. They are opened once, so that a run resolves no path.
pub(crate) struct Paths {
    everyone: Vec<Grant>,
    /// The system's commands, for a program that may have several processes.
    commands: Vec<Grant>,
    compiler: Vec<Grant>,
    analysis: Vec<Grant>,
    own_library_path: String,
}

impl Paths {
    pub fn open(toolchain: &Path) -> Result<Self, SandboxError> {
        let installed = |names: &[&str]| -> Vec<PathBuf> {
            let prefixes = [Path::new("/"), Path::new("/usr"), toolchain];
            let under = |prefix: &Path| {
                names
                    .iter()
                    .map(|name| prefix.join(name))
                    .collect::<Vec<_>>()
            };
            prefixes.into_iter().flat_map(under).collect()
        };
        let mut everyone = grants(installed(&["lib", "lib64"]), RUN);
        everyone.extend(grants(["/etc/ld.so.cache"], READ));
        everyone.extend(grants(["/dev/null"], WRITE));
        let mut compiler = grants(installed(&["bin", "libexec", "include"]), RUN);
        compiler.extend(grants(["/usr/local/include"], READ));
        // The gold linker looks for libraries by listing their folders.
        compiler.extend(grants(
            installed(&["lib", "lib64"]),
            AccessFs::ReadDir.into(),
        ));

        let libraries = own_libraries()?;
        let folders: BTreeSet<_> = libraries
            .iter()
            .filter_map(|path| path.parent()?.to_str())
            .collect();
        Ok(Self {
            everyone,
            commands: grants(["/bin", "/usr/bin"], RUN),
            compiler,
            analysis: grants(&libraries, RUN),
            own_library_path: Vec::from_iter(folders).join(":"),
        })
    }

    /// The folders of this process's shared libraries, so that a copy of it loads the same ones.
    pub fn own_library_path(&self) -> &str {
        &self.own_library_path
    }

    pub fn ruleset(&self, command: &Command) -> Result<OwnedFd, SandboxError> {
        let ruleset = self.try_ruleset(command).map_err(|error| match error {
            RulesetError::HandleAccesses(_) => SandboxError::Unsupported(NO_LANDLOCK.into()),
            other => SandboxError::Step {
                step: "make its Landlock rules",
                source: io::Error::other(other),
            },
        })?;
        ruleset.ok_or_else(|| SandboxError::Unsupported(NO_LANDLOCK.into()))
    }

    fn try_ruleset(&self, command: &Command) -> Result<Option<OwnedFd>, RulesetError> {
        // The first version of Landlock is enough: seccomp forbids all that later ones add.
        let mut ruleset = Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::from_all(ABI::V1))?
            .set_compatibility(CompatLevel::BestEffort)
            .handle_access(AccessFs::from_all(ABI::V6))?
            .scope(Scope::from_all(ABI::V6))?
            .create()?
            .add_rule(PathBeneath::new(command.folder.handle(), OWN))?
            .add_rule(PathBeneath::new(command.executable.0.as_fd(), RUN))?;
        let particular: &[Grant] = match command.profile {
            Profile::Make => {
                let access = RUN | AccessFs::MakeDir | AccessFs::RemoveDir;
                ruleset = ruleset.add_rule(PathBeneath::new(command.folder.handle(), access))?;
                &self.compiler
            }
            _ if command.limits.allow_several() => {
                ruleset = ruleset.add_rule(PathBeneath::new(command.folder.handle(), RUN))?;
                &self.commands
            }
            Profile::Program | Profile::Sanitized => &[],
            Profile::Compiler => &self.compiler,
            Profile::Analysis => &self.analysis,
        };
        for (file, access) in self.everyone.iter().chain(particular) {
            ruleset = ruleset.add_rule(PathBeneath::new(file, *access))?;
        }
        Ok(ruleset.into())
    }
}

/// Opens those of `paths` that exist, each once. Distributions differ in which exist, and in which
/// are links to others.
fn grants(
    paths: impl IntoIterator<Item = impl AsRef<Path>>,
    access: BitFlags<AccessFs>,
) -> Vec<Grant> {
    let distinct: BTreeSet<_> = paths
        .into_iter()
        .filter_map(|path| fs::canonicalize(path).ok())
        .collect();
    let opened = distinct
        .into_iter()
        .filter_map(|path| File::open(path).ok());
    opened.map(|file| (file, access)).collect()
}

pub(crate) fn own_libraries() -> Result<BTreeSet<PathBuf>, SandboxError> {
    let maps = fs::read("/proc/self/maps").during("read /proc, which must be mounted")?;
    let maps = String::from_utf8_lossy(&maps);
    let mapped = maps
        .lines()
        .filter_map(|line| Some(&line[line.find('/')?..]));
    let libraries = mapped.filter(|path| path.ends_with(".so") || path.contains(".so."));
    Ok(libraries.map(PathBuf::from).collect())
}
