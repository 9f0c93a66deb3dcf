//! What a released version stored must open whole in this one.
//!
//! `tests/released/886d9dd` holds a course, the results folder that `grade` wrote for it, and a snapshot of a Redis in
//! which the course was graded as a batch and one learner handed in a solution. Nothing in it may ever be edited.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;
use proofmark_checker::Certificate;
use proofmark_model::MemoryBlobs;
use proofmark_model::verdict::Proof;
use proofmark_plan::{Notice, Options, Plan, Record, Row};
use proofmark_report::{Heading, read_lines};
use proofmark_testbed::{Cluster, RedisServer, Site, free_address, http};
use serde::Deserialize;
use serde_json::{Value, json};
use walkdir::WalkDir;

const SCORES: [f64; 10] = [100., 45., 90., 90., 0., 100., 54., 100., 100., 100.];

fn released(path: &str) -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    root.join("tests/released/886d9dd").join(path)
}

fn copy(folder: &str, site: &Site) {
    for entry in WalkDir::new(released(folder)) {
        let from = entry.unwrap().into_path();
        let to = site.path(from.strip_prefix(released("")).unwrap().to_str().unwrap());
        match from.is_dir() {
            true => fs::create_dir_all(to).unwrap(),
            false => fs::write(to, fs::read(from).unwrap()).unwrap(),
        }
    }
}

fn lines(path: &Path) -> Vec<Value> {
    read_lines(path).unwrap()
}

fn scores(rows: &[Value]) -> Vec<f64> {
    Vec::from_iter(rows.iter().map(|row| row["score"].as_f64().unwrap()))
}

/// A later version may add fields, but must keep every old one with its value.
#[track_caller]
fn assert_keeps(old: &Value, new: &Value, place: &str) {
    match (old, new) {
        (Value::Object(old), Value::Object(_)) => {
            for (key, value) in old {
                assert_keeps(value, &new[key], &format!("{place}.{key}"));
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                assert_keeps(old, new, &format!("{place}[{index}]"));
            }
        }
        _ => assert_eq!(old, new, "{place}"),
    }
}

/// The stored rows, without what differs from one grading to the next.
fn stored_verdicts() -> Value {
    let mut rows = lines(&released("results/results.jsonl"));
    for row in &mut rows {
        row.as_object_mut().unwrap().remove("cpu_seconds");
        row["provenance"].as_object_mut().unwrap().remove("tools");
    }
    json!(rows)
}

#[test]
fn every_row_notice_and_certificate_is_read_whole() {
    let path = released("results/results.jsonl");
    let (stored, rows) = (lines(&path), read_lines::<Row>(&path).unwrap());
    assert_eq!(scores(&stored), SCORES);
    assert_keeps(&json!(stored), &json!(rows), "rows");

    let mut certificates = 0;
    for proof in rows.iter().flat_map(Row::proofs) {
        if let Proof::Proved { certificate, .. } = proof {
            let mut read = json!(Certificate::deserialize(certificate).unwrap());
            read["format"] = json!(1);
            assert_keeps(certificate, &read, "certificate");
            certificates += 1;
        }
    }
    assert_eq!(certificates, 5);

    let notices: Vec<Notice> = read_lines(&released("results/notices.jsonl")).unwrap();
    assert_eq!(notices, []);
    let path = released("results/assignments.jsonl");
    let headings: Vec<Heading> = read_lines(&path).unwrap();
    assert_keeps(&json!(lines(&path)), &json!(headings), "assignments");
}

#[test]
fn the_record_gives_the_same_rows_and_its_jobs_keep_their_ids() {
    let file = File::open(released("results/record.json.gz")).unwrap();
    let stored: Value = serde_json::from_reader(GzDecoder::new(file)).unwrap();
    let record = Record::deserialize(&stored["record"]).unwrap();
    assert_keeps(&stored["record"], &json!(record), "record");

    let blobs = MemoryBlobs::default();
    let course = proofmark_course::load(&released("course"), &blobs, true).unwrap();
    let planned_today = Plan::new(course, Options::default(), &blobs).unwrap();
    let rows = |plan: &Plan| json!(plan.rows(&record.results, &blobs).unwrap());
    let stored = stored_verdicts();
    assert_keeps(&stored, &rows(&record.plan), "rows");
    assert_eq!(record.plan.notices(&record.results), []);

    // Today's plan also waits for the class's vote, but finds each result that the record has.
    let today = rows(&planned_today);
    for (number, row) in stored.as_array().unwrap().iter().enumerate() {
        for part in ["build", "tests", "check", "proof", "similarity"] {
            assert_keeps(&row[part], &today[number][part], part);
        }
    }
}

#[test]
fn grade_keeps_the_rows_of_the_results_folder() {
    let site = Site::new();
    copy("course", &site);
    copy("results", &site);
    let printed = site.succeed("grade course --out results --only typo");
    assert!(printed.contains("0 up, 0 down, 10 the same"), "{printed}");
    let rows = lines(&site.path("results/results.jsonl"));
    let mut stored = stored_verdicts();
    // This row is graded again, and match scores depend on the version.
    assert_eq!(stored[4]["submission"], "typo");
    stored[4]["similarity"]["matches"] = rows[4]["similarity"]["matches"].clone();
    assert_keeps(&stored, &json!(rows), "rows");
    let page = site.read("results/feedback/hot-days/right.html");
    assert!(page.contains("proved"), "{page}");
}

#[test]
fn recheck_replays_the_witnesses_and_asks_for_the_proofs_to_be_graded_again() {
    let site = Site::new();
    copy("course", &site);
    copy("results", &site);
    let mut recheck = site.spawn("recheck course results");
    assert_eq!(recheck.wait().code(), Some(1));
    let printed = recheck.stdout();
    assert_eq!(printed.matches("grade this submission again").count(), 5);
    let counts = "certificates confirmed: 0; witnesses confirmed: 5; failures: 5";
    assert!(printed.contains(counts), "{printed}");
}

#[test]
fn the_batch_in_redis_can_be_shown_exported_and_graded_again() {
    let data = tempfile::tempdir().unwrap();
    fs::copy(released("dump.rdb"), data.path().join("dump.rdb")).unwrap();
    let options = ["--appendonly", "no", "--dir", data.path().to_str().unwrap()];
    let redis = RedisServer::start_at(free_address(), &options);
    // The snapshot only grows older, so its batches must not expire.
    let cluster = Cluster::with(&[
        ("PROOFMARK_REDIS", &redis.url()),
        ("PROOFMARK_KEEP_DAYS", "0"),
    ]);
    let ids = lines(&released("ids.json")).remove(0);
    let [batch, solution] = ["batch", "submission"].map(|key| ids[key].as_str().unwrap());

    let status = cluster.succeed(&format!("status {batch}"));
    assert!(status.contains("finished"), "{status}");
    cluster.succeed(&format!("export {batch} --out exported"));
    let exported = lines(&cluster.path("exported/results.jsonl"));
    assert_keeps(&stored_verdicts(), &json!(exported), "rows");

    let route = format!("GET /api/v1/submissions/{solution}");
    let answer = http::ask(&cluster.http, &route, &[], "").json();
    assert_eq!(answer["state"], "final");
    assert_eq!(answer["result"]["score"], ids["score"]);

    let _worker = cluster.worker();
    let printed = cluster.succeed(&format!("regrade {batch} --out regraded"));
    assert!(printed.contains("0 up, 0 down, 10 the same"), "{printed}");
    let regraded = lines(&cluster.path("regraded/results.jsonl"));
    assert_eq!(scores(&regraded), SCORES);
}
