//! `[shape]` from assignment.toml to the row, the page and `verify`, with the real gcc in the real sandbox.

use proofmark_testbed::assignment;
use serde_json::json;

const LIST: &str =
    "args = { head = 'list(next)' }\nreturns = 'list(next)'\ncases = [{ head = [] }]\n[shape]\n";
const REVERSE: &str = "struct node { int key; struct node *next; };
struct node *f(struct node *head) {
    struct node *done = 0;
    while (head) {
        struct node *rest = head->next;
        head->next = done; done = head; head = rest;
    }
    return done;
}";

#[test]
fn a_broken_shape_is_replayed_and_drawn() {
    let submissions = [
        ("a_right", REVERSE.replace("done", "back")),
        (
            "b_loses",
            REVERSE.replace("head->next = done;", "head->next = 0;"),
        ),
        (
            "c_null",
            REVERSE.replace("= head->next;", "= head->next->next;"),
        ),
        ("d_endless", REVERSE.replace("head = rest;", "(void)rest;")),
    ];
    let submissions = submissions
        .each_ref()
        .map(|(name, source)| (*name, &**source));
    let folder = assignment(
        &format!("{LIST}ensures = ['reversed']"),
        REVERSE,
        &submissions,
    );
    let graded = folder.grade("ex", "out", &[]);
    assert!(graded.success, "{}", graded.stderr);
    let shapes = graded.rows.iter().map(|row| &row["shape"]);
    let verdicts = shapes.map(|shape| json!([shape["status"], shape["reason"]]));
    let expected = json!([
        ["proved", null],
        ["refuted", "wrong_output"],
        ["refuted", "undefined_behaviour"],
        ["refuted", "timeout"],
    ]);
    assert_eq!(json!(verdicts.collect::<Vec<_>>()), expected);
    assert_eq!(graded.rows[0]["proof"]["status"], "proved");

    let drawing = &graded.rows[1]["shape"]["drawing"];
    assert_eq!(
        drawing["before"]["variables"],
        json!([{"name": "head", "to": "#1"}])
    );
    assert_eq!(drawing["before"]["nodes"][0]["links"][0]["to"], "#2");
    assert_eq!(drawing["after"]["nodes"][0]["links"][0]["to"], "NULL");
    let page = folder.read("out/index.html");
    assert!(page.contains("<svg") && page.contains("at the fault"));

    let told = folder
        .command()
        .args(["verify", "ex", "ex/submissions/c_null.c"])
        .output()
        .unwrap();
    let text = String::from_utf8(told.stdout).unwrap();
    assert_eq!(told.status.code(), Some(3));
    let (_, at_fault) = text.split_once("at the fault").expect(&text);
    assert!(
        at_fault.contains("done") && at_fault.contains("#1"),
        "{text}"
    );
}

#[test]
fn a_mistake_in_the_table_is_named_and_nobody_is_graded() {
    let mistakes = [
        (
            format!("{LIST}ensures = ['sorted(data)']"),
            REVERSE,
            "has no number `data`",
        ),
        (format!("{LIST}ensures = ['balanced']"), REVERSE, "balanced"),
        (
            "[shape]".into(),
            "int f(int x) { return x; }",
            "no list or tree",
        ),
    ];
    for (settings, source, cause) in mistakes {
        let folder = assignment(&settings, source, &[("ana", source)]);
        let graded = folder.grade("ex", "out", &[]);
        assert!(
            !graded.success && graded.stderr.contains(cause),
            "{}",
            graded.stderr
        );
        assert!(graded.rows.iter().all(|row| row["score"].is_null()));
    }
}
