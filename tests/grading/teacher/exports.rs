//! An untidy export of each kind, through to the gradebook, with every student and every file accounted for.

use std::fs;
use std::io::Cursor;

use proofmark_testbed::{Site, assert_holds};
use serde_json::{Value, json};
use zip::{ZipArchive, ZipWriter};

use super::{RIGHT, printing, scores, write_sum, write_zip, zipped};

const GRADE: &str = "grade course --out out --jobs test";
const HEADER: &str = "#define ADD(a, b) ((a) + (b))\n";

fn site(settings: &str) -> Site {
    let site = Site::new();
    write_sum(&site, settings);
    site
}

fn half() -> String {
    printing("a")
}

/// The sheet as `gradebook` fills it in.
fn filled(site: &Site, sheet: &str) -> String {
    site.write("sheet.csv", sheet);
    site.succeed("gradebook out sheet.csv --out filled.csv");
    site.read("filled.csv")
}

/// Each of `files` is listed once, itself or by the folder that holds it or by what it holds.
#[track_caller]
fn assert_accounted(site: &Site, files: &[(&str, &[u8])], fates: &[&str]) {
    let ledger = site.read("out/files.csv");
    for (name, _) in files {
        let listed = ["__MACOSX", ".git"]
            .iter()
            .find_map(|junk| Some(&name[..name.find(junk)? + junk.len()]));
        assert_holds(&ledger, &[listed.unwrap_or(name)]);
    }
    assert_holds(&ledger, fates);
}

#[test]
fn canvas() {
    let (site, half) = (site("[gradebook]\ncolumn = 'Homework 1'"), half());
    let with_header = format!("#include \"util.h\"\n{}", printing("ADD(a, b)"));
    let from_windows = [
        b"\xef\xbb\xbf/* Jos\xe9 */\r\n",
        RIGHT.replace('\n', "\r\n").as_bytes(),
    ]
    .concat();
    let nested = zipped(&[
        ("hw/inner.zip", &zipped(&[("MAIN.C", RIGHT.as_bytes())])),
        ("__MACOSX/._inner.zip", b"x"),
    ]);
    let files: &[(&str, &[u8])] = &[
        ("doejane_11_901_main-1.c", with_header.as_bytes()),
        ("doejane_11_902_util-2.h", HEADER.as_bytes()),
        ("doejane_11_903_report.pdf", b"%PDF"),
        ("doejane_12_904_sum.c", half.as_bytes()),
        ("garcíajosé_LATE_13_905_my_sum_2.c", &from_windows),
        ("kimlee_14_906_hw.zip", &nested),
        ("mossamy_15_text.html", b"<p>sorry</p>"),
        ("ngbo_16_907_hw.zip", b"PK broken"),
        ("ottosam_17_908_main.c", half.as_bytes()),
        ("ottosam_17_909_main-1.c", RIGHT.as_bytes()),
        (".DS_Store", b"x"),
    ];
    write_zip(&site, "course/sum/submissions.zip", files);
    site.succeed(GRADE);
    assert_eq!(
        scores(&site, "out"),
        "doejane_11 100.0, doejane_12 50.0, garcíajosé_13 100.0, kimlee_14 100.0, mossamy_15 0.0, ngbo_16 0.0, ottosam_17 100.0"
    );
    assert_eq!(
        site.rows("out")[2]["late"],
        json!({"days": null, "percent": 0.0})
    );
    assert_accounted(
        &site,
        files,
        &[
            "doejane_11,graded,\"as `util.h`",
            "report.pdf,doejane_11,ignored",
            "ngbo_16,rejected",
            "908_main.c,ottosam_17,ignored,a later",
            "inner.zip/MAIN.C,kimlee_14,graded",
        ],
    );

    let sheet = |grades: [&str; 8]| {
        let names = [
            "\"Doe, Jane\",11",
            "\"Doe, Jane\",12",
            "\"García, José\",13",
            "\"Kim, Lee\",14",
            "\"Moss, Amy\",15",
            "\"Ng, Bo\",16",
            "\"Otto, Sam\",17",
            "\"Poe, Al\",18",
        ];
        let lines = names
            .iter()
            .zip(grades)
            .map(|(name, grade)| format!("{name},,,A,-1.5,{grade},70\n"));
        let start = "Student,ID,SIS User ID,SIS Login ID,Section,Quiz (7),Homework 1 (8),Current Score\n,,,,,Manual Posting,,\n    Points Possible,,,,,5.00,20.00,(read only)\n";
        start.to_owned() + &lines.collect::<String>()
    };
    let expected = sheet([
        "20.00", "10.00", "20.00", "20.00", "0.00", "0.00", "20.00", "EX",
    ]);
    assert_eq!(
        filled(
            &site,
            &sheet(["3", "", "", "", "", "", "", "EX"]).replace('\n', "\r\n")
        ),
        expected
    );

    let results = site.read("out/results.jsonl");
    site.write(
        "out/results.jsonl",
        &results.replacen("\"score\":100.0", "\"score\":null", 1),
    );
    assert_holds(
        &filled(&site, &expected),
        &["\"Doe, Jane\",11,,,A,-1.5,,70"],
    );

    site.write("course/roster.csv", &expected);
    site.succeed(GRADE);
    assert_holds(
        &site.read("out/totals.csv"),
        &[
            "12,\"Doe, Jane\",50.0,50.0,100.0,50.0",
            "18,\"Poe, Al\",0.0,",
        ],
    );
}

