//! Why a verdict is `bounded` or `unknown`.

use serde::{Deserialize, Serialize};

/// What stood in the way of a proof. A student may read all of it, unlike a `bound` or a `cause`, which may quote the
/// reference.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Obstacle {
    /// Nothing says which inputs are valid.
    NoGrammar,
    /// Tests pass arguments or files that no grammar describes.
    UndescribedInputs,
    /// No valid input could be generated, or no run on one ended.
    NoValidInput,
    /// A construct in the student's own files that the analysis does not follow.
    StudentCode {
        construct: String,
        file: String,
        line: u32,
    },
    /// Such a construct in the reference, in a provided file or in the settings.
    TeacherCode,
    /// Something else that is not modelled, such as a compiler flag or a kind of input.
    Unmodelled,
    /// The assignment has unit tests, and no program or function to compare with the reference.
    OnlyUnitTests,
    /// The teacher's checker judges the output.
    Checker,
    /// The reference itself breaks the property or the shape.
    ReferenceFails,
    /// The searches ended without a proof.
    Budget,
    /// A signed overflow happens harmlessly, or was not ruled out.
    Overflow,
    /// The output differs in a way that rounding explains, or may explain.
    Rounding,
    /// The output depends on `rand()`.
    Randomness,
    /// The program is too slow for some inputs to be run, or passes a limit that the reference comes near.
    Limits,
    /// The largest valid inputs were not seen to pass.
    LargestInputs,
    /// A function keeps state from one call to the next.
    KeptState,
    /// A run could be judged neither right nor wrong, or a failure could not be confirmed.
    Unconfirmed,
}
