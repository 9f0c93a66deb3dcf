//! Effort, counted in work and not in time, so that a verdict is the same on an idle and on a loaded machine.

use std::cell::Cell;
use std::rc::Rc;

/// One unit is about a microsecond of a current processor.
const UNITS_PER_SECOND: f64 = 1e6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfBudget;

/// A limit on work. A budget and all its shares count their work on one meter.
#[derive(Clone, Debug)]
pub struct Budget {
    spent: Rc<Cell<u64>>,
    limit: u64,
}

impl Budget {
    pub fn of_seconds(seconds: f64) -> Self {
        Self {
            spent: Rc::default(),
            limit: (seconds * UNITS_PER_SECOND) as u64,
        }
    }

    /// A budget for one attempt, which may use this fraction of what is left.
    pub fn share(&self, fraction: f64) -> Self {
        Self {
            spent: self.spent.clone(),
            limit: self.spent() + (self.left() as f64 * fraction) as u64,
        }
    }

    /// A budget for one attempt, which may use this many units if so many are left.
    pub fn at_most(&self, units: u64) -> Self {
        Self {
            spent: self.spent.clone(),
            limit: self.spent() + self.left().min(units),
        }
    }

    /// A budget of that size on a meter of its own, for work that must not use up an attempt's share.
    pub fn separate(&self, fraction: f64) -> Self {
        Self {
            spent: Rc::default(),
            limit: (self.left() as f64 * fraction) as u64,
        }
    }

    pub fn spent(&self) -> u64 {
        self.spent.get()
    }

    pub fn left(&self) -> u64 {
        self.limit.saturating_sub(self.spent())
    }

    /// Records work that is already done.
    pub fn charge(&self, units: u64) {
        self.spent.set(self.spent().saturating_add(units));
    }

    pub fn spend(&self, units: u64) -> Result<(), OutOfBudget> {
        self.charge(units);
        if self.spent() > self.limit {
            Err(OutOfBudget)
        } else {
            Ok(())
        }
    }
}
