//! What the tests and the benchmark run proofmark on.
//!
//! A test starts with a [`Site`], or with a [`Cluster`] if it needs a coordinator. Every process that they start ends
//! when its value is dropped.

mod cluster;
mod grading;
pub mod http;
mod process;
mod redis_server;
mod site;
mod small_disk;

pub use cluster::Cluster;
pub use grading::{Graded, assignment, copy_scores, grade_whole, items};
pub use process::{Process, eventually};
pub use redis_server::{RedisServer, free_address};
pub use site::{Site, binary};
pub use small_disk::{Lack, SmallDisk};

#[track_caller]
pub fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is missing from:\n{text}");
    }
}
