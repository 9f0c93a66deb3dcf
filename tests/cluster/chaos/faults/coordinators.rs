//! Coordinators are killed, and started again.

use proofmark_testbed::eventually;
use rand::seq::IndexedRandom;

use crate::chaos::night::{COORDINATORS, Held, Night};

/// The batch finishes without it.
pub fn one_killed(night: &mut Night, number: usize) {
    let Held { batch, gate, .. } = night.hold(number);
    let mut in_use = Vec::from_iter(0..COORDINATORS);
    in_use.retain(|&place| night.balancer.connections(place) > 0);
    let victim = *in_use.choose(&mut night.random).unwrap();
    night.kill_coordinator(victim);
    gate.open(&night.site);
    night.wait_for(&batch);
    night.restart_coordinator(victim);
}

/// The job ends while nobody can take its result.
pub fn all_killed(night: &mut Night, number: usize) {
    let Held { gate, worker, .. } = night.hold(number);
    (0..COORDINATORS).for_each(|place| night.kill_coordinator(place));
    gate.open(&night.site);
    night.workers[worker].server.wait_until_ready(false);
    eventually("the job has ended", || {
        night.find_worker_at(gate, None).is_none()
    });
    (0..COORDINATORS).for_each(|place| night.restart_coordinator(place));
}
