//! No small change of a proved program stays proved if a run shows it wrong.
//!
//! The checker is asked directly, so that a refutation by the search does not hide its answer. It also gets
//! the certificates of the unchanged program, which are the likeliest to fool it.

pub(crate) mod mutator;

use std::collections::BTreeSet;

use proofmark_checker::{Certificate, check};
use proofmark_model::verdict::Assumption;
use proofmark_model::{Channel, Input};
use proofmark_product::{Domain, Side, Task, Verdict};
use proofmark_search::{Difference, Origin, align, explain_all};
use proofmark_smt::Budget;
use proofmark_symbolic::Spacing;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::sorting::{BUBBLE, INSERTION, printing};
use crate::{analysis_input, unit};
use mutator::{Change, mutant};

const LIST: &str = "INT(1, 3, n) REP(n) SPACE INT(-200, 200) END";

/// A grammar, a reference, and a submission that is proved. The sizes are small enough to unroll.
const PAIRS: [(&str, &str, &str); 8] = [
    (
        LIST,
        r#"int n, x, s = 0; scanf("%d", &n); for (int i = 0; i < n; i++) { scanf("%d", &x); if (x > 0) s += x; } printf("%d\n", s);"#,
        r#"int n, x, s = 0; scanf("%d", &n); while (n > 0) { scanf("%d", &x); if (x >= 1) s = s + x; n--; } printf("%d\n", s);"#,
    ),
    (
        LIST,
        r#"int n, v[3]; scanf("%d", &n); for (int i = 0; i < n; i++) scanf("%d", v + i); while (n > 0) printf("%d ", v[--n]);"#,
        r#"int n, i, v[3]; scanf("%d", &n); for (i = 0; i < n; i++) scanf("%d", &v[i]); for (i = n - 1; i >= 0; i--) printf("%d ", v[i]);"#,
    ),
    (
        LIST,
        r#"int n, x, best = -200; scanf("%d", &n); while (n--) { scanf("%d", &x); if (x > best) best = x; } printf("%d\n", best / 2);"#,
        r#"int larger(int a, int b) { if (a < b) return b; return a; }
           int main(void) { int n, v[3], m; scanf("%d", &n); for (int i = 0; i < n; i++) scanf("%d", &v[i]);
             m = v[0]; for (int i = 1; i < n; i++) m = larger(m, v[i]); printf("%d\n", m / 2); }"#,
    ),
    (
        "INT(-30, 999)",
        r#"int n, d = 0, s = 0; scanf("%d", &n); for (; n > 0; n /= 10) { s += n % 10; d++; } printf("%d %d", d, s);"#,
        r#"int n, digits = 0, sum = 0; scanf("%d", &n); while (n >= 1) { digits++; sum = sum + n % 10; n = n / 10; } printf("%d %d", digits, sum);"#,
    ),
    (
        r#"REGEX("[ a-c]{0,4}")"#,
        r#"int c, words = 0, last = ' '; while ((c = getchar()) != EOF) { if (c != ' ' && last == ' ') words++; last = c; } printf("%d", words);"#,
        r#"int c, words = 0, inside = 0; for (c = getchar(); c != EOF; c = getchar()) { if (c >= 'a') { if (inside == 0) words++; inside = 1; } else inside = 0; } printf("%d", words);"#,
    ),
    (
        r#"REGEX("[`-{]{1,3}") NEWLINE"#,
        r#"int c; while ((c = getchar()) != '\n') putchar(toupper(c)); puts("");"#,
        r#"char s[4]; int i; scanf("%s", s); for (i = 0; s[i] != 0; i++) if (s[i] >= 'a' && s[i] <= 'z') s[i] -= 32; printf("%s\n", s);"#,
    ),
    (
        "INT(1, 3, n) REP(n) SPACE FLOATP(-1000000, 1000000, 2, 2, x, FIXED) END",
        r#"int n; double x, s = 0; scanf("%d", &n); for (int i = 0; i < n; i++) { scanf("%lf", &x); s += x; } printf("%.2f\n", s / n);"#,
        r#"double mean(double sum, int count) { return sum / count; }
           int main(void) { int n, k = 1; double x, s = 0; scanf("%d", &n); while (k <= n) { scanf("%lf", &x); s = x + s; k++; } printf("%.2f\n", mean(s, n)); }"#,
    ),
    (
        "INT(0, 4)",
        r#"int n; scanf("%d", &n); for (int i = 0; i < n; i++) { for (int j = 0; j <= i; j++) putchar('*'); putchar('\n'); }"#,
        r#"void row(int width) { for (int k = width; k > 0; k--) printf("%c", '*'); printf("\n"); }
           int main(void) { int n, i; scanf("%d", &n); for (i = 1; i <= n; i++) row(i); }"#,
    ),
];

