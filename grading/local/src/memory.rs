//! Checks whether there is enough memory for the slots. It reads the kernel's figures and allocates nothing, since a
//! failed attempt would make the kernel kill some process.

use std::fs;
use std::path::Path;

use proofmark_runner::Supply;

/// The most that one job and its child may use.
const SLOT_MIB: u64 = 1024;

pub fn for_slots(slots: usize) -> Supply {
    let Some(mib) = available_mib(Path::new("/")) else {
        return Supply::Untried;
    };
    let needed = SLOT_MIB.saturating_mul(slots as u64);
    let figures = format!("{mib} MiB are available, and --slots {slots} may use {needed} MiB");
    match mib / SLOT_MIB {
        _ if mib >= needed => Supply::Met(figures),
        0 => Supply::Short(format!(
            "{figures}; add memory, or a large job may be killed"
        )),
        fitting => Supply::Short(format!("{figures}; add memory, or pass --slots {fitting}")),
    }
}

/// What the kernel can spare, or the limit of our control group or of one above it, if that is less.
fn available_mib(root: &Path) -> Option<u64> {
    let read = |path: &Path| fs::read_to_string(root.join(path)).ok();
    let totals = read(Path::new("proc/meminfo"))?;
    let line = totals
        .lines()
        .find_map(|line| line.strip_prefix("MemAvailable:"))?;
    let mut bytes = line.split_whitespace().next()?.parse::<u64>().ok()? << 10;

    let groups = read(Path::new("proc/self/cgroup")).unwrap_or_default();
    for line in groups.lines() {
        let (mount, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("sys/fs/cgroup", "memory.max", group),
            [_, "memory", group] => ("sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
            _ => continue,
        };
        let limits = Path::new(group.trim_start_matches('/'))
            .ancestors()
            .filter_map(|group| read(&Path::new(mount).join(group).join(file)))
            .filter_map(|limit| limit.trim().parse().ok());
        bytes = limits.fold(bytes, u64::min);
    }
    Some(bytes >> 20)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(groups: &str, limits: &[(&str, &str)], mib: u64) {
        let root = tempfile::tempdir().unwrap();
        let write =
            |path: &str, text| crate::authoring::write(&root.path().join(path), text).unwrap();
        write("proc/meminfo", "MemFree: 1 kB\nMemAvailable:  8192 kB\n");
        write("proc/self/cgroup", groups);
        for (path, limit) in limits {
            write(&format!("sys/fs/cgroup/{path}"), limit);
        }
        assert_eq!(available_mib(root.path()), Some(mib));
    }

    #[test]
    fn the_least_limit_counts() {
        let unlimited = ("a/b/memory.max", "max\n");
        check("0::/a/b\n", &[unlimited], 8);
        check("0::/a/b\n", &[unlimited, ("a/memory.max", "2097152\n")], 2);
        check("0::/\n", &[("memory.max", "3145728\n")], 3);
        check("0::/\n", &[("memory.max", "99999999\n")], 8);
        let older = ("memory/memory.limit_in_bytes", "1048576\n");
        check("5:cpu:/\n4:memory:/a\n", &[older], 1);
    }
}
