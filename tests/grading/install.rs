//! What comes with an installation: `doctor` on machines that really lack something, the completions
//! and the man pages.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::{Command, Output};

use proofmark_testbed::{Site, assert_holds, binary};
use tempfile::TempDir;

const SECRET: &str = "zq7secret";
/// Leaves no program in reach but `unshare`.
const WITHOUT_GCC: &str = "cp $(command -v unshare) .; hide /usr/bin; PATH=$PWD";

fn text(bytes: &[u8]) -> String {
    String::from_utf8(bytes.to_vec()).unwrap()
}

/// Runs `doctor` in a mount namespace of its own, after a shell has run `damage` there. The
/// arguments are in `$@`, the binary is `$proofmark`, and `hide` empties a file or a folder.
fn doctor(damage: &str) -> Output {
    let folder = TempDir::new().unwrap();
    let script = format!(
        r#"set -e
        hide() {{ if [ -d "$1" ]; then mount -t tmpfs hidden "$1"; else mount --bind /dev/null "$1"; fi; }}
        disk() {{ mkdir disk; mount -t tmpfs -o "$1" disk disk; export TMPDIR="$PWD/disk"; }}
        {damage}
        exec "$proofmark" doctor "$@""#
    );
    let mut unshare = Command::new("unshare");
    if is_root() {
        unshare.args(["--mount", "sh", "-c", &script]);
    } else {
        // Mounting takes a root of our own. proofmark must not be that one, which has no `nobody`.
        let script = script.replace("exec ", "exec unshare --map-user=1 --map-group=1 ");
        unshare.args(["--map-root-user", "--mount", "sh", "-c", &script]);
    }
    let output = unshare
        .current_dir(&folder)
        .env("proofmark", binary())
        .env("PROOFMARK_CACHE_DIR", folder.path().join("cache"))
        .output()
        .expect("the tests of `doctor` need `unshare`");
    assert!(
        !output.stdout.is_empty(),
        "these tests mount, which takes root or user namespaces:\n{}",
        text(&output.stderr)
    );
    output
}

fn is_root() -> bool {
    fs::metadata("/proc/self").unwrap().uid() == 0
}

/// Exactly the needs in `lacking` are errors, and each of `shown` is said, however it is spaced.
#[track_caller]
fn check(damage: &str, lacking: &[&str], shown: &[&str]) {
    let output = doctor(damage);
    let report = text(&output.stdout);
    let errors = report.lines().filter(|line| line.starts_with("error"));
    let errors: Vec<_> = errors.map(|line| line[9..27].trim()).collect();
    assert_eq!(errors, lacking, "{report}");
    let status = i32::from(!lacking.is_empty());
    assert_eq!(output.status.code(), Some(status), "{report}");
    let words = Vec::from_iter(report.split_whitespace()).join(" ");
    assert_holds(&words, shown);
}

#[test]
fn a_machine_that_can_grade_passes() {
    let shown = ["ok Landlock ABI", "ok sanitizers", "ok analysis", "; Z3 "];
    check("", &[], &[&shown[..], &["ok ThreadSanitizer"]].concat());
}

#[test]
fn what_only_several_processes_need_is_a_warning() {
    let shown = ["warning processes", "`ptrace`", "untried ThreadSanitizer"];
    check(&without_system_call("ptrace"), &[], &shown);
    let damage = "hide $(gcc -print-file-name=libtsan.so)";
    check(damage, &[], &["warning ThreadSanitizer", "libtsan"]);
}

#[test]
fn one_lack_does_not_hide_the_next() {
    let damage =
        format!("{WITHOUT_GCC}; export TMPDIR=/nowhere PROOFMARK_CACHE_DIR=/dev/null/cache");
    let shown = ["set TMPDIR", "untried sandbox", "another --cache-dir"];
    check(&damage, &["temporary folder", "gcc", "cache"], &shown);
}

