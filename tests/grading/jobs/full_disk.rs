//! A full disk is an outage, and no student can make one.

use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;
use std::{env, fs, thread};

use proofmark_model::verdict::{Build, CaseStatus};
use proofmark_model::{BlobError, Blobs, Digest, Files};
use proofmark_plan::{Finished, Job, Subject};
use proofmark_runner::{JobError, Runner};
use proofmark_testbed::{Lack, SmallDisk};
use tempfile::TempDir;

use super::*;

const LACKS: [Lack; 2] = [Lack::Bytes, Lack::Inodes];
const HI: &str = r#"puts("hi");"#;

/// Set in a process that runs one test alone.
const ALONE: &str = "PROOFMARK_TEST_ALONE";

/// Runs the test in a process of its own, whose temporary folder has just the room for a job.
fn on_a_small_disk(name: &str, test: impl FnOnce(&SmallDisk)) {
    if env::var_os(ALONE).is_some() {
        let disk = SmallDisk::new(390);
        tempfile::env::override_temp_dir(disk.path()).unwrap();
        LazyLock::force(&RUNNER);
        return test(&disk);
    }
    let mut again = Command::new(env::current_exe().unwrap());
    again.args(["--exact", &format!("jobs::full_disk::{name}")]);
    let output = again.env(ALONE, "1").output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(said.contains("ok. 1 passed"), "{said}");
}

fn test_job(body: &str) -> Job {
    let mut assignment = assignment(HI);
    assignment.settings.limits.cpu_seconds = 60.0;
    let subject = Subject {
        assignment: stored(&assignment),
        prepared: ready(&assignment).0,
        files: program(body),
    };
    Job::Test { subject, run: true }
}

#[track_caller]
fn assert_outage(ended: Result<Finished, JobError>) {
    let error = ended.unwrap_err();
    assert!(error.is_outage(), "{error}");
    assert_holds(&error.to_string(), &["is full", "TMPDIR"]);
}

#[test]
fn nothing_starts_on_a_full_disk() {
    on_a_small_disk("nothing_starts_on_a_full_disk", |disk| {
        let job = test_job(HI);
        for lack in LACKS {
            let ballast = disk.fill(lack);
            assert!(!RUNNER.has_room());
            assert_outage(RUNNER.run(&job, &*BLOBS));
            assert_holds(&Runner::new().err().unwrap().to_string(), &["is full"]);
            drop(ballast);
            assert!(RUNNER.has_room());
            RUNNER.run(&job, &*BLOBS).unwrap();
        }
    });
}

/// Fills the disk when a job reads its blob of this number.
struct Tripwire<'a> {
    disk: &'a SmallDisk,
    lack: Lack,
    at: usize,
    reads: AtomicUsize,
    ballast: OnceLock<TempDir>,
}

impl Blobs for Tripwire<'_> {
    fn get(&self, digest: Digest) -> Result<Arc<[u8]>, BlobError> {
        if self.reads.fetch_add(1, SeqCst) == self.at {
            self.ballast.get_or_init(|| self.disk.fill(self.lack));
        }
        BLOBS.get(digest)
    }

    fn put(&self, bytes: &[u8]) -> Result<Digest, BlobError> {
        BLOBS.put(bytes)
    }
}

#[test]
fn a_disk_may_fill_at_any_step() {
    on_a_small_disk("a_disk_may_fill_at_any_step", |disk| {
        let prepare = Job::Prepare {
            assignment: stored(&assignment(HI)),
            inputs: false,
        };
        for job in [prepare, test_job(HI)] {
            for lack in LACKS {
                for at in 0.. {
                    let (reads, ballast) = Default::default();
                    let blobs = Tripwire {
                        disk,
                        lack,
                        at,
                        reads,
                        ballast,
                    };
                    let ended = RUNNER.run(&job, &blobs);
                    if blobs.ballast.get().is_none() {
                        assert!(ended.is_ok() && at > 1);
                        break;
                    }
                    assert_outage(ended);
                }
            }
        }
    });
}

