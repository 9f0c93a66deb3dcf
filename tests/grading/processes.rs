//! Assignments with several processes or threads, and such programs under the default limit.

use proofmark_testbed::{Graded, Site, items};

const HEADERS: &str = "#include <pthread.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <sys/wait.h>\n\
                       #include <threads.h>\n#include <unistd.h>\n";
const FORKS: &str = r#"int main(void) { if (fork() == 0) puts("2"); wait(0); }"#;
const RACES: &str = r#"int n; void *add(void *unused) { n++; return 0; }
    int main(void) { pthread_t t; pthread_create(&t, 0, add, 0); usleep(9000); add(0); pthread_join(t, 0); puts("2"); }"#;

/// Writes an assignment whose one test expects `2`. Each program starts on line 7.
fn course(processes: u32, reference: &str, submissions: &[(&str, &str)]) -> Site {
    let site = Site::new();
    let settings = format!("[limits]\nprocesses = {processes}\n");
    site.write("course/two/assignment.toml", &settings);
    site.write("course/two/reference.c", &format!("{HEADERS}{reference}"));
    site.write("course/two/tests/1.out", "2\n");
    for (name, source) in submissions {
        let path = format!("course/two/submissions/{name}.c");
        site.write(&path, &format!("{HEADERS}{source}"));
    }
    site
}

fn grade(site: &Site, jobs: &str) -> Graded {
    site.grade("course", "out", &["--jobs", jobs])
}

fn findings(graded: &Graded, submission: &str) -> Vec<String> {
    let findings = items(&graded.row(submission)["check"]["findings"]).iter();
    Vec::from_iter(findings.map(|it| format!("{} {}", it["kind"].as_str().unwrap(), it["line"])))
}

#[test]
fn a_limit_that_is_too_low_is_named() {
    let plain = r#"int main(void) { puts("2"); }"#;
    let graded = grade(&course(1, plain, &[("ana", FORKS)]), "test");
    let attention = graded.row("ana")["attention"].to_string();
    assert!(attention.contains("`fork`, which works only with `[limits] processes`"));

    let three = r#"int main(void) { if (fork() == 0) return 0; if (fork() == 0) puts("2"); }"#;
    let graded = grade(&course(2, FORKS, &[("ana", three)]), "test");
    let row = graded.row("ana");
    assert!(row["tests"].to_string().contains("more than 2 processes"));
    assert!(
        row["attention"]
            .to_string()
            .contains("`[limits] processes`")
    );

    for (processes, reference) in [(1, FORKS), (2, three)] {
        let said = grade(&course(processes, reference, &[("ana", plain)]), "test").stderr;
        assert!(said.contains("`[limits] processes`"), "{said}");
    }
}

#[test]
fn a_tests_script_can_be_run() {
    let runs = r#"int main(void) { execl("bin/two", "two", NULL); }"#;
    let site = course(2, runs, &[("ana", runs)]);
    site.write("course/two/tests/1.files/bin/two", "#!/bin/sh\necho 2\n");
    assert_eq!(grade(&site, "test").row("ana")["score"], 100.0);
}

#[test]
fn check_finds_races_and_a_childs_faults() {
    let overruns = r#"int main(void) { char *p = malloc(1); if (fork() == 0)
        return p[1]; wait(0); puts("2"); }"#;
    let locks = r#"int n; mtx_t m; void *add(void *unused) { mtx_lock(&m); n++; mtx_unlock(&m); return 0; }
        int main(void) { pthread_t t; mtx_init(&m, mtx_plain); pthread_create(&t, 0, add, 0); add(0);
        pthread_join(t, 0); puts("2"); }"#;
    let submissions = [("races", RACES), ("overruns", overruns), ("locks", locks)];
    let site = course(2, FORKS, &submissions);
    let graded = grade(&site, "test,check,proof");
    assert_eq!(findings(&graded, "races"), ["data_race 7"]);
    assert_eq!(graded.row("races")["score"], 90.0);
    assert_eq!(findings(&graded, "overruns"), ["out_of_bounds 8"]);
    let locks = graded.row("locks");
    assert!(
        locks["check"]
            .to_string()
            .contains("races were not checked")
    );
    assert!(locks["proof"]["status"] == "unknown" && locks["score"] == 100.0);
    site.succeed("recheck course out");
}

#[test]
fn a_race_that_the_reference_has_is_a_warning() {
    let graded = grade(&course(2, RACES, &[("ana", RACES)]), "check");
    let check = &graded.row("ana")["check"];
    assert!(check["status"] == "clean" && check["warnings"][0]["kind"] == "data_race");
}

#[test]
fn unit_tests_are_checked_for_races() {
    let atomic = "void add(void) { static _Atomic int n; n++; }";
    let racy = "void add(void) { static int n; n++; }";
    let site = course(2, atomic, &[("ana", racy), ("bob", atomic)]);
    std::fs::remove_dir_all(site.path("course/two/tests")).unwrap();
    let test = r#"void add(void); static void *work(void *unused) { add(); return 0; }
        void test_add(void) { pthread_t t; pthread_create(&t, 0, work, 0); usleep(9000); add(); pthread_join(t, 0); }"#;
    site.write("course/two/unit/add.c", &format!("{HEADERS}{test}"));
    let graded = grade(&site, "test,check");
    assert_eq!(findings(&graded, "ana"), ["data_race 7"]);
    assert_eq!(graded.row("bob")["score"], 100.0);
}
