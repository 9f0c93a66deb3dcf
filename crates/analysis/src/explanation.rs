//! Certificates in the programs' own words. No verdict rests on this.

mod alignment;
mod regression;

pub trait Explanation {
    fn explanation(&self) -> String;
}
