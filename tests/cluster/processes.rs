//! Runs the binary in a temporary folder, and ends whatever it started.

use std::env;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::ops::Deref;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::thread::sleep;
use std::time::{Duration, Instant};

use tempfile::{NamedTempFile, TempDir};

use crate::redis_server::{RedisServer, free_address};

/// Only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(300);

pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE, "waited in vain until {what}");
        sleep(Duration::from_millis(20));
    }
}

pub struct Process {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Process {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn stdout(&self) -> String {
        fs::read_to_string(&self.stdout).unwrap()
    }

    pub fn stderr(&self) -> String {
        fs::read_to_string(&self.stderr).unwrap()
    }

    /// The address that it logs having bound.
    pub fn address(&self, protocol: &str) -> String {
        let mut address = None;
        eventually("the server listens", || {
            let log = self.stderr();
            assert!(!log.lines().any(|line| line.starts_with("error")), "{log}");
            let rest = log.split_once(&format!("serving {protocol} on "));
            address = rest.and_then(|(_, rest)| Some(rest.split_once(['\n', '"'])?.0.to_owned()));
            address.is_some()
        });
        address.unwrap()
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -s {name} {}", self.id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
    }

    pub fn wait(&mut self) -> ExitStatus {
        eventually("it ends", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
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
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn spawn(&self, arguments: &str) -> Process {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let inherited = env::vars_os();
        let inherited =
            inherited.filter(|(name, _)| !name.to_string_lossy().starts_with("PROOFMARK_"));
        let child = Command::new(env!("CARGO_BIN_EXE_proofmark"))
            .args(arguments.split_whitespace())
            .current_dir(&self.folder)
            .env_clear()
            .envs(inherited)
            .env("PROOFMARK_CACHE_DIR", self.path("cache"))
            .envs(self.variables.clone())
            .stdout(File::create(&stdout).unwrap())
            .stderr(File::create(&stderr).unwrap())
            .spawn()
            .unwrap();
        Process {
            child,
            stdout,
            stderr,
        }
    }

    pub fn succeed(&self, arguments: &str) -> String {
        let mut process = self.spawn(arguments);
        assert!(process.wait().success(), "{}", process.stderr());
        process.stdout()
    }

    pub fn refuse(&self, arguments: &str, message: &str) {
        let mut process = self.spawn(arguments);
        assert_eq!(process.wait().code(), Some(1), "{arguments}");
        assert!(process.stderr().contains(message), "{}", process.stderr());
    }
}

/// A site whose commands all talk to its own coordinator.
pub struct Cluster {
    pub coordinator: Process,
    pub http: String,
    pub redis: RedisServer,
    site: Site,
}

impl Cluster {
    pub fn start() -> Self {
        Self::with(&[])
    }

    /// Every process gets these variables.
    pub fn with(variables: &[(&'static str, &str)]) -> Self {
        let (mut site, redis, listen) = (Site::new(), RedisServer::start(), free_address());
        site.variables = vec![
            ("PROOFMARK_COORDINATOR", format!("http://{listen}")),
            ("PROOFMARK_LISTEN", listen.to_string()),
            ("PROOFMARK_REDIS", redis.url()),
        ];
        site.variables
            .extend(variables.iter().map(|&(name, value)| (name, value.into())));
        let (coordinator, http) = coordinator(&site);
        Self {
            coordinator,
            http,
            redis,
            site,
        }
    }

    pub fn kill_coordinator(&mut self) {
        self.coordinator.signal("KILL");
        self.coordinator.wait();
    }

    pub fn restart_coordinator(&mut self) {
        (self.coordinator, self.http) = coordinator(&self.site);
    }

    pub fn worker(&self) -> Process {
        self.spawn("worker --slots 2")
    }

    pub fn metric(&self, prefix: &str) -> f64 {
        metric(&self.http, prefix)
    }
}

impl Deref for Cluster {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

fn coordinator(site: &Site) -> (Process, String) {
    let process = site.spawn("coordinator --http 127.0.0.1:0 --lease-seconds 5");
    let http = process.address("HTTP");
    (process, http)
}

/// The status and the body.
pub fn get(address: &str, route: &str) -> (u16, String) {
    let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
    write!(stream, "GET {route} HTTP/1.0\r\n\r\n").unwrap();
    stream.read_to_string(&mut answer).unwrap();
    let (head, body) = answer.split_once("\r\n\r\n").unwrap();
    (
        head.split(' ').nth(1).unwrap().parse().unwrap(),
        body.into(),
    )
}

/// The sum of the series that begin with `prefix`.
pub fn metric(address: &str, prefix: &str) -> f64 {
    let (_, text) = get(address, "/metrics");
    let series = text.lines().filter(|line| line.starts_with(prefix));
    let values = series.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap());
    values.reduce(|a, b| a + b).unwrap_or(f64::NAN)
}
