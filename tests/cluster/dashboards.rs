//! `dashboards/`, on a real Prometheus. The chart and the Compose file have their tests in
//! `tests/deploy`, which `scripts/test-deploy` runs.

mod prometheus;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use self::prometheus::Prometheus;
use proofmark_testbed::{Cluster, eventually};
use regex::Regex;
use serde_json::Value;

use crate::SUM;

/// The panels that any graded batch lifts above zero.
const LIVELY: [&str; 9] = [
    "Cache hits",
    "Redis memory",
    "Throughput",
    "Time on a worker",
    "Verdicts of check",
    "Verdicts of proof",
    "Verdicts of test",
    "Wait for a worker",
    "Workers ready",
];

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn read(path: &str) -> String {
    fs::read_to_string(repository(path)).unwrap()
}

/// What the first group of `pattern` matches.
fn captures(pattern: &str, text: &str) -> BTreeSet<String> {
    let pattern = Regex::new(pattern).unwrap();
    let found = pattern.captures_iter(text);
    found.map(|found| found[1].to_owned()).collect()
}

fn succeed(command: &mut Command) {
    let output = command.output().expect("the program is installed");
    let said = [output.stdout, output.stderr].concat();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&said)
    );
}

/// Each query of each dashboard: its panel's title, its expression and its legend.
fn panel_queries() -> Vec<[String; 3]> {
    let mut queries = Vec::new();
    for file in fs::read_dir(repository("dashboards/grafana")).unwrap() {
        let dashboard: Value =
            serde_json::from_slice(&fs::read(file.unwrap().path()).unwrap()).unwrap();
        for panel in dashboard["panels"].as_array().unwrap() {
            for target in panel["targets"].as_array().unwrap() {
                let parts = [&panel["title"], &target["expr"], &target["legendFormat"]];
                queries.push(parts.map(|part| part.as_str().unwrap_or_default().to_owned()));
            }
        }
    }
    queries
}

#[test]
fn the_alerts_pass_their_tests() {
    let promtool = |arguments: [&str; 3]| {
        let mut command = Command::new("promtool");
        succeed(
            command
                .args(arguments)
                .current_dir(repository("dashboards")),
        );
    };
    promtool(["check", "rules", "alerts.yaml"]);
    promtool(["test", "rules", "alerts.test.yaml"]);
}

#[test]
fn every_alert_is_tested_both_ways_and_has_its_runbook_entry() {
    let (rules, tests) = (
        read("dashboards/alerts.yaml"),
        read("dashboards/alerts.test.yaml"),
    );
    let alerts = captures(r"- alert: (\w+)", &rules);
    assert!(!alerts.is_empty());
    let quiet = captures(r"alertname: (\w+),.*exp_alerts: \[\]", &tests);
    let firing = captures(r"alertname: (\w+)\n.*\n *exp_alerts:\n", &tests);
    let entries = captures(r"(?m)^### (Proofmark\w+)$", &read("docs/runbook.md"));
    for names in [quiet, firing, entries] {
        assert_eq!(names, alerts);
    }
    for rule in rules.split("- alert: ").skip(1) {
        let anchor = rule.lines().next().unwrap().to_lowercase();
        let link = format!("runbook: docs/runbook.md#{anchor}\n");
        assert!(rule.contains(&link), "{rule}");
    }
}

#[test]
fn every_query_has_data_once_a_batch_is_graded() {
    let cluster = Cluster::start();
    let redis = ["-u", &cluster.redis.url()];
    let limit = ["config", "set", "maxmemory", "1gb"];
    succeed(Command::new("redis-cli").args(redis).args(limit));
    let worker = cluster.spawn("worker --slots 2 --http 127.0.0.1:0");
    let prometheus = Prometheus::start(&cluster.http, &worker.address("HTTP"));
    let reaches = |query: &str| eventually(query, || !prometheus.query(query).is_empty());
    // `rate` sees only what happens after the first scrape.
    reaches("sum(up) == 2");

    for (path, text) in [
        ("input.ctd", "INT(0, 9) SPACE INT(0, 9) NEWLINE\n"),
        ("reference.c", SUM),
        ("tests/1.in", "2 2\n"),
        ("submissions/ana.c", SUM),
        ("submissions/bob.c", &SUM.replace('+', "*")),
    ] {
        cluster.write(&format!("sum/{path}"), text);
    }
    cluster.succeed("submit sum --out first");
    cluster.succeed("submit sum --out second");
    reaches(r#"sum(proofmark_jobs_finished_total{kind="proof", outcome="cached"}) >= 2"#);
    reaches(r#"proofmark_worker_jobs_total{kind="proof", outcome="ran"} >= 2"#);

    let mut lively = BTreeSet::new();
    for [title, query, legend] in panel_queries() {
        let query = query.replace("$__rate_interval", "1h");
        let query = query.replace("$__range", "1h");
        let for_namespace = |name| prometheus.query(&query.replace("$namespace", name));
        let series = for_namespace(prometheus::NAMESPACE);
        assert!(!series.is_empty(), "{title} has no data: {query}");
        assert!(for_namespace("another").is_empty(), "{title}: {query}");
        for label in captures(r"\{\{(\w+)\}\}", &legend) {
            let named = series.iter().all(|(labels, _)| labels[&label].is_string());
            assert!(named, "the legend of {title} lacks {label}");
        }
        if series.iter().any(|&(_, value)| value > 0.0) {
            lively.insert(title);
        }
    }
    for title in LIVELY {
        assert!(lively.contains(title), "{title} shows only zero");
    }

    let rules = read("dashboards/alerts.yaml");
    let selectors = captures(r"\b(proofmark_\w+(?:\{.*?\})?|up\{.*?\})", &rules);
    assert!(!selectors.is_empty());
    for selector in selectors {
        assert!(selector.contains("{job="), "{selector}");
        assert!(!prometheus.query(&selector).is_empty(), "{selector}");
    }
}
