//! What the cluster grades: a demo assignment again and again, and for each fault one with a gate.
//!
//! A gated program leaves a mark in its folder and waits for as long as a file exists, which the
//! sandbox lets it see. So a fault can strike a job that is certain to be running, on any machine.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use proofmark_testbed::Site;

/// It has jobs of every kind, in both rounds.
pub const DEMO: &str = "hot-days";

/// The submission that waits.
pub const WAITER: &str = "waiter";

const SUM: &str = r#"#include <stdio.h>
int main(void) { int a, b; scanf("%d %d", &a, &b); printf("%d\n", a + b); }
"#;

/// It passes only if it can write a file after the wait.
const WAITING_SUM: &str = r#"#include <stdio.h>
#include <unistd.h>
int main(void) {
    int a, b;
    fclose(fopen(MARK, "w"));
    while (access(GATE, F_OK) == 0) usleep(10000);
    FILE *note = fopen("note", "w");
    if (!note || fputs("note", note) < 0 || fclose(note)) return 1;
    scanf("%d %d", &a, &b);
    printf("%d\n", a + b);
}
"#;

#[derive(Clone, Copy)]
pub struct Gate(pub usize);

impl Gate {
    /// The assignment's name, which is also that of the gate's file and of the mark.
    pub fn name(self) -> String {
        format!("gate{}", self.0)
    }

    /// For `submit`.
    pub fn selection(self) -> String {
        format!("gated/{} --jobs test --no-cache", self.name())
    }

    pub fn close(self, site: &Site) {
        site.write(&self.name(), "");
    }

    pub fn open(self, site: &Site) {
        fs::remove_file(site.path(&self.name())).unwrap();
    }

    /// Whether its program runs under this temporary folder.
    pub fn holds_a_job_in(self, scratch: &Path) -> bool {
        let mut folders = fs::read_dir(scratch).unwrap().flatten();
        folders.any(|folder| folder.path().join(self.name()).exists())
    }
}

/// Writes the demo, and under `gated/` this many assignments, with their gates open.
pub fn write(site: &Site, gates: usize) {
    // Under root, the programs run as `nobody`.
    fs::set_permissions(site.path(""), Permissions::from_mode(0o755)).unwrap();
    let demo = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/demo");
    symlink(demo.join(DEMO), site.path(DEMO)).unwrap();
    for name in (0..gates).map(|number| Gate(number).name()) {
        let write = |path: &str, text: &str| site.write(&format!("gated/{name}/{path}"), text);
        let gate = site.path(&name);
        let waiter = format!("#define MARK {name:?}\n#define GATE {gate:?}\n{WAITING_SUM}");
        // A program may sleep for as long as it may compute.
        write("assignment.toml", "[limits]\ncpu_seconds = 600\n");
        write("reference.c", SUM);
        write("tests/1.in", "2 3\n");
        write("submissions/bystander.c", SUM);
        write(&format!("submissions/{WAITER}.c"), &waiter);
    }
}
