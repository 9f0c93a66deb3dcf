//! Runs small C programs in the sandbox. Every target that they aim at is made by the test.

mod limits;
mod processes;
mod reach;
mod trees;

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process;
use std::sync::LazyLock;
use std::time::Duration;

use proofmark_sandbox::{Command, Ending, Executable, Folder, Limits, Profile, Run, Sandbox};

static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| Sandbox::new(Path::new("/usr")).unwrap());

const LIMITS: Limits = Limits {
    cpu: Duration::from_secs(10),
    memory_bytes: 64 << 20,
    output_bytes: 1 << 20,
    disk_bytes: 4 << 20,
    processes: 1,
};

const HEADERS: &str = "errno fcntl netinet/in pthread signal stdio stdlib string sys/socket sys/stat sys/wait time unistd";

struct Program {
    executable: Executable,
    _folder: Folder,
}

impl Program {
    fn new(body: &str) -> Self {
        Self::with("", body)
    }

    /// `definitions` come before `main`.
    fn with(definitions: &str, body: &str) -> Self {
        let folder = SANDBOX.folder().unwrap();
        let includes: String = HEADERS
            .split(' ')
            .map(|name| format!("#include <{name}.h>\n"))
            .collect();
        let source = format!(
            "{includes}{definitions} int main(int argc, char **argv, char **env) {{ {body} }}"
        );
        folder.write("a.c", source.as_bytes()).unwrap();
        let mut gcc = process::Command::new("gcc");
        assert!(
            gcc.args(["-w", "a.c"])
                .current_dir(folder.path())
                .status()
                .unwrap()
                .success()
        );
        Self {
            executable: Executable::open(&folder.path().join("a.out")).unwrap(),
            _folder: folder,
        }
    }

    fn run_in(&self, folder: &Folder, profile: Profile, limits: Limits, stdin: &[u8]) -> Run {
        let (executable, argv) = (&self.executable, &["program".into()]);
        SANDBOX
            .run(&Command {
                profile,
                executable,
                argv,
                folder,
                stdin,
                limits,
            })
            .unwrap()
    }

    fn run(&self, profile: Profile, limits: Limits) -> Run {
        self.run_in(&SANDBOX.folder().unwrap(), profile, limits, b"")
    }
}

/// Checks that under every profile the program exits with 0 and prints `expected`.
#[track_caller]
fn check_prints(body: &str, expected: &str) {
    let program = Program::new(body);
    for (profile, processes) in [
        (Profile::Program, 1),
        (Profile::Program, 4),
        (Profile::Sanitized, 1),
        (Profile::Sanitized, 4),
        (Profile::Compiler, 1),
        (Profile::Analysis, 1),
    ] {
        let run = program.run(
            profile,
            Limits {
                memory_bytes: 256 << 20,
                processes,
                ..LIMITS
            },
        );
        assert_eq!(run.ending, Ending::Exited(0), "{profile:?}");
        assert_eq!(
            String::from_utf8_lossy(&run.stdout),
            expected,
            "{profile:?}"
        );
    }
}

#[test]
fn all_of_this_holds_without_root() {
    if !rustix::process::geteuid().is_root() {
        assert!(Sandbox::new(Path::new("/usr")).is_ok());
        return;
    }
    let mut again = process::Command::new("/proc/self/exe");
    let output = again
        .uid(65533)
        .gid(65533)
        .current_dir("/")
        .env_remove("TMPDIR")
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stdout)
    );
}