#[test]
fn the_sandbox_is_tried_without_gcc() {
    let shown = ["ok sandbox", "ok own binary", "`gcc`", "untried sanitizers"];
    check(WITHOUT_GCC, &["gcc"], &shown);
}

/// Starts proofmark as on a kernel that was built without this system call.
fn without_system_call(name: &str) -> String {
    let source = r#"
        #include <errno.h>
        #include <linux/filter.h>
        #include <linux/seccomp.h>
        #include <sys/prctl.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        int main(int count, char **words) {
            struct sock_filter rules[] = {
                BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, MISSING, 0, 1),
                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
            };
            struct sock_fprog filter = {4, rules};
            return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
                || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)
                || execv(PROOFMARK, words);
        }"#;
    format!(
        r#"echo '{source}' | gcc -x c - -DMISSING=SYS_{name} -DPROOFMARK="\"$proofmark\"" -o older
        proofmark=./older"#
    )
}

#[test]
fn the_kernel_needs_landlock_and_seccomp() {
    let damage = without_system_call("landlock_create_ruleset");
    check(&damage, &["Landlock"], &["`lsm=`", "ok gcc"]);
    let damage = without_system_call("seccomp");
    check(&damage, &["sandbox"], &["CONFIG_SECCOMP_FILTER"]);
}

#[test]
fn a_temporary_folder_needs_room_and_must_allow_programs() {
    check("disk size=1m", &["temporary folder"], &["is full"]);
    check("disk size=1g,noexec", &["temporary folder"], &["noexec"]);
}

#[test]
fn missing_headers_are_named() {
    check("hide /usr/include", &["C library"], &["libc6-dev"]);
}

#[test]
fn each_sanitizer_runtime_is_needed() {
    for library in ["libasan.so", "libubsan.so"] {
        let damage = format!("hide $(gcc -print-file-name={library})");
        check(&damage, &["sanitizers"], &["libubsan", "untried analysis"]);
    }
}

#[test]
fn without_clang_only_its_assignments_are_refused() {
    let output = doctor(
        r#"for name in a b; do
            mkdir -p course/$name/submissions
            echo 'int main(void) { return 0; }' | tee course/$name/reference.c >course/$name/submissions/ana.c
        done
        echo 'build.compiler = "clang"' >course/b/assignment.toml
        hide "$(readlink -f "$(command -v clang)")"
        (exec "$proofmark" grade course --out out --jobs test 2>&1) || cat out/results.jsonl"#,
    );
    let said = Vec::from_iter(text(&output.stdout).split_whitespace()).join(" ");
    let scores = [
        r#""assignment":"a","submission":"ana","score":100.0"#,
        r#""assignment":"b","submission":"ana","score":null"#,
    ];
    assert_holds(&said, &scores);
    assert_holds(
        &said,
        &[
            "warning clang",
            "lacks what `[build]` asks for",
            "install clang",
        ],
    );
    assert!(output.status.success(), "{said}");
}

#[test]
fn without_the_sanitizers_nobody_gets_a_verdict_that_lacks_them() {
    let output = doctor(
        r#"run() { (exec "$proofmark" "$@"); }
        mkdir -p a/submissions
        echo 'int main(void) { return 0; }' | tee a/reference.c >a/submissions/ana.c
        run grade a --out out --jobs check >&2
        hide $(gcc -print-file-name=libasan.so)
        echo 'int main(void) { return 1; }' >a/submissions/bob.c
        run grade a --out out --jobs check >&2
        tail -n 1 out/results.jsonl
        run worker --jobs check --coordinator none:// 2>&1 || echo refused"#,
    );
    let said = text(&output.stdout);
    let row: serde_json::Value = serde_json::from_str(said.lines().next().unwrap()).unwrap();
    assert!(
        row["check"]["status"] == "internal_error" && row["score"].is_null(),
        "{row}"
    );
    assert!(
        said.contains("error: gcc cannot build with the sanitizers") && said.contains("refused"),
        "{said}"
    );
}

