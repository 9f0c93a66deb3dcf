//! `proofmark bench` accounts for every process of a grading.

use proofmark_testbed::Site;

#[test]
fn each_build_and_run_is_counted_and_the_parts_add_up() {
    let site = Site::new();
    let program = |status| format!("int main(void) {{ return {status}; }}\n");
    for (path, text) in [
        ("reference.c", program(0)),
        ("tests/1.in", "1\n".into()),
        ("tests/2.in", "2\n".into()),
        ("submissions/ana.c", program(1)),
        ("submissions/bob.c", program(2)),
        ("submissions/twin.c", program(2)),
        ("submissions/zoe.c", "?".into()),
    ] {
        site.write(&format!("course/{path}"), &text);
    }
    let bench = || {
        site.command()
            .args(["bench", "course", "--jobs", "test"])
            .output()
            .unwrap()
    };
    let output = bench();
    assert!(output.status.success(), "{output:?}");
    let text = String::from_utf8(output.stdout).unwrap();
    let table = text.lines().skip(1).take_while(|line| !line.is_empty());
    let cells = |line: &str| [0..11, 11..28, 28..36, 36..45].map(|at| line[at].trim().to_owned());
    let rows: Vec<_> = table.map(cells).collect();

    let of_tests = rows.iter().skip_while(|row| row[0] != "test");
    let mut counts: Vec<_> = of_tests.take(4).map(|row| (&*row[1], &*row[2])).collect();
    counts.sort();
    assert_eq!(
        counts,
        [("", "3"), ("build", "3"), ("run", "4"), ("runner", "3")],
        "{text}"
    );
    let seconds = |row: &[String; 4]| row[3].parse::<f64>().unwrap();
    let stages = rows.iter().filter(|row| !row[1].is_empty());
    let rounding = 0.005 * rows.len() as f64;
    assert!(
        (stages.map(seconds).sum::<f64>() - seconds(rows.last().unwrap())).abs() <= rounding,
        "{text}"
    );

    site.write("course/reference.c", "?");
    assert!(!bench().status.success());
}
