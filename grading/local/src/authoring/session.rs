//! The authoring session of `init`, `lint` and `tests`, which runs jobs on the teacher's own files with no cache.

use anyhow::{Result, anyhow, bail};
use proofmark_course::Assignment;
use proofmark_model::{Blobs, Digest, MemoryBlobs};
use proofmark_plan::{Job, Outcome, Preparation, Remark, UnitTest};
use proofmark_runner::{JobContext, Runner};

pub struct AuthoringSession {
    runner: Runner,
    pub blobs: MemoryBlobs,
}

/// An assignment whose reference builds and passes the tests.
pub struct Ready<'s> {
    pub context: JobContext<'s>,
    pub prepared: Digest,
    pub remarks: Vec<Remark>,
    pub unit_tests: Vec<UnitTest>,
}

impl AuthoringSession {
    pub fn new() -> Result<Self> {
        Ok(Self {
            runner: Runner::new()?,
            blobs: MemoryBlobs::default(),
        })
    }

    fn store(&self, assignment: &Assignment) -> Result<Digest> {
        Ok((&self.blobs as &dyn Blobs).put_json(assignment)?)
    }

    pub fn job_context(&self, assignment: &Assignment) -> Result<JobContext<'_>> {
        Ok(JobContext::new(
            &self.runner,
            &self.blobs,
            self.store(assignment)?,
        )?)
    }

    /// With `inputs`, it also generates the pool. Fails with the teacher's mistake.
    pub fn prepare(&self, assignment: &Assignment, inputs: bool) -> Result<Ready<'_>> {
        let job = Job::Prepare {
            assignment: self.store(assignment)?,
            inputs,
        };
        match self.runner.run(&job, &self.blobs)?.outcome {
            Outcome::Prepare(Preparation::Ready {
                prepared,
                warnings,
                unit_tests,
                ..
            }) => {
                let context = self.job_context(assignment)?;
                context.adopt(prepared)?;
                Ok(Ready {
                    context,
                    prepared,
                    remarks: warnings,
                    unit_tests,
                })
            }
            Outcome::Prepare(Preparation::Broken { message }) => Err(anyhow!(message)),
            _ => bail!("the preparation ended as another job does"),
        }
    }

    /// Searches for a valid input on which the reference has a fault.
    pub fn audit(&self, ready: &Ready) -> Result<Vec<Remark>> {
        let job = Job::Audit {
            assignment: self.store(&ready.context.assignment)?,
            prepared: ready.prepared,
        };
        match self.runner.run(&job, &self.blobs)?.outcome {
            Outcome::Remarks(remarks) => Ok(remarks),
            _ => bail!("the audit ended as another job does"),
        }
    }
}
