//! Each kind of pair that `alignment` proves, and for each a buggy variant that no small run
//! exposes.

use proofmark_checker::{Alignment, Certificate, Proved, check};
use proofmark_model::verdict::Assumption;
use proofmark_product::{Rank, Repeat, Side};
use proofmark_search::Explanation;
use proofmark_search::align;
use proofmark_smt::Budget;

use crate::analysis_input;

pub(crate) const LIST: &str = "INT(1, 200, n) NEWLINE REP(n, SPACE) INT(-500, 500) END NEWLINE";
const LINE: &str = r#"REGEX("[ -~]{1,70}") NEWLINE"#;
pub(crate) const READ_LIST: &str =
    r#"int n, v[200]; scanf("%d", &n); for (int i = 0; i < n; i++) scanf("%d", &v[i]);"#;
const READ_LINE: &str =
    r#"char s[80]; int c, n = 0; while ((c = getchar()) != '\n') s[n++] = c; s[n] = 0;"#;

fn proof(grammar: &str, reference: &str, submission: &str, budget: &Budget) -> Option<Proved> {
    analysis_input(grammar, reference, submission)
        .with_task(|task| align(task, budget))
        .unwrap()
}

/// Checks that `submission` is proved, and that with `right` replaced by `wrong` it is not, even
/// with a larger budget.
#[track_caller]
pub(crate) fn aligns(
    grammar: &str,
    reference: &str,
    submission: &str,
    [right, wrong]: [&str; 2],
) -> Alignment {
    let budget = Budget::of_seconds(6.0);
    let proved =
        proof(grammar, reference, submission, &budget).expect("the right program is proved");
    assert_eq!(proved.assumes(), []);
    assert!(submission.contains(right));
    let more = Budget::of_seconds(1.8 * budget.spent() as f64 / 1e6);
    assert_eq!(
        proof(grammar, reference, &submission.replace(right, wrong), &more),
        None
    );
    let Certificate::Alignment(alignment) = proved.certificate() else {
        panic!()
    };
    alignment.clone()
}

pub(crate) fn holds(
    grammar: &str,
    reference: &str,
    submission: &str,
    alignment: Alignment,
) -> bool {
    let checked = |task: &proofmark_product::Task| {
        check(
            task,
            Certificate::Alignment(alignment),
            &Budget::of_seconds(1.0),
        )
        .is_ok()
    };
    analysis_input(grammar, reference, submission)
        .with_task(checked)
        .unwrap()
}

#[test]
fn one_streams_and_the_other_stores() {
    let streams = r#"int n, x, best; scanf("%d %d", &n, &best); while (--n) { scanf("%d", &x); if (x > best) best = x; } printf("%d", best);"#;
    let stores = format!(
        r#"{READ_LIST} int top = v[0]; for (int i = 1; i < n; i++) if (top < v[i]) top = v[i]; printf("%d", top);"#
    );
    let mut alignment = aligns(
        LIST,
        streams,
        &stores,
        ["top < v[i]", "top < v[i] && i != 150"],
    );
    let explanation = alignment.explanation();
    assert!(explanation.contains("sub.top == ref.best"), "{explanation}");
    assert!(
        explanation.contains("the loop ends, since sub.i rises"),
        "{explanation}"
    );

    assert!(holds(LIST, streams, &stores, alignment.clone()));
    let mut reversed = alignment.clone();
    for rank in reversed
        .invariants
        .values_mut()
        .flat_map(|invariant| &mut invariant.rank)
    {
        if let Rank::Rises(number) = *rank {
            *rank = Rank::Falls(number);
        }
    }
    assert!(!holds(LIST, streams, &stores, reversed));
    alignment
        .invariants
        .values_mut()
        .for_each(|invariant| invariant.for_all.clear());
    assert!(!holds(LIST, streams, &stores, alignment));
}

#[test]
fn one_loop_does_the_work_of_two() {
    let one = r#"int n, odd = 0, big = 0; scanf("%d", &n); for (int i = 0; i < n; i++) { odd += i * i % 3; big += i > 4; } printf("%d %d", odd, big);"#;
    let two = r#"int n, odd = 0, big = 0; scanf("%d", &n); for (int i = 0; i < n; i++) odd += i * i % 3; for (int i = 0; i < n; i++) big += i > 4; printf("%d %d", odd, big);"#;
    let mut alignment = aligns(
        "INT(0, 20000)",
        one,
        two,
        ["odd += i * i % 3", "odd += i * i % 3 + (i == 9000)"],
    );
    let repeat = alignment.schedule.repeat.take().unwrap();
    assert_eq!(repeat.side, Side::Reference);
    alignment.schedule.repeat = Some(Repeat {
        earlier: Vec::new(),
        ..repeat
    });
    assert!(!holds("INT(0, 20000)", one, two, alignment));
}