#[test]
fn moodle() {
    let (site, half) = (site(""), half());
    let files: &[(&str, &[u8])] = &[
        (
            "Jana Müller_501_assignsubmission_file_/src/sum.c",
            RIGHT.as_bytes(),
        ),
        (
            "Jana Müller_501_assignsubmission_onlinetext_/onlinetext.html",
            b"hi",
        ),
        (
            "Jana Müller_502_assignsubmission_file/sum.c",
            half.as_bytes(),
        ),
        (
            "=Old_Style_503_assignsubmission_file_sum.c",
            RIGHT.as_bytes(),
        ),
        (
            "Tom Text_504_assignsubmission_onlinetext/onlinetext.html",
            b"int main",
        ),
        ("__MACOSX/._x", b"x"),
    ];
    write_zip(&site, "course/sum/submissions/C101-Summe-77.zip", files);
    site.succeed(GRADE);
    assert_eq!(
        scores(&site, "out"),
        "=Old_Style_503 100.0, Jana Müller_501 100.0, Jana Müller_502 50.0, Tom Text_504 0.0"
    );
    assert_accounted(&site, files, &["Tom Text_504,rejected"]);
    assert_holds(&site.read("out/grades.csv"), &["sum,'=Old_Style_503,"]);
    assert_holds(
        &site.read("out/totals.csv"),
        &[
            "Müller_501,Jana Müller,100.0",
            "Müller_502,Jana Müller,50.0",
        ],
    );

    let sheet = |old: &str, grades: [&str; 5]| {
        let names = [
            "501;Jana Müller",
            "502;Jana Müller",
            &format!("503;{old}"),
            "504;Tom Text",
            "505;Nie Da",
        ]
        .map(String::from);
        let lines = names
            .iter()
            .zip(grades)
            .map(|(name, grade)| format!("Teilnehmer/in{name};Abgegeben;{grade};30,00;Ja;-\n"));
        "ID;Vollständiger Name;Status;Bewertung;Bestwertung;Bewertung kann geändert werden;Zuletzt geändert\n".to_owned() + &lines.collect::<String>()
    };
    let empty = format!("\u{feff}{}", sheet("=Old_Style", [""; 5]));
    assert_eq!(
        filled(&site, &empty),
        sheet("'=Old_Style", ["30,00", "15,00", "30,00", "0,00", ""])
    );
    site.write("other.csv", &empty.replace("in50", "in70"));
    site.refuse(
        "gradebook out other.csv --out filled.csv",
        "no grade fits it",
    );
}

