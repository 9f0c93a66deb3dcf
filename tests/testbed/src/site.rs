//! A temporary folder in which a test writes a course and runs the binary.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

use crate::process::Process;

/// The `proofmark` that Cargo built for this test.
pub fn binary() -> PathBuf {
    let path = env::var_os("CARGO_BIN_EXE_proofmark");
    path.expect("run this test through Cargo, which sets CARGO_BIN_EXE_proofmark")
        .into()
}

pub struct Site {
    folder: TempDir,
    pub variables: Vec<(&'static str, String)>,
}

impl Default for Site {
    fn default() -> Self {
        Self::new()
    }
}

impl Site {
    pub fn new() -> Self {
        Self {
            folder: TempDir::new().unwrap(),
            variables: Vec::new(),
        }
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    pub fn write(&self, path: &str, text: &str) {
        self.write_bytes(path, text.as_bytes());
    }

    pub fn write_bytes(&self, path: &str, bytes: &[u8]) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// The binary, to be run in this folder, with its cache in `cache/` and none of the user's settings.
    pub fn command(&self) -> Command {
        let inherited = env::vars_os();
        let inherited =
            inherited.filter(|(name, _)| !name.to_string_lossy().starts_with("PROOFMARK_"));
        let mut command = Command::new(binary());
        command
            .current_dir(&self.folder)
            .env_clear()
            .envs(inherited)
            .env("XDG_CACHE_HOME", self.path("cache"))
            .envs(self.variables.clone());
        command
    }

    pub fn spawn(&self, arguments: &str) -> Process {
        Process::spawn(self.command().args(arguments.split_whitespace()))
    }

    pub fn succeed(&self, arguments: &str) -> String {
        let mut process = self.spawn(arguments);
        let (status, stdout) = (process.wait(), process.stdout());
        assert!(status.success(), "{stdout}{}", process.stderr());
        stdout
    }

    pub fn refuse(&self, arguments: &str, message: &str) {
        let mut process = self.spawn(arguments);
        assert_eq!(process.wait().code(), Some(1), "{arguments}");
        assert!(process.stderr().contains(message), "{}", process.stderr());
    }
}
