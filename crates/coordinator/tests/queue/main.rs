//! The queue on a real Redis.

mod batches;
mod bench;
mod faults;
mod leases;
mod redis_server;
