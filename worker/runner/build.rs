//! Hashes the code that can change a job's result. The hash is part of every cache key, so a cached result never
//! outlives the code that computed it.

#[path = "build/code_hash.rs"]
mod code_hash;

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

/// Every crate of `verifier/` counts too.
const CRATES: [&str; 6] = [
    "grading/course",
    "grading/model",
    "grading/plan",
    "grading/similarity",
    "worker/runner",
    "worker/sandbox",
];

fn main() -> Result<(), Box<dyn Error>> {
    let root = Path::new("../..");
    let mut crates: Vec<PathBuf> = CRATES.map(|name| root.join(name)).into();
    for entry in fs::read_dir(root.join("verifier"))? {
        crates.push(entry?.path());
    }
    crates.retain(|folder| folder.is_dir());
    crates.sort();

    let mut hasher = blake3::Hasher::new();
    let sources = crates.iter().map(|folder| folder.join("src"));
    for source in sources.chain([root.join("Cargo.lock")]) {
        println!("cargo::rerun-if-changed={}", source.display());
        for entry in WalkDir::new(source).sort_by_file_name() {
            let path = entry?.into_path();
            if path.extension().is_some_and(|extension| extension == "rs") {
                hasher.update(code_hash::without_comments(&fs::read_to_string(path)?).as_bytes());
            } else if path.is_file() {
                hasher.update(&fs::read(path)?);
            }
        }
    }
    println!(
        "cargo::rustc-env=PROOFMARK_BUILD={}",
        &hasher.finalize().to_hex()[..16]
    );
    Ok(())
}
