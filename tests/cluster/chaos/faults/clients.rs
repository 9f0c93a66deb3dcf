//! A `submit` loses its connection, dies, or is repeated.

use std::collections::BTreeSet;

use proofmark_testbed::eventually;

use crate::chaos::night::{Held, Night, batch_of};
use crate::chaos::proxy::{Link, Proxy};

/// The batch finishes meanwhile, and the same `submit` comes back for it.
pub fn cut_off(night: &mut Night, number: usize) {
    let (link, out) = (
        Proxy::to(&[night.balancer.address]),
        format!("waited/{number}"),
    );
    let flags = format!("--out {out} --coordinator {}", link.address);
    let (Held { batch, gate, .. }, mut submit) = night.hold_with(number, &flags);
    link.set(Link::Resetting);
    eventually("submit notices", || {
        submit.stderr().contains("waiting for it")
    });
    gate.open(&night.site);
    night.wait_for(&batch);
    link.set(Link::Sound);
    assert!(submit.wait().success(), "{}", submit.stderr());
    night.ledger.check(&gate.name(), &night.site.rows(&out));
}

pub fn killed(night: &mut Night, number: usize) {
    let flags = format!("--out waited/{number}");
    let (Held { batch, gate, .. }, mut submit) = night.hold_with(number, &flags);
    submit.signal("KILL");
    assert_eq!(submit.wait().code(), None);
    gate.open(&night.site);
    night.check_later(&batch, gate);
}

/// One key is one batch, even for two clients at once. Without a key, each has its own.
pub fn submits_twice(night: &mut Night, number: usize) {
    let Held { batch, gate, .. } = night.hold(number);
    let key = format!("--key key{number}");
    let submit = |flags| {
        night
            .site
            .spawn(&format!("submit {} {flags}", gate.selection()))
    };
    let [first, second, keyless] = [&key, &key, ""].map(submit).map(|submit| batch_of(&submit));
    assert_eq!(first, second);
    assert_eq!(BTreeSet::from([&batch, &first, &keyless]).len(), 3);
    gate.open(&night.site);
    night.wait_for(&first);
    assert_eq!(batch_of(&submit(&key)), first);
    night.check_later(&first, gate);
    night.check_later(&keyless, gate);
}