const SAMPLES: usize = 100;
/// The budget for checking each certificate. It is enough for the unchanged programs, so no mutant
/// is rejected merely for lack of budget.
const CHECK_SECONDS: f64 = 0.3;
/// The budgets for finding an alignment. The search on wrong mutants is the costliest part of this
/// test, so it gets less.
const SEARCH_SECONDS: f64 = 1.0;
const MUTANT_SEARCH_SECONDS: f64 = 0.08;

/// The certificates that the checker accepts, among those of each method and the `known` ones.
fn proofs(
    task: &Task,
    known: &[Certificate],
    search_seconds: f64,
) -> Vec<(Certificate, Vec<Assumption>)> {
    let budget = || Budget::of_seconds(CHECK_SECONDS);
    let unrolling = Certificate::unrolling(Spacing::Exact);
    let certificates = [unrolling, Certificate::Exhaustive]
        .into_iter()
        .chain(known.iter().cloned());
    let checked = certificates.filter_map(|certificate| check(task, certificate, &budget()).ok());
    checked
        .chain(align(task, &Budget::of_seconds(search_seconds)))
        .map(|proved| (proved.certificate().clone(), proved.assumes().to_vec()))
        .collect()
}

/// For each sample that the submission fails, the assumption that would excuse it.
fn failures(task: &Task) -> BTreeSet<Option<Assumption>> {
    let Domain::Program(grammar) = task.domain else {
        unreachable!()
    };
    let failure = |input: Input| match task.compare(&input, &Budget::of_seconds(0.002)) {
        Verdict::Wrong | Verdict::Fault(_) => Some(None),
        Verdict::Slow => Some(Some(Assumption::Termination)),
        _ => None,
    };
    grammar
        .samples(1, SAMPLES)
        .into_iter()
        .filter_map(failure)
        .collect()
}

#[test]
fn slow_wrong_mutants_are_never_proved() {
    let seed = std::env::var("PROOFMARK_TEST_SEED").map_or(1, |text| text.parse().unwrap());
    let (mut random, mut wrong, mut aligned) = (ChaCha8Rng::seed_from_u64(seed), Vec::new(), 0);
    for (grammar, reference, submission) in PAIRS {
        let mut analysis_input = analysis_input(grammar, reference, submission);
        let (failed, proved) = analysis_input
            .with_task(|task| (failures(task), proofs(task, &[], SEARCH_SECONDS)))
            .unwrap();
        let mut known: Vec<_> = proved
            .into_iter()
            .map(|(certificate, _)| certificate)
            .collect();
        assert!(
            failed.is_empty() && known.iter().any(|it| *it != Certificate::Exhaustive),
            "{submission}"
        );
        known.retain(|certificate| matches!(certificate, Certificate::Alignment(_)));
        aligned += known.len();
        println!("{} alignments of {submission}", known.len());

        let changes = Change::ALL.into_iter();
        let mutants =
            changes.filter_map(|change| Some((change, mutant(submission, change, &mut random)?)));
        for (change, mutant) in mutants {
            analysis_input.submission = vec![unit(&mutant.replace("main (", "main("))];
            let judge = |task: &Task| {
                let failed = failures(task);
                if failed.is_empty() {
                    return;
                }
                wrong.push(change);
                for (certificate, assumes) in proofs(task, &known, MUTANT_SEARCH_SECONDS) {
                    let is_excused =
                        |excuse: &Option<_>| excuse.is_some_and(|it| assumes.contains(&it));
                    assert!(
                        failed.iter().all(is_excused),
                        "{mutant}\nis proved by {certificate:?}"
                    );
                }
            };
            // A mutant that cannot be lowered is not proved either.
            analysis_input.with_task(judge).ok();
        }
    }
    println!("{aligned} alignments, {} wrong mutants", wrong.len());
    assert!(aligned >= 4 && wrong.len() >= 35);
    // Most changes of a type are harmless, so that kind may have no wrong mutant.
    assert!(
        Change::ALL
            .iter()
            .all(|change| *change == Change::Type || wrong.contains(change))
    );
}

