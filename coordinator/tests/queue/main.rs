//! The queue on a real Redis.

mod barrier;
mod batches;
mod faults;
mod leases;
mod retention;
mod rig;
mod sharing;
mod toolchains;
