//! Who handed in what and when, from exports and sheets as their systems and spreadsheets save them.

use std::fs;

use proofmark_course::{Entry, load};
use proofmark_model::MemoryBlobs;
use proofmark_testbed::{Site, assert_holds};

use super::{RIGHT, printing, write_sum, write_zip};

const LATE: &str = "[late]\ndue = 2030-01-31T23:59:00Z\npercent_per_day = 10";
const GRADE: &str = "grade course --out out --jobs test";

/// Each name in `submissions/` is a right program.
fn site(settings: &str, roster: &str, names: &[&str]) -> Site {
    let site = Site::new();
    write_sum(&site, settings);
    if !roster.is_empty() {
        site.write("course/roster.csv", roster);
    }
    for name in names {
        site.write(&format!("course/sum/submissions/{name}"), RIGHT);
    }
    site
}

fn loaded(site: &Site) -> Result<Entry, String> {
    let course = load(&site.path("course"), &MemoryBlobs::default(), true);
    Ok(course.map_err(|it| it.to_string())?.entries.remove(0))
}

/// Each submission as `id=students`, with `-percent` if it is late and `?` if it is in doubt. Or the mistake.
fn outline(site: &Site) -> String {
    let Entry {
        submissions,
        mut register,
        ..
    } = match loaded(site) {
        Ok(entry) => entry,
        Err(mistake) => return mistake,
    };
    let lines = submissions.iter().map(|submission| {
        let receipt = register.receipts.remove(&submission.id).unwrap_or_default();
        let students = Vec::from_iter(receipt.students.iter().map(|it| it.key())).join("+");
        let late = receipt.late.filter(|it| it.percent > 0.0);
        let late = late.map_or(String::new(), |it| format!("-{}", it.percent));
        let doubts = "?".repeat(receipt.doubts.len());
        format!("{}={students}{late}{doubts}", submission.id)
    });
    Vec::from_iter(lines).join(" ")
}

#[test]
fn times_and_extensions_are_found_under_their_usual_headings() {
    for roster in [
        "id,Handed in,Extension (days)\ns1,2030-02-02 10:00,2\ns2,2030-02-02 10:00,\n",
        "Student ID;Submitted at;Extention\ns1;2.2.2030 10:00;2 days\ns2;02.02.30 10:00;-\n",
        "Name,CS 101\n\nid, Submission time (UTC), Extension [h]\ns1, \"Feb 2, 2030 10:00 AM\", 36\ns2, 2 Feb 2030 10:00, n/a\nTotal,,36\n",
        "login\tSubmission date\tSubmission time\tNew deadline\ns1\t2/2/2030\t10:00\t2/13/2030\ns2\t2/2/2030\t10:00\t\n",
        "id,name,Aufgabe,handed_in,extension\ns1,Ann,,2030-02-02 10:00,\ns2,Bo,,2030-02-02 10:00,\n,Ann,Sum,,1 week\n",
    ] {
        let site = site(LATE, roster, &["s1.c", "s2.c"]);
        assert_eq!(outline(&site), "s1=s1 s2=s2-20", "{roster}");
    }
}

#[test]
fn a_roster_is_read_in_utf16() {
    let site = site(LATE, "id", &["s1.c"]);
    let text = "\u{feff}id\tname\thanded_in\r\ns1\tÉlève\t2030-02-01 10:00\r\n";
    let bytes = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    fs::write(site.path("course/roster.csv"), bytes).unwrap();
    assert_eq!(outline(&site), "s1=s1-10");
}

#[test]
fn an_unclear_roster_stops_with_its_cause() {
    for (roster, cause) in [
        (
            "id,handed_in\ns1,01/02/2030 10:00",
            ":2: `01/02/2030 10:00` is an ambiguous date",
        ),
        ("id,extension\ns1,47516", "spreadsheet's number"),
        ("id,extension\ns1,yes", "`yes` is not a length or a date"),
        (
            "id,extension,Extension\ns1,,2",
            "two columns are called `extension`",
        ),
        ("id,extension\ns1,✓", "`✓` is not a length or a date"),
        (
            "id,team,extension\ns1,owls,\n,owls,2",
            ":3: this line has a time or an extension, but names no student",
        ),
        (
            "id,Extension days,Extension hours\ns1,1,12",
            "has two extensions",
        ),
        (
            "id,Aufgabe,extension\ns1,sun,2\ns2,sum,1",
            ":2: there is no assignment `sun`",
        ),
        (
            "id,name,assignment,extension\ns1,Ann,,\ns2,Bo,,\ns2,Ann,sum,2",
            ":4: this line names both `s2` and `s1`",
        ),
        (
            "id,login,assignment,extension\ns1,ann,,\ns1,,sum,2\n,ann,sum,1",
            "`s1` has another line for this assignment",
        ),
        ("id,name\n1.23457E+11,Ann", "has rounded the id"),
        ("id,name\ns1,\"Ann\ns2,Bo", ":2: a quote is not closed"),
    ] {
        assert_holds(&outline(&site(LATE, roster, &["s1.c"])), &[cause]);
    }
    let site = site("[late]\nzone = 'America/NewYork'", "", &[]);
    assert_holds(&outline(&site), &["assignment.toml:2", "America/New_York"]);
}

