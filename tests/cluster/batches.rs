//! Batches from `submit` to their results.

use std::fs;
use std::thread::sleep;
use std::time::Duration;

use proofmark_testbed::http::{get, metric};
use proofmark_testbed::{Cluster, RedisServer, Site, eventually, free_address};
use serde_json::Value;

use crate::{SUM, platform, rows, write_course};

const JOBS: &str = "test,check,proof,similarity";

const RUNNING_TESTS: &str = "proofmark_jobs_running{kind=\"test\"}";

#[test]
fn a_cluster_writes_what_grade_writes() {
    let cluster = Cluster::start();
    write_course(&cluster, 0);
    let _workers = [cluster.worker(), cluster.worker()];
    let local = cluster.succeed(&format!("grade course --out local --jobs {JOBS}"));
    let printed = cluster.succeed(&format!("submit course --out remote --jobs {JOBS}"));
    let (batch, summary) = printed.split_once('\n').unwrap();
    assert_eq!(summary, local.replace("local/", "remote/"));
    assert_eq!(rows(&cluster, "remote").len(), 6);
    assert_eq!(rows(&cluster, "remote"), rows(&cluster, "local"));
    assert_eq!(
        cluster.read("remote/grades.csv"),
        cluster.read("local/grades.csv")
    );

    cluster.succeed(&format!("export {batch} --out exported"));
    for file in ["results.jsonl", "grades.csv", "index.html"] {
        let [sent, exported] = ["remote", "exported"].map(|out| format!("{out}/{file}"));
        assert_eq!(cluster.read(&sent), cluster.read(&exported));
    }
    let status = cluster.succeed(&format!("status {batch}"));
    assert!(
        status.contains("finished") && status.contains("test        4/4"),
        "{status}"
    );

    for (flag, ran, cached) in [("", 4.0, 4.0), ("--no-cache", 8.0, 4.0)] {
        cluster.succeed(&format!("submit course --out again --jobs {JOBS} {flag}"));
        assert_eq!(rows(&cluster, "again"), rows(&cluster, "local"));
        for (outcome, jobs) in [("ran", ran), ("cached", cached)] {
            let series =
                format!("proofmark_jobs_finished_total{{kind=\"test\",outcome=\"{outcome}\"}}");
            eventually(&series, || cluster.metric(&series) == jobs);
        }
    }
}

