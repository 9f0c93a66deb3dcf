//! Copies, hints, families and `fit`, from a course on disk to what is written.

use std::fs;
use std::path::{Path, PathBuf};

use proofmark_testbed::{Site, copy_scores, items};
use serde_json::{Value, json};

const ONLY: &[&str] = &["--jobs", "similarity"];

fn cases() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases/structure")
}

fn island(number: usize) -> String {
    fs::read_to_string(cases().join(format!("islands/submissions/s{number}.c"))).unwrap()
}

fn leads(rows: &[Value]) -> Vec<String> {
    let of =
        |row: &Value| {
            let leads = items(&row["similarity"]["matches"])
                .iter()
                .filter(|found| found["lead"] == true);
            Vec::from_iter(leads.map(|found| {
                format!("{} {}", row["submission"], found["submission"]).replace('"', "")
            }))
        };
    rows.iter().flat_map(of).collect()
}

#[test]
fn earlier_years_are_compared_with_and_own_attempts_are_not() {
    let folder = Site::new();
    for (path, number) in [
        ("submissions/ana.c", 1),
        ("submissions/ana (2).c", 1),
        ("submissions/bob/main.c", 3),
        ("submissions/carla.c", 2),
        ("submissions/dan.c", 10),
        ("submissions/eva.c", 8),
        ("earlier/2023/zoe.c", 15),
        ("earlier/2024/submissions/Carla.c", 2),
        ("earlier/forum.c", 5),
        ("earlier/2024/reference.c", 6),
    ] {
        folder.write(&format!("islands/{path}"), &island(number));
    }
    let graded = folder.grade("islands", "out", ONLY);
    assert_eq!(graded.rows.len(), 6, "{}", graded.stderr);
    assert_eq!(
        leads(&graded.rows),
        ["bob earlier/2023/zoe", "dan earlier/forum"]
    );
    assert!(graded.stdout.contains("groups of possible copies: 2"));
    assert!(copy_scores(&graded.rows[0]).all(|(other, _)| other != "ana (2)"));
    let region = &graded.rows[2]["similarity"]["matches"][0]["regions"][0];
    assert_eq!(
        [&region["own"]["file"], &region["other"]["file"]],
        ["main.c", "zoe.c"]
    );
    let page = folder.read("out/similarity/1.html");
    assert!(page.contains(r#""name":"zoe.c""#) && page.contains("#pair/bob/earlier"));

    folder.write("islands/assignment.toml", "[similarity]\nstudent = '.+'");
    let apart = folder.grade("islands", "out", ONLY);
    assert_eq!(leads(&apart.rows)[..2], ["ana ana (2)", "ana (2) ana"]);
    folder.write("islands/assignment.toml", "[similarity]\nstudent = '('");
    let refused = folder.grade("islands", "out", ONLY);
    assert!(refused.stderr.contains("assignment.toml:2") && refused.stderr.contains("not a regex"));
}

#[test]
fn one_text_is_identical_however_it_was_saved() {
    let folder = Site::new();
    let starter = "#include \"sum.h\"\nint main(void) {\n    /* Your code. */\n}\n";
    let header = "#define PRINT(x) printf(\"%d\", x)\n";
    let text = starter.replace("/* Your code. */", "PRINT(2); // é");
    for (path, text) in [
        ("starter/main.c", starter),
        ("starter/sum.h", header),
        ("submissions/ana.c", &text),
        ("submissions/bob/Sum.C", &text.replace('\n', "\r\n")),
        ("submissions/cat.c", &format!("\u{feff}{}", text.trim_end())),
        ("submissions/dan/main.c", &text.replace('\n', " \r")),
        ("submissions/dan/sum.h", header),
        ("submissions/other.c", &text.replace("    ", "\t")),
        ("submissions/x.c", starter),
        ("submissions/y.c", &starter.replace('\n', "\r\n")),
    ] {
        folder.write(&format!("sum/{path}"), text);
    }
    let wide = format!("\u{feff}{text}");
    let wide = Vec::from_iter(wide.encode_utf16().flat_map(u16::to_le_bytes));
    folder.write_bytes("sum/submissions/eva.c", &wide);
    let graded = folder.grade("sum", "out", ONLY);
    let same = graded.rows.iter().map(|row| {
        let matches = items(&row["similarity"]["matches"]).iter();
        let same = matches.filter(|found| found["identical"] == true);
        Vec::from_iter(
            same.map(|it| json!([it["score"], it["shared_by"], it["lead"], it["untouched"]])),
        )
    });
    let mut expected = vec![vec![json!([1.0, 5, true, null]); 4]; 5];
    expected.push(Vec::new());
    expected.extend(vec![vec![json!([0.0, 2, null, true])]; 2]);
    assert_eq!(Vec::from_iter(same), expected, "{}", graded.stderr);
    assert_eq!(leads(&graded.rows).len(), 5 * 4);
    let index = folder.read("out/index.html");
    assert!(index.contains("100% identical to bob") && index.contains("1.html#pair/other/x\""));
}

#[test]
fn a_wrong_output_that_only_two_print_is_evidence() {
    let folder = Site::new();
    let program =
        |sum: &str| format!("#include <stdio.h>\nint main(void) {{ printf(\"%d\\n\", {sum}); }}\n");
    folder.write("sum/reference.c", &program("4"));
    folder.write("sum/tests/only.in", "");
    folder.write("sum/tests/only.out", "4\n");
    let sums = ["2 + 3", "1 + 4", "3", "1 + 2", "2 + 1", "4", "4", "4"];
    for (number, sum) in sums.iter().enumerate() {
        folder.write(&format!("sum/submissions/s{number}.c"), &program(sum));
    }
    let rows = folder
        .grade("sum", "out", &["--jobs", "test,similarity"])
        .rows;
    let matches = rows
        .iter()
        .flat_map(|row| items(&row["similarity"]["matches"]));
    let with_bugs = matches.filter(|it| !it["bugs"].is_null());
    let bugs = ["the same wrong output on test only"];
    assert_eq!(
        Vec::from_iter(with_bugs.map(|it| json!([it["submission"], it["bugs"]]))),
        [json!(["s1", bugs]), json!(["s0", bugs])]
    );
    let index = folder.read("out/index.html");
    assert_eq!(index.matches("a rare bug").count(), 2);
}

#[test]
fn a_large_class_is_split_and_loses_nothing() {
    let folder = Site::new();
    let short = "int main(void) { return 0; }\n";
    folder.write("big/reference.c", short);
    for number in 0..600 {
        let text = match number {
            7 => island(15),
            590 => island(3),
            _ => short.into(),
        };
        folder.write(&format!("big/submissions/s{number:03}.c"), &text);
    }
    let graded = folder.grade("big", "out", ONLY);
    assert!(graded.stderr.contains("jobs: 5 run"), "{}", graded.stderr);
    let copied = [7, 590].map(|number| graded.rows[number].clone());
    assert_eq!(leads(&copied), ["s007 s590", "s590 s007"]);
    for (number, row) in graded.rows.iter().enumerate() {
        let (part, is_short) = (&row["similarity"], ![7, 590].contains(&number));
        assert_eq!(part["structure"] == 1.0, is_short, "{row}");
        assert_eq!(part["family"]["number"], if is_short { 1 } else { 2 });
        assert_eq!(items(&part["hints"]).is_empty(), is_short);
        assert_eq!(items(&part["matches"][0]["regions"]).is_empty(), is_short);
        for found in items(&part["matches"]) {
            assert_eq!(found["shared_by"] == 598, is_short, "{row}");
        }
    }
}

#[test]
fn the_structure_cases_get_their_hints_and_their_weights_are_fitted() {
    let folder = Site::new();
    let rows = folder
        .grade(cases(), "out", &["--jobs", "test,similarity"])
        .rows;
    let small = rows.iter().filter(|row| row["assignment"] != "islands");
    let kinds: Vec<_> = small
        .map(|row| {
            row["similarity"]["hints"][0]["kind"]
                .as_str()
                .unwrap_or("-")
        })
        .collect();
    assert_eq!(
        kinds.join(" "),
        "- repetition repetition strlen_in_condition strlen_in_condition - nesting nesting - \
         chain - chain - nesting nesting nesting nesting -"
    );
    let hint = &rows[1]["similarity"]["hints"][0];
    assert_eq!([&hint["file"], &hint["line"]], [&json!("s2.c"), &json!(8)]);
    assert_eq!(leads(&rows).len(), 2 * 8);

    let line = |row: &Value| {
        let grade = 13.0 + 7.0 * row["similarity"]["structure"].as_f64().unwrap();
        format!("{};{};{grade:.2}\n", row["assignment"], row["submission"]).replace('.', ",")
    };
    let sheet: String = rows.iter().step_by(2).map(line).collect();
    let fit = |sheet: &str| {
        folder.write("mine.csv", sheet);
        let mut command = folder.command();
        command
            .arg("fit")
            .arg(cases())
            .args(["mine.csv", "--results", "out", "--out-of", "20"]);
        let output = command.output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let fitted = fit(&format!("Assignment;Submission;Grade\n{sheet}"));
    let settings: toml::Table = fitted.parse().expect(&fitted);
    assert_eq!(
        settings["score"],
        toml::toml! { tests = 65 check = 0 proof = 0 structure = 35 }.into()
    );
    assert!(fitted.contains("left out of the fit  0.0"), "{fitted}");
    for (sheet, words) in [
        (
            "submission,grade\ns1,3",
            "mine.csv:2: `s1` handed in several assignments",
        ),
        (
            "submission,grade\nnobody,3",
            "mine.csv:2: the results have no submission `nobody`",
        ),
        (
            "submission,grade\ns20,3\ns20.c,4",
            "mine.csv:3: `s20.c` has another grade",
        ),
        ("submission,grade\ns20,3", "a fit takes at least 8"),
    ] {
        assert!(fit(sheet).contains(words), "{}", fit(sheet));
    }
}