#[test]
fn gradescope() {
    let (site, half) = (
        site(
            "[late]\ndue = 2030-01-31T23:59:00-08:00\npercent_per_day = 10\n[tests]\nhidden = ['2']\n[gradebook]\npoints = 10",
        ),
        half(),
    );
    let metadata = "---
submission_1:
  :submitters:
  - :name: Ana Lima
    :sid: '007'
    :email: ana@example.edu
  - :name: Bo Chen
    :sid: 8
    :email: bo@example.edu
  :created_at: &1 2030-02-01 07:58:00.123000000 Z
  :history:
  - :created_at: *1
submission_2:
  :submitters:
  - {':name': Cy Dahl, ':sid': null, ':email': cy@example.edu}
  :created_at: 2030-02-02 09:00:00.000000000 Z
submission_3:
  :submitters: [{':name': Di Eng}]
";
    let files: &[(&str, &[u8])] = &[
        (
            "assignment_9_export/submission_metadata.yml",
            metadata.as_bytes(),
        ),
        ("assignment_9_export/submission_1/sum.c", RIGHT.as_bytes()),
        ("assignment_9_export/submission_2/sum.c", half.as_bytes()),
        ("assignment_9_export/submission_2/a.out", b"\x7fELF"),
    ];
    write_zip(&site, "course/sum/submissions.zip", files);
    site.succeed(GRADE);
    assert_eq!(
        scores(&site, "out"),
        "submission_1 100.0, submission_2 40.0, submission_3 0.0"
    );
    assert_accounted(&site, files, &["a.out,submission_2,ignored"]);
    assert_holds(
        &site.read("out/totals.csv"),
        &[
            "007,Ana Lima,10.0,",
            "8,Bo Chen,10.0,",
            "cy@example.edu,Cy Dahl,4.0,",
            "Di Eng,Di Eng,0.0,",
        ],
    );
    let sheet = "Student,ID,SIS User ID,SIS Login ID,Section,Sum (1)\nPoints Possible,,,,,10\nLima,1,007,,A,\nChen,2,8,,A,\nDahl,3,,cy@example.edu,A,\n";
    assert_holds(
        &filled(&site, sheet),
        &["007,,A,10.00", "8,,A,10.00", "edu,A,4.00"],
    );

    site.refuse(
        "grade course --out refused --gradescope results.json",
        "exactly one student",
    );
    assert_eq!(fs::read_dir(site.path("refused")).unwrap().count(), 0);
    fs::remove_file(site.path("course/sum/submissions.zip")).unwrap();
    site.write("course/sum/submissions/student/sum.c", &half);
    site.succeed(&format!("{GRADE} --gradescope results.json"));
    let results: Value = serde_json::from_str(&site.read("results.json")).unwrap();
    assert_eq!(
        [&results["score"], &results["output_format"]],
        [&json!(5.0), &json!("text")]
    );
    assert_eq!(
        results["tests"][0]["output"],
        "It passes 1 of 2 tests. Of those that it fails, 1 is hidden."
    );
}

#[test]
fn blackboard() {
    let (site, half) = (
        site("[late]\ndue = 2030-01-31\npercent_per_day = 25\n[gradebook]\ncolumn = 'Lab 1'"),
        half(),
    );
    let files: &[(&str, &[u8])] = &[
        (
            "Lab_1_j_doe_attempt_2030-01-30-10-00-00.txt",
            b"Name: Jo Doe (j_doe)\r\nAssignment: Lab_1\r\n",
        ),
        (
            "Lab_1_j_doe_attempt_2030-01-30-10-00-00_sum.c",
            half.as_bytes(),
        ),
        (
            "Lab_1_j_doe_attempt_2030-01-31-23-00-00.txt",
            b"Name: Jo Doe (j_doe)\r\nAssignment: Lab_1\r\n",
        ),
        (
            "Lab_1_j_doe_attempt_2030-01-31-23-00-00_sum_v2.c",
            RIGHT.as_bytes(),
        ),
        (
            "Lab_1_kray_attempt_2030-02-01-00-10-00_sum.c",
            RIGHT.as_bytes(),
        ),
        (
            "Lab_1_lwu_attempt_2030-01-29-09-00-00.txt",
            b"Name: Li Wu (lwu)\nFiles: none\n",
        ),
    ];
    write_zip(
        &site,
        "course/sum/submissions/gradebook_C101_Lab_1.zip",
        files,
    );
    site.succeed(GRADE);
    assert_eq!(scores(&site, "out"), "j_doe 100.0, kray 75.0, lwu 0.0");
    assert_accounted(
        &site,
        files,
        &[
            "00_sum.c,j_doe,ignored,a later attempt",
            ".txt,lwu,ignored,Blackboard's receipt",
        ],
    );
    let sheet = |[a, b, c]: [&str; 3]| {
        format!(
            "Last Name,First Name,Username,Lab 1 [Total Pts: 8 Score] |4711\nDoe,Jo,j_doe,{a}\nRay,K,kray,{b}\nWu,Li,lwu,{c}\n"
        )
    };
    assert_eq!(
        filled(&site, &sheet(["Needs Grading"; 3])),
        sheet(["8.00", "6.00", "0.00"])
    );
}

