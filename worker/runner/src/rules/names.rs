//! Finds the names in `[rules]` that mean nothing, by looking them up in this machine's headers.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use proofmark_model::{Construct, Rule};
use regex::bytes::Regex;

use crate::{JobContext, JobError, Stage};

/// The headers of ISO C, and those of POSIX and glibc that a course may use.
const HEADERS: &str = "alloca arpa/inet assert complex ctype dirent dlfcn err errno error fcntl fenv fnmatch ftw getopt \
    glob grp inttypes libgen locale malloc math netdb poll pthread pwd regex sched search semaphore setjmp signal spawn \
    stdarg stdatomic stddef stdio stdio_ext stdlib string strings sys/epoll sys/file sys/ioctl sys/mman sys/msg sys/random \
    sys/resource sys/select sys/sem sys/sendfile sys/shm sys/socket sys/stat sys/time sys/times sys/uio sys/utsname sys/wait \
    syslog termios threads time uchar unistd utime wchar wctype wordexp";
const LOOPS: [&str; 3] = ["for", "while", "do"];
/// Other keywords that a parenthesis may follow.
const KEYWORDS: &str =
    "char const double else float if int long return short sizeof switch unsigned void volatile";

static CALLED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\b([A-Za-z]\w*)\s*\(").expect("a valid pattern"));

/// A message for each name that is no construct, no function of the C library or of `provided/`, and not among the symbols
/// that the reference has `linked`.
pub(super) fn unknown<'s>(
    context: &JobContext,
    linked: impl Iterator<Item = &'s String>,
) -> Result<Vec<(Rule, String)>, JobError> {
    let include = |name| format!("#if __has_include(<{name}.h>)\n#include <{name}.h>\n#endif\n");
    let folder = context.folder()?;
    folder.write(
        "headers.c",
        String::from_iter(HEADERS.split(' ').map(include)).as_bytes(),
    )?;
    let arguments = ["-E", "-dD", "-D_GNU_SOURCE", "headers.c"].map(String::from);
    let run = context.gcc(Stage::Preprocess, &folder, &arguments)?;
    let mut text = run.map_err(JobError::internal)?.stdout;
    for &digest in context.assignment.provided.values() {
        text.extend_from_slice(&context.blobs.get(digest)?);
    }
    let called = CALLED.captures_iter(&text);
    let mut known =
        BTreeSet::from_iter(called.map(|it| String::from_utf8_lossy(&it[1]).into_owned()));
    known.retain(|name| {
        !KEYWORDS
            .split(' ')
            .chain(LOOPS)
            .any(|keyword| keyword == name)
    });
    known.extend(linked.cloned());
    // The headers no longer declare `gets`, but it still links.
    known.extend(
        Construct::ALL
            .map(Construct::name)
            .into_iter()
            .chain(["gets"])
            .map(String::from),
    );

    let names = context.assignment.settings.rules.names();
    let message = |(rule, name): (Rule, &str)| {
        let distance = |other: &&String| {
            let likeness = (1000.0 * strsim::jaro_winkler(name, other)) as i64;
            (
                strsim::damerau_levenshtein(&name.to_lowercase(), other),
                -likeness,
            )
        };
        let nearest = match known.iter().min_by_key(distance) {
            Some(nearest) if !LOOPS.contains(&name) => nearest,
            _ => Construct::Loop.name(),
        };
        let text = format!(
            "`{name}` in `[rules] {}` is no library function and no construct; the nearest known name is `{nearest}`",
            rule.key()
        );
        (rule, text)
    };
    Ok(names
        .filter(|(_, name)| !known.contains(*name))
        .map(message)
        .collect())
}
