//! A private Redis server for a test, on loopback, with its files in a temporary folder.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::Path;
use std::process::{Child, Command};
use std::thread;
use std::time::Duration;

use tempfile::TempDir;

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
    process: Child,
    address: SocketAddr,
    options: Vec<String>,
    folder: TempDir,
}

impl RedisServer {
    pub fn start() -> Self {
        Self::start_at(free_address(), &[])
    }

    /// `options` override the default options.
    pub fn start_at(address: SocketAddr, options: &[&str]) -> Self {
        let (options, folder) = (
            Vec::from_iter(options.iter().map(|&it| it.into())),
            TempDir::new().unwrap(),
        );
        Self {
            process: launch(address, &options, folder.path()),
            options,
            address,
            folder,
        }
    }

    pub fn url(&self) -> String {
        format!("redis://{}", self.address)
    }

    /// Kills the server, runs `meanwhile`, and restarts the server on the same files.
    pub fn crash(&mut self, meanwhile: impl FnOnce()) {
        self.kill();
        meanwhile();
        self.process = launch(self.address, &self.options, self.folder.path());
    }

    fn kill(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

impl Drop for RedisServer {
    fn drop(&mut self) {
        self.kill();
    }
}

fn launch(address: SocketAddr, options: &[String], folder: &Path) -> Child {
    let log = folder.join("log");
    let mut process = Command::new("redis-server")
        .args(["--bind", &address.ip().to_string()])
        .args(["--port", &address.port().to_string()])
        .args([
            "--appendonly",
            "yes",
            "--appendfsync",
            "always",
            "--save",
            "",
        ])
        .args(options)
        .current_dir(folder)
        .stdout(File::create(&log).unwrap())
        .spawn()
        .expect("the cluster's tests need `redis-server`");
    loop {
        let said = fs::read_to_string(&log).unwrap();
        if said.contains("Ready to accept connections") {
            return process;
        }
        assert!(process.try_wait().unwrap().is_none(), "Redis ended: {said}");
        thread::sleep(Duration::from_millis(10));
    }
}
