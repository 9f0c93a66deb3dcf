//! Pointers that are taken from a row or a field. Each statement runs only on an input that no run is likely to meet.

use proofmark_model::Method;
use proofmark_model::verdict::FindingKind;

use crate::{analysis_input, verdict};

const GRAMMAR: &str = "INT(0, 1000000000)";
const ECHO: &str = r#"int x; scanf("%d", &x); printf("%d", x);"#;
const DECLARATIONS: &str = "
    struct person { char name[4], grade; int age, marks[2], id; } p, people[3];
    struct shelf { struct person items[2]; int rows[2][2], count[4]; } shelf;
    int m[3][3]; char words[3][4];
    void fill(int *v, int n) { for (int i = 0; i < n; i++) v[i] = 1; }
    void put(char *s, const char *t) { while ((*s++ = *t++)) {} }
    int by(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }";

fn rarely(statement: &str) -> String {
    format!(
        r#"{DECLARATIONS} int main(void) {{ int x; scanf("%d", &x); if (x / 7 == 1234567) {{ {statement} }} printf("%d", x); }}"#
    )
}

/// The kinds of the findings, and the verdict of the proof.
fn judged(statement: &str) -> (Vec<FindingKind>, String) {
    let mut analysis_input = analysis_input(GRAMMAR, ECHO, &rarely(statement));
    analysis_input.settings.budget.proof = 1.0;
    let findings = proofmark_search::check(&analysis_input).check.findings;
    (
        findings.iter().map(|finding| finding.kind).collect(),
        verdict(&analysis_input, &[Method::Unrolling, Method::Alignment]),
    )
}

#[test]
fn slow_an_overrun_of_a_row_or_a_field_is_found() {
    for statement in [
        "fill(m[1], 4);",
        "fill(&m[1][0], 4);",
        "fill(&m[3][0], 1);",
        "fill(p.marks, 3);",
        "fill(&p.marks[1], 2);",
        "*(m[1] + 3) = 1;",
        "int *v = m[1]; v[-1] = 1;",
        "int *v = &m[0][3]; *v = 1;",
        r#"put(p.name, "four");"#,
        r#"put(people[1].name, "four");"#,
        r#"struct { char *s; } held = {p.name}; put(held.s, "four");"#,
        r#"struct person *q = malloc(sizeof *q); put(q->name, "four"); free(q);"#,
        r#"sscanf("four", "%s", &p.name);"#,
        r#"sscanf("four", "%s", &words[1]);"#,
        r#"sscanf("A", "%s", &p.grade);"#,
        r#"strcpy(words[0], "four");"#,
        r#"strcpy(words[1] + 2, "ab");"#,
        r#"strcpy(p.name, "a b"); strchr(p.name, ' ')[3] = 0;"#,
        r#"memcpy(p.name, "four", 5);"#,
        r#"memcpy(p.name, "four", 4); strlen(p.name);"#,
        r#"memcpy(words[0], "four", 4); char s[9]; sprintf(s, "%s", words[0]);"#,
        "struct person *q = shelf.items; q[2].name[0] = 1;",
        "fill(shelf.rows[2], 1);",
        "int n = 2, v[n][n]; fill(v[1] - 1, 1);",
    ] {
        let expected = (vec![FindingKind::OutOfBounds], "OutOfBounds".into());
        assert_eq!(judged(statement), expected, "{statement}");
    }
}

#[test]
fn an_idiom_that_leaves_its_row_or_field_is_neither_a_finding_nor_proved() {
    for statement in [
        "fill(&m[0][0], 9);",
        "for (int *v = &m[0][0]; v < &m[3][0]; v++) *v = 1;",
        "fill(m[0], 9);",
        "*(*m + 2 * 3 + 1) = 1;",
        "int *v = &m[0][1]; v[3] = v[6];",
        "char *s = words[0]; s[11] = 1;",
        r#"strcpy(&words[0][0], "eleven long");"#,
        "(&p.age)[1] = 1;",
        "memmove(m[1], m[0], 2 * sizeof m[0]);",
        "memset(people[1].name, 0, sizeof people[1]);",
    ] {
        let (findings, verdict) = judged(statement);
        assert_eq!(findings, [], "{statement}");
        let cause = "unknown: a pointer that leaves the row or the field";
        assert!(verdict.starts_with(cause), "{statement}: {verdict}");
    }
}

#[test]
fn a_pointer_that_stays_inside_or_is_to_the_whole_is_proved() {
    for statement in [
        r#"fill(m[1], 3); fill(p.marks, 2); fill(&p.age, 1); put(people[2].name, "abc");"#,
        "for (int *v = m[1]; v != m[2]; v++) *v = v - &m[0][0];",
        "for (int *v = &p.marks[2]; v > p.marks;) *--v = 1;",
        "memset(m, 0, sizeof m); memset(m[0], 0, sizeof m); memset(&m[0][0], 0, sizeof m);",
        "memset(&p, 0, sizeof p); memset(p.name, 0, sizeof p); memcpy(&people[1], &p, sizeof p);",
        "qsort(m[0], 9, sizeof(int), by); qsort(m[1], 3, sizeof(int), by);",
        "fill((int *)m, 9); ((char *)&p)[4] = 1;",
        r#"strncpy(p.name, "four", 4); strncmp(p.name, "four", 4);"#,
        r#"struct { int n; char data[]; } *t = malloc(9); put(t->data, "four"); free(t);"#,
        r#"struct { int n; char data[1]; } *t = malloc(9); strcpy(t->data, "four"); free(t);"#,
        "struct person *q = malloc(sizeof *q); free(q->name);",
    ] {
        assert_eq!(
            judged(statement),
            (vec![], "Unrolling".into()),
            "{statement}"
        );
    }
}

/// A pointer keeps its row while the programs pause in their loops.
#[test]
fn an_alignment_holds_a_pointer_to_its_row() {
    let summing = |columns: u32, sum: &str| {
        format!(
            r#"int m[41][{columns}]; int sum(int *v, int n) {{ int s = 0; {sum} return s; }}
               int main(void) {{ int r, c; scanf("%d %d", &r, &c); printf("%d", sum(m[r], c)); }}"#
        )
    };
    let by_index = "for (int i = 0; i < n; i++) s |= v[i];";
    let by_pointer = "for (int i = 0; i < n; i++) s |= *v++;";
    let aligned = |columns, sum| {
        let grammar = "INT(0, 39) SPACE INT(0, 5000)";
        let mut analysis_input =
            analysis_input(grammar, &summing(5000, by_index), &summing(columns, sum));
        analysis_input.settings.budget.proof = 2.0;
        verdict(&analysis_input, &[Method::Alignment])
    };
    let counting_down = "for (int i = n; i > 0; i--) s |= v[n - i];";
    assert_eq!(aligned(5000, counting_down), "Alignment");
    for sum in [by_index, by_pointer, counting_down] {
        assert_ne!(aligned(4999, sum), "Alignment", "{sum}");
    }
}
