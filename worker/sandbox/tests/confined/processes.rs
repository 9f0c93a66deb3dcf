//! Which processes may start, and that none is left.

use std::{env, fs, thread};

use super::*;

/// A program that writes its id and its child's id (its own again, if it cannot fork) to the file
/// `ids`.
const FAMILY: &str = r#"int child = fork();
    if (child == 0) { setsid(); sleep(600); return 0; }
    FILE *ids = fopen("new", "w");
    fprintf(ids, "%d %d", getpid(), child > 0 ? child : getpid());
    fclose(ids);
    rename("new", "ids");"#;

/// Waits for a condition that must come true.
#[track_caller]
fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let seen = (0..6000).find_map(|_| {
        thread::sleep(Duration::from_millis(10));
        look()
    });
    seen.expect("it never happened")
}

fn await_deaths(ids: &str) {
    for id in ids.split(' ') {
        let alive = || {
            fs::read_to_string(format!("/proc/{id}/stat"))
                .is_ok_and(|state| !state.contains(") Z "))
        };
        eventually(|| (!alive()).then_some(()));
    }
}

#[test]
fn a_program_starts_no_other() {
    let run = Program::new(r#"printf("%d %d", fork(), system("echo started") != 0);"#)
        .run(Profile::Program, LIMITS);
    assert_eq!(
        (run.ending, &run.stdout[..]),
        (Ending::Exited(0), &b"-1 1"[..])
    );
}

#[test]
fn a_compilers_children_end_with_it() {
    let folder = SANDBOX.folder().unwrap();
    Program::new(FAMILY).run_in(&folder, Profile::Compiler, LIMITS, b"");
    await_deaths(&fs::read_to_string(folder.path().join("ids")).unwrap());
}

#[test]
fn nothing_outlives_a_killed_grader() {
    const ROLE: &str = "SANDBOX_TEST_PROFILE";
    if let Ok(role) = env::var(ROLE) {
        let profile = if role == "compiler" {
            Profile::Compiler
        } else {
            Profile::Program
        };
        let limits = Limits {
            cpu: Duration::from_secs(600),
            processes: if role == "tree" { 2 } else { 1 },
            ..LIMITS
        };
        Program::new(&format!("{FAMILY} sleep(600);")).run(profile, limits);
        return;
    }
    for role in ["compiler", "program", "tree"] {
        let scratch = SANDBOX.folder().unwrap();
        let mut grader = process::Command::new("/proc/self/exe")
            .args(["--exact", "processes::nothing_outlives_a_killed_grader"])
            .env(ROLE, role)
            .env("TMPDIR", scratch.path())
            .stdout(process::Stdio::null())
            .spawn()
            .unwrap();
        let ids = eventually(|| {
            let mut folders = fs::read_dir(scratch.path()).unwrap().flatten();
            folders.find_map(|folder| fs::read_to_string(folder.path().join("ids")).ok())
        });
        grader.kill().unwrap();
        grader.wait().unwrap();
        await_deaths(&ids);
    }
}

#[test]
fn the_running_binary_starts_again_with_a_large_thread() {
    const NAME: &str = "processes::the_running_binary_starts_again_with_a_large_thread";
    if env::args().next().as_deref() == Some("confined") {
        let large = thread::Builder::new().stack_size(256 << 20);
        large
            .spawn(|| println!("from a large thread"))
            .unwrap()
            .join()
            .unwrap();
        return;
    }
    let command = Command {
        profile: Profile::Analysis,
        executable: &Executable::current().unwrap(),
        argv: &["confined", "--exact", NAME, "--nocapture"].map(String::from),
        folder: &SANDBOX.folder().unwrap(),
        stdin: b"",
        limits: LIMITS,
    };
    let run = SANDBOX.run(&command).unwrap();
    assert_eq!(
        run.ending,
        Ending::Exited(0),
        "{}",
        String::from_utf8_lossy(&run.stderr)
    );
    assert!(String::from_utf8_lossy(&run.stdout).contains("from a large thread"));
}
