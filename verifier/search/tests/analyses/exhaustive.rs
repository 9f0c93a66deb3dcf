//! Proofs that run every valid input.

use proofmark_checker::{Certificate, check};
use proofmark_model::{Input, Method};
use proofmark_product::{Task, Verdict};
use proofmark_search::prove;
use proofmark_smt::Budget;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::mutants::mutator::{Change, mutant};
use crate::{analysis_input, on_large_stack, unit, verdict};

const ECHO: &str = r#"int n; scanf("%d", &n); printf("%d", n);"#;
const DIGIT_SUM: &str =
    r#"int n, s = 0; scanf("%d", &n); for (; n > 0; n /= 10) s += n % 10; printf("%d", s);"#;
const BY_NINES: &str = r#"int n, s; scanf("%d", &n); s = n; for (int p = 10; p <= n; p *= 10) s -= 9 * (n / p); printf("%d", s);"#;
const PRIMES: &str = r#"int is_prime(int n) { for (int d = 2; d < n; d++) if (n % d == 0) return 0; return 1; }
    int main(void) { int n, count = 0; scanf("%d", &n); for (int i = 2; i <= n; i++) count += is_prime(i); printf("%d", count); }"#;
const BY_DIVISORS: &str = r#"int divisors(int n, int d) { return d > n ? 0 : (n % d == 0) + divisors(n, d + 1); }
    int main(void) { int n, count = 0; scanf("%d", &n); for (; n > 1; n--) if (divisors(n, 1) == 2) count++; printf("%d", count); }"#;

fn within(seconds: f64, grammar: &str, reference: &str, submission: &str) -> String {
    let mut analysis_input = analysis_input(grammar, reference, submission);
    analysis_input.settings.budget.proof = seconds;
    verdict(&analysis_input, &[Method::Exhaustive])
}

/// The inputs that the real binary must pass for the proof to hold.
fn native_runs(grammar: &str, reference: &str, submission: &str) -> Vec<String> {
    let run = |task: &Task| check(task, Certificate::Exhaustive, &Budget::of_seconds(1.0));
    let proved = analysis_input(grammar, reference, submission).with_task(run);
    let text = |input: &Input| match input {
        Input::Program { stdin, .. } => String::from_utf8_lossy(stdin).into(),
        Input::Call(_) => unreachable!(),
    };
    proved
        .unwrap()
        .unwrap()
        .native_runs()
        .iter()
        .map(text)
        .collect()
}

#[test]
fn each_second_of_the_budget_covers_a_hundred_thousand_inputs() {
    assert_eq!(
        within(0.5, "INT(1, 50000)", DIGIT_SUM, BY_NINES),
        "Exhaustive"
    );
    let rarely_wrong = BY_NINES.replace("s = n;", "s = n + (n * 7 % 50021 == 12345);");
    assert_eq!(
        within(0.5, "INT(1, 50000)", DIGIT_SUM, &rarely_wrong),
        "suspect"
    );
}

#[test]
fn a_pure_function_is_run_once_for_each_argument() {
    let proof = |submission: &str| {
        let run =
            |task: &Task| check(task, Certificate::Exhaustive, &Budget::of_seconds(0.1)).is_ok();
        on_large_stack(|| analysis_input("INT(1, 1000)", PRIMES, submission).with_task(run))
    };
    assert_eq!(proof(PRIMES), Ok(true));
    let impure = "int one = 1; ".to_owned() + &PRIMES.replace("return 1", "return one");
    assert_eq!(proof(&impure), Ok(false));
    assert_eq!(within(0.3, "INT(1, 1000)", PRIMES, PRIMES), "Exhaustive");
}

#[test]
fn a_domain_that_cannot_fit_is_given_up_at_once() {
    let budget = Budget::of_seconds(1.0);
    let run = |task: &Task| check(task, Certificate::Exhaustive, &budget).is_ok();
    assert_eq!(
        analysis_input("INT(1, 2000000)", ECHO, ECHO).with_task(run),
        Ok(false)
    );
    assert_eq!(budget.spent(), 0);
}

#[test]
fn the_real_binary_gets_a_sample_with_the_slowest_input() {
    let slow = ECHO.replace(
        "printf",
        "if (n == 1234) for (int i = 0; i < 999; i++); printf",
    );
    let inputs = native_runs("INT(1, 5000)", ECHO, &slow);
    assert!(
        (16..40).contains(&inputs.len()) && inputs.contains(&"1234".into()),
        "{inputs:?}"
    );
}

