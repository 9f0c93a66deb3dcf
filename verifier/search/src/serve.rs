//! The main loop of the analysis child, which lives as long as one job.

use std::io::{self, Write};
use std::process::ExitCode;
use std::thread;

use crate::request::AnyRequest;

/// The stack is large because the parser and the lowering recurse as deep as the source nests.
const STACK_BYTES: usize = 256 << 20;

/// Answers each line of standard input, a request as JSON, with a line on standard output.
pub fn serve() -> ExitCode {
    match io::stdin().lines().try_for_each(|line| answer(line?)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

/// Terms and Z3's context belong to a thread. With a new thread for each request, no reply depends on an earlier one.
fn answer(line: String) -> io::Result<()> {
    let answer = move || -> io::Result<()> {
        let request: AnyRequest = serde_json::from_str(&line)?;
        drop(line);
        let mut reply = request.answer()?;
        reply.push(b'\n');
        // The reply leaves before the thread frees its memory, which the last request of a job thus never does.
        io::stdout().write_all(&reply)
    };
    let thread = thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(answer)?;
    (thread.join()).unwrap_or_else(|_| Err(io::Error::other("the analysis panicked")))
}
