//! Builds a package's output validator that is written in C++, or has several files.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use proofmark_model::{Digest, Files, is_cpp_source};

use proofmark_plan::digest_of;

use crate::gcc::PROGRAM;
use crate::{Binary, BuildFailure, Built, JobContext, JobError, Stage, Variant};

const MOST_KEPT: usize = 16;

type Objects = Arc<Vec<Vec<u8>>>;

/// The object files of the latest validators. Every job needs its validator, and C++ takes seconds to compile.
static COMPILED: Mutex<VecDeque<(Digest, Objects)>> = Mutex::new(VecDeque::new());

pub(super) fn build(context: &JobContext, files: &Files) -> Result<Built<Binary>, JobError> {
    let (key, lock) = (digest_of(files), || {
        COMPILED.lock().unwrap_or_else(PoisonError::into_inner)
    });
    let known = lock().iter().find(|it| it.0 == key).map(|it| it.1.clone());
    let objects = match known {
        Some(objects) => objects,
        None => match compile(context, files)? {
            Ok(objects) => {
                let mut kept = lock();
                kept.truncate(MOST_KEPT - 1);
                kept.push_front((key, objects.clone()));
                objects
            }
            Err(failure) => return Ok(Err(failure)),
        },
    };
    let (folder, mut arguments) = (context.folder()?, Vec::new());
    for (index, object) in objects.iter().enumerate() {
        arguments.push(format!("{index}.o"));
        folder.write(&arguments[index], object)?;
    }
    if files.keys().any(|name| is_cpp_source(name)) {
        arguments.push("-lstdc++".into());
    }
    arguments.extend(["-fno-use-linker-plugin", "-lm", "-o", PROGRAM].map(String::from));
    if let Err(failure) = context.gcc(Stage::Build, &folder, &arguments)? {
        return Ok(Err(failure));
    }
    let binary = Binary::take(folder, Variant::Plain)?;
    binary
        .map(Ok)
        .ok_or_else(|| JobError::internal("the linker left no validator"))
}

fn compile(context: &JobContext, files: &Files) -> Result<Built<Objects>, JobError> {
    let (folder, mut objects) = (context.folder()?, Vec::new());
    for (name, &digest) in files {
        folder.write(name, &context.blobs.get(digest)?)?;
    }
    for name in files.keys() {
        // Optimising testlib.h would take most of the compiler's time limit.
        let flags = match name {
            _ if is_cpp_source(name) => ["-std=gnu++20", "-O0"],
            _ if name.ends_with(".c") => ["-std=gnu17", "-O1"],
            _ => continue,
        };
        let path = format!("./{name}");
        let rest = ["-w", "-iquote", ".", "-c", &path, "-o", "proofmark.o"];
        let arguments: Vec<_> = flags.into_iter().chain(rest).map(String::from).collect();
        match context.gcc(Stage::Build, &folder, &arguments)? {
            Ok(_) => objects.extend(folder.read("proofmark.o")?),
            Err(failure) if failure.to_string().contains("cannot execute") => {
                let message = "it is written in C++, and g++ is not installed on this machine";
                return Ok(Err(BuildFailure::Error(message.into())));
            }
            Err(failure) => return Ok(Err(failure)),
        }
    }
    Ok(Ok(objects.into()))
}
