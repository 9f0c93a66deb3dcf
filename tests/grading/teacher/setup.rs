//! `init`, `lint` and `tests`, and grading without an `input.ctd`.

use std::fs;

use proofmark_testbed::{Site, assert_holds};

use super::{RIGHT, printing, scores, write_sum};

const SIGN: &str = "#include <stdio.h>
int main(void) {
  int a, b;
  scanf(\"%d %d\", &a, &b);
  if (a == 7)
    puts(\"seven\");
  printf(\"%d\\n\", a / b);
}
";

fn lint(site: &Site) -> (bool, String) {
    let mut process = site.spawn("lint course");
    (process.wait().success(), process.stdout())
}

#[test]
fn an_inferred_grammar_is_marked_and_costs_nothing() {
    let site = Site::new();
    write_sum(&site, "");
    fs::remove_file(site.path("course/sum/input.ctd")).unwrap();
    site.write("course/sum/submissions/right.c", &printing("b + a"));
    site.write(
        "course/sum/submissions/wrong.c",
        &printing("a == b ? 0 : a + b"),
    );
    site.succeed("grade course --out out --jobs test,proof");
    assert_eq!(scores(&site, "out"), "right 100.0, wrong 100.0");
    let graded = site.rows("out");
    assert_eq!(
        [0, 1].map(|at| graded[at]["proof"]["status"].clone()),
        ["proved", "refuted"]
    );
    assert!(graded.iter().all(|row| row["inputs_inferred"] == true));
    assert_holds(
        &site.read("out/index.html"),
        &["INT(1, 20) SPACE INT(0, 30) NEWLINE"],
    );
    assert_holds(
        &site.read("out/feedback/sum/wrong.html"),
        &["so it costs no points"],
    );

    assert_holds(
        &site.succeed("init course"),
        &[
            "assignment.toml is kept",
            "INT(1, 20) SPACE INT(0, 30) NEWLINE",
        ],
    );
    assert_holds(&site.succeed("init course"), &["input.ctd is kept"]);
    site.succeed("grade course --out out --jobs test,proof");
    assert_eq!(scores(&site, "out"), "right 100.0, wrong 100.0");

    let accepted = site
        .read("course/sum/input.ctd")
        .replace("\n# draft\n", "\n");
    site.write("course/sum/input.ctd", &accepted);
    site.succeed("grade course --out out --jobs test,proof");
    assert_eq!(scores(&site, "out"), "right 100.0, wrong 88.89");
}

#[test]
fn lint_accepts_what_init_drafts() {
    let site = Site::new();
    site.write("course/course.toml", "[budget]\ncheck = 0.05\n");
    // No condition that the tests show keeps this reference from failing.
    site.write("course/odd/reference.c", &printing("a / (a + b - 6)"));
    for (name, input) in [("1", "1 8\n"), ("2", "9 1\n"), ("3", "2 2\n")] {
        site.write(&format!("course/odd/tests/{name}.in"), input);
    }
    site.write(
        "course/factorial/reference.c",
        "int f(int n) { return n ? n * f(n - 1) : 1; }",
    );
    site.succeed("init course");
    assert_holds(
        &site.read("course/factorial/assignment.toml"),
        &["\n# draft\n[function]\n", "n >= 0 && n <= 9\""],
    );
    let (is_clean, text) = lint(&site);
    assert!(is_clean, "{text}");
    assert_holds(
        &text,
        &[
            "note: odd: reference.c",
            "note: factorial: the valid inputs are still a draft",
        ],
    );

    let accepted = site
        .read("course/odd/input.ctd")
        .replace("\n# draft\n", "\n");
    site.write("course/odd/input.ctd", &accepted);
    assert_holds(&lint(&site).1, &["warning: odd: reference.c"]);
}

#[test]
fn no_table_is_drafted_for_types_that_cannot_be_driven() {
    let site = Site::new();
    site.write(
        "course/apply/reference.c",
        "int f(int (*g)(int)) { return g(1); }",
    );
    let mut process = site.spawn("init course");
    assert!(!process.wait().success());
    assert_holds(&process.stdout(), &["no [function] table is drafted"]);
    assert!(
        !site
            .read("course/apply/assignment.toml")
            .contains("[function]")
    );
}

#[test]
fn lint_finds_rejected_tests_faults_and_lines_that_no_test_reaches() {
    let site = Site::new();
    write_sum(&site, "");
    assert!(lint(&site).0);
    site.write("course/sum/reference.c", SIGN);
    site.write("course/sum/tests/1.in", "100 1\n");
    let (is_clean, text) = lint(&site);
    assert!(!is_clean);
    assert_holds(
        &text,
        &[
            "tests/1.in is not admitted",
            "reference.c:7",
            "no test reaches line 6 of reference.c",
        ],
    );

    site.write(
        "course/sum/input.ctd",
        "INT(0, 100) SPACE INT(1, 99) NEWLINE\n",
    );
    assert_holds(
        &site.succeed("tests generate course --most 1"),
        &["generated-1.in: \"7 "],
    );
    let (is_clean, text) = lint(&site);
    assert!(is_clean && !text.contains("no test"), "{text}");

    site.write("course/sum/assignment.toml", "[output]\ncompare = 'exact'");
    site.write("course/sum/tests/1.out", "100\r\n");
    assert_holds(&lint(&site).1, &["error: sum:", "Windows line ends"]);
}

#[test]
fn a_reference_alone_gives_settings_a_grammar_and_tests() {
    let site = Site::new();
    site.write("course/course.toml", "[budget]\ncheck = 0.05\n");
    site.write("course/sum/reference.c", RIGHT);
    site.write("course/top/reference.c", "static int pick(int a, int b) { return a > b ? a : b; }\nint top(const int *v, int n) { return n ? pick(*v, top(v + 1, n - 1)) : 0; }");
    site.succeed("tests generate course/sum --most 4");
    assert_eq!(
        fs::read_dir(site.path("course/sum/tests")).unwrap().count(),
        8
    );
    site.succeed("init course");
    assert_holds(
        &site.read("course/top/assignment.toml"),
        &["name = \"top\"", "v = \"array(n, -1000, 1000)\""],
    );
    assert_holds(
        &site.succeed("tests generate course/top --most 3"),
        &["add these to `cases`", "v = ["],
    );
    let (is_clean, text) = lint(&site);
    assert!(is_clean, "{text}");
}

#[test]
fn the_fewest_witnesses_become_tests() {
    let site = Site::new();
    write_sum(&site, "");
    for (name, sum) in [
        ("a", "a == b ? 1 : a + b"),
        ("b", "a == 0 ? 7 : a + b"),
        ("c", "a > 90 ? 0 : a + b"),
        ("d", "a + b"),
    ] {
        site.write(&format!("course/sum/submissions/{name}.c"), &printing(sum));
    }
    site.succeed("grade course --out out --jobs test,proof");
    assert_holds(
        &site.succeed("tests harvest course --results out"),
        &[
            "2 new tests catch 3 of 3",
            "\"0 0\\n\", which catches 2 more",
        ],
    );
    site.succeed("grade course --out out --jobs test");
    assert_eq!(scores(&site, "out"), "a 75.0, b 75.0, c 75.0, d 100.0");
}

#[test]
fn a_fault_on_a_hidden_test_costs_points_and_shows_none_of_its_values() {
    let site = Site::new();
    write_sum(&site, "[tests]\nhidden = ['2']");
    fs::remove_file(site.path("course/sum/input.ctd")).unwrap();
    site.write("course/sum/tests/secret/1.in", "2147483000 424242\n");
    site.write("course/sum/reference.c", &printing("a - b"));
    site.write(
        "course/sum/submissions/ana.c",
        &printing("sum - 2 * b").replace("  printf", "  int sum = a + b;\n  printf"),
    );
    site.succeed("grade course --out out --jobs test,check");
    assert_eq!(scores(&site, "out"), "ana 88.89");
    let page = site.read("out/feedback/sum/ana.html");
    assert_holds(&page, &["this happens on a hidden test"]);
    assert!(!page.contains("21474") && !page.contains("secret"));
}
