//! The Lua scripts, and what each may do when Redis is full.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use proofmark_model::Digest;
use proofmark_plan::{Job, JobKind};
use redis::ScriptInvocation;

use super::Time;

/// With no flag, a full Redis refuses the script before it starts.
const NEW_WORK: &str = "";
/// Scripts for accepted batches run even past `maxmemory`, so that no work is lost. So do the
/// scripts that free memory.
const ACCEPTED_WORK: &str = " flags=allow-oom";
const READS: &str = " flags=no-writes";

/// Defines the scripts. Redis evaluates a script's function definitions on every call, so each
/// script includes only the parts of `lua/shared` that it names.
macro_rules! scripts {
    ($($name:ident: $file:literal, $flags:ident $(, $part:literal)*;)*) => {$(
        pub static $name: LazyLock<Script> = LazyLock::new(|| Script::new($flags, concat!(
            include_str!("../lua/shared/prelude.lua"),
            $(include_str!(concat!("../lua/shared/", $part, ".lua")),)*
            include_str!(concat!("../lua/", $file, ".lua")),
        )));
    )*};
}

scripts! {
    STORE_NEW: "store", NEW_WORK;
    SUBMIT: "start", NEW_WORK, "queues", "holds", "endings";
    RESTART: "start", ACCEPTED_WORK, "queues", "holds", "endings";
    AMEND: "amend", ACCEPTED_WORK, "queues", "holds", "endings";
    FORMAT: "format", ACCEPTED_WORK;
    STORE_MADE: "store", ACCEPTED_WORK;
    HEARTBEAT: "heartbeat", ACCEPTED_WORK;
    WORKERS: "workers", ACCEPTED_WORK;
    CLAIM: "claim", ACCEPTED_WORK, "queues", "holds";
    RENEW: "renew", ACCEPTED_WORK, "queues";
    FINISH: "finish", ACCEPTED_WORK, "queues", "holds", "endings";
    REQUEUE: "requeue", ACCEPTED_WORK, "queues";
    SWEEP: "sweep", ACCEPTED_WORK, "queues";
    CANCEL: "cancel", ACCEPTED_WORK, "queues", "endings";
    PURGE: "purge", ACCEPTED_WORK, "queues", "endings";
    REAP: "reap", ACCEPTED_WORK, "holds";
    LOAD: "load", READS;
    INSPECT: "inspect", READS, "queues";
    STATUS: "status", READS;
    COUNT: "count", READS;
    RESULTS: "results", READS, "holds";
    RUNNING: "running", READS, "queues";
    TROUBLED: "troubled", READS;
}

pub struct Script(redis::Script);

impl Script {
    fn new(flags: &str, body: &str) -> Self {
        let kinds = JobKind::ALL.map(|kind| format!("'{kind}'")).join(", ");
        let load = JobKind::ALL
            .map(|kind| format!("'{kind}:pending', '{kind}:running'"))
            .join(", ");
        Self(redis::Script::new(&format!(
            "#!lua{flags}\nlocal KINDS, LOAD_FIELDS = {{ {kinds} }}, {{ {load} }}\n{body}"
        )))
    }

    pub fn at(&self, now: Time) -> ScriptInvocation<'_> {
        match now {
            Time::Redis => self.0.arg(""),
            Time::Millis(millis) => self.0.arg(millis),
        }
    }
}

/// What a script adds to a batch's counters, by field.
pub type Counts = BTreeMap<String, i64>;

/// Adds the final arguments of a script that calls `add_counts` and `enqueue`.
pub fn add_work(script: &mut ScriptInvocation<'_>, counts: &Counts, jobs: Vec<Job>) {
    let counts = counts.iter().map(|(field, n)| format!("{field}={n} "));
    script.arg(String::from_iter(counts));
    for job in jobs {
        let json = serde_json::to_vec(&job).expect("a job has only string keys");
        let (kind, id) = (job.kind().name(), job.id().to_string());
        script.arg(kind).arg(id).arg(json);
    }
}

/// Joins digests into one argument, with a space before each.
pub fn list(digests: &[Digest]) -> String {
    digests.iter().map(|digest| format!(" {digest}")).collect()
}

/// A short hash that stands for a toolchain or a learner in a key. It is empty for `None`.
pub fn tag(text: Option<&str>) -> String {
    let digest = text.map(|text| Digest::of(text.as_bytes()).to_string());
    digest.map_or(String::new(), |digest| digest[..32].into())
}
