//! Unrolling with each count fixed in turn and with merged paths: its proofs, and the `size` of its bounds.

use proofmark_checker::{Certificate, check};
use proofmark_model::Method;
use proofmark_model::verdict::Proof;
use proofmark_search::prove;
use proofmark_smt::Budget;
use proofmark_symbolic::Spacing;

use crate::mutants::assert_wrong_mutants_fail;
use crate::{analysis_input, on_large_stack, verdict};

const MERGING: Certificate = Certificate::Unrolling {
    spacing: Spacing::Exact,
    merges: true,
};

const READ: &str =
    r#"int n, v[20]; scanf("%d", &n); for (int i = 0; i < n; i++) scanf("%d", &v[i]);"#;

fn list(most: u32) -> String {
    format!("INT(1, {most}, n) REP(n) SPACE INT(-9, 9) END")
}

/// What a reference and a submission do with the list.
const PAIRS: [[&str; 2]; 5] = [
    [
        r#"int found = 0; for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) if (v[i] == v[j]) found = 1; puts(found ? "repeats" : "no");"#,
        r#"for (int i = 0; i < n; i++) for (int j = i + 1; j < n; j++) if (v[j] - v[i] == 0) { puts("repeats"); return 0; } puts("no");"#,
    ],
    [
        r#"int sum = 0; for (int i = 0; i < n; i++) if (v[i] > 0) sum += v[i]; printf("%d\n", sum);"#,
        r#"int total = 0; for (int k = n - 1; k >= 0; k--) { if (v[k] <= 0) continue; total = v[k] + total; } printf("%d\n", total);"#,
    ],
    [
        r#"int i = 0; while (i < n && v[i] != 7) i++; printf("%d\n", i < n ? i : -1);"#,
        r#"int at = -1; for (int k = n - 1; k >= 0; k--) if (v[k] == 7) at = k; printf("%d\n", at);"#,
    ],
    [
        r#"int seen[19] = {0}; for (int i = 0; i < n; i++) seen[v[i] + 9]++; printf("%d %d\n", seen[0], seen[12]);"#,
        r#"int low = 0, three = 0; for (int i = 0; i < n; i++) { if (v[i] == 3) three++; if (v[i] == -9) low++; } printf("%d %d\n", low, three);"#,
    ],
    [
        r#"for (int i = 0; i < n; i++) if (abs(v[i]) != abs(v[n - 1 - i])) { puts("no"); return 0; } puts("mirrored");"#,
        r#"int *w = malloc(n * sizeof(int)), same = 0; for (int i = 0; i < n; i++) w[n - 1 - i] = v[i];
           for (int i = 0; i < n; i++) if (w[i] == v[i]) same++; else if (w[i] == -v[i]) same++; puts(same == n ? "mirrored" : "no");"#,
    ],
];

fn is_proved(grammar: &str, reference: &str, submission: &str) -> bool {
    let analysis_input = analysis_input(grammar, reference, submission);
    let checked =
        || analysis_input.with_task(|task| check(task, MERGING, &Budget::of_seconds(3.0)).is_ok());
    on_large_stack(checked).unwrap()
}

#[test]
fn a_search_a_count_and_a_sum_may_go_in_any_order() {
    for [reference, submission] in PAIRS.map(|pair| pair.map(|body| format!("{READ} {body}"))) {
        assert!(
            is_proved(&list(19), &reference, &submission),
            "{submission}"
        );
    }
}

#[test]
fn slow_no_wrong_mutant_is_proved_with_merged_paths() {
    let pairs = PAIRS.map(|pair| (list(3), pair.map(|body| format!("{READ} {body}"))));
    assert_wrong_mutants_fail(&pairs, &MERGING);
}