#[test]
fn sanitizers_that_build_must_also_run() {
    check("ulimit -S -v 8000000", &["sanitizers"], &["`ulimit -v`"]);
}

#[test]
fn a_slower_linker_and_little_memory_are_only_warnings() {
    let damage = "if gold=$(command -v ld.gold); then hide $gold; fi; set -- --slots 1000000";
    check(damage, &[], &["warning linker", "warning memory"]);
}

/// Only root runs its children as another user.
#[test]
fn a_binary_that_only_its_owner_may_execute_fails_under_root() {
    let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let copy = folder.path().join("proofmark");
    // Copied by a child, since a file that one of our threads holds open cannot be executed.
    let copied = Command::new("cp").arg(binary()).arg(&copy).status();
    assert!(copied.unwrap().success());
    fs::set_permissions(&copy, Permissions::from_mode(0o700)).unwrap();
    let damage = format!("proofmark='{}'", copy.display());
    if is_root() {
        check(
            &damage,
            &["own binary"],
            &["chmod a+rx", "untried analysis"],
        );
    } else {
        check(&damage, &[], &["ok own binary"]);
    }
}

/// With a value in each variable that holds a secret.
fn proofmark(arguments: &[&str], site: &Site) -> String {
    let names = "REDIS REDIS_PASSWORD TOKEN WORKER_TOKEN COURSE_TOKENS".split(' ');
    let output = site
        .command()
        .args(arguments)
        .envs(names.map(|name| (format!("PROOFMARK_{name}"), SECRET)))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    text(&output.stdout)
}

#[track_caller]
fn assert_hides(text: &str) {
    assert!(
        !text.contains(SECRET) && !text.contains("__analyse"),
        "{text}"
    );
}

#[test]
fn bash_completes_commands_and_options() {
    let site = Site::new();
    site.write("script", &proofmark(&["completions", "bash"], &site));
    for (line, offered) in [
        ("grade", "grade gradebook"),
        ("grade --sl", "--slots"),
        ("tests gen", "generate"),
        ("completions z", "zsh"),
        ("_", ""),
    ] {
        let call = format!(
            r#"source ./script; COMP_WORDS=(proofmark {line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _proofmark proofmark "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[*]}}""#
        );
        let mut bash = Command::new("bash");
        let output = bash.args(["-c", &call]).current_dir(site.path("")).output();
        let output = output.unwrap();
        assert_eq!(text(&output.stderr), "");
        assert_eq!(text(&output.stdout).trim(), offered);
    }
}

#[test]
fn no_script_holds_a_secret_or_a_hidden_command() {
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = proofmark(&["completions", shell], &Site::new());
        assert!(script.contains("redis-password"), "{shell}");
        assert_hides(&script);
    }
}

#[test]
fn each_shown_command_has_a_man_page() {
    let site = Site::new();
    proofmark(&["man", "man1"], &site);
    let pages = site.path("man1");
    let page = |name: &str| fs::read_to_string(pages.join(format!("{name}.1"))).unwrap();
    let help = proofmark(&["--help"], &site);
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands: Vec<_> = listed
        .map_while(|line| line.split_whitespace().next())
        .filter(|command| *command != "help")
        .collect();
    assert!(commands.contains(&"grade"), "{help}");
    for command in commands {
        assert!(page("proofmark").contains(&format!("proofmark\\-{command}(1)")));
        assert!(page(&format!("proofmark-{command}")).contains(".SH SYNOPSIS"));
    }
    assert!(page("proofmark-tests-generate").contains("proofmark tests generate"));
    assert!(page("proofmark-worker").contains("PROOFMARK_TOKEN"));
    for entry in fs::read_dir(pages).unwrap() {
        assert_hides(&fs::read_to_string(entry.unwrap().path()).unwrap());
    }
}
