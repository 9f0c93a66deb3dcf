//! Plans that are driven by made-up outcomes, and the rows and scores that come of them.

mod fit;
mod learner;
mod rows;
mod split;
