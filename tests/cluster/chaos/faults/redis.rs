//! Redis dies, or runs out of memory or of disk.

use proofmark_testbed::{Lack, eventually};

use crate::chaos::courses::Gate;
use crate::chaos::night::{Held, Night};

pub fn killed(night: &mut Night, number: usize) {
    let Held { gate, .. } = night.hold(number);
    night.redis.kill();
    gate.open(&night.site);
    restart(night, gate);
}

/// New batches are refused, and accepted ones go on to their end.
pub fn out_of_memory(night: &mut Night, number: usize) {
    let Held { batch, gate, .. } = night.hold(number);
    limit_memory(night, 1);
    night
        .site
        .refuse(&format!("submit {}", gate.selection()), "Redis is full");
    gate.open(&night.site);
    night.wait_for(&batch);
    night.finish_demo();
    limit_memory(night, 0);
}

/// 0 is no limit.
fn limit_memory(night: &Night, bytes: u64) {
    let mut redis = redis::Client::open(night.redis.url()).unwrap();
    let setting = redis::cmd("CONFIG")
        .arg("SET")
        .arg("maxmemory")
        .arg(bytes)
        .exec(&mut redis);
    setting.unwrap();
}

/// Under `appendfsync always`, Redis ends rather than confirm a write that it cannot keep.
pub fn out_of_disk(night: &mut Night, number: usize) {
    let Held { gate, .. } = night.hold(number);
    let ballast = night.redis_disk.fill(Lack::Bytes);
    gate.open(&night.site);
    eventually("Redis gives up", || night.redis.has_ended());
    let log = night.redis.log();
    assert!(log.contains("Can't recover from AOF write error"), "{log}");
    drop(ballast);
    restart(night, gate);
}

/// Once the job's result is waiting for it.
fn restart(night: &mut Night, gate: Gate) {
    night.wait_for_coordinators(false);
    eventually("the job has ended", || {
        night.find_worker_at(gate, None).is_none()
    });
    night.redis.restart();
    night.wait_for_coordinators(true);
}
