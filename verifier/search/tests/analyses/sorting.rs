//! Proofs about sorted arrays, and for each a buggy variant that no small run exposes.

use proofmark_model::Method;
use proofmark_search::Explanation;
use serde_json::json;

use crate::alignments::{LIST, READ_LIST, aligns, holds};
use crate::coverage::of_function;
use crate::verdict;

pub(crate) const INSERTION: &str = "for (int i = 1; i < n; i++) { int x = v[i], j = i - 1; while (j >= 0 && v[j] > x) { v[j + 1] = v[j]; j--; } v[j + 1] = x; }";
pub(crate) const BUBBLE: &str = "for (int i = 0; i < n - 1; i++) for (int j = 0; j < n - 1 - i; j++) if (v[j] > v[j + 1]) { int t = v[j]; v[j] = v[j + 1]; v[j + 1] = t; }";
const SELECTION: &str = "for (int i = 0; i < n; i++) { int m = i; for (int j = i + 1; j < n; j++) if (v[j] < v[m]) m = j; int t = v[i]; v[i] = v[m]; v[m] = t; }";
const PRINT: &str = r#"for (int i = 0; i < n; i++) printf("%d ", v[i]);"#;

pub(crate) fn printing(sort: &str) -> String {
    format!("{READ_LIST} {sort} {PRINT}")
}

#[test]
fn two_sorts_leave_the_same_array() {
    let (reference, submission) = (printing(BUBBLE), printing(INSERTION));
    // The wrong program still sorts, but loses an element.
    let mut alignment = aligns(
        LIST,
        &reference,
        &submission,
        ["v[j + 1] = x;", "v[j + 1] = j == 150 ? v[j] : x;"],
    );
    let explanation = alignment.explanation();
    assert!(
        explanation.contains("with sub.x is a permutation of ref.v"),
        "{explanation}"
    );
    (alignment.invariants.values_mut()).for_each(|invariant| invariant.permutations.clear());
    assert!(!holds(LIST, &reference, &submission, alignment));
}

#[test]
fn a_descending_array_may_be_read_from_its_end() {
    let descending = SELECTION.replace("v[j] < v[m]", "v[j] > v[m]");
    // The wrong program keeps all elements, but not in order.
    aligns(
        LIST,
        &format!(r#"{READ_LIST} {INSERTION} printf("%d", v[n / 2]);"#),
        &format!(r#"{READ_LIST} {descending} printf("%d", v[n - 1 - n / 2]);"#),
        ["j < n;", "j < n && j < 150;"],
    );
}

#[test]
fn qsort_sorts_if_its_comparator_orders_by_value() {
    let library = format!(
        "int calls; int order(const void *p, const void *q) {{ int a = *(const int *)p, b = *(const int *)q; return a - b; }}
         int main(void) {{ {} if (calls > 500) puts(\"slow\"); }}",
        printing("qsort(v, n, sizeof v[0], order);")
    );
    let alignment = aligns(
        LIST,
        &printing(SELECTION),
        &library,
        ["a - b", "a == 377 && b == 376 ? -1 : a - b"],
    );
    let counting = library.replace("return a - b;", "calls++; return a - b;");
    assert!(!holds(LIST, &printing(SELECTION), &counting, alignment));
}

#[test]
fn a_function_may_sort_its_argument() {
    let function = |sort| format!("void f(int *v, int n) {{ {sort} }} int main() {{}}");
    let table = json!({ "requires": "n >= 0 && n <= 1000", "args": { "v": { "array": { "length": "n", "range": ["-99999", "99999"] } } } });
    let analysis_input = of_function(&function(INSERTION), &function(SELECTION), table);
    assert_eq!(verdict(&analysis_input, &[Method::Alignment]), "Alignment");
}

#[test]
fn a_search_in_an_increasing_array_needs_no_break() {
    let search = |then| {
        format!(
            r#"int key; scanf("%d", &key); {READ_LIST} for (int i = 0; i < n; i++) if (v[i] == key) {{ printf("%d ", i); {then} }} for (int i = 0; i < 2; i++) putchar('.');"#
        )
    };
    let grammar = |step| {
        format!(
            "INT(0, 900) SPACE INT(1, 200, n) SPACE INT(0, 9, x) REP(n - 1) SPACE INT(x + {step}, x + 3, x) END"
        )
    };
    let (reference, submission) = (search("break;"), search(""));
    let alignment = aligns(
        &grammar(1),
        &reference,
        &submission,
        ["v[i] == key", "v[i] == key || i == 150"],
    );
    assert!(!holds(&grammar(0), &reference, &submission, alignment));
}
