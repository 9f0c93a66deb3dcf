//! Grading on one machine, with the real gcc in the real sandbox. A few tests repeat a grading on a cluster.

mod artifacts;
mod bench;
mod builds;
mod check;
mod class;
mod command_line;
mod demo;
mod grade;
mod harmless;
mod install;
mod jobs;
mod kept_state;
mod largest;
mod obstacles;
mod processes;
mod properties;
mod recheck;
mod rules;
mod shape;
mod similarity;
mod teacher;
mod unit_tests;
mod verify;
