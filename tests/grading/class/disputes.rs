//! A wrong answer that most of the class shares costs nothing until the teacher decides.

use proofmark_testbed::{Cluster, Site};
use serde_json::{Value, json};

use super::{Assignment, Graded};

const GRADE: &str = "grade --jobs test,proof";

fn says(condition: &str) -> String {
    format!(r#"puts({condition} ? "<b>odd</b>" : "even");"#)
}

/// The reference is wrong on every negative odd number. Three of the five are right, and a fourth nearly.
fn parity(site: &Site) -> Assignment<'_> {
    let parity = Assignment::new(site, "INT(-1000000, 1000000)", &says("n % 2 == 1"));
    site.write("course/course.toml", "[budget]\ncheck = 0.1\nproof = 2\n");
    parity.hand_in("ana", &says("n % 2 != 0"));
    parity.hand_in("bob", &says("n & 1"));
    parity.hand_in("cy", &says("n / 2 * 2 != n"));
    parity.hand_in("di", &says("n % 2 && n != 777123"));
    parity.hand_in("eve", &says("n > 0 && n % 2"));
    parity
}

/// Each row's id, its score, and whether it is disputed.
fn scores(graded: &Graded) -> Vec<Value> {
    let score = |row: &Value| {
        json!([
            row["submission"],
            row["score"],
            row["proof"]["disputed"] == true
        ])
    };
    graded.rows.iter().map(score).collect()
}

#[test]
fn a_disputed_answer_is_free_and_a_bug_behind_it_is_not_here_and_on_a_cluster() {
    let cluster = Cluster::start();
    let parity = parity(&cluster);
    let local = parity.run(GRADE);
    let expected = json!([
        ["ana", 100.0, true],
        ["bob", 100.0, true],
        ["cy", 100.0, true],
        ["di", 88.89, false],
        ["eve", 100.0, false]
    ]);
    assert_eq!(json!(scores(&local)), expected);
    assert_eq!(local.row("di")["proof"]["witness"]["stdin"], "777123\n");
    assert!(
        local.row("ana")["attention"][0]
            .to_string()
            .contains("disputed")
    );
    assert_eq!(local.row("di")["attention"], json!([]));

    let [notice] = &local.notices[..] else {
        panic!("{:?}", local.notices)
    };
    assert_eq!(
        notice["evidence"],
        json!({"kind": "class_disagrees", "witness": {"stdin": "-1\n"}, "expected": "even\n",
               "actual": "<b>odd</b>\n", "agreeing": 4, "asked": 5, "disputed": true})
    );
    assert_eq!(local.page.matches("If the class is right").count(), 1);
    assert!(!local.page.contains("<b>odd"));

    let _worker = cluster.worker();
    let remote = parity.run("submit --jobs test,proof");
    assert_eq!((remote.rows, remote.notices), (local.rows, local.notices));
}

#[test]
fn a_dispute_holds_for_later_submissions_until_the_teacher_decides() {
    let site = Site::new();
    let parity = parity(&site);
    parity.run(GRADE);
    ["ana", "bob", "cy", "di"]
        .iter()
        .for_each(|id| parity.withdraw(id));
    parity.hand_in("late", &says("n % 2 * (n % 2)"));
    parity.hand_in(
        "other",
        r#"puts(n % 2 < 0 ? "neither" : n % 2 ? "<b>odd</b>" : "even");"#,
    );
    let expected = json!([
        ["eve", 100.0, false],
        ["late", 100.0, true],
        ["other", 88.89, false]
    ]);
    assert_eq!(json!(scores(&parity.run(GRADE))), expected);

    parity.write("tests/2.in", "-1\n");
    let alone = parity.run(&format!("{GRADE} --only late"));
    assert_eq!(scores(&alone)[1], json!(["late", 44.44, false]));
    parity.write("reference.c", &super::program(&says("n % 2")));
    assert_eq!(parity.run(GRADE).verdicts()[1], "late 100.0 proved");
}

#[test]
fn a_submission_that_is_graded_alone_shares_the_dispute_without_the_cache() {
    let site = Site::new();
    let parity = parity(&site);
    parity.run(GRADE);
    parity.hand_in("late", &says("n % 2 * (n % 2)"));
    let alone = |cache: &str| parity.run(&format!("{GRADE} --only late --cache-dir {cache}"));
    assert_eq!(scores(&alone("second"))[5], json!(["late", 100.0, true]));

    // Without the class there is no vote, so a person must look.
    let sources = ["ana", "bob", "cy", "di"].map(|id| {
        let path = format!("submissions/{id}.c");
        let text = site.read(&format!("course/a/{path}"));
        parity.withdraw(id);
        (path, text)
    });
    let attention = alone("third").row("late")["attention"].to_string();
    assert!(attention.contains("put them back"), "{attention}");
    sources
        .iter()
        .for_each(|(path, text)| parity.write(path, text));

    // The class votes on a changed assignment too.
    parity.write("tests/2.in", "4\n");
    assert_eq!(scores(&alone("second"))[5], json!(["late", 100.0, true]));
}

#[test]
fn a_lone_first_submission_does_not_deny_the_class_its_dispute() {
    let site = Site::new();
    let parity = parity(&site);
    ["bob", "cy", "di", "eve"]
        .iter()
        .for_each(|id| parity.withdraw(id));
    assert_eq!(scores(&parity.run(GRADE)), [json!(["ana", 88.89, false])]);
    parity.hand_in("bob", &says("n & 1"));
    parity.hand_in("cy", &says("n / 2 * 2 != n"));
    assert_eq!(scores(&parity.run(GRADE))[0], json!(["ana", 100.0, true]));
}

#[test]
fn a_dispute_covers_long_answers_and_inputs_on_which_classmates_are_too_slow() {
    let site = Site::new();
    let lines = |condition: &str| {
        format!(r#"printf("%*s\n", n > 1000 ? 100000 : 1, {condition} ? "odd" : "even");"#)
    };
    let class = Assignment::new(&site, "INT(1, 1000000)", &lines("n == 1"));
    class.write("assignment.toml", "[limits]\ncpu_seconds = 0.2\n");
    let slow = "for (volatile int k = n; k == 999999;);";
    class.hand_in("ana", &lines("n % 2"));
    class.hand_in("bob", &format!("{slow} {}", lines("n & 1")));
    class.hand_in("cy", &format!("{slow} {}", lines("n / 2 * 2 != n")));
    assert_eq!(scores(&class.run(GRADE))[0], json!(["ana", 100.0, true]));
}

#[test]
fn half_of_the_different_programs_are_not_enough() {
    let site = Site::new();
    let parity = parity(&site);
    parity.hand_in("di", &says("n % 2 > 0"));
    parity.hand_in("fay", &says("n % 2 >= 1"));
    parity.hand_in("copy", &says("n & 1"));
    let graded = parity.run(GRADE);
    assert_eq!(scores(&graded)[0], json!(["ana", 88.89, false]));
}
