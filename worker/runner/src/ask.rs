//! Puts one request to the analysis, which runs as a confined copy of this binary.

use std::time::Duration;

use proofmark_sandbox::{Command, Ending, Limits, Profile};
use proofmark_search::Request;
use serde::de::DeserializeOwned;

use crate::{JobContext, JobError, Stage, diagnostics};

const REPLY_BYTES: u64 = 64 << 20;

/// Why the analysis gave no reply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Died {
    Timeout,
    /// It outgrew its memory, its stack or the room for its reply.
    Memory,
    /// A panic or a signal. The text is for a log, since it may differ between runs.
    Crashed(String),
}

impl JobContext<'_> {
    pub fn ask<Reply: DeserializeOwned>(
        &self,
        request: &Request,
        cpu: Duration,
        memory_mib: u64,
    ) -> Result<Result<Reply, Died>, JobError> {
        let stage = Stage::of(request);
        let request = serde_json::to_vec(request).map_err(JobError::internal)?;
        let memory_bytes = memory_mib.saturating_mul(1 << 20);
        let run = self.with_folder(|folder| {
            self.confine(
                stage,
                &Command {
                    profile: Profile::Analysis,
                    executable: &self.runner.analyser,
                    argv: &["proofmark".into(), "__analyse".into()],
                    folder,
                    stdin: &request,
                    limits: Limits {
                        cpu,
                        memory_bytes,
                        output_bytes: REPLY_BYTES,
                        disk_bytes: 1 << 20,
                    },
                },
            )
        })?;
        let stderr = String::from_utf8_lossy(&run.stderr);
        // Rust's runtime and Z3 print these when they run out of memory or stack.
        let exhausted = [
            "memory allocation of",
            "has overflowed its stack",
            "out of memory",
            "bad_alloc",
        ];
        Ok(Err(match run.ending {
            Ending::Exited(0) => {
                let malformed = |error| {
                    JobError::internal(format!("the analysis gave a malformed reply: {error}"))
                };
                return serde_json::from_slice(&run.stdout)
                    .map(Ok)
                    .map_err(malformed);
            }
            Ending::Timeout | Ending::Idle => Died::Timeout,
            Ending::Memory | Ending::OutputLimit => Died::Memory,
            _ if exhausted.iter().any(|words| stderr.contains(words)) => Died::Memory,
            ending => Died::Crashed(format!(
                "{ending:?}: {}",
                diagnostics::shortened(stderr.trim(), 1000)
            )),
        }))
    }
}

#[cfg(test)]
mod tests {
    use proofmark_course::Assignment;
    use proofmark_model::{Blobs, MemoryBlobs};

    use super::*;
    use crate::Runner;

    /// Asks a C program that stands in for the analysis.
    fn ask(body: &str, cpu: Duration) -> Result<Result<u32, Died>, JobError> {
        let (mut runner, blobs) = (Runner::new().unwrap(), MemoryBlobs::default());
        let assignment = (&blobs as &dyn Blobs).put_json(&Assignment::default())?;
        let source =
            format!("#include <stdio.h>\n#include <stdlib.h>\nint main(void) {{ {body} }}");
        let built =
            JobContext::new(&runner, &blobs, assignment)?.build_tool("a.c", source.as_bytes())?;
        runner.analyser = built.unwrap().executable;
        JobContext::new(&runner, &blobs, assignment)?.ask(&Request::Warnings(Vec::new()), cpu, 32)
    }

    #[test]
    fn a_reply_or_a_death_comes_back() {
        let ample = Duration::from_secs(20);
        assert_eq!(
            ask(r#"printf("%d", getchar());"#, ample).unwrap(),
            Ok(b'{'.into())
        );
        assert_eq!(
            ask("for (;;);", Duration::from_millis(50)).unwrap(),
            Err(Died::Timeout)
        );
        let hoard = "for (int i = 0; i < 64000; i++) *(volatile char *)malloc(1000) = 1; for (;;);";
        assert_eq!(ask(hoard, ample).unwrap(), Err(Died::Memory));
        assert!(matches!(ask("abort();", ample), Ok(Err(Died::Crashed(_)))));
        assert!(ask(r#"puts("no JSON");"#, ample).is_err());
    }
}
