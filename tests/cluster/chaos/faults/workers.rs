//! Faults of the worker that runs the job at the gate.

use proofmark_testbed::{Lack, eventually};
use rand::seq::IndexedRandom;

use crate::chaos::night::{EXPIRIES, Held, LATE_RESULTS, Night, RELEASES};
use crate::chaos::proxy::Link;
use crate::chaos::servers::Worker;

/// A job runs alone after it has lost two workers, and may then lose three more.
const WORKERS_PER_POISON: usize = 5;

pub fn killed(night: &mut Night, number: usize) {
    let expiries = night.count(EXPIRIES);
    let Held { gate, worker, .. } = night.hold(number);
    night.workers[worker].server.kill();
    night.replace_worker(worker);
    eventually("a lease expires", || night.count(EXPIRIES) > expiries);
    gate.open(&night.site);
}

pub fn frozen(night: &mut Night, number: usize) {
    let signal = |name| move |worker: &Worker| worker.server.process.signal(name);
    comes_back_late(night, number, signal("STOP"), signal("CONT"));
}

pub fn black_holed(night: &mut Night, number: usize) {
    comes_back_late(night, number, link(Link::BlackHole), link(Link::Sound));
}

pub fn reset(night: &mut Night, number: usize) {
    comes_back_late(night, number, link(Link::Resetting), link(Link::Sound));
}

fn link(state: Link) -> impl Fn(&Worker) {
    move |worker| worker.link.set(state)
}

/// The worker is away until another has its job, and then both bring a result.
fn comes_back_late(
    night: &mut Night,
    number: usize,
    leave: impl Fn(&Worker),
    come_back: impl Fn(&Worker),
) {
    let (expiries, late) = (night.count(EXPIRIES), night.count(LATE_RESULTS));
    let Held {
        batch,
        gate,
        worker,
    } = night.hold(number);
    leave(&night.workers[worker]);
    night.worker_at(gate, Some(worker));
    gate.open(&night.site);
    come_back(&night.workers[worker]);
    eventually("the late result is dropped", || {
        let mut workers = night.workers.iter();
        workers.any(|worker| worker.server.has_logged(&[&batch, "result is dropped"]))
    });
    assert!(night.count(EXPIRIES) > expiries && night.count(LATE_RESULTS) > late);
}

pub fn drained(night: &mut Night, number: usize) {
    let Held {
        batch,
        gate,
        worker,
    } = night.hold(number);
    let Worker { server, disk, .. } = &mut night.workers[worker];
    server.process.signal("TERM");
    server.wait_until_ready(false);
    assert!(gate.holds_a_job_in(disk.path()));
    gate.open(&night.site);
    server.ends_well();
    assert!(server.has_logged(&[&batch, "test", "\"ran\""]));
    night.replace_worker(worker);
}

pub fn out_of_disk(night: &mut Night, number: usize) {
    let releases = night.count(RELEASES);
    let Held {
        batch,
        gate,
        worker,
    } = night.hold(number);
    let lack = *[Lack::Bytes, Lack::Inodes]
        .choose(&mut night.random)
        .unwrap();
    let Worker { server, disk, .. } = &night.workers[worker];
    let ballast = disk.fill(lack);
    gate.open(&night.site);
    eventually("the job meets the full disk", || {
        server.has_logged(&[&batch, "is full"])
    });
    eventually("it is handed back", || night.count(RELEASES) > releases);
    server.wait_until_ready(false);
    night.wait_for(&batch);
    drop(ballast);
    server.wait_until_ready(true);
}

/// The gate stays closed, and each worker whose job reaches it dies.
pub fn poisoned(night: &mut Night, number: usize) {
    let (Held { batch, gate, .. }, _submit) = night.hold_with(number, "");
    let mut killed = 0;
    eventually("the cluster gives the job up", || {
        if let Some(worker) = night.find_worker_at(gate, None) {
            night.workers[worker].server.kill();
            night.replace_worker(worker);
            killed += 1;
        }
        // A loss goes uncounted if a starved coordinator cannot vouch for its own service.
        assert!(killed <= 4 * WORKERS_PER_POISON);
        night.has_finished(&batch)
    });
    println!("it killed {killed} workers");
    let found = night.export(&batch);
    night.ledger.check_poisoned(gate, found);
}