#[test]
fn the_real_binary_gets_each_input_on_which_something_is_left_open() {
    for open in [
        r#"char s[2] = "a", t[2] = "z"; n += strcmp(s, t) > 0;"#,
        r#"char s[2] = "a", t[2] = "b"; n += memcmp(s, t, 2) > 0;"#,
        "int unset, copy = unset;",
        "long double d = 0.0L - (n - n); n += d;",
        "double zero = n - n; n += fmin(zero, -zero);",
        "size_t size = 1; char *line = malloc(1); ungetc('a', stdin); getline(&line, &size, stdin);",
        "double d = 10; n += log(d) > 9;",
        "double d = 0.0 - (n - n); n += d;",
        "double d = 0.0 + -(double)(n - n); n += d;",
        "double zero = n - n, d = zero / zero; long bits; memcpy(&bits, &d, 8); n += bits == 1;",
        "double d = sqrt(-n); long bits; memcpy(&bits, &d, 8); n += bits == 1;",
        "int *p; { int gone = 0; p = &gone; } n += p == NULL;",
        r#"char s[9]; double zero = n - n; sprintf(s, "%f", zero / zero);"#,
    ] {
        let source = ECHO.replace("printf", &format!("if (n % 50 == 7) {{ {open} }} printf"));
        for [reference, submission] in [[ECHO, &source], [&source, ECHO]] {
            let inputs = native_runs("INT(1, 3000)", reference, submission);
            assert!(
                (7..3000)
                    .step_by(50)
                    .all(|n| inputs.contains(&n.to_string())),
                "{open}"
            );
            assert!(inputs.len() < 100, "{open}");
        }
    }
    let exact = ECHO.replace(
        "printf",
        "for (int i = 0; i < 3; i++) n += pow(10, i) + log(n) < 0; printf",
    );
    assert!(native_runs("INT(1, 3000)", ECHO, &exact).len() < 40);
}

#[test]
fn a_bool_that_is_neither_0_nor_1_prevents_the_proof() {
    let sets = |byte: &str| {
        let set = format!("_Bool b; *(char *)&b = {byte}; n += !b * b; printf");
        within(1.0, "INT(1, 3000)", ECHO, &ECHO.replace("printf", &set))
    };
    assert_eq!(sets("n % 2"), "Exhaustive");
    assert_ne!(sets("n == 2777 ? 2 : 1"), "Exhaustive");
}

#[test]
fn too_many_open_inputs_prevent_the_proof() {
    let copies = ECHO.replace("int n;", "int n, k = n;");
    assert_eq!(within(1.0, "INT(1, 100)", ECHO, &copies), "Exhaustive");
    assert!(
        within(1.0, "INT(1, 10000)", ECHO, &copies).contains("a read of an uninitialized value")
    );
    let leaves = copies.replace("printf", "int v[1], *p = v + 2; printf");
    assert!(within(1.0, "INT(1, 100)", ECHO, &leaves).starts_with("unknown"));
}

#[test]
fn a_text_that_the_grammar_writes_but_does_not_admit_counts_for_nothing() {
    // `INT` takes every digit, so no input goes on with a 0.
    let (grammar, below_ten) = (
        r#"INT(1, 9) REGEX("0?")"#,
        ECHO.replace(", n)", ", n % 10)"),
    );
    let inputs = native_runs(grammar, ECHO, &below_ten);
    assert!(
        inputs.len() == 9 && inputs.iter().all(|it| it.len() == 1),
        "{inputs:?}"
    );
    let outcome = prove(
        &analysis_input(r#"INT(1, 9) STRING("0")"#, ECHO, ECHO),
        &[Method::Exhaustive],
    );
    assert!(!matches!(
        outcome.proof,
        proofmark_model::verdict::Proof::Proved { .. }
    ));
}

#[test]
fn a_mutant_is_proved_only_if_each_run_by_itself_is_right() {
    let (mut random, mut counts) = (ChaCha8Rng::seed_from_u64(1), [0, 0]);
    for (grammar, reference, submission) in [
        ("INT(0, 120)", DIGIT_SUM, BY_NINES),
        ("INT(1, 40)", PRIMES, BY_DIVISORS),
    ] {
        let mut analysis_input = analysis_input(grammar, reference, submission);
        let changes = Change::ALL.into_iter().cycle().take(4 * Change::ALL.len());
        for source in changes.filter_map(|change| mutant(submission, change, &mut random)) {
            analysis_input.submission = vec![unit(&source)];
            let judge = |task: &Task| {
                let is_right =
                    |input| task.compare(input, &Budget::of_seconds(0.01)) == Verdict::Right;
                let inputs = task.domain.enumerate(1000).unwrap();
                let is_proved =
                    check(task, Certificate::Exhaustive, &Budget::of_seconds(0.02)).is_ok();
                assert!(!is_proved || inputs.iter().all(is_right), "{source}");
                is_proved
            };
            if let Ok(is_proved) = on_large_stack(|| analysis_input.with_task(judge)) {
                counts[usize::from(is_proved)] += 1;
            }
        }
    }
    assert!(counts[0] > 15 && counts[1] > 0, "{counts:?}");
}
