//! No small change of a right program stays proved if a run shows it wrong.

use proofmark_checker::Verdict;
use proofmark_symbolic::Budget;

use crate::brief;

const CHANGES: [(&str, &str); 8] = [
    (" < ", " <= "),
    (" > ", " >= "),
    (" + ", " - "),
    (" = 0", " = 1"),
    (" = 0", ""),
    (" / ", " % "),
    ("[3]", "[2]"),
    ("++", " += 2"),
];

/// The grammars are small enough to run whole, which gives the truth about each mutant.
const PROGRAMS: [(&str, &str); 3] = [
    (
        "INT(1, 3, n) REP(n) SPACE INT(-2, 2) END",
        r#"int n, v[3], best = 0; scanf("%d", &n); for (int i = 0; i < n; i++) scanf("%d", &v[i]);
           for (int i = 0; i < n; i++) if (v[i] > v[best]) best = i; printf("%d", best + v[best] / 2);"#,
    ),
    (
        "INT(-30, 120)",
        r#"int n, digits = 0, sum = 0; scanf("%d", &n); while (n > 0) { sum = sum + n % 10; n = n / 10; digits++; } printf("%d %d", digits, sum);"#,
    ),
    (
        r#"REGEX("[ a-c]{0,4}")"#,
        r#"int c, words = 0, inside = 0; while ((c = getchar()) != EOF) { if (c > 'a') { if (!inside) words++; inside = 1; } else inside = 0; } printf("%d", words);"#,
    ),
];

#[test]
fn wrong_mutants_are_never_proved() {
    let (mut wrong, mut proved) = (0, 0);
    for (grammar, program) in PROGRAMS {
        let mutants = CHANGES.iter().flat_map(|(from, to)| {
            program.match_indices(from).map(move |(at, _)| {
                format!("{}{to}{}", &program[..at], &program[at + from.len()..])
            })
        });
        for mutant in mutants.chain([program.to_owned()]) {
            let brief = brief(grammar, program, &mutant);
            let is_right = brief.with_task(|task| {
                let inputs = task.domain.enumerate(1000).unwrap();
                inputs
                    .iter()
                    .all(|input| task.compare(input, &Budget::of_seconds(0.01)) == Verdict::Right)
            });
            let is_right = is_right.unwrap();
            wrong += usize::from(!is_right);
            // The checker is asked directly as well, so that a refutation by the search does not hide its answer.
            let unrolling = proofmark_checker::Certificate::Unrolling {
                spacing: proofmark_symbolic::Spacing::Exact,
            };
            let unrolled = brief
                .with_task(|task| {
                    proofmark_checker::check(task, unrolling, &Budget::of_seconds(0.5)).is_ok()
                })
                .unwrap();
            let aligned = brief
                .with_task(|task| {
                    proofmark_analysis::align(task, &Budget::of_seconds(1.0)).is_some()
                })
                .unwrap();
            assert!(is_right || !(unrolled || aligned), "proved: {mutant}");
            proved += usize::from(unrolled) + usize::from(aligned);
        }
    }
    assert!(
        wrong >= 20 && proved >= 6,
        "{wrong} wrong mutants, {proved} proofs"
    );
}
