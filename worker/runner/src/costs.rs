//! Where a job's CPU time goes.

use std::collections::BTreeMap;
use std::time::Duration;

use proofmark_search::request::Work;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// The job's own thread, which lays out files, starts processes and judges their output.
    Runner,
    Preprocess,
    Build,
    BuildSanitized,
    Run,
    RunSanitized,
    /// The rest are requests to the analysis.
    Interpret,
    Search,
    Compare,
    Other,
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Self::Runner => "runner",
            Self::Preprocess => "preprocess",
            Self::Build => "build",
            Self::BuildSanitized => "build, sanitized",
            Self::Run => "run",
            Self::RunSanitized => "run, sanitized",
            Self::Interpret => "interpret",
            Self::Search => "search",
            Self::Compare => "compare",
            Self::Other => "other analysis",
        }
    }
}

impl From<Work> for Stage {
    fn from(work: Work) -> Self {
        match work {
            Work::Interpret => Self::Interpret,
            Work::Search => Self::Search,
            Work::Compare => Self::Compare,
            Work::Other => Self::Other,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// The number of processes, of requests to the analysis, or of jobs for [`Stage::Runner`].
    pub count: u64,
    pub cpu: Duration,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Costs(pub BTreeMap<Stage, Cost>);

impl Costs {
    pub(crate) fn charge(&mut self, stage: Stage, cpu: Duration) {
        self.absorb(Self([(stage, Cost { count: 1, cpu })].into()));
    }

    pub fn absorb(&mut self, more: Self) {
        for (stage, more) in more.0 {
            let cost = self.0.entry(stage).or_default();
            cost.count += more.count;
            cost.cpu += more.cpu;
        }
    }

    pub fn cpu(&self) -> Duration {
        self.0.values().map(|cost| cost.cpu).sum()
    }
}
