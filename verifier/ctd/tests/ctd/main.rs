//! Checktestdata grammars: what they accept, and the inputs that they write.

mod editing;
mod fuzz;
mod language;
mod parts;
mod writing;
