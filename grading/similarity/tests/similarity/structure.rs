//! Scores of control-flow graphs.

use proofmark_ir::{Dialect, Unit, lower};
use proofmark_similarity::{Graph, structure};

const SCAN: &str = "int m = a[0]; for (int i = 1; i < n; i++) if (a[i] < m) m = a[i]; return m;";
const SORT: &str = "for (int i = 0; i < n; i++) for (int j = i + 1; j < n; j++)
    if (a[j] < a[i]) { int t = a[i]; a[i] = a[j]; a[j] = t; } return a[0];";

fn graph(body: &str) -> Graph {
    let source = format!("int f(int *a, int n) {{ {body} }}\n");
    Graph::of(&lower(&[Unit::new(source.as_bytes())], &Dialect::default()).unwrap())
}

fn score(one: &str, other: &str) -> f64 {
    structure(&graph(one), &[graph(other)])
}

#[test]
fn spelling_does_not_matter() {
    for same in [
        SCAN,
        "int low = a[0], k = 1; while (k < n) { if (low > a[k]) { low = a[k]; } k += 1; } return low;",
        "int m = a[0], i; for (i = 1; i < n; ++i) { if (a[i] >= m) continue; else { m = a[i]; } ; {} } return m;",
    ] {
        assert_eq!(score(same, SCAN), 1.0, "{same}");
    }
}

#[test]
fn the_same_idea_scores_above_another() {
    let variant = score(
        "int m = 999; for (int i = 0; i < n; i++) if (a[i] < m) m = a[i]; return m;",
        SCAN,
    );
    let sorting = score(SORT, SCAN);
    assert!(1.0 > variant && variant > sorting && sorting > score("return 0;", SCAN));
    assert_eq!(sorting, score(SCAN, SORT));
}

#[test]
fn the_closest_model_counts() {
    assert_eq!(structure(&graph(SORT), &[graph(SCAN), graph(SORT)]), 1.0);
    assert_eq!(structure(&Graph::default(), &[graph(SCAN)]), 0.0);
}

#[test]
fn odd_and_large_graphs_equal_themselves() {
    let large = "if (a[n]) return n; ".repeat(400);
    for body in [
        "for (;;);",
        "x: goto y; y: goto x;",
        "if (n) {} else {} while (n); return 0;",
        &large,
    ] {
        assert_eq!(score(body, body), 1.0, "{body}");
    }
    assert!((0.45..0.55).contains(&score(&large.repeat(2), &large)));
}

#[test]
fn a_function_counts_and_its_place_does_not() {
    let whole = |source: String| {
        Graph::of(&lower(&[Unit::new(source.as_bytes())], &Dialect::default()).unwrap())
    };
    let min = "int min(int a, int b) { if (a < b) return a; return b; }\n";
    let calls = "int min(int, int); int f(int *a) { return min(a[0], a[1]) + min(a[2], a[3]) + min(a[4], a[5]); }\n";
    let model = [whole(format!("{min}{calls}"))];
    assert_eq!(structure(&whole(format!("{calls}{min}")), &model), 1.0);
    let inlined = "if (a[0] < a[1]) n += a[0]; else n += a[1]; ".repeat(3);
    assert!(structure(&graph(&format!("{inlined} return n;")), &model) < 0.5);
}