#[test]
fn matrices_may_be_rows_from_malloc_and_loops_may_be_recursion() {
    let grammar = "INT(1, 8, r) SPACE INT(1, 8, c) REP(r * c) SPACE INT(-99, 99) END";
    let reference = r#"int r, c; scanf("%d %d", &r, &c); int m[r][c]; for (int i = 0; i < r * c; i++) scanf("%d", &m[i / c][i % c]);
        for (int j = 0; j < c; j++) { int best = m[0][j]; for (int i = 1; i < r; i++) if (m[i][j] > best) best = m[i][j]; printf("%d ", best); }"#;
    let submission = r#"struct row { int *cells; };
        int best(struct row *rows, int i, int j) { int own = rows[i].cells[j]; if (i == 0) return own; int above = best(rows, i - 1, j); return own > above ? own : above; }
        int main(void) { int r, c; struct row rows[8]; scanf("%d %d", &r, &c);
          for (int i = 0; i < r; i++) { rows[i].cells = malloc(c * sizeof(int)); for (int j = 0; j < c; j++) scanf("%d", rows[i].cells + j); }
          for (int j = 0; j < c; j++) printf("%d ", best(rows, r - 1, j)); }"#;
    assert!(is_proved(grammar, reference, submission));
    assert!(!is_proved(
        grammar,
        reference,
        &submission.replace("rows[8]", "rows[7]")
    ));
}

#[test]
fn the_branches_of_a_library_function_are_merged() {
    let grammar = r#"REGEX("[a-c]{1,12}")"#;
    let reference = r#"char s[13]; scanf("%s", s); int n = strlen(s), same = 1; for (int i = 0; i < n; i++) same &= s[i] == s[n - 1 - i]; printf("%d", same);"#;
    let submission = r#"char s[13], t[13] = ""; scanf("%s", s); for (int i = strlen(s), k = 0; i > 0;) t[k++] = s[--i]; printf("%d", strcmp(s, t) == 0);"#;
    assert!(is_proved(grammar, reference, submission));
    assert!(!is_proved(
        grammar,
        reference,
        &submission.replace("== 0", "<= 0")
    ));
}

#[test]
fn a_variable_that_only_one_arm_sets_stays_uninitialized_in_the_other() {
    let reference = format!(r#"{READ} printf("done");"#);
    let with = |read| {
        format!(
            r#"{READ} int last; for (int i = 0; i < n; i++) if (v[i] > 0) last = i; if ({read}) printf("done"); else printf("done");"#
        )
    };
    assert!(is_proved(
        &list(5),
        &reference,
        &with("v[0] > 0 && last > 1")
    ));
    assert!(!is_proved(&list(5), &reference, &with("last > 1")));
}

#[test]
fn a_bound_says_up_to_which_count_every_input_was_covered() {
    let grammar = "INT(1, 1000, n) REPI(i, n) SPACE INT(-999, 999, a[i]) END ASSERT(UNIQUE(a))";
    let read = READ.replace("v[20]", "v[1000]");
    let reference = format!(
        r#"{read} int at = 0; for (int i = 1; i < n; i++) if (v[i] > v[at]) at = i; printf("%d", at);"#
    );
    // The last maximum is the first one only because the values are distinct.
    let submission = reference.replace("> v[at]", ">= v[at]");
    let analysis_input = analysis_input(grammar, &reference, &submission);
    let proof = on_large_stack(|| prove(&analysis_input, &[Method::Unrolling])).proof;
    let Proof::Bounded {
        bound,
        size: Some(size @ 4..),
        ..
    } = proof
    else {
        panic!("{proof:?}")
    };
    assert!(
        bound.ends_with(&format!("any input with n up to {size}")),
        "{bound}"
    );
}

#[test]
fn a_difference_at_one_large_size_is_found() {
    let reference = format!("{READ} {}", PAIRS[1][0]);
    let submission = reference.replace(
        "v[i] > 0",
        "v[i] > 0 && !(i == 17 && v[i] + 2 * v[3] - v[5] == 35)",
    );
    let analysis_input = analysis_input(&list(19), &reference, &submission);
    assert_eq!(verdict(&analysis_input, &[Method::Unrolling]), "suspect");
}
