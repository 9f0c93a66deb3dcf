//! What a teacher is told about a wrong `[function]` table.

use proofmark_plan::Preparation;

use super::{LIST_SETTINGS, NODE, Ready, SUM, preparation};

#[test]
fn a_teachers_mistake_names_its_key_and_its_fix() {
    let check = |reference: &str, settings: &str, key: &str, words: &str| {
        let (_, preparation) = preparation(settings, &[("reference.c", reference)], false);
        let Preparation::Broken { message } = preparation else {
            panic!("{settings} is accepted");
        };
        let start = format!("assignment.toml: `function.{key}`: ");
        assert!(
            message.starts_with(&start) && message.contains(words) && message.contains("; "),
            "{message}"
        );
    };
    let with = |rest: &str| format!("args = {{ a = \"array(n, 0, 9)\" }}\n{rest}");
    check("int g(void) { return 0; }", "", "name", "`g`");
    check(
        "int f(int n, ...) { return 0; }",
        "",
        "name",
        "a fixed list",
    );
    check(
        "int f(long double x) { return 0; }",
        "",
        "args.x",
        "long double",
    );
    check(SUM, "", "args.a", "is a pointer");
    check(SUM, "args = { b = \"string\" }", "args", "no parameter `b`");
    check(SUM, "args = { a = \"string\" }", "args.a", "`char`");
    check(
        SUM,
        "args = { a = \"array(m)\" }",
        "args.a",
        "'m' undeclared",
    );
    check(
        SUM,
        &with("returns = \"string\""),
        "returns",
        "not a pointer",
    );
    check(
        SUM,
        &with("requires = \"n >\""),
        "requires",
        "does not compile",
    );
    check(
        SUM,
        &with("requires = \"0 <= n <= 9\""),
        "requires",
        "always true",
    );
    check(
        SUM,
        &with("requires = \"sorted(a, n)\""),
        "requires",
        "'sorted'",
    );
    check(
        SUM,
        &with("cases = [{ n = 0, a = [] }, { n = 1 }]"),
        "cases",
        "case 2: `a` is missing",
    );
    check(
        SUM,
        &with("cases = [{ n = 2, a = [1] }]"),
        "cases",
        "length 1",
    );
    check(
        SUM,
        &with("cases = [{ n = 1, a = [10] }]"),
        "cases",
        "holds 10",
    );
    check(
        SUM,
        &with("cases = [{ n = 3000000000, a = [] }]"),
        "cases",
        "does not fit `int`",
    );
    let list = |parameter: &str| format!("{NODE}void f({parameter}) {{}}");
    check(
        &list("struct node *h"),
        "args = { h = \"list(nxt)\" }",
        "args.h",
        "`next`",
    );
    check(
        &list("struct node *h"),
        &LIST_SETTINGS.replace("data = 2", "dat = 2"),
        "cases",
        "`dat`",
    );
    check(
        &list("struct node **h"),
        LIST_SETTINGS,
        "args.h",
        "plain struct",
    );
    check(
        &list("struct node h"),
        "",
        "args.h",
        "whose member `next` is neither a number nor a struct",
    );
    let named = "struct s { char name[9]; }; void f(struct s a) {}";
    check(named, "", "args.a", "an array of `char`");
    check(SUM, "args = { a = \"sign\" }", "args.a", "only a result");
    check(SUM, "args = { a = \"strings\" }", "args.a", "`char **`");
    let find = "int *f(int n, int *a) { return a; }";
    check(find, &with("returns = \"into(n)\""), "returns", "`a`");
    check(
        find,
        &with("returns = \"sign\""),
        "returns",
        "not an integer",
    );
    let letters = "args = { s = 'string(9, \"[a-z]\")' }\ncases = [{ s = \"aB\" }]";
    check("void f(char *s) {}", letters, "cases", "holds 'B'");
    for (rows, words) in [
        ("[[1], [2, 3]]", "differ in length"),
        ("[[1, 2, 3]]", "room for 2"),
        ("[[1, 2]]", "1 rows"),
        ("[[1], [2]]", "1 columns"),
    ] {
        let settings = format!("args = {{ m = \"matrix(2, 2)\" }}\ncases = [{{ m = {rows} }}]");
        check("void f(int m[][2]) {}", &settings, "cases", words);
    }

    let outside = Ready::new(
        &with("requires = \"n > 0\"\ncases = [{ n = 0, a = [] }]"),
        SUM,
    );
    assert!(outside.warnings[0].contains("case 1: `requires` is false"));
}
