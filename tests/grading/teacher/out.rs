//! The folder that `--out` names: whose files it touches, two runs at once, and several assignments.

use std::collections::BTreeMap;
use std::fs::{self, File};

use proofmark_testbed::{Site, assert_holds, eventually};
use walkdir::WalkDir;

use super::{RIGHT, printing, scores, write_sum};

const GRADE: &str = "grade course --out out --jobs test";

fn class() -> Site {
    let site = Site::new();
    write_sum(&site, "");
    site.write("course/sum/submissions/ana.c", RIGHT);
    site.write("course/sum/submissions/bob.c", &printing("a"));
    site
}

/// Adds the assignment `course/first`, which sorts before `sum`.
fn add_first(site: &Site) {
    site.write("course/first/reference.c", &printing("a"));
    site.write("course/first/tests/1.in", "1 2\n");
    site.write("course/first/submissions/cy.c", &printing("a"));
}

fn files(site: &Site, folder: &str) -> BTreeMap<String, Vec<u8>> {
    let entries = WalkDir::new(site.path(folder)).into_iter().flatten();
    let paths = entries.map(|it| it.into_path()).filter(|it| it.is_file());
    let name = |path: &std::path::Path| {
        path.strip_prefix(site.path(folder))
            .unwrap()
            .display()
            .to_string()
    };
    paths
        .map(|path| (name(&path), fs::read(path).unwrap()))
        .collect()
}

#[test]
fn a_teachers_file_is_never_overwritten() {
    for name in [
        "index.html",
        "grades.csv",
        "results.jsonl",
        "similarity/1.html",
        "feedback/sum/ana.html",
        "feedback",
    ] {
        let site = class();
        site.write(&format!("out/{name}"), "mine");
        site.refuse(GRADE, name);
        assert_eq!(
            files(&site, "out"),
            [(name.into(), b"mine".to_vec())].into()
        );
    }
}

#[test]
fn an_edited_table_stops_the_run_and_a_damaged_record_does_not() {
    let site = class();
    site.succeed(GRADE);
    site.write("out/record.json.gz", "damaged");
    site.succeed(GRADE);
    site.write(
        "out/grades.csv",
        &(site.read("out/grades.csv") + "sum,late,70\n"),
    );
    let before = files(&site, "out");
    site.refuse(GRADE, "grades.csv: it was edited");
    assert_eq!(files(&site, "out"), before);
    fs::rename(site.path("out/grades.csv"), site.path("out/mine.csv")).unwrap();
    site.succeed(GRADE);
}

#[test]
fn only_proofmarks_own_stale_pages_are_deleted() {
    let site = class();
    site.succeed(GRADE);
    let page = site.read("out/feedback/sum/bob.html");
    let mine = [
        "out/feedback/sum/bob-with-notes.html",
        "out/similarity/2.html",
        "out/notes.txt",
    ];
    mine.iter().for_each(|name| site.write(name, &page));
    fs::remove_file(site.path("course/sum/submissions/bob.c")).unwrap();
    site.succeed(GRADE);
    assert!(!site.path("out/feedback/sum/bob.html").exists());
    assert!(mine.iter().all(|name| site.read(name) == page));
}

#[test]
fn a_run_that_cannot_write_one_page_changes_nothing() {
    let site = class();
    site.succeed(GRADE);
    site.write("course/sum/submissions/zed.c", RIGHT);
    site.write("out/feedback/sum/zed.html", "mine");
    let before = files(&site, "out");
    site.refuse(GRADE, "zed.html");
    assert_eq!(files(&site, "out"), before);
}

#[test]
fn two_runs_into_one_folder_take_turns() {
    let site = class();
    add_first(&site);
    fs::create_dir(site.path("out")).unwrap();
    let holder = File::open(site.path("out")).unwrap();
    holder.lock().unwrap();
    let mut runs = ["sum", "first"]
        .map(|name| site.spawn(&format!("grade course/{name} --out out --jobs test")));
    eventually("both wait", || {
        runs.iter()
            .all(|run| run.stderr().contains("waiting for another run"))
    });
    assert!(files(&site, "out").is_empty());
    holder.unlock().unwrap();
    assert!(runs.iter_mut().all(|run| run.wait().success()));
    assert_eq!(scores(&site, "out"), "cy 100.0, ana 100.0, bob 50.0");
}

