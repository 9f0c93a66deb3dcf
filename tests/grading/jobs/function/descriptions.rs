//! The native driver with structs, matrices, lists of strings, optional pointers, `into` and `sign`.

use super::Ready;

const UNSUITABLE: &str = "does not have the types that are asked for";

impl Ready {
    #[track_caller]
    fn refuses(&self, source: &str, words: &str) {
        let message = self.grade(&[("ana.c", source)]);
        assert!(
            message.contains(UNSUITABLE) && message.contains(words),
            "{message}"
        );
    }
}

#[test]
fn a_struct_is_known_by_the_names_of_its_members() {
    let item = "typedef struct { char tag; long n; } item;";
    let settings = r#"returns = "array(a.n)"
        cases = [{ a = { tag = 7, n = 2 }, p = { tag = 1, n = 0 } }]"#;
    let body = "{ static T r[2]; r[0] = a; r[1] = *p; p->n = 5; return r; }";
    let function = |name: &str| format!("T *f(const T a, T *p) {body}").replace('T', name);
    let ready = Ready::new(settings, &(item.to_owned() + &function("item")));
    let own = |members: &str| format!("struct own {{ {members} }}; {}", function("struct own"));
    ready.check(&own("long n; int more[3]; char tag;"), "1 Pass");
    ready.check(
        &own("long n; char tag;").replace("= 5", "= 6"),
        "1 WrongOutput return [{ tag = 7, n = 2 }, { tag = 1, n = 0 }]; p = { tag = 1, n = 6 }",
    );
    ready.refuses(&own("char tag; double n;"), item.trim_end_matches(';'));

    let copy = Ready::new(
        "cases = [{ a = { tag = 7, n = 2 } }]",
        &format!("{item} item f(item a) {{ return a; }}"),
    );
    let junk = "item f(item a) { item r; __builtin_memset(&r, 9, sizeof r); r.tag = a.tag; r.n = a.n; return r; }";
    copy.check(&format!("{item} {junk}"), "1 Pass");
}

#[test]
fn a_member_of_another_size_is_converted() {
    let function = |members: &str| {
        format!(
            "struct s {{ {members} }}; struct s f(struct s a) {{ a.n /= 2; a.u /= 2; a.w /= 2; return a; }}"
        )
    };
    let settings = "cases = [{ a = { n = -6, u = 200, w = 0.5 } }]";
    let narrow = function("short n; unsigned char u; float w;");
    let wide = function("long n; int u; double w;");
    Ready::new(settings, &narrow).check(&wide, "1 Pass");
    Ready::new(settings, &wide).check(&narrow, "1 Pass");
}

#[test]
fn a_matrix_must_lie_in_memory_as_the_references_does() {
    let settings = "args = { m = \"matrix(n, n)\" }\ncases = [{ n = 2, m = [[1, 2], [3, 4]] }]";
    let function = |matrix: &str| format!("void f(int n, {matrix}) {{ m[1][0] = m[0][1]; }}");
    let declarations = ["int m[3][3]", "int m[n][n]", "int **m"];
    for (reference, other) in declarations
        .iter()
        .zip(["int m[][2]", "int **m", "int m[n][n]"])
    {
        let ready = Ready::new(settings, &function(reference));
        ready.check(
            &function(reference).replace("= m", "= -m"),
            "1 WrongOutput return; m = [[1, 2], [-2, 4]]",
        );
        ready.refuses(&function(other), "define it as `void f(int n, int ");
    }
}

#[test]
fn a_result_says_where_it_points() {
    let settings = r#"args = { w = "optional(strings)" }
        returns = "into(w)"
        cases = [{ w = ["a", "bc"] }, {}]"#;
    let function = |result: &str| format!("char *f(char **w) {{ return w ? {result} : 0; }}");
    let ready = Ready::new(settings, &function("w[1] + 1"));
    let check = |result: &str, expected: &str| {
        ready.check(&function(result), &format!("1 {expected}, 2 Pass"))
    };
    check("&w[1][1]", "Pass");
    check("w[0]", r#"WrongOutput return w[0]; w = ["a", "bc"]"#);
    check(
        r#""c""#,
        "WrongOutput invalid: the result does not point into `w`",
    );
    check(
        "(w[2] = w[0], w[1] + 1)",
        "WrongOutput invalid: the strings have lost their null pointer",
    );
}

#[test]
fn a_sign_is_taken_before_any_conversion() {
    let ready = Ready::new(
        "returns = \"sign\"\ncases = [{ n = -1 }]",
        "int f(int n) { return n; }",
    );
    ready.check("long f(int n) { return n * (1L << 32); }", "1 Pass");
    ready.check(
        "int f(int n) { return n * n; }",
        "1 WrongOutput return positive",
    );
}
