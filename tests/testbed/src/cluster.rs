//! A coordinator with a Redis of its own.

use std::ops::Deref;

use crate::http::metric;
use crate::process::Process;
use crate::redis_server::{RedisServer, free_address};
use crate::site::Site;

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
        self.coordinator.kill();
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
