//! What a submission gains from its classmates, and that it never depends on who comes later.

use proofmark_testbed::{Cluster, Site};
use serde_json::json;

use super::{Assignment, program};

const ECHO: &str = r#"printf("%d\n", n);"#;
const PLAINLY_WRONG: &str = r#"printf("%d\n", n == 777123 ? 0 : n);"#;
const PLAINLY_FAULTY: &str = r#"printf("%d\n", n + 1 / (n == 555321 ? 0 : 2));"#;

/// A condition that holds only where `n` is `secret`, and that no solver can work backwards.
fn hidden(secret: u32, then: &str) -> String {
    let scramble = |h: u32, _| (h ^ (h >> 13)).wrapping_mul(2_654_435_761);
    let scrambled = (0..40).fold(secret, scramble);
    format!(
        "unsigned h = n; for (int i = 0; i < 40; i++) h = (h ^ (h >> 13)) * 2654435761u;\n\
         if (h == {scrambled}u) {then}\n{ECHO}"
    )
}

#[test]
fn the_same_bug_gets_the_same_verdict_here_and_on_a_cluster() {
    let cluster = Cluster::start();
    let echo = Assignment::new(&cluster, "INT(0, 1000000)", ECHO);
    echo.hand_in("ana", PLAINLY_WRONG);
    echo.hand_in("bob", &hidden(777_123, "n = 0;"));
    echo.hand_in("cy", PLAINLY_FAULTY);
    echo.hand_in("di", &hidden(555_321, "n /= n - n;"));
    echo.hand_in("ed", "does not build");
    let local = echo.run("grade --methods unrolling");
    assert_eq!(
        local.verdicts(),
        [
            "ana 90.0 wrong_output",
            "bob 90.0 wrong_output",
            "cy 90.0 undefined_behaviour",
            "di 90.0 undefined_behaviour",
            "ed 0.0 skipped"
        ]
    );
    assert_eq!(local.row("bob")["proof"], local.row("ana")["proof"]);
    let check = &local.row("di")["check"];
    let finding = &check["findings"][0];
    assert_eq!(
        json!([
            check["status"],
            finding["kind"],
            finding["file"],
            finding["line"]
        ]),
        json!(["bugs", "division_by_zero", "di.c", 6])
    );
    assert!(local.notices.is_empty(), "{:?}", local.notices);

    let _worker = cluster.worker();
    assert_eq!(echo.run("submit --methods unrolling").rows, local.rows);
}

/// Grades a class, and then again with one more, whose witness would refute Bob.
fn check_late_submission<'a>(site: &'a Site, command: &str) -> Assignment<'a> {
    let echo = Assignment::new(site, "INT(0, 1000000)", ECHO);
    echo.hand_in("ana", &PLAINLY_WRONG.replace("777123", "31337"));
    echo.hand_in("bob", &hidden(777_123, "n = 0;"));
    let published = echo.run(command);
    assert_eq!(published.verdicts()[1], "bob 100.0 bounded");

    echo.hand_in("late", PLAINLY_WRONG);
    let again = echo.run(command);
    // Its build and its proof, and a poll.
    again.said("jobs: 3 run");
    assert_eq!(again.rows[..2], published.rows);
    let redrawn = echo.run(&format!("{command} --refreeze"));
    redrawn.said("jobs: 2 run");
    assert_eq!(redrawn.verdicts()[1], "bob 0.0 wrong_output");
    echo
}

#[test]
fn late_and_lone_submissions_use_the_frozen_pool() {
    let (site, grade) = (Site::new(), "grade --jobs proof --methods unrolling");
    let echo = check_late_submission(&site, grade);
    echo.withdraw("ana");
    echo.withdraw("late");
    assert_eq!(echo.run(grade).verdicts(), ["bob 0.0 wrong_output"]);
    let afresh = echo.run(&format!("{grade} --no-cache"));
    assert_eq!(afresh.verdicts(), ["bob 100.0 bounded"]);

    echo.hand_in("cy", "does not build");
    echo.hand_in("di", "nor does this");
    let outgrown = "drawn from 1 different submissions, and there are now 3; `--refreeze`";
    echo.run(grade).said(outgrown);
}