#[test]
fn a_column_that_is_not_read_marks_the_rows_that_it_might_change() {
    let names = ["s1.c", "s2.c", "s3.c"];
    let roster =
        "id,handed_in,Section,Verlängerung\ns1,2030-02-02,1,2\ns2,2030-02-02,1,\ns3,2030-01-02,2,2";
    let late = site(LATE, roster, &names);
    assert_eq!(outline(&late), "s1=s1-20? s2=s2-20 s3=s3");
    late.succeed(GRADE);
    let row = late.rows("out").remove(0);
    assert_holds(&row["attention"].to_string(), &["`Verlängerung`"]);
    assert_eq!(row.get("doubts"), None);

    let untimed = site(LATE, "id,Abgabe\ns1,1.2.2030\ns2,1.1.2030\ns3,", &names);
    assert_eq!(outline(&untimed), "s1=s1? s2=s2 s3=s3");
}

#[test]
fn a_typo_on_the_roster_marks_the_rows_that_it_might_change() {
    let class = "id,name,team,assignment,handed_in,extension
s1,Ann Lee,owls,,2030-02-02,
s2,Bo Chen,,,2030-02-02,
s3,Cy Dahl,,,2030-01-02,
s4,Di Eng,,,,
";
    for (more, expected) in [
        ("s1,,,sum,,5", "s1=s1 s2=s2-20 s3=s3 s4=s4"),
        ("sl,,,sum,,5", "s1=s1-20? s2=s2-20? s3=s3 s4=s4"),
        ("sl,,,,,5", "s1=s1-20? s2=s2-20? s3=s3 s4=s4"),
        ("sl,Ann Lee,,sum,,5", "s1=s1-20? s2=s2-20 s3=s3 s4=s4"),
        (",An Lee,,sum,,5", "s1=s1-20? s2=s2-20 s3=s3 s4=s4"),
        (
            "s44,Di Eng,,sum,2030-02-02,",
            "s1=s1-20 s2=s2-20 s3=s3 s4=s4?",
        ),
        // These are students who have not handed in yet.
        ("s5,Eli Fox,,,,5", "s1=s1-20 s2=s2-20 s3=s3 s4=s4"),
        ("s5,,,,,\ns5,,,sum,,5", "s1=s1-20 s2=s2-20 s3=s3 s4=s4"),
        ("s5,Eli Fox,foxes,,,", "s1=s1-20 s2=s2-20 s3=s3 s4=s4"),
        ("s5,Eli Fox,owl,,,", "s1=s1-20? s2=s2-20 s3=s3 s4=s4"),
        (
            "s5,Eli Fox,,,,\ns55,,owls,sum,,",
            "s1=s1+s55-20? s2=s2-20 s3=s3 s4=s4",
        ),
        (
            "s5,Eli Fox,owls,,2030-01-02,",
            "s1=s1+s5-20? s2=s2-20 s3=s3 s4=s4",
        ),
    ] {
        let site = site(
            LATE,
            &format!("{class}{more}"),
            &["s1.c", "s2.c", "s3.c", "s4.c"],
        );
        assert_eq!(outline(&site), expected, "{more}");
    }
    let mates = site(LATE, "id,team\ns1,owls\ns22,owls", &["s1.c", "s2.c"]);
    assert_eq!(outline(&mates), "s1=s1+s22 s2=?");
    let export = ["annlee_11_901_a.c", "bochen_12_902_a.c"];
    let swapped = site(LATE, "id,name,extension\n12,Ann Lee,2", &export);
    assert_eq!(outline(&swapped), "annlee_11=11? bochen_12=12");
}

