//! A Prometheus of the test's own, on loopback.

use std::fs::{self, File};
use std::process::{Child, Command};
use std::time::UNIX_EPOCH;

use proofmark_testbed::http::get;
use proofmark_testbed::{eventually, free_address};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const NAMESPACE: &str = "grading";

pub struct Prometheus {
    process: Child,
    address: String,
    started: u64,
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
            started: now(),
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

    /// The labels and the highest value of each series that has had a number. As a graph does, it
    /// looks at the whole run, so a scrape that timed out hides nothing.
    pub fn query(&self, query: &str) -> Vec<(Value, f64)> {
        let escaped: String = query.bytes().map(|byte| format!("%{byte:02X}")).collect();
        let range = format!("start={}&end={}&step=1", self.started, now() + 1);
        let route = format!("/api/v1/query_range?query={escaped}&{range}");
        let (status, body) = get(&self.address, &route);
        assert_eq!(status, 200, "{query}: {body}");
        let answer: Value = serde_json::from_str(&body).unwrap();
        let highest = |series: &Value| {
            let points = series["values"].as_array().unwrap().iter();
            let values = points.map(|point| point[1].as_str().unwrap().parse::<f64>().unwrap());
            let highest = values.filter(|value| value.is_finite()).reduce(f64::max)?;
            Some((series["metric"].clone(), highest))
        };
        let series = answer["data"]["result"].as_array().unwrap();
        series.iter().filter_map(highest).collect()
    }
}

fn now() -> u64 {
    UNIX_EPOCH.elapsed().unwrap().as_secs()
}

impl Drop for Prometheus {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
