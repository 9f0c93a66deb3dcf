//! Hashes the sources that can change a verdict, so that a cache never outlives the code that filled it.

use std::error::Error;
use std::fs;

const CRATES: [&str; 15] = [
    "analysis",
    "checker",
    "course",
    "ctd",
    "function",
    "interp",
    "ir",
    "model",
    "plan",
    "product",
    "runner",
    "sandbox",
    "shape",
    "similarity",
    "symbolic",
];

fn main() -> Result<(), Box<dyn Error>> {
    let mut hasher = blake3::Hasher::new();
    for name in CRATES {
        let folder = format!("../{name}/src");
        println!("cargo::rerun-if-changed={folder}");
        for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
            let entry = entry?;
            if entry.file_type().is_file() {
                hasher.update(&fs::read(entry.path())?);
            }
        }
    }
    println!(
        "cargo::rustc-env=PROOFMARK_BUILD={}",
        &hasher.finalize().to_hex()[..16]
    );
    Ok(())
}
