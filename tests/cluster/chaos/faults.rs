//! Each fault strikes while a job waits at its gate, shows that it has bitten, and mends what it broke.

mod clients;
mod coordinators;
mod redis;
mod toolchain;
mod workers;

use super::night::Night;

/// Takes the number of its gate.
type Strike = fn(&mut Night, usize);

pub const FAULTS: &[(&str, Strike)] = &[
    ("a worker is killed", workers::killed),
    ("a worker is frozen past its lease", workers::frozen),
    ("a worker's link is a black hole", workers::black_holed),
    ("a worker's connections are reset", workers::reset),
    ("a worker is drained", workers::drained),
    ("a worker's disk is full", workers::out_of_disk),
    ("a job kills each of its workers", workers::poisoned),
    ("a worker has another gcc", toolchain::another_gcc),
    ("one coordinator is killed", coordinators::one_killed),
    ("all coordinators are killed", coordinators::all_killed),
    ("Redis is killed", redis::killed),
    ("Redis's memory is full", redis::out_of_memory),
    ("Redis's disk is full", redis::out_of_disk),
    ("a waiting submit is cut off", clients::cut_off),
    ("a waiting submit is killed", clients::killed),
    ("a client submits twice", clients::submits_twice),
];
