//! Compiles an allow list to the classic BPF that seccomp takes.
//!
//! The kernel compiles a filter again for each process, and runs it once for every system call
//! number to fill a cache. For a filter that tests the numbers one by one, that takes a third of a
//! short run's time. So this filter is a binary search over ranges of numbers with the same rule.

use std::collections::BTreeMap;
use std::mem::offset_of;

use libc::{
    BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_LD, BPF_RET, BPF_W, ENOSYS,
    SECCOMP_RET_ALLOW, SECCOMP_RET_ERRNO, SECCOMP_RET_TRACE, c_int, c_long, seccomp_data,
    sock_filter,
};

/// The `AUDIT_ARCH_*` value. Both architectures are little-endian, so an argument starts with its
/// low half.
#[cfg(target_arch = "x86_64")]
const ARCHITECTURE: u32 = 0xc000_003e;
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE: u32 = 0xc000_00b7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rule {
    Refuse,
    Allow,
    /// Stops the caller, and leaves the decision to its tracer. Without one, the call is refused.
    Trace,
    /// Allows the call if the masked low half of an argument is among the values.
    AllowIf {
        argument: usize,
        mask: c_int,
        among: &'static [c_int],
    },
}

/// Every call that is not listed, or that is made for another architecture, fails with `ENOSYS`.
pub(crate) fn compile(rules: &BTreeMap<c_long, Rule>) -> Vec<sock_filter> {
    let past_last = rules.keys().last().map_or(0, |last| last + 1);
    let rule = |number| {
        (
            number as u32,
            rules.get(&number).copied().unwrap_or(Rule::Refuse),
        )
    };
    let mut runs: Vec<_> = (0..=past_last).map(rule).collect();
    runs.dedup_by_key(|(_, rule)| *rule);

    let mut code = Backwards(Vec::new());
    code.push(BPF_RET, SECCOMP_RET_ERRNO | ENOSYS as u32);
    code.push(BPF_RET, SECCOMP_RET_ALLOW);
    code.push(BPF_RET, SECCOMP_RET_TRACE);
    code.search(&runs);
    let native = code.load(offset_of!(seccomp_data, nr));
    code.jump(BPF_JEQ, ARCHITECTURE, native, REFUSE);
    code.load(offset_of!(seccomp_data, arch));
    code.0.reverse();
    code.0
}

/// An instruction's position, counted from the end of the program.
type Label = usize;
const REFUSE: Label = 0;
const ALLOW: Label = 1;
const TRACE: Label = 2;

/// A program that is emitted last instruction first. BPF only jumps forwards, so every jump's
/// target is then already known.
struct Backwards(Vec<sock_filter>);

impl Backwards {
    fn push(&mut self, code: u32, k: u32) -> Label {
        self.0.push(sock_filter {
            code: code as u16,
            jt: 0,
            jf: 0,
            k,
        });
        self.0.len() - 1
    }

    fn load(&mut self, offset: usize) -> Label {
        self.push(BPF_LD | BPF_W | BPF_ABS, offset as u32)
    }

    fn jump(&mut self, comparison: u32, k: u32, if_true: Label, if_false: Label) -> Label {
        let here = self.push(BPF_JMP | comparison, k);
        let distance =
            |target| u8::try_from(here - 1 - target).expect("a filter has under 256 instructions");
        (self.0[here].jt, self.0[here].jf) = (distance(if_true), distance(if_false));
        here
    }

    /// Emits a binary search over `runs`: ranges of numbers, each given by its first number and its
    /// rule.
    fn search(&mut self, runs: &[(u32, Rule)]) -> Label {
        match *runs {
            [] | [(_, Rule::Refuse)] => REFUSE,
            [(_, Rule::Allow)] => ALLOW,
            [(_, Rule::Trace)] => TRACE,
            [
                (
                    _,
                    Rule::AllowIf {
                        argument,
                        mask,
                        among,
                    },
                ),
            ] => {
                let test = |otherwise, value: &c_int| {
                    self.jump(BPF_JEQ, value.cast_unsigned(), ALLOW, otherwise)
                };
                among.iter().fold(REFUSE, test);
                self.push(BPF_ALU | BPF_AND, mask.cast_unsigned());
                self.load(offset_of!(seccomp_data, args) + argument * size_of::<u64>())
            }
            _ => {
                let (lower, upper) = runs.split_at(runs.len() / 2);
                let (above, below) = (self.search(upper), self.search(lower));
                self.jump(BPF_JGE, upper[0].0, above, below)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Profile, syscalls};

    /// Runs a filter as the kernel does, on `seccomp_data` as 32-bit words.
    fn action(filter: &[sock_filter], data: &[u32]) -> Rule {
        let (mut at, mut value) = (0, 0);
        loop {
            let sock_filter { code, jt, jf, k } = filter[at];
            match code {
                0x20 => value = data[k as usize / 4],
                0x54 => value &= k,
                0x15 => at += usize::from(if value == k { jt } else { jf }),
                0x35 => at += usize::from(if value >= k { jt } else { jf }),
                0x06 if k == SECCOMP_RET_ALLOW => return Rule::Allow,
                0x06 if k == SECCOMP_RET_TRACE => return Rule::Trace,
                0x06 => return Rule::Refuse,
                other => panic!("unknown instruction {other:#x}"),
            }
            at += 1;
        }
    }

    #[test]
    fn each_filter_allows_exactly_its_list() {
        const X32: u32 = 0x4000_0000;
        const I386: u32 = 0x4000_0003;
        let values = [
            0,
            1,
            2,
            3,
            8,
            17,
            1030,
            0x5401,
            0x1_0000,
            0x1000_0011,
            syscalls::OWN_ID,
            u32::MAX,
        ];
        let lists = Profile::ALL.map(syscalls::rules).into_iter();
        for rules in lists.chain([syscalls::tree_rules()]) {
            let filter = compile(&rules);
            for number in (0..600).chain([X32, X32 + 1, u32::MAX]) {
                for (place, value) in (0..3).flat_map(|place| values.map(|value| (place, value))) {
                    let mut data = [0; 16];
                    (data[0], data[1], data[4 + 2 * place]) = (number, ARCHITECTURE, value);
                    let expected = match rules.get(&number.into()) {
                        Some(&Rule::AllowIf {
                            argument,
                            mask,
                            among,
                        }) => {
                            match among.contains(&(data[4 + 2 * argument].cast_signed() & mask)) {
                                true => Rule::Allow,
                                false => Rule::Refuse,
                            }
                        }
                        rule => rule.copied().unwrap_or(Rule::Refuse),
                    };
                    assert_eq!(action(&filter, &data), expected, "{data:?}");
                    data[1] = I386;
                    assert_eq!(action(&filter, &data), Rule::Refuse);
                }
            }
        }
    }
}
