//! A worker with another gcc joins, and is for a while the only one that can work.

use std::env;
use std::process::Command;

use proofmark_testbed::{Site, eventually};

use crate::chaos::night::{Held, Night};
use crate::chaos::servers::Server;

const VERSION: &str = "(Another) 99.0.0";

/// The system's gcc under another version. A script cannot run in the sandbox.
const WRAPPER: &str = r#"#include <stdio.h>
#include <string.h>
#include <unistd.h>
int main(int argc, char **argv) {
    if (argc > 1 && !strcmp(argv[1], "--version")) return puts("gcc " VERSION) < 0;
    argv[0] = "/usr/bin/gcc";
    return execv(argv[0], argv);
}
"#;

/// Gives a `PATH` that finds it first.
fn install(site: &Site) -> String {
    site.write(
        "another/bin/gcc.c",
        &format!("#define VERSION {VERSION:?}\n{WRAPPER}"),
    );
    let (folder, mut gcc) = (site.path("another/bin"), Command::new("gcc"));
    gcc.args(["gcc.c", "-o", "gcc"]).current_dir(&folder);
    assert!(gcc.status().unwrap().success());
    format!("{}:{}", folder.display(), env::var("PATH").unwrap())
}

/// Each row names its tools, so one from the stranger would differ from the undisturbed one.
pub fn another_gcc(night: &mut Night, number: usize) {
    let Held { batch, gate, .. } = night.hold(number);
    let path = ("PATH", install(&night.site));
    // With the most slots, it gets the next batch.
    let mut stranger = Server::spawn(&mut night.site, "worker --slots 40", &[path]);
    let is_listed = || night.site.succeed("status").contains(VERSION);
    let signal_the_others = |name| {
        for worker in &night.workers {
            worker.server.process.signal(name);
        }
    };
    eventually("the stranger is listed", is_listed);
    signal_the_others("STOP");
    eventually("their jobs are queued again", || {
        night.coordinators[0].metric("proofmark_jobs_running") == 0.0
    });
    gate.open(&night.site);

    let own = night.site.succeed(&format!("submit {}", gate.selection()));
    let tools = Vec::from_iter(
        night
            .export(own.trim())
            .iter()
            .map(|row| row["provenance"]["tools"].to_string()),
    );
    assert!(
        tools.len() == 2 && tools.iter().all(|tools| tools.contains(VERSION)),
        "{tools:?}"
    );
    assert!(!night.has_finished(&batch));

    signal_the_others("CONT");
    stranger.stop();
    assert!(stranger.has_logged(&[own.trim()]) && !stranger.has_logged(&[&batch]));
    eventually("the stranger has gone", || !is_listed());
}
