//! Whatever dies, each submission gets one row, and the same as in an undisturbed run.
//!
//! Real processes grade on a real Redis while faults strike, each kind once. `PROOFMARK_TEST_FAULTS`
//! asks for another number of them, and `PROOFMARK_TEST_SEED` for another order and other pauses.

mod courses;
mod faults;
mod grade;
mod ledger;
mod night;
mod proxy;
mod servers;

use std::env;
use std::time::Instant;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use faults::FAULTS;
use night::Night;

fn setting(name: &str, default: usize) -> usize {
    env::var(name).map_or(default, |text| text.parse().expect(name))
}

#[test]
fn faults_change_no_result() {
    let count = setting("PROOFMARK_TEST_FAULTS", FAULTS.len());
    let seed = setting("PROOFMARK_TEST_SEED", 1);
    let mut random = ChaCha8Rng::seed_from_u64(seed as u64);
    let mut schedule = Vec::new();
    while schedule.len() < count {
        let mut round = FAULTS.to_vec();
        round.shuffle(&mut random);
        schedule.extend(round);
    }

    let began = Instant::now();
    let mut night = Night::begin(count, random);
    for (number, (name, strike)) in schedule.into_iter().take(count).enumerate() {
        println!(
            "{:7.1?} fault {number} of seed {seed}: {name}",
            began.elapsed()
        );
        strike(&mut night, number);
    }
    night.end();
    println!("{count} faults in {:.1?}", began.elapsed());
}
