//! The reasons why an attempt at a proof fails.

use proofmark_ir::Unsupported;
use proofmark_smt::OutOfBudget;
use proofmark_symbolic::Cause;

#[derive(Clone, Debug, PartialEq)]
pub enum Rejection {
    /// Symbolic execution raised an alarm, which may be spurious.
    Alarm(Cause),
    /// The two programs differ on this input when they are run, or the submission does not end on it.
    Input(proofmark_model::Input),
    /// The certificate holds on every valid input on which the submission ends without a signed overflow, but it does
    /// not rule out such an overflow. That is a bounded result, and not a proof.
    MayOverflow,
    Incomplete(&'static str),
    OutOfBudget,
}

impl From<OutOfBudget> for Rejection {
    fn from(_: OutOfBudget) -> Self {
        Self::OutOfBudget
    }
}

impl From<Unsupported> for Rejection {
    fn from(cause: Unsupported) -> Self {
        Self::Alarm(Cause::Unsupported(cause))
    }
}

impl Rejection {
    pub const NO_INVARIANT: Self = Self::Incomplete("a node has no invariant");
    pub const MAY_NOT_END: Self = Self::Incomplete("a loop of the submission may not end");

    pub fn unsupported(cause: String) -> Self {
        Unsupported::from(cause).into()
    }
}