#[test]
fn an_override_whose_id_and_name_disagree_stops() {
    let site = site("", "id,name\ns1,Ann\ns2,Bo", &["s1.c", "s2.c"]);
    for (id, expected) in [
        ("s1", "s1=s1 s2=s2"),
        ("s2", ":2: this line names both `s2` and `Ann`"),
    ] {
        site.write(
            "course/sum/overrides.csv",
            &format!("id,name,score,reason\n{id},Ann,90,oral"),
        );
        assert_holds(&outline(&site), &[expected]);
    }
}

#[test]
fn an_unclear_date_or_a_shared_id_marks_its_rows() {
    let attempt = ["1-7 - Ann - 2 févr. 2030 0900/a.c"];
    assert_eq!(outline(&site(LATE, "", &attempt)), "Ann_1=1?");
    assert_eq!(outline(&site("", "", &attempt)), "Ann_1=1");
    assert_eq!(
        outline(&site("", "", &["ann.c", "ann/a.c"])),
        "ann=? ann.c=?"
    );
}

#[test]
fn a_shared_column_gets_no_sum_that_may_lack_a_part() {
    let site = site("", "", &["ann.c", "bo.c"]);
    site.write("course/two/reference.c", RIGHT);
    site.write("course/two/tests/1.in", "1 2\n");
    site.write("course/two/submissions/ann.c", RIGHT);
    site.write("course/two/submissions/b0.c", RIGHT);
    site.write("course/course.toml", "[gradebook]\ncolumn = 'Lab'");
    site.succeed(GRADE);
    let sheet = "Student,ID,SIS Login ID,Lab (1)\nPoints Possible,,,10\nA,1,ann,{}\nB,2,bo,{}\n";
    check_filled(&site, sheet, &["10.00", ""]);
}

#[test]
fn ids_are_matched_without_their_zeros_unless_two_share_a_number() {
    let roster = "id,handed_in\n123,2030-02-01\n=\"0045\",2030-02-01\n7.0,2030-02-01\n";
    let site = site(LATE, roster, &["00123.c", "45.c", "007.c", "7.c"]);
    assert_eq!(outline(&site), "00123=123-10 007= 45=0045-10 7=7-10");

    fs::remove_file(site.path("course/roster.csv")).unwrap();
    site.write(
        "course/sum/overrides.csv",
        "Student ID;Score (%);Comment\n123;62,5;oral",
    );
    assert_eq!(
        loaded(&site).unwrap().register.overrides["00123"].score,
        62.5
    );
    site.write(
        "course/sum/overrides.csv",
        "id,score,new score,reason\n7,1,2,x",
    );
    assert_holds(&outline(&site), &["both `score` and `new score`"]);
}

#[test]
fn moodles_group_numbers_are_never_taken_for_participants() {
    let export = [
        "Bats_12_assignsubmission_file/a.c",
        "The Owls_13_assignsubmission_file/a.c",
    ];
    let lines = "11,Ann A,The_Owls\n12,Bo B,The_Owls\n13,Cy C,Bats\n";
    for heading in ["team", "Group", "Project team"] {
        let site = site("", &format!("lms_id,name,{heading}\n{lines}"), &export);
        assert_eq!(outline(&site), "Bats_12=Cy C The Owls_13=Ann A+Bo B");
    }
    let without_teams = site("", &format!("lms_id,name,other\n{lines}"), &export);
    assert_eq!(
        outline(&without_teams),
        "Bats_12=Bats? The Owls_13=The Owls?"
    );
    let anonymous = ["Participant_11_assignsubmission_file/a.c"];
    let anonymous = site("", &format!("lms_id,name,other\n{lines}"), &anonymous);
    assert_eq!(outline(&anonymous), "Participant_11=Ann A");
}

#[test]
fn canvas_groups_are_found_on_the_roster() {
    let roster =
        "First name,Last name,Group name\nAnn,Lima,Team 1\nBo,Chen,Team 1\nCy,Dahl,Team 2\n";
    let groups = site("", roster, &["team_1_101_501_a.c", "team2_103_502_a.c"]);
    assert_eq!(
        outline(&groups),
        "team2_103=Dahl, Cy team_1_101=Chen, Bo+Lima, Ann?"
    );
    let students = site("", "name\nAnn Lima\n", &["limaann_101_501_a.c"]);
    assert_eq!(outline(&students), "limaann_101=101");
    assert!(loaded(&students).unwrap().register.absent.is_empty());
}

