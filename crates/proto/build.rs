//! Compiles the .proto files, with no `protoc`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    let files = ["blobs", "batches", "work"].map(|name| format!("proofmark/v1/{name}.proto"));
    tonic_prost_build::configure().compile_fds(protox::compile(files, ["proto"])?)?;
    Ok(())
}
