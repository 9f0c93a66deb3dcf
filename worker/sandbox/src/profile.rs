//! The kinds of confined process, and the resource limits that the kernel enforces for each.

use std::ffi::c_int;

use rustix::process::{Resource, getrlimit};

use crate::Limits;

/// An extra descriptor for the child. It lies just past a program's limit on open files, so the
/// descriptors that the program opens start at 3.
pub(crate) const SIDE_DESCRIPTOR: c_int = 64;

const MIB: u64 = 1 << 20;

/// Extra address space for the loader, libc and libm, which do not count as the program's memory.
pub(crate) const LIBRARY_BYTES: u64 = 8 * MIB;

/// The stack of a program that may start threads. glibc gives each thread one of the same size.
const THREAD_STACK_BYTES: u64 = 8 * MIB;
/// glibc keeps up to this much of the stacks of threads that have ended.
const CACHED_STACK_BYTES: u64 = 40 * MIB;

/// Address space that the analysis reserves and barely touches: its stack, its code and Z3's.
const RESERVED_BYTES: u64 = 1024 * MIB;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    /// A program whose address space is limited.
    Program,
    /// A program built with sanitizers. They reserve terabytes of address space, so resident memory
    /// is watched instead.
    Sanitized,
    /// May start other programs, and read the system's headers.
    Compiler,
    /// Another instance of the running binary. It may start threads, and its resident memory is
    /// watched.
    Analysis,
    /// make and the commands of an untrusted Makefile. They need several processes, may do what the
    /// compiler may, and may make folders and run what they build.
    Make,
}

impl Profile {
    pub(crate) const ALL: [Self; 5] = [
        Self::Program,
        Self::Sanitized,
        Self::Compiler,
        Self::Analysis,
        Self::Make,
    ];

    /// Whether we see every thread of the run. If those sleep, they are not waiting for work done
    /// elsewhere.
    pub(crate) fn is_program(self) -> bool {
        matches!(self, Self::Program | Self::Sanitized | Self::Make)
    }

    pub(crate) fn resident_memory_is_watched(self) -> bool {
        matches!(self, Self::Sanitized | Self::Analysis)
    }

    pub(crate) fn resource_limits(self, limits: Limits) -> Vec<(Resource, u64)> {
        let memory = limits.memory_bytes;
        let (address_space, stack) = match self {
            // The limit is on their resident memory together. This only bounds each between two ticks.
            Self::Program if limits.allow_several() => {
                let stacks = u64::from(limits.processes) * THREAD_STACK_BYTES + CACHED_STACK_BYTES;
                let reserved = LIBRARY_BYTES + stacks;
                (Some(memory.saturating_add(reserved)), THREAD_STACK_BYTES)
            }
            Self::Sanitized if limits.allow_several() => (None, 4 * THREAD_STACK_BYTES),
            Self::Program => (Some(memory.saturating_add(LIBRARY_BYTES)), memory),
            // A larger stack moves the libraries into AddressSanitizer's shadow memory.
            Self::Sanitized => (None, memory.min(1024 * MIB)),
            Self::Compiler | Self::Make => (Some(memory), 64 * MIB),
            Self::Analysis => (Some(memory.saturating_add(RESERVED_BYTES)), 8 * MIB),
        };
        let open_files = match self {
            Self::Compiler | Self::Make => 256,
            _ => SIDE_DESCRIPTOR as u64,
        };
        let at_most_ours = |resource, wanted: u64| {
            let ours = getrlimit(resource).maximum.unwrap_or(u64::MAX);
            (resource, wanted.min(ours))
        };
        let mut all = vec![
            (Resource::Fsize, limits.disk_bytes),
            (Resource::Nofile, open_files),
            at_most_ours(Resource::Stack, stack),
            // Unlike 0, a limit of 1 also stops a core dump that is piped to a crash reporter.
            at_most_ours(Resource::Core, 1),
        ];
        // This limit is in whole seconds. The watcher stops a process sooner, but cannot see its
        // children. The analysis has none, and gets new time with each request.
        let cpu = (Resource::Cpu, limits.cpu.as_secs().saturating_add(1));
        all.extend((self != Self::Analysis).then_some(cpu));
        all.extend(address_space.map(|bytes| (Resource::As, bytes)));
        all
    }
}