fn a_folder_holds(disk: &Path, name: &str) -> bool {
    let mut folders = fs::read_dir(disk).unwrap().flatten();
    folders.any(|folder| folder.path().join(name).exists())
}

#[test]
fn a_disk_may_be_full_for_part_of_a_run() {
    on_a_small_disk("a_disk_may_be_full_for_part_of_a_run", |disk| {
        // It meets the full disk, waits until that has passed, and ends with the wrong output.
        let job = test_job(
            r#"int usleep(unsigned);
            fclose(fopen("waiting", "w"));
            FILE *file;
            while ((file = fopen("note", "w")) && fputs("x", file) >= 0 && !fclose(file)) {
                remove("note");
                usleep(100000);
            }
            usleep(3000000);
            remove("waiting");
            usleep(1000000);"#,
        );
        for lack in LACKS {
            thread::scope(|scope| {
                let running = scope.spawn(|| RUNNER.run(&job, &*BLOBS));
                let wait_until = |waiting| {
                    while a_folder_holds(disk.path(), "waiting") != waiting
                        && !running.is_finished()
                    {
                        thread::sleep(Duration::from_millis(1));
                    }
                };
                wait_until(true);
                let ballast = disk.fill(lack);
                wait_until(false);
                drop(ballast);
                assert_outage(running.join().unwrap());
            });
        }
    });
}

#[test]
fn a_program_that_fills_the_disk_meets_its_own_limit() {
    on_a_small_disk("a_program_that_fills_the_disk_meets_its_own_limit", |_| {
        for (bytes, then) in [
            ("1 << 20", "fclose(file)"),
            ("0", "fclose(file)"),
            ("30 << 20", "remove(name)"),
        ] {
            let body = format!(
                r#"static char block[30 << 20], name[20];
                for (int i = 0;; i++) {{
                    sprintf(name, "%d", i);
                    FILE *file = fopen(name, "w");
                    if (file) {{ fwrite(block, 1, {bytes}, file); {then}; }}
                }}"#
            );
            let case = case(&assignment(HI), program(&body));
            assert_eq!(case.status, CaseStatus::OutputLimit, "{bytes}");
        }
    });
}

#[test]
fn a_job_that_fills_the_disk_in_other_ways_uses_an_attempt() {
    on_a_small_disk(
        "a_job_that_fills_the_disk_in_other_ways_uses_an_attempt",
        |_| {
            let hidden = r#"#include <sys/mman.h>
            static char block[8 << 20];
            for (;;) {
                FILE *file = fopen("hidden", "w+");
                fwrite(block, 1, sizeof block, file);
                mmap(0, 1, PROT_READ, MAP_SHARED, fileno(file), 0);
                fclose(file);
                remove("hidden");
            }"#;
            let with_headers = |count, bytes| {
                let header = blob(vec![b' '; bytes]);
                let headers = (0..count).map(|number| (format!("{number}.h"), header));
                program(HI).into_iter().chain(headers).collect::<Files>()
            };
            for files in [
                program(hidden),
                with_headers(300, 1 << 20),
                with_headers(400, 1 << 20),
                with_headers(6000, 0),
            ] {
                let error = try_grade(&assignment(HI), files).unwrap_err();
                assert!(matches!(error, JobError::FilledDisk), "{error}");
                assert!(!error.is_outage() && RUNNER.has_room());
            }
        },
    );
}

#[test]
fn words_make_no_outage() {
    let grade = |body| try_grade(&assignment(HI), program(body));
    let (build, _) = grade("#error No space left on device").unwrap();
    assert!(matches!(build, Build::Error { .. }));
    let forged = r#"#pragma GCC error "\nld: fatal error: a.out: No space left on device""#;
    assert!(!grade(forged).is_err_and(|error| error.is_outage()));
}
