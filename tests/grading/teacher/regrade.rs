//! Grading again after a change, against an earlier `--out` and against a batch.

use std::fs;

use proofmark_testbed::{Cluster, Site, assert_holds};

use super::{RIGHT, printing, scores, write_sum};

const JOBS: &str = "--jobs test,proof";
const FIRST: &str = "ana 100.0, bob 88.89, cy 44.44";

fn write_class(site: &Site) {
    write_sum(site, "");
    site.write("course/sum/submissions/ana.c", RIGHT);
    site.write(
        "course/sum/submissions/bob.c",
        &printing("a == b ? 1 : a + b"),
    );
    site.write("course/sum/submissions/cy.c", &printing("a"));
}

/// Only `bob` fails it.
fn add_test(site: &Site) {
    site.write("course/sum/tests/3.in", "0 0\n");
}

/// The proof of `ana` alone is handed to its job.
#[track_caller]
fn assert_inherited(site: &Site, out: &str) {
    assert_eq!(site.rows(out)[0]["proof"]["status"], "proved");
    let record = fs::File::open(site.path(&format!("{out}/record.json.gz"))).unwrap();
    let record: serde_json::Value =
        serde_json::from_reader(flate2::read::GzDecoder::new(record)).unwrap();
    let waiting = record["record"]["plan"]["waiting"]
        .as_object()
        .unwrap()
        .values()
        .next()
        .unwrap();
    assert_eq!(waiting["settled"].as_object().unwrap().len(), 1);
}

#[test]
fn grade_compares_with_its_earlier_out_and_needs_no_cache_for_it() {
    let site = Site::new();
    write_class(&site);
    let grade = |flags: &str| {
        let mut process = site.spawn(&format!("grade course --out out {JOBS} {flags}"));
        assert!(process.wait().success(), "{}", process.stderr());
        process.stderr() + &process.stdout()
    };
    grade("");
    assert_eq!(scores(&site, "out"), FIRST);
    let provenance = &site.rows("out")[0]["provenance"];
    assert_eq!(
        provenance["sources"]["ana.c"],
        proofmark_model::Digest::of(RIGHT.as_bytes()).to_string()
    );
    assert_holds(provenance["tools"][0].as_str().unwrap(), &["gcc", "Z3"]);
    fs::remove_dir_all(site.path("cache")).unwrap();
    // The preparation, and the class's pool.
    assert_holds(&grade(""), &["jobs: 2 run", "0 up, 0 down, 3 the same"]);
    site.write(
        "course/sum/assignment.toml",
        "[tests]\nweights = { '1' = 3 }",
    );
    assert_holds(
        &grade("--dry-run"),
        &["jobs: 0 run", "sum/cy: 44.44 -> 66.67"],
    );
    site.write("course/sum/assignment.toml", "");

    add_test(&site);
    assert_holds(
        &grade("--dry-run"),
        &[
            "sum/bob: 88.89 -> 59.26  tests 2/2 -> 2/3",
            "1 up, 1 down, 1 the same",
        ],
    );
    assert_eq!(scores(&site, "out"), FIRST);
    grade("--only cy");
    assert_eq!(scores(&site, "out"), "ana 100.0, bob 88.89, cy 59.26");
    assert_holds(&grade("--never-lower"), &["1 of them kept from falling"]);
    assert_eq!(scores(&site, "out"), "ana 100.0, bob 88.89, cy 59.26");
    assert_inherited(&site, "out");
    site.write("course/sum/reference.c", "broken");
    site.refuse(
        &format!("grade course --out out {JOBS} --never-lower"),
        "nobody was graded",
    );
    site.write("course/sum/reference.c", RIGHT);
    grade("--never-lower");
    assert_eq!(scores(&site, "out"), "ana 100.0, bob 88.89, cy 59.26");
    site.write(
        "course/sum/overrides.csv",
        "submission,score,reason\nbob,10,copied\n",
    );
    grade("--never-lower");
    assert_eq!(scores(&site, "out"), "ana 100.0, bob 10.0, cy 59.26");
    site.refuse(
        &format!("grade course --out out {JOBS} --only eve"),
        "no submission or student `eve`",
    );
    site.refuse(
        "grade course --out new --never-lower",
        "need an earlier grading",
    );
}

#[test]
fn a_proof_is_not_taken_over_past_another_reference_or_a_test_outside_the_grammar() {
    let site = Site::new();
    write_sum(&site, "");
    let proof = || {
        site.succeed(&format!("grade course --out out {JOBS}"));
        site.rows("out")[0]["proof"]["status"].clone()
    };
    site.write(
        "course/sum/submissions/ana.c",
        &RIGHT.replace("  printf", "  if (a * 9999999 == 1) return 1;\n  printf"),
    );
    assert_eq!(proof(), "proved");
    site.write("course/sum/tests/3.in", "1000 0\n");
    assert_eq!(proof(), "refuted");
    fs::remove_file(site.path("course/sum/tests/3.in")).unwrap();
    assert_eq!(proof(), "proved");
    site.write("course/sum/reference.c", &printing("a == 5 ? 0 : a + b"));
    assert_eq!(proof(), "refuted");
}

#[test]
fn regrade_shows_the_moves_and_makes_a_batch_to_export() {
    let cluster = Cluster::start();
    let _worker = cluster.worker();
    write_class(&cluster);
    let first_line = |text: &str| text.lines().next().unwrap().to_owned();
    let batch = first_line(&cluster.succeed(&format!("submit course --out out {JOBS}")));
    assert_holds(
        &cluster.succeed(&format!("regrade {batch}")),
        &["0 up, 0 down, 3 the same"],
    );

    add_test(&cluster);
    let shown = cluster.succeed(&format!("regrade {batch} course --never-lower"));
    assert_holds(
        &shown,
        &[
            "sum/cy: 44.44 -> 59.26",
            "1 of them kept from falling",
            "nothing was written",
        ],
    );
    cluster.succeed(&format!("export {} --out new", first_line(&shown)));
    assert_eq!(scores(&cluster, "new"), "ana 100.0, bob 88.89, cy 59.26");
    assert_inherited(&cluster, "new");
    cluster.succeed(&format!("regrade {batch} course --only bob --out new"));
    assert_eq!(scores(&cluster, "new"), "ana 100.0, bob 59.26, cy 44.44");
    cluster.succeed(&format!("export {batch} --out old"));
    assert_eq!(scores(&cluster, "old"), FIRST);
}