#[test]
fn canvas_gives_renamed_files_their_names_back() {
    let site = site("", "", &[]);
    let main = "#include \"lib/a.b.h\"\n#include \"c.h\"\nint main(void) {}";
    let files: &[(&str, &[u8])] = &[
        ("anon_aB3dE_1_main.c", main.as_bytes()),
        (
            "anon_aB3dE_2_a-3f2b8c1e-9a4d-4e7f-b6a0-512345678901.b.h",
            b"",
        ),
        ("anon_aB3dE_3_c-1-2.h", b""),
        ("anon_aB3dE_4_add.c", b"int add(void) { return 1; }"),
        ("anon_aB3dE_5_add-1.c", b"int add(void) { return 2; }"),
        ("anon_aB3dE_6_add-2.c", b"int other(void) { return 3; }"),
    ];
    write_zip(&site, "course/sum/submissions.zip", files);
    let files = loaded(&site).unwrap().submissions.remove(0).files.unwrap();
    let names = Vec::from_iter(files.into_keys());
    assert_eq!(names, ["a.b.h", "add-2.c", "add.c", "c.h", "main.c"]);
}

#[test]
fn brightspaces_last_attempt_with_a_program_counts() {
    let site = site(
        LATE,
        "",
        &[
            "1-7 - Ann - Jan 31, 2030 926 PM/a.c",
            "1-7 - Ann - Feb 1, 2030 1215 AM/a.c",
            "2-7 - Bo-Li Ng- 31 January 2030 2126 - my - a.c",
            "2-7 - Bo-Li Ng- 3 February 2030 0800 - report.pdf",
            "3-7 - Cy - 1 févr. 2030 0900/a.c",
            "4-7 - Di - 2030-01-30 9:00 AM/a.c",
            "4-7 - Di - 2030-01-30 9:00 AM/a.h",
            "4-7 - Di - 2030-02-02 9:00 AM/a.c",
            "index.html",
        ],
    );
    assert_eq!(outline(&site), "Ann_1=1-10 Bo-Li Ng_2=2 Cy_3=3? Di_4=4-20?");
    site.write(
        "course/sum/submissions/3-7 - Cy - 2 févr. 2030 0900/a.c",
        "",
    );
    // Each has an unclear date, cannot be ordered, and shares its id.
    assert_holds(
        &outline(&site),
        &["1 févr. 2030 0900=3??? ", "2 févr. 2030 0900=3??? "],
    );
}

#[test]
fn a_whole_class_in_one_zip_is_unpacked_or_doubted() {
    let other = printing("a");
    let class: &[(&str, &[u8])] = &[
        ("lab/ann/main.c", RIGHT.as_bytes()),
        ("lab/bo/main.c", other.as_bytes()),
        ("lab/cy.c", RIGHT.as_bytes()),
    ];
    for (name, others, expected) in [
        ("lab.zip", &[][..], "lab=?"),
        ("lab.zip", &["di.c"], "di= lab=?"),
        ("Submissions (1).zip", &[], "ann= bo= cy="),
    ] {
        let site = site("", "", others);
        write_zip(&site, &format!("course/sum/submissions/{name}"), class);
        assert_eq!(outline(&site), expected);
    }
    let cloned = ["sum-submissions/sum-ann/a.c", "sum-submissions/sum-bo/a.c"];
    let roster = "identifier,github_username,github_id,name\nu1,ann,1,\nu2,bo,2,\nu3,,,\n";
    assert_eq!(outline(&site("", roster, &cloned)), "sum-ann=u1 sum-bo=u2");
    let own = ["my-submissions/main.c", "my-submissions/add.h"];
    assert_eq!(outline(&site("", "", &own)), "my-submissions=");
    let exercises = ["ann/ex1.c", "ann/ex2.c", "ann/ex3.c"];
    assert_eq!(
        outline(&site("[build]\nsources = ['ex1.c']", "", &exercises)),
        "ann="
    );
    assert_eq!(
        outline(&site("", "", &["ann/main.c", "ann/old.c", "ann/test.c"])),
        "ann="
    );
}

/// Fills in `sheet`, where each `{}` is an empty cell, and checks that those get `grades` and that nothing else changes.
#[track_caller]
fn check_filled(site: &Site, sheet: &str, grades: &[&str]) {
    site.write("sheet.csv", &sheet.replace("{}", ""));
    site.succeed("gradebook out sheet.csv --out filled.csv");
    let fill = |text: String, grade: &&str| text.replacen("{}", grade, 1);
    assert_eq!(
        site.read("filled.csv"),
        grades.iter().fold(sheet.into(), fill)
    );
}

