//! A durable Redis with its files on a small disk.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::{Child, Command};

use tempfile::NamedTempFile;

use crate::processes::eventually;
use crate::redis_server::free_address;
use crate::small_disk::SmallDisk;

pub struct Redis {
    pub address: SocketAddr,
    pub disk: SmallDisk,
    process: Child,
    /// Of the present process.
    log: NamedTempFile,
}

impl Redis {
    pub fn start() -> Self {
        let (address, disk) = (free_address(), SmallDisk::new(256));
        let log = NamedTempFile::new().unwrap();
        let process = launch(address, &disk, &log);
        let mut redis = Self {
            address,
            disk,
            process,
            log,
        };
        redis.wait_until_ready();
        redis
    }

    pub fn kill(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }

    pub fn has_ended(&mut self) -> bool {
        self.process.try_wait().unwrap().is_some()
    }

    pub fn restart(&mut self) {
        self.process = launch(self.address, &self.disk, &self.log);
        self.wait_until_ready();
    }

    fn wait_until_ready(&mut self) {
        eventually("Redis is ready", || {
            assert!(!self.has_ended(), "Redis ended: {}", self.log());
            self.log().contains("Ready to accept connections")
        });
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    /// 0 is no limit.
    pub fn limit_memory(&self, bytes: u64) {
        let mut stream = TcpStream::connect(self.address).unwrap();
        write!(stream, "CONFIG SET maxmemory {bytes}\r\n").unwrap();
        let answer = BufReader::new(stream).lines().next().unwrap();
        assert_eq!(answer.unwrap(), "+OK");
    }
}

impl Drop for Redis {
    fn drop(&mut self) {
        self.kill();
    }
}

fn launch(address: SocketAddr, disk: &SmallDisk, log: &NamedTempFile) -> Child {
    Command::new("redis-server")
        .args(["--bind", &address.ip().to_string()])
        .args(["--port", &address.port().to_string()])
        .args(["--appendonly", "yes", "--appendfsync", "always"])
        .args(["--save", ""])
        .current_dir(disk.path())
        .stdout(File::create(log).unwrap())
        .spawn()
        .expect("the cluster's tests need `redis-server`")
}
