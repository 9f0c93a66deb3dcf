//! Tells a student why their program has no proof.

use proofmark_model::Obstacle;

pub(super) fn sentence(obstacle: &Obstacle) -> String {
    let fixed = match obstacle {
        Obstacle::StudentCode {
            construct,
            file,
            line,
        } => {
            return format!(
                "The prover stopped at line {line} of {file}, since it does not follow this: {construct}."
            );
        }
        Obstacle::NoGrammar => {
            "The assignment does not say which inputs are valid, so no program can be proved."
        }
        Obstacle::UndescribedInputs => {
            "The tests pass arguments or files that the assignment does not describe, so no program can be proved."
        }
        Obstacle::NoValidInput => {
            "No valid input was found on which your program could be run to its end."
        }
        Obstacle::TeacherCode => "The prover does not follow something in your teacher's code.",
        Obstacle::Unmodelled => {
            "The prover met something that it does not model. Your teacher's report says what."
        }
        Obstacle::OnlyUnitTests => {
            "The assignment has only unit tests, so no program can be proved."
        }
        Obstacle::Checker => {
            "Your teacher's checker judges the output, and the prover cannot follow it."
        }
        Obstacle::ReferenceFails => "Your teacher's solution does not meet this demand either.",
        Obstacle::Budget => "The prover found no proof within its budget.",
        Obstacle::Overflow => "The prover could not rule out that a signed number overflows.",
        Obstacle::Rounding => {
            "On some inputs your program's result differs from the reference's in a way that the rounding of floats can explain."
        }
        Obstacle::Randomness => {
            "The output depends on rand(), so it cannot be compared on new inputs."
        }
        Obstacle::Limits => {
            "Some inputs could not be judged within the limits on time, memory, output and processes."
        }
        Obstacle::LargestInputs => "Your program could not be judged on the largest valid inputs.",
        Obstacle::KeptState => {
            "Your function may keep a value from one call to the next, and only some sequences of calls were run."
        }
        Obstacle::Unconfirmed => {
            "Some run of your program could be confirmed neither as right nor as wrong."
        }
    };
    fixed.into()
}
