//! The types of a machine's fields. None of them knows the machine: the file of the same name one
//! level up has the methods that use it.

pub(crate) mod bytecode;
pub(crate) mod cache;
pub(crate) mod cycle_detector;
pub(crate) mod exact;
pub(crate) mod files;
pub(crate) mod harmless;
pub(crate) mod log;
pub(crate) mod memo;
pub(crate) mod memory;
pub(crate) mod parts;
pub(crate) mod reader;