#[test]
fn a_late_submission_moves_no_grade_on_a_cluster() {
    let cluster = Cluster::start();
    let _worker = cluster.spawn("worker --slots 2 --jobs proof,test");
    check_late_submission(&cluster, "submit --jobs proof --methods unrolling");
}

/// Counts divisors in pairs, which no invariant relates to counting them one by one.
const IN_PAIRS: &str = r#"int count = 0;
    for (int d = 1; d * d <= n; d++) if (n % d == 0) count += d * d == n ? 1 : 2;
    printf("%d\n", count);"#;
const ONE_BY_ONE: &str = r#"int secret_name = 0;
    for (int d = 1; d <= n; d++) if (n % d == 0) secret_name++;
    printf("%d\n", secret_name);"#;

/// `ONE_BY_ONE` is proved by running every input. With a pause after it, that takes too long.
fn divisors(site: &Site) -> Assignment<'_> {
    let divisors = Assignment::new(site, "INT(1, 900)", IN_PAIRS);
    site.write("course/course.toml", "[budget]\ncheck = 0.1\nproof = 4\n");
    let dawdling = ONE_BY_ONE.replace("secret_name", "k") + "\nfor (int i = 0; i < 2000000; i++);";
    divisors.hand_in("bob", &dawdling);
    divisors
}

#[test]
fn a_classmate_is_a_stepping_stone_here_and_on_a_cluster() {
    let cluster = Cluster::start();
    let divisors = divisors(&cluster);
    divisors.hand_in("ana", ONE_BY_ONE);
    let local = divisors.run("grade --jobs proof");
    assert_eq!(local.verdicts(), ["ana 100.0 proved", "bob 100.0 proved"]);
    let proof = &local.row("bob")["proof"];
    assert_eq!(
        json!([
            proof["method"],
            proof["through"]["submission"],
            proof["certificate"]["method"]
        ]),
        json!(["alignment", "ana", "chain"])
    );
    assert!(!proof.to_string().contains("secret_name"), "{proof}");
    assert!(local.page.contains("through the proved submission ana."));
    let rechecked = cluster.succeed("recheck course out");
    assert!(
        rechecked.contains("certificates confirmed: 2"),
        "{rechecked}"
    );

    let _worker = cluster.worker();
    assert_eq!(divisors.run("submit --jobs proof").rows, local.rows);
}

#[test]
fn an_alternative_is_a_stone_once_proved_and_under_a_transitive_rule() {
    let site = Site::new();
    let divisors = divisors(&site);
    let proof = || divisors.run("grade --jobs proof").rows[0]["proof"].take();
    let wrong = ONE_BY_ONE.replace("d <= n", "d <= n && d < 59");
    divisors.write("alternatives/a_wrong.c", &program(&wrong));
    divisors.write("alternatives/broken.c", "does not build");
    divisors.write("alternatives/plain.c", &program(ONE_BY_ONE));
    assert_eq!(proof()["through"]["alternative"], "plain.c");

    divisors.write("assignment.toml", "[output]\nfloat_tolerance = 0.01\n");
    assert_eq!(proof()["status"], "bounded");
}

#[test]
fn a_checker_gives_bounded_at_best() {
    let site = Site::new();
    let echo = Assignment::new(&site, "INT(0, 9)", ECHO);
    let same_number = r#"#include <stdio.h>
        int main(int argc, char **argv) {
            int expected, actual;
            if (fscanf(fopen(argv[2], "r"), "%d", &expected) != 1) return 1;
            return scanf("%d", &actual) == 1 && actual == expected ? 42 : 43;
        }"#;
    echo.write("checker.c", same_number);
    echo.write("assignment.toml", "[output]\nchecker = \"checker.c\"\n");
    echo.hand_in("ana", ECHO);
    echo.hand_in("bob", r#"printf("%+d\n", n);"#);
    echo.hand_in("cy", &PLAINLY_WRONG.replace("777123", "7"));
    assert_eq!(
        echo.run("grade --jobs proof").verdicts(),
        [
            "ana 100.0 bounded",
            "bob 100.0 bounded",
            "cy 0.0 wrong_output"
        ]
    );
}