#[test]
fn slow_the_proof_of_a_sort_fits_no_wrong_mutant() {
    let (mut random, mut wrong) = (ChaCha8Rng::seed_from_u64(1), 0);
    for (reference, sort) in [(BUBBLE, INSERTION), (INSERTION, BUBBLE)] {
        let grammar = "INT(1, 9, n) REP(n) SPACE INT(-200, 200) END";
        let mut analysis_input = analysis_input(grammar, &printing(reference), &printing(sort));
        let proved = analysis_input.with_task(|task| align(task, &Budget::of_seconds(3.0)));
        let certificate = proved
            .unwrap()
            .expect("the sort is proved")
            .certificate()
            .clone();
        for change in [Change::ALL; 2].concat() {
            let Some(mutant) = mutant(sort, change, &mut random) else {
                continue;
            };
            analysis_input.submission = vec![unit(&printing(&mutant))];
            let judge = |task: &Task| {
                if !failures(task).is_empty() {
                    wrong += 1;
                    let checked = check(task, certificate.clone(), &Budget::of_seconds(1.0));
                    assert!(checked.is_err(), "{mutant}");
                }
            };
            analysis_input.with_task(judge).ok();
        }
    }
    assert!(wrong >= 12, "{wrong}");
}

/// Checks that `certificate` proves each submission, and none of its mutants that fails by more than rounding.
pub fn assert_wrong_mutants_fail(pairs: &[(String, [String; 2])], certificate: &Certificate) {
    let seed = std::env::var("PROOFMARK_TEST_SEED").map_or(1, |text| text.parse().unwrap());
    let (mut random, mut wrong) = (ChaCha8Rng::seed_from_u64(seed), 0);
    let is_proved =
        |task: &Task| check(task, certificate.clone(), &Budget::of_seconds(1.0)).is_ok();
    for (grammar, [reference, submission]) in pairs {
        let mut analysis_input = analysis_input(grammar, reference, submission);
        assert!(analysis_input.with_task(is_proved).unwrap(), "{submission}");
        for change in Change::ALL {
            let Some(mutant) = mutant(submission, change, &mut random) else {
                continue;
            };
            analysis_input.submission = vec![unit(&mutant.replace("main (", "main("))];
            let Ok((has_fault, differences)) = analysis_input.with_task(differences) else {
                continue;
            };
            let origins = explain_all(&analysis_input, true, &differences).unwrap();
            if has_fault || origins.contains(&Origin::Mistake) {
                wrong += 1;
                assert!(!analysis_input.with_task(is_proved).unwrap(), "{mutant}");
            }
        }
    }
    assert!(wrong >= 2 * pairs.len(), "{wrong}");
}

/// Whether the submission has a fault on some sample, and the first of the samples on which it prints something else.
fn differences(task: &Task) -> (bool, Vec<Difference>) {
    let Domain::Program(grammar) = task.domain else {
        unreachable!()
    };
    let (mut has_fault, mut differences) = (false, Vec::new());
    for input in grammar.samples(1, SAMPLES) {
        let output = |side| {
            task.observe(side, &input, &Budget::of_seconds(0.002))
                .run
                .stdout
        };
        match task.compare(&input, &Budget::of_seconds(0.002)) {
            Verdict::Fault(_) => has_fault = true,
            Verdict::Wrong if differences.len() < 20 => differences.push(Difference {
                channel: Channel::Stdout,
                expected: output(Side::Reference),
                actual: output(Side::Submission),
                input,
            }),
            _ => {}
        }
    }
    (has_fault, differences)
}
