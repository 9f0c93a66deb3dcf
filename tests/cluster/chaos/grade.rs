//! `grade` on a full disk.

use proofmark_testbed::{Lack, Site, SmallDisk, eventually};

use super::courses::{self, Gate, WAITER};
use super::servers::SCRATCH_MIB;

#[test]
fn a_full_disk_costs_no_student_a_point() {
    let (mut site, disk, gate) = (Site::new(), SmallDisk::new(SCRATCH_MIB), Gate(0));
    courses::write(&site, 1);
    site.variables = vec![("TMPDIR", disk.path().display().to_string())];
    let grade = "grade gated --jobs test --slots 1 --out out";

    gate.close(&site);
    let mut struck = site.spawn(grade);
    eventually("a job is at the gate", || gate.holds_a_job_in(disk.path()));
    let ballast = disk.fill(Lack::Bytes);
    gate.open(&site);
    assert_eq!(struck.wait().code(), Some(1));
    let said = struck.stderr();
    let cause = said
        .lines()
        .find(|line| line.starts_with("error: grading did not finish: "));
    assert!(
        cause.is_some_and(|cause| cause.contains("is full")),
        "{said}"
    );
    assert!(
        struck.stdout().contains("not graded: "),
        "{}",
        struck.stdout()
    );
    let written = site.rows("out");
    assert_eq!(written.len(), 2);
    for row in written {
        let is_ungraded = row["score"].is_null() && row.to_string().contains("is full");
        assert!(
            is_ungraded || row["score"] == 100.0 && row["submission"] != WAITER,
            "{row}"
        );
    }

    site.refuse(grade, "is full; grading needs room there");
    drop(ballast);
    site.succeed(grade);
    let scores = site
        .rows("out")
        .into_iter()
        .map(|row| row["score"].as_f64());
    assert_eq!(Vec::from_iter(scores), [Some(100.0); 2]);
}
