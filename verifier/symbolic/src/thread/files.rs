//! A run's open files, and its outputs other than standard output.
//!
//! Each file that is being read has its own [`Reader`] on its part of the input. Standard error and each file that is
//! being written have their own [`Output`], and are compared as standard output is.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use proofmark_libc::{
    Descriptor, Direction, Environment, Mode, OpenFile, OpenFiles, STDERR, Target,
};
use proofmark_smt::Term;

use crate::encoding::{Encode, encode_as, variant};
use crate::input::Reader;
use crate::output::{self, Output, OutputEquivalence};
use crate::{Cause, Path, Step, Thread, encode_struct};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Files {
    pub open: OpenFiles,
    /// The number of the part that each file is read from, and its reader.
    pub readers: BTreeMap<Descriptor, (usize, Reader)>,
    /// How far the file was read that the run has closed in this product step. It only guides the schedule.
    pub closed_at: Option<Term>,
    /// An output that is missing here is empty.
    pub outputs: BTreeMap<Target, Output>,
    /// The values that the command line gave to the input automaton's variables.
    pub variables: Vec<(usize, Term)>,
}

encode_struct!(Files, "files": open, readers, outputs, variables; without closed_at);
encode_struct!(OpenFiles, "open_files": table, created, last_error);
encode_struct!(OpenFile, "open": target, mode, buffer);
encode_struct!(Mode, "mode": reads, writes, appends, creates, truncates, is_stream);

encode_as!(BTreeSet<String>: |paths| format!("{paths:?}"));

encode_as!(Target: |target| match target {
    Target::Standard(descriptor) => variant("standard", &[descriptor]),
    Target::File(path) => variant("file", &[&path.as_str()]),
});

encode_as!(Direction: |direction| match direction {
    Direction::Read => variant("read", &[]),
    Direction::Write => variant("write", &[]),
});

impl<'c> Thread<'c> {
    /// Makes it the run of a whole program.
    pub fn within(mut self, environment: Option<&'c Environment>) -> Self {
        self.context.environment = environment;
        self
    }

    /// Whether the output that has not been compared yet includes a slice of the input, which may have any length.
    pub fn is_far_ahead(&self) -> bool {
        (self.files.outputs.values().chain([&self.output])).any(Output::has_slice)
    }

    /// Drops all output that has not been compared yet.
    pub fn discard_outputs(&mut self) {
        self.output = Output::exact();
        self.files.outputs.clear();
    }

    pub fn swap_outputs(&mut self, other: &mut Self) {
        mem::swap(&mut self.output, &mut other.output);
        mem::swap(&mut self.files.outputs, &mut other.files.outputs);
    }

    /// Forgets the state of streams that the rest of the run cannot observe, so that it makes no more nodes.
    pub(crate) fn forget_unobserved_stream_state(&mut self) {
        let (info, files) = (self.context.program_info, &mut self.files);
        files.closed_at = None;
        if self.ending.is_some() {
            let created = mem::take(&mut files.open.created);
            files.open = OpenFiles {
                created,
                ..OpenFiles::default()
            };
            (files.readers, files.variables) = Default::default();
        }
        if !info.uses_descriptors {
            files.open.forget_standard_buffers();
        }
        if !info.asks_for_end {
            let readers = files.readers.values_mut().map(|(_, reader)| reader);
            readers
                .chain([&mut self.reader])
                .for_each(|reader| reader.has_ended = false);
        }
    }
}

/// Cancels what both runs have written to standard error and to each file.
pub(super) fn compare(
    path: &mut Path,
    mut threads: [&mut Thread; 2],
    equivalence: &OutputEquivalence,
) -> Step<()> {
    let ended = threads.each_ref().map(|thread| thread.ending.is_some());
    let [expected, actual] = threads
        .each_ref()
        .map(|thread| thread.files.open.created.clone());
    let folder = threads[0]
        .context
        .environment
        .and_then(|it| it.folder.as_ref());
    if ended[0] {
        // A file that the reference does not leave is not compared, and one that it does not touch must stay as it is.
        for extra in actual.difference(&expected) {
            let was_there = folder.is_none_or(|folder| folder.files.contains(extra));
            path.require((!was_there).into(), || Cause::Differs)?;
            threads[1]
                .files
                .outputs
                .remove(&Target::File(extra.clone()));
        }
    }
    if ended[1] {
        path.require(expected.is_subset(&actual).into(), || Cause::Differs)?;
    }
    let targets = threads
        .iter()
        .flat_map(|thread| thread.files.outputs.keys());
    for target in targets.cloned().collect::<BTreeSet<_>>() {
        // Whether a file counts as text depends on all its bytes, so a proof ignores no difference in one.
        let equivalence = match target {
            Target::Standard(STDERR) => equivalence.without_pattern(),
            _ => equivalence.exact(),
        };
        let mut outputs = threads
            .each_mut()
            .map(|it| it.files.outputs.remove(&target).unwrap_or_default());
        output::cancel(path, outputs.each_mut(), ended, &equivalence)?;
        for (thread, output) in threads.iter_mut().zip(outputs) {
            if output != Output::exact() {
                thread.files.outputs.insert(target.clone(), output);
            }
        }
    }
    Ok(())
}