#[test]
fn git_hosting_with_a_roster_and_overrides() {
    let (site, half) = (
        site("[late]\ndue = 2030-01-31T12:00:00\npercent_per_day = 10"),
        half(),
    );
    let files: &[(&str, &[u8])] = &[
        ("sum-ana-l/src/main.c", RIGHT.as_bytes()),
        ("sum-ana-l/.git/hooks/x.c", b"?"),
        ("sum-ana-l/build/CMakeFiles", b"?"),
        ("sum-ana-l/Makefile", b"all:"),
        ("sum-owls/main.c", half.as_bytes()),
        ("sum-dee/main.c", RIGHT.as_bytes()),
        ("sum-stranger/main.c", RIGHT.as_bytes()),
    ];
    for (name, bytes) in files {
        site.write(
            &format!("course/sum/submissions/{name}"),
            str::from_utf8(bytes).unwrap(),
        );
    }
    let roster = "ID;Name;Login;Team;Assignment;Handed in;Extension
1;Ana Lima;ana-l;;;2030-02-02 11:00;
1;;;;sum;;1
2;Bo Chen;bo;Owls;;;
3;Cy Dahl;cy;Owls;;;
4;Dee Eng;dee;Foxes;;;
5;Eli Fox;eli;Foxes;;;
6;Flo Gray;flo;;;;
7;Gus Hall;gus;;;;";
    site.write("course/roster.csv", roster);
    site.write("course/overrides.csv", "assignment,submission,score,reason\nsum,sum-owls,\"62,5\",oral exam\nsum,7,80,sent by mail\n");
    let mut grading = site.spawn(GRADE);
    assert!(grading.wait().success());
    assert_holds(
        &grading.stderr(),
        &[
            "roster.csv has nobody, or namesakes, for `sum-stranger`",
            "3 of 4 submissions have no time",
        ],
    );
    assert_accounted(&site, files, &["Makefile,sum-ana-l,ignored"]);
    let totals = site.read("out/totals.csv");
    let totals = totals
        .lines()
        .skip(1)
        .map(|line| Vec::from_iter(line.split(',').step_by(2).take(2)).join(" "));
    assert_eq!(
        Vec::from_iter(totals),
        [
            "1 90.0",
            "2 62.5",
            "3 62.5",
            "4 100.0",
            "5 100.0",
            "6 0.0",
            "7 80.0",
            "sum-stranger 100.0"
        ]
    );
    assert_eq!(
        site.rows("out")[2]["adjustments"],
        json!([{"cause": "override", "from": 50.0, "to": 62.5, "reason": "oral exam"}])
    );
    assert_holds(
        &site.read("out/index.html"),
        &["Handed in nothing for sum: 2", "Flo Gray"],
    );
    assert_holds(
        &filled(
            &site,
            "Student,ID,Section,sum (1)\nPoints Possible,,,100\nFlo,6,A,\nGus,7,A,\n",
        ),
        &["Flo,6,A,\nGus,7,A,80.00"],
    );

    for (line, cause) in [
        ("sum,nobody,1,x", "no submission or student `nobody`"),
        ("sum,1,101,x", "not a score"),
        ("sum,Cy Dahl,1,x", "one of a team"),
        ("sum,1,1,", "no reason"),
        ("sun,1,1,x", "no assignment `sun`"),
    ] {
        site.write(
            "course/overrides.csv",
            &format!("assignment,submission,score,reason\n{line}"),
        );
        site.refuse(GRADE, cause);
    }
    site.write(
        "course/roster.csv",
        &roster.replace("2030-02-02", "02/03/2030"),
    );
    site.refuse(
        GRADE,
        "roster.csv:2: `02/03/2030 11:00` is an ambiguous date",
    );
}

#[test]
fn a_kattis_package() {
    let site = Site::new();
    let write = |path: &str, text: &str| site.write(&format!("course/sum/{path}"), text);
    write(
        "problem.yaml",
        "name: Sum\nvalidator_flags: float_tolerance 1e-3\nlimits:\n  memory: 128\n",
    );
    for (name, input, answer) in [
        ("sample/1", "1 0\n", "1\n"),
        ("secret/big/1", "20 30\n", "50.0001\n"),
    ] {
        write(&format!("data/{name}.in"), input);
        write(&format!("data/{name}.ans"), answer);
    }
    write("data/secret/testdata.yaml", "");
    write("submissions/accepted/a.c", RIGHT);
    write("submissions/accepted/b.py", "print(1)");
    write("submissions/wrong_answer/c.c", &half());
    site.succeed(GRADE);
    assert_eq!(
        scores(&site, "out"),
        "accepted-a 100.0, accepted-b 0.0, wrong_answer-c 50.0"
    );

    write("submissions/ana.c", &printing("a + b + 1"));
    write("problem.yaml", "validation: custom\n");
    write(
        "output_validators/any/any.c",
        "int main(void) { return 42; }",
    );
    site.succeed(GRADE);
    assert_eq!(scores(&site, "out"), "ana 100.0");
    assert_eq!(
        site.rows("out")[0]["tests"]["cases"][1],
        json!({"name": "secret/big/1", "status": "pass", "hidden": true})
    );
    write("problem.yaml", "validation: custom interactive\n");
    site.refuse(GRADE, "interactive problem");
}

