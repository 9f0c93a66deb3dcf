//! The files and pages that are written from rows.

mod similarity;
mod student_view;
mod write;