#[test]
fn grading_one_assignment_keeps_the_others_with_their_floors_and_pages() {
    let site = class();
    site.succeed(GRADE);
    site.write("course/sum/submissions/bob.c", &printing("0"));
    site.succeed(&format!("{GRADE} --never-lower"));
    let (before, pages) = (site.rows("out"), files(&site, "out/feedback/sum"));
    let copies = site.read("out/similarity/1.html");

    add_first(&site);
    let printed = site.succeed("grade course/first --out out --jobs test");
    assert_holds(
        &printed,
        &["kept from earlier gradings, and counted in totals.csv: sum"],
    );
    assert_eq!(site.rows("out")[1..], before);
    assert_eq!(files(&site, "out/feedback/sum"), pages);
    assert_eq!(site.read("out/similarity/1.html"), copies);
    assert_holds(
        &site.read("out/index.html"),
        &["similarity/1.html\">sum", "similarity/2.html\">first"],
    );
    assert_holds(&site.read("out/files.csv"), &["first,", "sum,"]);
    assert_holds(&site.read("out/totals.csv"), &["student,name,first,sum,"]);

    fs::remove_dir_all(site.path("cache")).unwrap();
    let mut again = site.spawn("grade course/sum --out out --jobs test --never-lower");
    assert!(again.wait().success());
    assert_holds(&again.stderr(), &["jobs: 1 run"]);
    assert_eq!(scores(&site, "out"), "cy 100.0, ana 100.0, bob 50.0");

    site.refuse(&format!("{GRADE} --drop second"), "no assignment `second`");
    site.succeed("grade course/first --out out --jobs test --drop sum");
    assert_eq!(scores(&site, "out"), "cy 100.0");
    assert!(
        !site.path("out/feedback/sum").exists() && !site.path("out/similarity/2.html").exists()
    );
}

#[test]
fn a_source_that_the_build_left_out_is_not_listed_as_graded() {
    let site = class();
    let folder = "course/sum/submissions/cy/lab";
    site.write(
        &format!("{folder}/main.c"),
        &format!("#include \"util.c\"\n{RIGHT}"),
    );
    site.write(&format!("{folder}/util.c"), "int one(void) { return 1; }");
    site.write(&format!("{folder}/notes.c"), "to do");
    site.succeed(GRADE);
    assert_holds(
        &site.read("out/files.csv"),
        &[
            "main.c,cy,graded",
            "util.c,cy,graded",
            "notes.c,cy,ignored,\"the build left it out",
        ],
    );
}

#[test]
fn a_damaged_list_of_files_stops_a_grading_that_would_keep_it() {
    let site = class();
    site.succeed(GRADE);
    // Without a manifest, as in version 0.1.0, nothing else shows that the file has changed.
    fs::remove_dir_all(site.path("out/.proofmark")).unwrap();
    site.write(
        "out/files.csv",
        &site.read("out/files.csv").replacen("graded", "", 1),
    );
    add_first(&site);
    site.refuse(
        "grade course/first --out out --jobs test",
        "files.csv: it is damaged",
    );
    site.succeed(GRADE);
}

#[test]
fn drop_sees_what_the_run_before_it_wrote() {
    let site = class();
    add_first(&site);
    site.succeed("grade course --out other --jobs test");
    fs::create_dir(site.path("out")).unwrap();
    let lock = File::open(site.path("out")).unwrap();
    lock.lock().unwrap();
    let mut waiting = site.spawn("grade course/sum --out out --jobs test --drop first");
    eventually("it waits", || {
        waiting.stderr().contains("waiting for another run")
    });
    for entry in fs::read_dir(site.path("other")).unwrap().flatten() {
        fs::rename(entry.path(), site.path("out").join(entry.file_name())).unwrap();
    }
    drop(lock);
    assert!(waiting.wait().success());
    assert_eq!(scores(&site, "out"), "ana 100.0, bob 50.0");
}
