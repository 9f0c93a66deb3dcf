//! The Lua scripts, and what each may do when Redis is full.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use proofmark_plan::{Job, JobKind};
use redis::ScriptInvocation;

use super::{ATTEMPTS, Time};

/// Redis refuses such a script before it starts.
const NEW_WORK: &str = "";
/// An accepted batch must lose nothing, so it goes on past `maxmemory`.
const ACCEPTED_WORK: &str = " flags=allow-oom";
const READS: &str = " flags=no-writes";

macro_rules! scripts {
    ($($name:ident: $file:literal, $flags:ident;)*) => {$(
        pub static $name: LazyLock<Script> =
            LazyLock::new(|| Script::new($flags, include_str!(concat!("../lua/", $file))));
    )*};
}

scripts! {
    STORE_NEW: "store.lua", NEW_WORK;
    SUBMIT: "submit.lua", NEW_WORK;
    FORMAT: "format.lua", ACCEPTED_WORK;
    STORE_MADE: "store.lua", ACCEPTED_WORK;
    CLAIM: "claim.lua", ACCEPTED_WORK;
    RENEW: "renew.lua", ACCEPTED_WORK;
    FINISH: "finish.lua", ACCEPTED_WORK;
    REQUEUE: "requeue.lua", ACCEPTED_WORK;
    SWEEP: "sweep.lua", ACCEPTED_WORK;
    CANCEL: "cancel.lua", ACCEPTED_WORK;
    LOAD: "load.lua", READS;
    INSPECT: "inspect.lua", READS;
    STATUS: "status.lua", READS;
}

pub struct Script(redis::Script);

impl Script {
    fn new(flags: &str, body: &str) -> Self {
        let kinds = JobKind::ALL.map(|kind| format!("'{kind}'")).join(", ");
        let prelude = include_str!("../lua/prelude.lua");
        Self(redis::Script::new(&format!(
            "#!lua{flags}\nlocal KINDS, ATTEMPTS = {{ {kinds} }}, {ATTEMPTS}\n{prelude}\n{body}"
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

/// The last arguments of a script that calls `add_counts` and `enqueue`.
pub fn add_work(script: &mut ScriptInvocation<'_>, counts: &Counts, jobs: &[Job]) {
    let counts = counts.iter().map(|(field, n)| (field, n.to_string()));
    script.arg(serde_json::Value::from_iter(counts).to_string());
    for job in jobs {
        let json = serde_json::to_vec(job).expect("a job has only string keys");
        let (kind, id) = (job.kind().name(), job.id().to_string());
        script.arg(kind).arg(id).arg(json);
    }
}
