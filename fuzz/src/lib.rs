//! What the fuzz targets share. `scripts/fuzz` runs one of them.

use std::fs;

use proofmark_course::{Course, LoadError};
use proofmark_model::MemoryBlobs;

/// Makes a `fn(&[u8])` the program's entry point.
///
/// Under `cargo fuzz`, libFuzzer calls the function. Any other build calls it on each file that the command line names,
/// so that the targets are linted with the rest of the workspace and need no C++ compiler for that.
#[macro_export]
macro_rules! target {
    ($check:ident) => {
        #[cfg(fuzzing)]
        libfuzzer_sys::fuzz_target!(|bytes: &[u8]| $check(bytes));

        #[cfg(not(fuzzing))]
        fn main() {
            for path in std::env::args_os().skip(1) {
                $check(&std::fs::read(path).unwrap());
            }
        }
    };
}

/// Loads a course that has the assignment `sum`, its reference, and these files. The parsers of `course` are private, and
/// this is the way to them.
pub fn load(files: &[(&str, &[u8])]) -> Result<Course, LoadError> {
    let root = tempfile::tempdir().unwrap();
    for (name, bytes) in [("sum/reference.c", PROGRAM)].iter().chain(files) {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    proofmark_course::load(root.path(), &MemoryBlobs::default(), true)
}

pub const PROGRAM: &[u8] = b"int main(void) { return 0; }\n";

/// Settings under which every time of handing in is read.
pub const LATE: &[u8] = b"[late]\ndue = 2030-01-31T23:59:00Z\npercent_per_day = 10\n";
