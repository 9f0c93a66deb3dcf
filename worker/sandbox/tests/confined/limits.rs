//! How runs end.

use std::thread;

use super::*;

#[track_caller]
fn check(body: &str, limits: Limits, expected: Ending) {
    assert_eq!(
        Program::new(body).run(Profile::Program, limits).ending,
        expected
    );
}

#[test]
fn exits_and_signals_are_told_apart() {
    check("return 139;", LIMITS, Ending::Exited(139));
    check(
        "*(volatile int *)0 = 1;",
        LIMITS,
        Ending::Signalled(libc::SIGSEGV),
    );
    check("abort();", LIMITS, Ending::Signalled(libc::SIGABRT));
}

#[test]
fn a_fraction_of_a_second_is_a_limit() {
    let limits = Limits {
        cpu: Duration::from_millis(100),
        ..LIMITS
    };
    check(
        "while (clock() < CLOCKS_PER_SEC / 5);",
        limits,
        Ending::Timeout,
    );
    check(
        "signal(SIGXCPU, SIG_IGN); for (;;);",
        limits,
        Ending::Timeout,
    );
}

#[test]
fn waiting_costs_no_cpu_time() {
    let limits = Limits {
        cpu: Duration::from_millis(200),
        ..LIMITS
    };
    check("usleep(500000);", limits, Ending::Exited(0));
}

#[test]
fn sleepers_end() {
    let limits = Limits {
        cpu: Duration::from_secs(1),
        ..LIMITS
    };
    let sleepers = [
        "pause();",
        "raise(SIGSTOP);",
        r#"for (;;) { write(1, ".", 1); usleep(5000); }"#,
    ];
    thread::scope(|scope| {
        for body in sleepers {
            scope.spawn(move || check(body, limits, Ending::Idle));
        }
    });
}

#[test]
fn memory_is_refused_past_the_limit() {
    check("return !malloc(60 << 20);", LIMITS, Ending::Exited(0));
    check("return !malloc(80 << 20);", LIMITS, Ending::Exited(1));
    check("return 1 + main(argc, argv, env);", LIMITS, Ending::Memory);
}

#[test]
fn resident_memory_is_watched_where_address_space_is_free() {
    let hoarder = Program::new("memset(malloc(100 << 20), 1, 100 << 20); for (;;);");
    assert_eq!(
        hoarder.run(Profile::Sanitized, LIMITS).ending,
        Ending::Memory
    );
    assert_eq!(
        hoarder.run(Profile::Analysis, LIMITS).ending,
        Ending::Memory
    );
}

#[test]
fn output_may_reach_the_limit_but_not_pass_it() {
    let limits = Limits {
        output_bytes: 4,
        ..LIMITS
    };
    check(r#"printf("1234");"#, limits, Ending::Exited(0));
    check(r#"printf("12345");"#, limits, Ending::OutputLimit);
    let run = Program::new("for (;;) putchar('y');").run(Profile::Program, limits);
    assert_eq!(
        (run.ending, &run.stdout[..]),
        (Ending::OutputLimit, &b"yyyy"[..])
    );
}

#[test]
fn standard_error_is_cut_without_harm() {
    let run = Program::new("write(2, calloc(4 << 20, 1), 4 << 20);").run(Profile::Program, LIMITS);
    assert_eq!(
        (run.ending, run.stderr.len()),
        (Ending::Exited(0), proofmark_sandbox::STDERR_BYTES)
    );
}

#[test]
fn the_disk_is_limited() {
    let files = |count, bytes| {
        format!(
            r#"char name[9], *zeros = calloc({bytes} + 1, 1);
            for (int i = 0; i < {count}; i++) {{
                sprintf(name, "%d", i);
                int fd = creat(name, 0600);
                write(fd, zeros, {bytes});
                close(fd);
            }}"#
        )
    };
    check(&files(3, 1 << 20), LIMITS, Ending::Exited(0));
    check(&files(1, 5 << 20), LIMITS, Ending::DiskLimit);
    check(&files(5, 1 << 20), LIMITS, Ending::DiskLimit);
    check(&files(1001, 0), LIMITS, Ending::DiskLimit);
    let deleted = r#"for (int i = 0; i < 5; i++) { write(creat("f", 0600), calloc(1 << 20, 1), 1 << 20); unlink("f"); }
        for (;;);"#;
    check(deleted, LIMITS, Ending::DiskLimit);
}

#[test]
fn open_files_are_limited() {
    check(
        "int n = 0; while (dup(0) != -1) n++; return n;",
        LIMITS,
        Ending::Exited(61),
    );
}

#[test]
fn threads_share_one_sandbox() {
    let echo = Program::new("for (int c; (c = getchar()) != EOF;) putchar(c);");
    thread::scope(|scope| {
        for thread in 0..8 {
            let echo = &echo;
            scope.spawn(move || {
                let folder = SANDBOX.folder().unwrap();
                for round in 0..25 {
                    let input = format!("{thread} {round}\n").repeat(round * 1000);
                    let run = echo.run_in(&folder, Profile::Program, LIMITS, input.as_bytes());
                    assert!(run.ending == Ending::Exited(0) && run.stdout == input.as_bytes());
                }
            });
        }
    });
}
