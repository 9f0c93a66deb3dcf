//! Coordinators and workers. Each worker has a disk and a link of its own, for a fault to take away.

use std::net::SocketAddr;

use proofmark_testbed::http::{get, metric};
use proofmark_testbed::{Process, Site, SmallDisk, eventually};

use super::proxy::Proxy;

/// Just the room that a job needs to start.
pub const SCRATCH_MIB: u32 = 400;

pub struct Server {
    pub process: Process,
}

impl Server {
    /// Spawns with further variables.
    pub fn spawn(site: &mut Site, arguments: &str, variables: &[(&'static str, String)]) -> Self {
        let own = site.variables.len();
        site.variables.extend_from_slice(variables);
        let process = site.spawn(&format!("{arguments} --http 127.0.0.1:0"));
        site.variables.truncate(own);
        Self { process }
    }

    pub fn coordinator(site: &mut Site, listen: SocketAddr, redis: SocketAddr) -> Self {
        let arguments =
            format!("coordinator --listen {listen} --redis redis://{redis} --lease-seconds 2");
        Self::spawn(site, &arguments, &[])
    }

    pub fn metric(&self, prefix: &str) -> f64 {
        metric(&self.process.address("HTTP"), prefix)
    }

    pub fn wait_until_ready(&self, is_ready: bool) {
        let (http, status) = (
            self.process.address("HTTP"),
            if is_ready { 200 } else { 503 },
        );
        eventually(&format!("/readyz gives {status}"), || {
            get(&http, "/readyz").0 == status
        });
    }

    /// Whether one line of its log has all of these.
    pub fn has_logged(&self, words: &[&str]) -> bool {
        let log = self.process.stderr();
        log.lines()
            .any(|line| words.iter().all(|word| line.contains(word)))
    }

    pub fn kill(&mut self) {
        self.process.signal("KILL");
        assert_eq!(
            self.process.wait().code(),
            None,
            "it had ended: {}",
            self.process.stderr()
        );
    }

    pub fn stop(&mut self) {
        self.process.signal("TERM");
        self.ends_well();
    }

    pub fn ends_well(&mut self) {
        assert!(self.process.wait().success(), "{}", self.process.stderr());
    }
}

pub struct Worker {
    pub server: Server,
    pub link: Proxy,
    pub disk: SmallDisk,
}

impl Worker {
    pub fn start(site: &mut Site, balancer: &Proxy) -> Self {
        let (link, disk) = (Proxy::to(&[balancer.address]), SmallDisk::new(SCRATCH_MIB));
        let arguments = format!("worker --slots 2 --coordinator {}", link.address);
        let scratch = ("TMPDIR", disk.path().display().to_string());
        let server = Server::spawn(site, &arguments, &[scratch]);
        Self { server, link, disk }
    }
}
