//! Compiles the .proto files, with no `protoc`.

use std::path::Path;
use std::{env, fs};

use protox::Compiler;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    let files = ["blobs", "batches", "cluster", "work"];
    let mut compiler = Compiler::new(["proto"])?;
    compiler.include_source_info(true);
    compiler.open_files(files.map(|name| format!("proofmark/v1/{name}.proto")))?;
    let descriptors = Path::new(&env::var("OUT_DIR")?).join("descriptors.bin");
    fs::write(descriptors, compiler.encode_file_descriptor_set())?;
    tonic_prost_build::configure().compile_fds(compiler.file_descriptor_set())?;
    Ok(())
}
