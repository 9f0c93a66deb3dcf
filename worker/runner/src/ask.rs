//! Puts requests to the analysis, which runs as a confined copy of this binary. One child serves a whole job.

use std::time::Duration;

use proofmark_sandbox::{Answer, Ending, Limits, Run, Server};
use proofmark_search::Request;
use proofmark_search::request::AnyRequest;

use crate::{JobContext, JobError, Stage, diagnostics};

/// A child that holds more than this after a reply is replaced, so that the job's other children have their memory.
const IDLE_BYTES: u64 = 80 << 20;
const REPLY_BYTES: u64 = 64 << 20;

/// Why the analysis gave no reply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Died {
    Timeout,
    /// It outgrew its memory, its stack or the room for its reply.
    Memory,
    /// A panic or a signal. The text is for a log, since it may differ between runs.
    Crashed(String),
}

impl Died {
    fn of(run: &Run) -> Self {
        let stderr = String::from_utf8_lossy(&run.stderr);
        // Rust's runtime and Z3 print these when they run out of memory or stack.
        let exhausted = [
            "memory allocation of",
            "has overflowed its stack",
            "out of memory",
            "bad_alloc",
        ];
        match run.ending {
            Ending::Timeout | Ending::Idle => Self::Timeout,
            Ending::Memory | Ending::OutputLimit => Self::Memory,
            _ if exhausted.iter().any(|words| stderr.contains(words)) => Self::Memory,
            ending => Self::Crashed(format!(
                "{ending:?}: {}",
                diagnostics::shortened(stderr.trim(), 1000)
            )),
        }
    }
}

impl JobContext<'_> {
    pub(crate) fn ask<R: Request>(
        &self,
        request: R,
        cpu: Duration,
    ) -> Result<Result<R::Reply, Died>, JobError> {
        let malformed =
            |error| JobError::internal(format!("the analysis gave a malformed reply: {error}"));
        let mut line =
            serde_json::to_vec::<AnyRequest>(&request.into()).map_err(JobError::internal)?;
        line.push(b'\n');
        let exchange = |server| self.exchange(server, &line, Stage::from(R::WORK), cpu);
        let reply = match self.analysis.take().map(exchange).transpose()? {
            // What earlier requests left in memory must not decide a verdict.
            None | Some(Err(Died::Memory)) => exchange(self.start_analysis()?)?,
            Some(reply) => reply,
        };
        match reply {
            Ok(line) => serde_json::from_slice(&line).map(Ok).map_err(malformed),
            Err(died) => Ok(Err(died)),
        }
    }

    fn exchange(
        &self,
        server: Box<Server>,
        line: &[u8],
        stage: Stage,
        cpu: Duration,
    ) -> Result<Result<Vec<u8>, Died>, JobError> {
        Ok(match server.ask(line, cpu)? {
            Answer::Replied {
                line,
                cpu,
                resident_bytes,
                server,
            } => {
                self.charge(stage, cpu);
                self.analysis
                    .set((resident_bytes <= IDLE_BYTES).then_some(server));
                Ok(line)
            }
            Answer::Ended(run) => {
                self.count(stage, &run);
                Err(Died::of(&run))
            }
        })
    }

    fn start_analysis(&self) -> Result<Box<Server>, JobError> {
        let limits = Limits {
            cpu: Duration::ZERO,
            memory_bytes: self.runner.analysis_memory_mib << 20,
            output_bytes: REPLY_BYTES,
            disk_bytes: 1 << 20,
            processes: 1,
        };
        let argv = ["proofmark".into(), "__analyse".into()];
        let (sandbox, analyser) = (&self.runner.sandbox, &self.runner.analyser);
        Ok(Server::start(
            sandbox,
            analyser,
            &argv,
            self.folder()?,
            limits,
        )?)
    }
}

#[cfg(test)]
mod tests {
    use proofmark_course::Assignment;
    use proofmark_model::{Blobs, MemoryBlobs};

    use proofmark_search::request::Nearest;

    use super::*;
    use crate::Runner;

    const AMPLE: Duration = Duration::from_secs(20);

    /// Asks a C program that stands in for the analysis `count` times. It runs `body` after it has read each request,
    /// with the request's number in `n`.
    fn ask(
        body: &str,
        cpu: Duration,
        count: usize,
    ) -> Vec<Result<Result<Vec<usize>, Died>, JobError>> {
        let (mut runner, blobs) = (Runner::new().unwrap(), MemoryBlobs::default());
        let assignment = (&blobs as &dyn Blobs).put_json(&Assignment::default());
        let assignment = assignment.unwrap();
        let source = format!(
            "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#include <time.h>\n\
             int main(void) {{ for (int n = 0;; n++) {{ while (getchar() != '\\n'); {body} fflush(stdout); }} }}"
        );
        let context = JobContext::new(&runner, &blobs, assignment).unwrap();
        let built = context.build_tool("a.c", source.as_bytes()).unwrap();
        drop(context);
        (runner.analyser, runner.analysis_memory_mib) = (built.unwrap().executable, 128);
        let context = JobContext::new(&runner, &blobs, assignment).unwrap();
        // The request is larger than a pipe.
        let request = || Nearest {
            program: context.authored(vec![proofmark_ir::Unit::new(&[b' '; 2 << 20])]),
            models: Vec::new(),
        };
        (0..count).map(|_| context.ask(request(), cpu)).collect()
    }

    fn replies(body: &str, cpu: Duration, count: usize) -> Vec<Result<Vec<usize>, Died>> {
        let asked = ask(body, cpu, count).into_iter();
        asked.map(Result::unwrap).collect()
    }

    #[test]
    fn one_child_answers_until_it_dies() {
        let body = r#"while (n == 2); printf("[%d]\n", n);"#;
        assert_eq!(
            replies(body, Duration::from_millis(500), 4),
            [Ok(vec![0]), Ok(vec![1]), Err(Died::Timeout), Ok(vec![0])]
        );
    }

    #[test]
    fn each_request_has_its_own_time() {
        let body =
            r#"for (clock_t start = clock(); clock() - start < 200000;); printf("[%d]\n", n);"#;
        let last = replies(body, Duration::from_millis(600), 4).pop();
        assert_eq!(last, Some(Ok(vec![3])));
    }

    #[test]
    fn a_child_that_keeps_much_memory_is_replaced() {
        let body = r#"char *volatile kept = malloc(100 << 20); memset(kept, 1, 100 << 20); printf("[%d]\n", n);"#;
        assert_eq!(replies(body, AMPLE, 2), [Ok(vec![0]), Ok(vec![0])]);
    }

    #[test]
    fn only_a_new_child_runs_out_of_memory() {
        let body =
            r#"if (n == 1) { fputs("out of memory", stderr); abort(); } printf("[%d]\n", n);"#;
        assert_eq!(replies(body, AMPLE, 2), [Ok(vec![0]), Ok(vec![0])]);
    }

    #[test]
    fn a_death_comes_back_with_its_cause() {
        let hoard =
            "for (int i = 0; i < 256000; i++) *(volatile char *)malloc(1000) = 1; for (;;);";
        assert_eq!(replies(hoard, AMPLE, 1), [Err(Died::Memory)]);
        let crashed = replies("abort();", AMPLE, 1);
        assert!(matches!(crashed[..], [Err(Died::Crashed(_))]));
        assert!(ask(r#"puts("no JSON");"#, AMPLE, 1)[0].is_err());
    }
}