#[track_caller]
fn check_refused(site: &Site, sheet: &str, cause: &str) {
    site.write("sheet.csv", sheet);
    site.refuse("gradebook out sheet.csv --out refused.csv", cause);
    assert!(!site.path("refused.csv").exists());
}

#[test]
fn the_worksheet_says_who_is_in_each_group() {
    let site = site("", "", &["Team 1_12_assignsubmission_file/a.c"]);
    let second = "course/sum/submissions/Team 2_11_assignsubmission_file/a.c";
    site.write(second, &printing("a"));
    site.succeed(GRADE);
    let sheet = "ID;Name;Status;Gruppe;Bewerter;Bewertung;Bestwertung;Änderbar
Teilnehmer/in11;Ann A;Abgegeben;Team_1;Di D;{};8,000;Ja
Teilnehmer/in12;Bo B;Abgegeben;Team 2;Di D;{};8,000;Ja
Teilnehmer/in13;Cy C;Abgegeben;Team 2;Di D;{};8,000;Ja
Teilnehmer/in14;Ed E;Abgegeben;Standard;Di D;{};8,000;Ja
Summe;;;;;;32;
";
    check_filled(&site, sheet, &["8,00", "4,00", "4,00", ""]);
    let without_groups =
        "Identifier,Full name,Grade,Maximum Grade\nParticipant 11,Ann A,,8\nParticipant 12,Bo B,,8";
    check_refused(&site, without_groups, "no grade fits it");

    site.write(
        "course/sum/submissions/Standard_assignsubmission_file/a.c",
        RIGHT,
    );
    site.succeed(GRADE);
    check_filled(&site, sheet, &["8,00", "4,00", "4,00", "8,00"]);
}

#[test]
fn only_a_column_that_is_clearly_meant_is_written() {
    let site = site(
        "[gradebook]\ncolumn = 'lab11'",
        "",
        &["007.c", "Bo Chen.c", "cy.c"],
    );
    site.succeed(GRADE);
    let canvas = |titles: &str, points: &str, grades: [&str; 3]| {
        let [ann, bo, cy] = grades;
        format!(
            "Student;ID;SIS User ID;Section;{titles}\n    Points Possible;;;;{points}\nLima, Ann;1;7;A;{ann}\nChen, Bo;2;8;A;{bo}\nDahl, Cy;3;cy;A;{cy}\n"
        )
    };
    let sheet = canvas(
        "Lab 1.1 (5);Lab 11 (6)",
        "5;1.000,00",
        ["1;{}", "2;{}", "3;ex"],
    );
    check_filled(&site, &sheet, &["1000,00"; 2]);
    let sheet = canvas(
        "Quiz (5);Lab 11 (6)",
        "5;10",
        ["1,5;{}", "2;N/A", "3;Excused"],
    );
    check_filled(&site, &sheet, &["10,00"]);
    for (titles, points, cause) in [
        ("Quiz (5)", "10", "no column has the title `lab11`"),
        ("Lab 11 (5);Lab 11 (6)", "10;10", "several columns"),
        (
            "Lab 11 (5);Quiz (6)",
            ";10",
            "`Lab 11` has no number of points",
        ),
        ("Lab 11 (5)", "0,00", "no clear number above 0"),
    ] {
        check_refused(&site, &canvas(titles, points, [""; 3]), cause);
    }

    let blackboard = "Nachname,Vorname,Benutzername,Lab 11 [Gesamtpunktzahl: 1 000 Punkte] |4\nDahl,Cy,cy,{}\nLima,Ann,7,Exempt\n";
    check_filled(&site, blackboard, &["1000.00"]);
    let percent =
        "Last Name,First Name,Username,Lab 11 [Total Pts: 8 Percentage] |4\nDahl,Cy,cy,\n";
    check_refused(&site, percent, "no number of points");
    let brightspace = "OrgDefinedId,Last Name,First Name,Lab 11 Points Grade <Numeric MaxPoints:2.5 Weight:10>,End-of-Line Indicator\n#007,Lima,Ann,{},#\n#008,Chen,Bo,{},#\n#009,Eng,Di,{},#\n";
    check_filled(&site, brightspace, &["2.50", "2.50", ""]);
}
