//! A private Redis server for a test, on loopback, with its files in a temporary folder.

use std::hash::{BuildHasher, RandomState};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::Path;
use std::process::Command;
use std::thread;

use tempfile::TempDir;

use crate::process::{Process, eventually};

/// Finds a free port on a random loopback address, so that nobody else takes it while its server is
/// down.
pub fn free_address() -> SocketAddr {
    let [a, b, c, ..] = RandomState::new().hash_one(()).to_le_bytes();
    let listener = TcpListener::bind((Ipv4Addr::new(127, a | 1, b, c % 254 + 1), 0));
    let address = listener.unwrap().local_addr().unwrap();
    // A child that another test is starting may hold a copy of the socket for a moment.
    while TcpListener::bind(address).is_err() {
        thread::yield_now();
    }
    address
}

pub struct RedisServer {
    pub address: SocketAddr,
    command: Command,
    process: Process,
    _folder: TempDir,
}

impl RedisServer {
    pub fn start() -> Self {
        Self::start_at(free_address(), &[])
    }

    /// `options` override the default options.
    pub fn start_at(address: SocketAddr, options: &[&str]) -> Self {
        Self::start_in(TempDir::new().unwrap(), address, options)
    }

    /// Keeps its files on `disk`.
    pub fn start_on(disk: &Path) -> Self {
        Self::start_in(TempDir::new_in(disk).unwrap(), free_address(), &[])
    }

    fn start_in(folder: TempDir, address: SocketAddr, options: &[&str]) -> Self {
        let mut command = Command::new("redis-server");
        command
            .args(["--bind", &address.ip().to_string()])
            .args(["--port", &address.port().to_string()])
            .args(["--appendonly", "yes", "--appendfsync", "always"])
            .args(["--save", ""])
            .args(options)
            .current_dir(&folder);
        Self {
            address,
            process: launch(&mut command),
            command,
            _folder: folder,
        }
    }

    pub fn url(&self) -> String {
        format!("redis://{}", self.address)
    }

    /// What the server has logged since it last started.
    pub fn log(&self) -> String {
        self.process.stdout()
    }

    pub fn has_ended(&mut self) -> bool {
        self.process.has_ended()
    }

    pub fn kill(&mut self) {
        self.process.kill();
    }

    /// Starts the server again, on the same files.
    pub fn restart(&mut self) {
        self.process = launch(&mut self.command);
    }

    /// Kills the server, runs `meanwhile`, and restarts the server.
    pub fn crash(&mut self, meanwhile: impl FnOnce()) {
        self.kill();
        meanwhile();
        self.restart();
    }
}

fn launch(command: &mut Command) -> Process {
    let mut process = Process::spawn(command);
    eventually("Redis is ready", || {
        assert!(
            !process.has_ended(),
            "Redis ended: {}{}",
            process.stdout(),
            process.stderr()
        );
        process.stdout().contains("Ready to accept connections")
    });
    process
}
