//! A wrong answer that most of the class shares costs nothing until the teacher decides.

use serde_json::{Value, json};

use crate::processes::{Cluster, Site};
use crate::{Assignment, Graded};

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
    site.refuse(
        &format!("{GRADE} course --out out --only late"),
        "without `--only`",
    );
    assert_eq!(scores(&parity.run(GRADE))[1], json!(["late", 44.44, false]));
    parity.write("reference.c", &crate::program(&says("n % 2")));
    assert_eq!(parity.run(GRADE).verdicts()[1], "late 100.0 proved");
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
