//! Ranking of copies.

use proofmark_similarity::{Fingerprints, closest};

const ORIGINAL: &str = "
int gcd(int a, int b) { while (b > 0) { int rest = a % b; a = b; b = rest; } return a; }
int main(void) {
    int n, best = 0, v[100];
    scanf(\"%d\", &n);
    for (int i = 0; i < n; i++) scanf(\"%d\", &v[i]);
    for (int i = 1; i < n; i++) if (gcd(v[i], v[i - 1]) > best) best = gcd(v[i], v[i - 1]);
    printf(\"%d\\n\", best);
}";
const HONEST: &str = "
int main(void) {
    int count, last, next, top = 1;
    scanf(\"%d %d\", &count, &last);
    while (--count && scanf(\"%d\", &next) == 1) {
        for (int d = top; d <= next; d++) top = next % d || last % d ? top : d;
        last = next;
    }
    printf(\"%d\\n\", top);
}";

fn prints(text: impl AsRef<[u8]>) -> Fingerprints {
    Fingerprints::of(&[text.as_ref()])
}

fn ranked(texts: &[&str], starter: &str) -> Vec<Vec<(usize, f64)>> {
    closest(
        &texts
            .iter()
            .map(|text| vec![text.as_bytes()])
            .collect::<Vec<_>>(),
        &[starter.as_bytes()],
    )
}

#[test]
fn cheap_disguises_change_nothing() {
    let (gcd, main) = ORIGINAL.split_at(ORIGINAL.find("int main").unwrap());
    for disguised in [
        ORIGINAL.replace("gcd", "euclid").replace("best", "größte"),
        format!(
            "\u{feff}#include <stdio.h>\n{}",
            ORIGINAL.replace("; ", "; /* x; */ // y\n")
        )
        .replace('\n', "\r\n"),
        format!("{main}{gcd}"),
        ORIGINAL
            .replace("i++", "i = i + 1")
            .replace("int rest", "const long rest"),
        ORIGINAL.replace("a = b;", "a = b; int pad = a * 3; pad += 7;"),
        format!("#if 0\nint junk(void) {{ return 3; }}\n#endif\n{ORIGINAL}"),
        format!("#define N 100\n#define FROM(k, x) for (int k = x; \\\n k < n; k++)\n{ORIGINAL}")
            .replace("[100]", "[N]")
            .replace("for (int i = 1; i < n; i++)", "FROM(i, 1)"),
    ] {
        assert_eq!(prints(&disguised), prints(ORIGINAL), "{disguised}");
    }
    assert_ne!(prints(ORIGINAL.replace("a % b", "a % a")), prints(ORIGINAL));
}

#[test]
fn a_broken_copy_outranks_honest_work() {
    let broken = ORIGINAL
        .replace("return a; }", "return a }")
        .replace("a = b; b = rest;", "b = rest; a = b;");
    let ranks = ranked(&[ORIGINAL, HONEST, &broken], "");
    assert!(
        matches!(ranks[0][..], [(2, copy), (1, honest)] if copy > 0.6 && honest < 0.2),
        "{ranks:?}"
    );
    assert_eq!(ranks[0][0].1, ranks[2][0].1);
}

#[test]
fn starter_code_is_no_evidence_and_common_code_little() {
    assert_eq!(ranked(&[ORIGINAL, ORIGINAL], ""), [[(1, 1.0)], [(0, 1.0)]]);
    assert_eq!(
        ranked(&[ORIGINAL, ORIGINAL], ORIGINAL),
        [[(1, 0.0)], [(0, 0.0)]]
    );
    let ranks = ranked(&[[ORIGINAL; 30].as_slice(), &[HONEST; 2]].concat(), "");
    assert!(
        ranks[0][0].1 < ranks[30][0].1 / 2.0,
        "{:?}",
        (&ranks[0], &ranks[30])
    );
}

#[test]
fn ten_others_are_listed_with_ties_by_position() {
    let ranks = ranked(&[[ORIGINAL; 1000].as_slice(), &[""]].concat(), "");
    let others = |at: usize| {
        ranks[at]
            .iter()
            .map(|&(other, _)| other)
            .collect::<Vec<_>>()
    };
    assert_eq!(others(2), [0, 1, 3, 4, 5, 6, 7, 8, 9, 10]);
    assert_eq!(others(1000), [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
    assert_eq!(ranked(&[ORIGINAL], ""), [[]]);
}

#[test]
fn any_bytes_are_read() {
    let bomb: String = (0..40)
        .map(|level| format!("#define M{level} M{0} M{0} M{0} M{0}\n", level + 1))
        .collect();
    let mut texts = vec![
        format!("{bomb}M0"),
        format!(
            "#define F(x) x x\n{}1{}",
            "F(".repeat(30_000),
            ")".repeat(30_000)
        ),
        "{(".repeat(500_000),
    ];
    // Every cut of this leaves some comment, literal, directive or call open.
    let awkward = "#define F(a,\\\r\n b) F(b) a\n} if ( '\\'' \"\\\\\0\" /* */ F((1, 2), .5e) for ) # \n#if 0\n#if\n#else\n#endif\n#endif\n x = x + ;";
    texts.extend(
        (0..awkward.len())
            .flat_map(|cut| [&awkward[..cut], &awkward[cut..]])
            .map(String::from),
    );
    let ranks = ranked(&texts.iter().map(String::as_str).collect::<Vec<_>>(), "");
    assert!(
        ranks
            .iter()
            .all(|list| list.len() == 10
                && list.iter().all(|(_, score)| (0.0..=1.0).contains(score)))
    );
    assert_ne!(prints(Vec::from_iter(0..=u8::MAX)), Fingerprints::default());
}