#[test]
fn a_large_class_is_compared_in_parts() {
    let cluster = Cluster::start();
    let copied = include_str!("../cases/structure/islands/submissions/s1.c");
    cluster.write("big/earlier/2024/zoe.c", copied);
    for number in 0..501 {
        let source = if number == 400 { copied } else { SUM };
        cluster.write(&format!("big/submissions/s{number:03}.c"), source);
    }
    let _workers = [cluster.worker(), cluster.worker()];
    cluster.succeed("grade big --out local --jobs similarity");
    let printed = cluster.succeed("submit big --out remote --jobs similarity");
    let batch = printed.lines().next().unwrap();
    assert!(cluster.succeed(&format!("status {batch}")).contains(" 3/3"));
    assert_eq!(rows(&cluster, "remote"), rows(&cluster, "local"));
    cluster.succeed(&format!("export {batch} --out exported"));
    let page = cluster.read("exported/similarity/1.html");
    assert!(page.contains(r#""name":"zoe.c""#) && page == cluster.read("local/similarity/1.html"));
}

#[test]
fn a_killed_worker_loses_no_submission() {
    let cluster = Cluster::start();
    write_course(&cluster, 4);
    let mut victim = cluster.worker();
    let mut submit = cluster.spawn(&format!("submit course --out out --jobs {JOBS}"));
    // What a frozen worker still holds after its last calls have landed, it can never finish.
    eventually("the worker is frozen with a job", || {
        if cluster.metric(RUNNING_TESTS) > 0.0 {
            victim.signal("STOP");
            sleep(Duration::from_millis(300));
            if cluster.metric(RUNNING_TESTS) > 0.0 {
                return true;
            }
            victim.signal("CONT");
        }
        false
    });
    victim.signal("KILL");
    assert!(!victim.wait().success());

    let _heir = cluster.worker();
    assert!(submit.wait().success(), "{}", submit.stderr());
    assert!(cluster.metric("proofmark_lease_expiries_total") >= 1.0);
    let tests = "proofmark_jobs_finished_total{kind=\"test\"";
    eventually("each test is counted once", || cluster.metric(tests) == 8.0);
    cluster.succeed(&format!("grade course --out local --jobs {JOBS}"));
    assert_eq!(rows(&cluster, "out").len(), 10);
    assert_eq!(rows(&cluster, "out"), rows(&cluster, "local"));
}

#[test]
fn a_batch_outlives_its_coordinator_and_its_redis() {
    let mut cluster = Cluster::start();
    write_course(&cluster, 2);
    let mut submit = cluster.spawn(&format!("submit course --out out --jobs {JOBS}"));
    eventually("the id is printed", || submit.stdout().ends_with('\n'));
    cluster.kill_coordinator();
    let mut worker = cluster.spawn("worker --slots 1 --http 127.0.0.1:0");
    let worker_http = worker.address("HTTP");
    assert_eq!(get(&worker_http, "/readyz").0, 503);
    eventually("submit notices", || {
        submit.stderr().contains("waiting for it")
    });

    cluster.restart_coordinator();
    eventually("a test runs", || cluster.metric(RUNNING_TESTS) > 0.0);
    let http = cluster.http.clone();
    cluster.redis.crash(|| {
        assert_eq!(
            (get(&http, "/healthz").0, get(&http, "/readyz").0),
            (200, 503)
        );
        assert!(!get(&http, "/metrics").1.contains("proofmark_jobs_pending"));
    });
    assert!(submit.wait().success(), "{}", submit.stderr());
    assert_eq!(rows(&cluster, "out").len(), 8);

    for http in [&http, &worker_http] {
        eventually("it is ready", || get(http, "/readyz").0 == 200);
        let (_, text) = get(http, "/metrics");
        let series: Vec<_> = text.lines().filter(|line| !line.starts_with('#')).collect();
        assert!(series.len() > 20 && series.iter().all(|line| line.starts_with("proofmark_")));
    }
    assert!(metric(&worker_http, "proofmark_worker_jobs_total") >= 7.0);
    for server in [&mut worker, &mut cluster.coordinator] {
        server.signal("TERM");
        assert!(server.wait().success());
    }
}

#[test]
fn an_unfinished_batch_can_be_watched_and_cancelled_but_not_exported() {
    let cluster = Cluster::start();
    write_course(&cluster, 0);
    let batch = cluster.succeed(&format!("submit course --jobs {JOBS}"));
    assert_eq!(batch.lines().count(), 1);
    assert!(
        cluster
            .succeed(&format!("status {batch}"))
            .contains("state       running")
    );
    let status = cluster.succeed("status");
    for line in [
        "workers     0 ready",
        "prepare jobs wait, because no worker serves them",
        batch.trim(),
    ] {
        assert!(status.contains(line), "{status}");
    }
    assert_eq!(cluster.metric("proofmark_batches_stuck"), 1.0);
    cluster.refuse(
        &format!("export {batch} --out out"),
        "has not finished: 0 of",
    );
    assert_eq!(cluster.metric("proofmark_jobs_pending"), 1.0);

    cluster.succeed(&format!("cancel {batch}"));
    assert!(
        cluster
            .succeed(&format!("status {batch}"))
            .contains("cancelled")
    );
    cluster.refuse(&format!("export {batch} --out out"), "was cancelled");
    assert_eq!(cluster.metric("proofmark_jobs_pending"), 0.0);
    cluster.refuse("status typo", "there is no batch `typo`");

    let mut submit = cluster.spawn(&format!("submit course --out out --jobs {JOBS}"));
    eventually("the id is printed", || submit.stdout().ends_with('\n'));
    cluster.succeed(&format!("cancel {}", submit.stdout()));
    assert!(!submit.wait().success());
    assert!(submit.stderr().contains("was cancelled"));
}

#[test]
fn a_broken_assignment_fails_the_submission() {
    let cluster = Cluster::start();
    write_course(&cluster, 0);
    cluster.write("course/sum/tests/1.out", "5\n");
    let _worker = cluster.worker();
    let submit = format!("submit course --out out --jobs {JOBS}");
    cluster.refuse(&submit, "nobody is graded on this assignment");
    assert!(
        rows(&cluster, "out")
            .iter()
            .all(|row| row["score"].is_null())
    );
}

#[test]
fn a_flag_goes_over_a_variable_and_that_over_the_file() {
    let (mut site, redis, listen) = (Site::new(), RedisServer::start(), free_address());
    let url = redis.url();
    let file = format!("redis = '{url}'\nlisten = '{listen}'\nhttp = '127.0.0.1:0'\ntoken = 'a'\n");
    site.write("coordinator.toml", &file);
    site.variables = vec![("PROOFMARK_TOKEN", "b".into())];
    let coordinator = site.spawn("coordinator --config coordinator.toml");
    assert_eq!(coordinator.address("gRPC"), listen.to_string());
    let status = format!("status 1 --coordinator {listen}");
    site.refuse(&status, "there is no batch");
    site.refuse(
        &format!("{status} --token a"),
        "the token is missing or wrong",
    );

    let file = format!("coordinator = '{listen}'\ntoken = 'b'\nslots = 1\njobs = ['check']\n");
    site.write("worker.toml", &file);
    for (variable, flag, slots) in [
        (None, "", 1.0),
        (Some("2"), "", 2.0),
        (Some("2"), "--slots 3", 3.0),
    ] {
        site.variables = vec![("PROOFMARK_CONFIG", "worker.toml".into())];
        site.variables
            .extend(variable.map(|slots| ("PROOFMARK_SLOTS", slots.into())));
        let worker = site.spawn(&format!("worker --http 127.0.0.1:0 {flag}"));
        let http = worker.address("HTTP");
        eventually("it is let in", || get(&http, "/readyz").0 == 200);
        assert_eq!(metric(&http, "proofmark_worker_slots"), slots);
        let (_, text) = get(&http, "/metrics");
        assert!(text.contains("kind=\"check\"") && !text.contains("kind=\"test\""));
    }
    site.refuse("worker --token a", "refuses this worker");

    site.write(
        "worker.toml",
        &format!("coordinator = '{listen}'\nslot = 1\n"),
    );
    site.refuse("worker", "worker.toml: unknown field `slot`");
    fs::remove_file(site.path("worker.toml")).unwrap();
    site.refuse(
        &format!("worker --coordinator {listen}"),
        "cannot read worker.toml",
    );
}

#[test]
fn a_batch_is_submitted_once_under_a_key_logged_by_its_id_and_purged_whole() {
    let cluster = Cluster::with(&[("PROOFMARK_LOG_FORMAT", "json")]);
    write_course(&cluster, 0);
    let submit = |key| cluster.succeed(&format!("submit course --jobs test --key {key}"));
    let (batch, other) = (submit("a"), submit("b"));
    assert!(submit("a") == batch && other != batch);
    let mut worker = cluster.worker();
    cluster.succeed("submit course --jobs test --key a --out out");
    assert_eq!(cluster.metric("proofmark_batches_submitted_total"), 2.0);
    eventually("the worker is listed", || {
        cluster
            .succeed("status")
            .contains("ready  0/2 slots  prepare,test,")
    });
    worker.signal("TERM");
    assert!(worker.wait().success());
    assert!(
        cluster
            .succeed("status")
            .starts_with("workers     0 ready with 0 slots, 0 draining")
    );

    let lines = |log: String| {
        Vec::from_iter(
            log.lines()
                .map(|line| serde_json::from_str::<Value>(line).unwrap()),
        )
    };
    let is_ours = |line: &Value| line["batch"] == batch.trim();
    assert!(lines(cluster.coordinator.stderr()).iter().any(is_ours));
    assert!(
        lines(worker.stderr())
            .iter()
            .any(|line| is_ours(line) && line["job"].is_string())
    );

    for batch in [&batch, &other] {
        cluster.succeed(&format!("purge {batch}"));
        cluster.refuse(&format!("export {batch} --out gone"), "there is no batch");
    }
    assert_eq!(platform::stored(&cluster), Vec::<Vec<u8>>::new());
}
