//! The queue on a real Redis.

mod barrier;
mod batches;
mod bench;
mod faults;
mod leases;
mod redis_server;
