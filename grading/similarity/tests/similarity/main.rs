//! Copies, families, hints and structure scores of small programs.

mod copies;
mod families;
mod hints;
mod structure;
