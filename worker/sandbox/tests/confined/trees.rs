//! Programs that may have several processes and threads. Every runaway here ends by itself if the sandbox fails.

use super::*;

const SEVERAL: Limits = Limits {
    processes: 4,
    ..LIMITS
};

const HELPERS: &str = r#"
    void *nothing(void *unused) { return 0; }
    void *sleeper(void *unused) { sleep(60); return 0; }
    void compute(double seconds) { for (clock_t end = clock() + seconds * CLOCKS_PER_SEC; clock() < end;); }
    void fill(int mib) { memset(malloc(mib << 20), 1, mib << 20); }
    void *busy(void *unused) { compute(0.01); return 0; }
    void *crash(void *at) { *(int *)at = 1; }
    void *replace(void *unused) { usleep(20000); execlp("echo", "echo", "replaced", NULL); }
    pthread_t thread;
    int status;"#;

fn run(body: &str, limits: Limits) -> Run {
    Program::with(HELPERS, body).run(Profile::Program, limits)
}

#[track_caller]
fn check(body: &str, expected: &str) -> Run {
    let run = run(body, SEVERAL);
    let [stdout, stderr] = [&run.stdout, &run.stderr].map(|it| String::from_utf8_lossy(it));
    let seen = (run.ending, &*stdout);
    assert_eq!(seen, (Ending::Exited(0), expected), "{stderr}");
    run
}

#[test]
fn a_program_runs_commands_and_scripts() {
    let body = r##"int script = creat("script", 0755);
        dprintf(script, "#!/bin/sh\ntouch b a && ls | sort -r\n");
        close(script);
        printf("%d", system("./script && cd / && pwd && exit 3") >> 8);"##;
    let run = run(
        body,
        Limits {
            processes: 5,
            ..LIMITS
        },
    );
    assert_eq!(run.stdout, b"script\nb\na\n/\n3");
}

#[test]
fn processes_stop_continue_and_kill_each_other() {
    let body = r#"int child = fork();
        if (child == 0) { sleep(60); return 0; }
        setpgid(child, child);
        kill(child, SIGSTOP);
        waitpid(child, &status, WUNTRACED);
        printf("%d ", WIFSTOPPED(status));
        kill(child, SIGCONT);
        waitpid(child, &status, WCONTINUED);
        printf("%d ", WIFCONTINUED(status));
        kill(-child, SIGTERM);
        waitpid(child, &status, 0);
        printf("%d", WTERMSIG(status));"#;
    check(body, "1 1 15");
}

#[test]
fn any_thread_may_end_the_program_or_replace_it() {
    let body = r#"pthread_create(&thread, 0, sleeper, 0);
        pthread_create(&thread, 0, replace, 0);
        pthread_exit(0);"#;
    check(body, "replaced\n");
    let crash = "pthread_create(&thread, 0, crash, 0); sleep(60);";
    assert_eq!(run(crash, SEVERAL).ending, Ending::Signalled(libc::SIGSEGV));
}

#[test]
fn no_other_process_can_be_signalled_or_joined() {
    let mut other = process::Command::new("sleep");
    if rustix::process::geteuid().is_root() {
        other.uid(65534);
    }
    let mut other = other.arg("60").process_group(0).spawn().unwrap();
    // Signal 0 asks for permission and sends nothing.
    let body = format!(
        r#"int id = {};
        printf("%d %d %d %d %d", kill(id, 0), kill(-id, 0), sigqueue(id, 0, (union sigval){{0}}), tgkill(id, id, 0),
            setpgid(0, id));"#,
        other.id()
    );
    let run = run(&body, SEVERAL);
    other.kill().unwrap();
    other.wait().unwrap();
    assert_eq!(run.stdout, b"-1 -1 -1 -1 -1");
}

#[test]
fn threads_processes_and_zombies_count_together() {
    for start in [
        "pthread_create(&thread, 0, sleeper, 0) == 0",
        "(status = fork()) ? status > 0 : (sleep(60), _exit(0), 0)",
        "(status = fork()) ? status > 0 : (_exit(0), 0)",
    ] {
        let body = format!(
            r#"pthread_create(&thread, 0, sleeper, 0);
            int started = 0;
            for (int i = 0; i < 20; i++) started += ({start});
            printf("%d", started);"#
        );
        assert!(check(&body, "2").refused_process);
    }
}

#[test]
fn what_has_ended_makes_room() {
    let body = r#"int failed = 0;
        pthread_create(&thread, 0, sleeper, 0);
        pthread_create(&thread, 0, sleeper, 0);
        for (int i = 0; i < 50; i++) {
            failed += pthread_create(&thread, 0, nothing, 0) || pthread_join(thread, 0);
            if (fork() == 0) _exit(0);
            failed += wait(0) < 0;
        }
        for (int i = 0; i < 5; i++) failed += pthread_create(&thread, 0, busy, 0) != 0;
        printf("%d", failed);"#;
    assert!(!check(body, "0").refused_process);
}

#[test]
fn cpu_time_is_added_up_even_if_nobody_waits() {
    let body = r#"signal(SIGCHLD, SIG_IGN);
        for (int i = 0; i < 100; i++) {
            if (fork() == 0) { compute(0.003); raise(SIGKILL); }
            wait(0);
        }"#;
    let cpu = Duration::from_millis(200);
    assert_eq!(run(body, Limits { cpu, ..SEVERAL }).ending, Ending::Timeout);
}

#[test]
fn memory_is_added_up_and_shared_pages_count_once() {
    let apart = "fork(); fill(40); sleep(60);";
    assert_eq!(run(apart, SEVERAL).ending, Ending::Memory);
    let shared = r#"fill(40);
        if (fork() == 0) { usleep(50000); return 0; }
        system("echo shared");
        wait(0);"#;
    check(shared, "shared\n");
}

#[test]
fn a_deadlock_is_idle() {
    let body = "pthread_create(&thread, 0, sleeper, 0); pthread_join(thread, 0);";
    let cpu = Duration::from_secs(1);
    assert_eq!(run(body, Limits { cpu, ..SEVERAL }).ending, Ending::Idle);
}

#[test]
fn an_orphan_gets_to_print_and_is_then_killed() {
    for rest in ["sleep(60);", "compute(60);"] {
        let body = format!(
            r#"if (fork() || setsid() < 0 || fork()) return 0;
            compute(0.02);
            dprintf(1, "%d", getpid());
            {rest}"#
        );
        let run = run(&body, SEVERAL);
        assert_eq!(run.ending, Ending::Exited(0));
        let id: u32 = String::from_utf8(run.stdout).unwrap().parse().unwrap();
        let state = std::fs::read_to_string(format!("/proc/{id}/stat"));
        assert!(
            state
                .ok()
                .is_none_or(|it| !it.contains(") R ") && !it.contains(") S "))
        );
    }
}
