//! What a program can and cannot reach.

use std::fs;
use std::net::TcpListener;
use std::os::fd::AsRawFd;
use std::os::unix::fs::symlink;

use super::*;

#[test]
fn another_folder_is_out_of_reach() {
    let other = SANDBOX.folder().unwrap();
    other.write("answer", b"42").unwrap();
    let body = format!(
        r#"const char *p = {:?};
        printf("%d %d %d %d %d %d %d %d", open(p, O_RDONLY), open(p, O_WRONLY), open(p, 3 | O_TRUNC),
            truncate(p, 0), chmod(p, 0), link(p, "a"), rename(p, "b"), unlink(p));"#,
        other.path().join("answer")
    );
    check_prints(&body, "-1 -1 -1 -1 -1 -1 -1 -1");
    assert_eq!(other.read("answer").unwrap().unwrap(), b"42");
}

#[test]
fn folders_where_a_course_may_lie_are_unreadable() {
    let body = r#"printf("%d %d %d %d", open("/usr/src", O_RDONLY), open("/usr/local/share", O_RDONLY),
        open("/opt", O_RDONLY), open("/usr/share/common-licenses/GPL-3", O_RDONLY));"#;
    check_prints(body, "-1 -1 -1 -1");
}

#[test]
fn the_network_is_out_of_reach() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let body = format!(
        r#"struct sockaddr_in to = {{ AF_INET, htons({}), htonl(INADDR_LOOPBACK) }};
        printf("%d %d", connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&to, sizeof to), socket(AF_UNIX, SOCK_STREAM, 0));"#,
        listener.local_addr().unwrap().port()
    );
    check_prints(&body, "-1 -1");
}

#[test]
fn nothing_of_ours_is_inherited() {
    let body = r#"int open_ones = 0;
        for (int fd = 3; fd < 64; fd++) open_ones += fcntl(fd, F_GETFD) != -1;
        printf("%d %d %d %d", open_ones, getenv("USER") || getenv("CARGO"), geteuid() == 0, kill(getppid(), 0));"#;
    check_prints(body, "0 0 0 -1");
}

#[test]
fn our_files_in_proc_are_out_of_reach() {
    let (pipe, _write_end) = std::io::pipe().unwrap();
    let body = format!(
        r#"printf("%d %d", open("/proc/{0}/cmdline", O_RDONLY), open("/proc/{0}/fd/{1}", O_RDONLY));"#,
        process::id(),
        pipe.as_raw_fd()
    );
    check_prints(&body, "-1 -1");
}

#[test]
fn the_sandbox_works_whichever_descriptors_we_hold() {
    let echo = Program::new("putchar(getchar());");
    let mut held = Vec::new();
    for _ in 0..80 {
        held.push(fs::File::open("/dev/null").unwrap());
        assert_eq!(
            echo.run_in(&SANDBOX.folder().unwrap(), Profile::Program, LIMITS, b"x")
                .stdout,
            b"x"
        );
    }
    Sandbox::new(Path::new("/usr")).unwrap();
}

#[test]
fn its_own_folder_holds_only_plain_files() {
    let body = r#"creat("a", 0600);
        printf("%d %d %d %d", rename("a", "b"), symlink("b", "c"), mkfifo("d", 0600), mkdir("e", 0700));"#;
    check_prints(body, "0 -1 -1 -1");
}

#[test]
fn the_standard_streams_have_their_usual_names() {
    let program =
        Program::new(r#"fputc(fgetc(fopen("/dev/stdin", "r")), fopen("/dev/stdout", "w"));"#);
    let run = program.run_in(&SANDBOX.folder().unwrap(), Profile::Program, LIMITS, b"x");
    assert_eq!(run.stdout, b"x");
}

#[test]
fn a_file_left_without_permissions_is_read() {
    let folder = SANDBOX.folder().unwrap();
    Program::new(r#"write(open("out", O_CREAT | O_WRONLY, 0), "x", 1);"#).run_in(
        &folder,
        Profile::Program,
        LIMITS,
        b"",
    );
    assert_eq!(folder.read("out").unwrap().unwrap(), b"x");
}

#[test]
fn links_and_fifos_are_never_opened() {
    let (folder, other) = (SANDBOX.folder().unwrap(), SANDBOX.folder().unwrap());
    other.write("answer", b"42").unwrap();
    symlink(other.path().join("answer"), folder.path().join("link")).unwrap();
    symlink(other.path(), folder.path().join("folder")).unwrap();
    rustix::fs::mkfifoat(fs::File::open(folder.path()).unwrap(), "fifo", 0o600.into()).unwrap();
    for path in ["link", "folder/answer", "fifo", "absent"] {
        assert_eq!(folder.read(path).unwrap(), None, "{path}");
    }
    for path in ["../outside", "/outside", "a/../../outside"] {
        assert_eq!(
            folder.write(path, b"").unwrap_err().kind(),
            std::io::ErrorKind::InvalidFilename
        );
    }
}

#[test]
fn a_toolchain_folder_that_holds_the_jobs_fails_the_self_test() {
    let prefix = tempfile::tempdir().unwrap();
    symlink(std::env::temp_dir(), prefix.path().join("lib")).unwrap();
    let error = Sandbox::new(prefix.path()).err().unwrap();
    assert!(
        error
            .to_string()
            .contains("read a file in the temporary folder"),
        "{error}"
    );
}