#[test]
fn slow_getchar_reads_what_fgets_and_scanf_do() {
    let echo = r#"int c; while ((c = getchar()) != '\n') putchar(c); puts("!");"#;
    let fgets =
        r#"char s[72]; fgets(s, sizeof s, stdin); s[strcspn(s, "\n")] = 0; printf("%s!\n", s);"#;
    aligns(LINE, echo, fgets, ["s[72]", "s[70]"]);
    aligns(
        LINE,
        echo,
        r#"char s[71]; scanf("%[^\n]", s); fputs(s, stdout); puts("!");"#,
        ["s[71]", "s[70]"],
    );
}

#[test]
fn all_that_follows_a_printed_string_is_checked() {
    let greet = r#"int n; char s[40]; scanf("%d %s", &n, s); if (n) printf("Dear %s, %s: %d\n", s, s, n); printf("%d", n);"#;
    aligns(
        r#"INT(0, 100000) SPACE REGEX("[a-z]{1,30}")"#,
        greet,
        greet,
        [r#""%d", n"#, r#""%d", n + (n == 77777)"#],
    );
}

#[test]
fn strings_have_any_length() {
    let by_hand =
        format!(r#"{READ_LINE} printf("%d\n", n); for (int i = 0; i < n; i++) putchar(s[i]);"#);
    let library =
        format!(r#"{READ_LINE} char t[71]; strcpy(t, s); printf("%d\n%s", (int)strlen(t), t);"#);
    aligns(LINE, &by_hand, &library, ["t[71]", "t[70]"]);
    aligns(
        LINE,
        &by_hand,
        &library,
        ["s[n] = 0;", "if (n != 66) s[n] = 0;"],
    );
}

#[test]
fn a_sum_may_be_reduced_late() {
    let early = r#"int c, sum = 0; while ((c = getchar()) != '\n') sum = (sum + c) % 64; putchar(sum + 32);"#;
    let late = r#"int c; unsigned char sum = 0; while ((c = getchar()) != '\n') sum += c; putchar(32 + sum % 64);"#;
    aligns(
        LINE,
        early,
        late,
        ["unsigned char sum = 0;", "signed char sum = 0;"],
    );
}

#[test]
fn a_flag_may_be_a_count_or_a_character() {
    let flag = r#"int c, in = 0, words = 0; while ((c = getchar()) != '\n') if (c == ' ') in = 0; else if (!in) in = 1, words++; printf("%d", words);"#;
    let previous = r#"int c, last = ' ', words = 0; while ((c = getchar()) != '\n') { words += last == ' ' && c != ' '; last = c; } printf("%d", words);"#;
    aligns(
        LINE,
        flag,
        previous,
        ["last = c;", "last = words == 30 ? ' ' : c;"],
    );
}

#[test]
fn arrays_may_start_at_one() {
    let backwards = format!(r#"{READ_LIST} for (int i = n - 1; i >= 0; i--) printf("%d ", v[i]);"#);
    let from_one = r#"int n, *v; scanf("%d", &n); v = malloc(201 * sizeof *v); for (int i = 1; i <= n; i++) scanf("%d", v + i); while (n) printf("%d ", v[n--]);"#;
    aligns(LIST, &backwards, from_one, ["201", "200"]);
}

#[test]
fn slow_an_array_may_be_cleared_first() {
    let print = r#"for (int i = 0; i < n; i++) printf("%d ", v[n - 1 - i]);"#;
    let clears = READ_LIST.replace("v[200];", "v[200]; for (int i = 0; i < 200; i++) v[i] = 0;");
    aligns(
        LIST,
        &format!("{READ_LIST} {print}"),
        &format!("{clears} {print}"),
        ["i < 200", "i <= 200"],
    );
}

#[test]
fn slow_matrices_may_differ_in_width() {
    let rows = |width| {
        format!(
            r#"int n, m[30][{width}]; scanf("%d", &n); for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) scanf("%d", &m[i][j]);
        for (int i = 0; i < n; i++) printf("%d ", m[i][n - 1 - i]);"#
        )
    };
    let grammar = "INT(1, 30, n) REP(n) REP(n) SPACE INT(-99, 99) END END";
    aligns(
        grammar,
        &rows(30),
        &rows(40),
        ["m[i][n - 1 - i]", "m[i][i == 25 ? 0 : n - 1 - i]"],
    );
}

#[test]
fn a_short_loop_may_be_a_chain_of_tests() {
    let tests = r#"int c, n = 0; while ((c = getchar()) != '\n') if (c == 'a' || c == 'e' || c == 'i') n++; printf("%d", n);"#;
    let table = r#"int c, n = 0; char v[] = "aei"; while ((c = getchar()) != '\n') for (int j = 0; j < 3; j++) n += c == v[j]; printf("%d", n);"#;
    aligns(
        LINE,
        tests,
        table,
        ["n += c == v[j]", "n += c == v[j] && n != 60"],
    );
}

#[test]
fn a_test_in_a_chain_is_only_safe_behind_those_before_it() {
    let count = |test| format!(r#"{READ_LIST} int i = 0; while ({test}) i++; printf("%d", i);"#);
    aligns(
        LIST,
        &count("i < n && v[i] != 7"),
        &count("!(i >= n || v[i] == 7)"),
        ["i >= n || v[i] == 7", "(i >= n && i != 199) || v[i] == 7"],
    );
}

#[test]
fn termination_is_assumed_only_of_a_loop_that_the_samples_leave() {
    let spin = |step| {
        format!(
            r#"unsigned x; scanf("%u", &x); x = x % 16 + 1; while (x != 1) x = {step}; puts("a");"#
        )
    };
    let assumes = |step| {
        proof(
            "INT(0, 1000000)",
            r#"puts("a");"#,
            &spin(step),
            &Budget::of_seconds(1.0),
        )
        .map(|proved| proved.assumes().to_vec())
    };
    assert_eq!(assumes("x - 1"), Some(vec![]));
    assert_eq!(
        assumes("x % 2 ? x + 1 : x / 2"),
        Some(vec![Assumption::Termination])
    );
    assert_eq!(assumes("x % 2 ? x + 3 : x / 2"), None);
}

#[test]
fn a_value_is_bounded_by_the_steps_that_lead_to_it() {
    aligns(
        "INT(1, 50, n) SPACE INT(0, 100, x) REP(n - 1) SPACE INT(x + 1, x + 1000, x) END",
        r#"int n, x; scanf("%d", &n); while (n--) scanf("%d", &x); puts("a");"#,
        r#"int n, x; scanf("%d", &n); for (; n; n--) scanf("%d", &x); puts(x <= 49100 ? "a" : "b");"#,
        ["49100", "49099"],
    );
}

#[test]
fn a_variable_may_hold_an_element() {
    let count = |first, test| {
        format!(
            r#"{READ_LIST} int c = 0; for (int i = 0; i < n; i++) {{ {first} for (int j = 0; j < i; j++) if ({test}) {{ c++; break; }} }} printf("%d", c);"#
        )
    };
    aligns(
        LIST,
        &count("int x = v[i];", "v[j] == x"),
        &count("", "v[i] == v[j]"),
        ["j < i", "j < i && j < 150"],
    );
}

#[test]
fn a_numeral_is_bounded_by_its_length() {
    let total = |ty| {
        format!(
            r#"{ty} sum = 0, x = 0; int c; while ((c = getchar()) != EOF) if (c == ' ') sum += x, x = 0; else x = x * 10 + (c - '0'); printf("%ld", (long)sum);"#
        )
    };
    let is_proved = |grammar| {
        proof(
            grammar,
            &total("long"),
            &total("int"),
            &Budget::of_seconds(2.0),
        )
        .is_some()
    };
    assert!(is_proved(r#"REGEX("([0-9]{1,6} ){1,100}")"#));
    assert!(!is_proved(r#"REGEX("([0-9]{1,8} ){1,100}")"#));
}

#[test]
fn an_uninitialized_value_may_be_passed_on_but_not_used() {
    aligns(
        "INT(0, 100000)",
        r#"int n; scanf("%d", &n); printf("%d", n);"#,
        r#"int n, m, k = n + m * 2; scanf("%d", &n); if (n >= 0) k = 0; printf("%d", n + k);"#,
        ["n >= 0", "n != 77777"],
    );
}

#[test]
fn a_read_through_a_function_pointer_is_not_overlooked() {
    let reference = r#"int n; scanf("%d", &n); while (n--) putchar('a');"#;
    let submission = r#"int next(void) { return getchar(); } int call(int (*f)(void)) { return f(); }
        int main(void) { int n; scanf("%d", &n); while (n--) putchar('a'); if (call(next) != EOF) putchar('b'); }"#;
    let budget = Budget::of_seconds(0.3);
    assert_eq!(
        proof("INT(1, 9) NEWLINE", reference, submission, &budget),
        None
    );
}

#[test]
fn a_table_may_be_cleared_by_a_loop() {
    let count = |table| {
        format!(
            r#"int c, i; {table} while ((c = getchar()) != '\n') if (c >= 'a' && c <= 'z') t[c - 'a'] = 1; for (i = 0; i < 26; i++) putchar('0' + t[i]);"#
        )
    };
    aligns(
        LINE,
        &count("int t[26] = {0};"),
        &count("int t[30]; for (i = 0; i < 26; i++) t[i] = 0;"),
        ["i < 26; i++) t", "i < 25; i++) t"],
    );
}

#[test]
fn an_array_of_structs_may_be_two_arrays() {
    let arrays = r#"int n, x[300], y[300]; scanf("%d", &n); for (int i = 0; i < n; i++) scanf("%d %d", &x[i], &y[i]);
        for (int j = 0; j < n; j++) if (x[j] > 1) printf("%d ", y[j]);"#;
    let structs = (arrays.replace(", x[300], y[300];", "; struct { int x, y; } v[300];"))
        .replace("x[i], &y[i]", "v[i].x, &v[i].y")
        .replace("x[j]", "v[j].x")
        .replace("y[j]", "v[j].y");
    aligns(
        "INT(1, 300, n) REP(n) NEWLINE INT(0, 99) SPACE INT(0, 99) END",
        arrays,
        &structs,
        ["v[300]", "v[299]"],
    );
}