#[test]
fn names_that_only_look_like_an_export_stay_apart() {
    let site = site("");
    site.write("course/sum/submissions/lab_1_2_ana.c", RIGHT);
    site.write("course/sum/submissions/lab_1_2_bob.c", &half());
    write_zip(
        &site,
        "course/sum/submissions/eve.zip",
        &[("ana_1_assignsubmission_file/a.c", RIGHT.as_bytes())],
    );
    site.succeed(GRADE);
    assert_eq!(
        scores(&site, "out"),
        "eve 100.0, lab_1_2_ana 100.0, lab_1_2_bob 50.0"
    );
}

#[test]
fn a_student_in_doubt_gets_nobodys_grade() {
    let whose = |roster: &str, names: &[&str]| {
        let site = site("");
        site.write("course/roster.csv", roster);
        names
            .iter()
            .for_each(|name| site.write(&format!("course/sum/submissions/{name}.c"), RIGHT));
        site.succeed(GRADE);
        let student = |row: &Value| {
            row["students"]
                .as_array()
                .into_iter()
                .flatten()
                .map(|it| it["id"].as_str().unwrap_or("?"))
                .collect::<Vec<_>>()
                .join("+")
        };
        Vec::from_iter(site.rows("out").iter().map(student)).join(", ")
    };
    assert_eq!(
        whose(
            "id,name,group\n1,Ann,a\n2,Bo,a\n",
            &["ann", "lab_2", "sum-mary-ann"]
        ),
        "1, , "
    );
    assert_eq!(
        whose("id,name\nJOSE\u{301},x\n", &["jos\u{e9}"]),
        "JOSE\u{301}"
    );
    assert_eq!(
        whose(
            "id,name\n101,\"Doe, Jane\"\n7,Al Poe\n",
            &["doejane_202_1_a", "poeal_7_2_a"]
        ),
        "202, 7"
    );
    assert_eq!(
        whose("id,name\n1,Ed\n", &["hw_1_231_ana", "hw_1_232_bob"]),
        ", "
    );
    assert_eq!(
        whose(
            "id\nx\n",
            &["ann_1_5_a", "bo_2_6_Ed_7_assignsubmission_file_a"]
        ),
        "1, 2"
    );
    assert_eq!(
        whose(
            "id\nx\n",
            &["L_roe_attempt_2030-01-21-10-00-00_L_doe_attempt_2030-01-20-10-00-00_a"]
        ),
        "roe"
    );
}

#[test]
fn assignments_that_share_a_column_count_by_their_points() {
    let site = site("[gradebook]\npoints = 300");
    site.write("course/first/reference.c", &half());
    site.write("course/first/tests/1.in", "1 2\n");
    site.write("course/submissions/ana.c", RIGHT);
    site.succeed(GRADE);
    site.write(
        "sheet.csv",
        "Last Name,First Name,Username,\"Week [Total Pts: 1,000 Score] |1\"\nL,A,ana,\n",
    );
    site.succeed("gradebook out sheet.csv --out filled.csv --column week");
    assert_holds(&site.read("filled.csv"), &["ana,750.00"]);
    site.refuse(
        "gradebook out sheet.csv --out filled.csv --assignment sum --column other",
        "no grade fits it",
    );
}

#[test]
fn an_export_past_its_limit_is_refused_from_its_listing() {
    let (site, one) = (site(""), zipped(&[("a.c", &vec![b' '; 4 << 20])]));
    let mut one = ZipArchive::new(Cursor::new(one)).unwrap();
    let mut export =
        ZipWriter::new(fs::File::create(site.path("course/sum/submissions.zip")).unwrap());
    for number in 0..1025 {
        export
            .raw_copy_file_rename(one.by_index_raw(0).unwrap(), format!("s{number}.c"))
            .unwrap();
    }
    export.finish().unwrap();
    site.refuse(GRADE, "larger than 4 GiB when unpacked");
}
