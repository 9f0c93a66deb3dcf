//! The rows of an undisturbed `grade`, and the comparison of a batch's rows with them.

use proofmark_testbed::Site;
use serde_json::Value;

use super::courses::{DEMO, Gate, WAITER};

pub struct Ledger {
    undisturbed: Vec<Value>,
    pub batches: usize,
    pub rows: usize,
    pub internal_errors: usize,
}

impl Ledger {
    pub fn open(site: &Site) -> Self {
        site.succeed(&format!("grade {DEMO} --out undisturbed/demo"));
        site.succeed("grade gated --jobs test --out undisturbed/gated");
        let [demo, gated] = ["undisturbed/demo", "undisturbed/gated"].map(|out| site.rows(out));
        assert!(gated.iter().all(|row| row["score"] == 100.0), "{gated:?}");
        assert!(demo.iter().all(|row| row["score"].is_number()), "{demo:?}");
        Self {
            undisturbed: [demo, gated].concat(),
            batches: 0,
            rows: 0,
            internal_errors: 0,
        }
    }

    fn expected(&self, assignment: &str) -> Vec<Value> {
        let all = self.undisturbed.iter();
        let rows = Vec::from_iter(all.filter(|row| row["assignment"] == assignment).cloned());
        assert!(rows.len() > 1);
        rows
    }

    pub fn check(&mut self, assignment: &str, found: &[Value]) {
        assert_eq!(found, self.expected(assignment));
        self.batches += 1;
        self.rows += found.len();
    }

    /// As `check`, but the job at the gate never ended.
    pub fn check_poisoned(&mut self, gate: Gate, mut found: Vec<Value>) {
        let waiter = |rows: &[Value]| {
            rows.iter()
                .position(|row| row["submission"] == WAITER)
                .unwrap()
        };
        let (expected, at) = (self.expected(&gate.name()), waiter(&found));
        let row = &found[at];
        assert!(
            row["score"].is_null() && row["tests"]["status"] == "internal_error",
            "{row}"
        );
        found[at] = expected[waiter(&expected)].clone();
        self.check(&gate.name(), &found);
        self.internal_errors += 1;
    }
}
