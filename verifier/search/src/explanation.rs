//! Explains certificates with the names from the programs' sources. No verdict depends on this.

mod alignment;
mod regression;

pub trait Explanation {
    fn explanation(&self) -> String;
}
