//! The real binary as coordinator, workers and clients, on a Redis of the test's own.

mod access;
mod batches;
mod chaos;
mod dashboards;
mod platform;
mod released;
mod tls;
mod worker_loop;

use proofmark_testbed::Site;
use serde_json::Value;

const SUM: &str = "#include <stdio.h>\n\
    int main(void) { int a, b; scanf(\"%d %d\", &a, &b); printf(\"%d\\n\", a + b); return 0; }\n";

/// Writes `course/`, in which `endless` submissions each hold a worker until their limit.
fn write_course(site: &Site, endless: usize) {
    let write = |path: &str, text: &str| site.write(&format!("course/sum/{path}"), text);
    write("assignment.toml", "[limits]\ncpu_seconds = 1\n");
    write("input.ctd", "INT(0, 99) SPACE INT(0, 99) NEWLINE\n");
    write("reference.c", SUM);
    write("tests/1.in", "2 2\n");
    write("submissions/ana.c", SUM);
    write("submissions/bob.c", SUM);
    write("submissions/carla.c", &SUM.replace('+', "*"));
    write("submissions/dan.c", &SUM.replace('+', "-"));
    write("submissions/eve.c", "int main( {");
    write("submissions/finn/notes.txt", "no source");
    for number in 0..endless {
        let source = format!("int main(void) {{ for (volatile int i = {number};;) i = i; }}\n");
        write(&format!("submissions/slow{number}.c"), &source);
    }
}

/// The rows in the folder `out`, of which none may have an internal error.
fn rows(site: &Site, out: &str) -> Vec<Value> {
    let text = site.read(&format!("{out}/results.jsonl"));
    assert!(!text.contains("internal_error"), "{text}");
    site.rows(out)
}
