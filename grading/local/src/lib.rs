//! The work that runs on this machine, with no server: a batch on a pool of threads with its cache on disk, and the
//! commands that use the runner directly.

pub mod authoring;
mod batch;
pub mod bench;
pub mod cache;
pub mod memory;
pub mod pair;
mod pool;
pub mod recheck;

pub use batch::{grade, run_quietly};
pub use pool::slots_or_cpus;
