//! A Prometheus of the test's own, on loopback.

use std::fs::{self, File};
use std::process::{Child, Command};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::processes::{eventually, get};
use crate::redis_server::free_address;

pub const NAMESPACE: &str = "grading";

pub struct Prometheus {
    process: Child,
    address: String,
    _folder: TempDir,
}

impl Prometheus {
    /// Scrapes these two HTTP addresses, with the labels that the chart's ServiceMonitors give.
    pub fn start(coordinator: &str, worker: &str) -> Self {
        let (address, folder) = (free_address().to_string(), TempDir::new().unwrap());
        let job = |name, target| {
            let targets = json!({"targets": [target], "labels": {"namespace": NAMESPACE}});
            json!({"job_name": format!("proofmark-{name}"), "static_configs": [targets]})
        };
        let config = json!({
            "global": {"scrape_interval": "1s"},
            "scrape_configs": [job("coordinator", coordinator), job("worker", worker)],
        });
        fs::write(folder.path().join("config"), config.to_string()).unwrap();
        let log = folder.path().join("log");
        let process = Command::new("prometheus")
            .args(["--config.file=config", "--storage.tsdb.path=data"])
            .arg(format!("--web.listen-address={address}"))
            .current_dir(&folder)
            .stderr(File::create(&log).unwrap())
            .spawn()
            .expect("the dashboards' tests need `prometheus`");
        let mut prometheus = Self {
            process,
            address,
            _folder: folder,
        };
        eventually("Prometheus is ready", || {
            let said = fs::read_to_string(&log).unwrap();
            let ended = prometheus.process.try_wait().unwrap();
            assert!(ended.is_none(), "Prometheus ended: {said}");
            said.contains("Server is ready to receive web requests")
        });
        prometheus
    }

    /// The labels and the value of each series that has a number now.
    pub fn query(&self, query: &str) -> Vec<(Value, f64)> {
        let escaped: String = query.bytes().map(|byte| format!("%{byte:02X}")).collect();
        let (status, body) = get(&self.address, &format!("/api/v1/query?query={escaped}"));
        assert_eq!(status, 200, "{query}: {body}");
        let answer: Value = serde_json::from_str(&body).unwrap();
        let series = answer["data"]["result"].as_array().unwrap().iter();
        let series = series.map(|series| {
            let value: f64 = series["value"][1].as_str().unwrap().parse().unwrap();
            (series["metric"].clone(), value)
        });
        series.filter(|(_, value)| value.is_finite()).collect()
    }
}

impl Drop for Prometheus {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
