//! The flags that let clang stand in for gcc.

/// These come before the assignment's flags, and take away optimisations that would give a program another meaning
/// than the analyses give it.
const SAME_MEANING: [&str; 3] = [
    "-std=gnu17",
    // clang otherwise rounds `a * b + c` only once, where it knows the operands.
    "-ffp-contract=off",
    // clang assumes strict aliasing from `-O1` on.
    "-fno-strict-aliasing",
];
/// The warnings that clang 15 and 16 made errors.
const NEW_ERRORS: [&str; 4] = [
    "implicit-function-declaration",
    "implicit-int",
    "int-conversion",
    "incompatible-function-pointer-types",
];

/// The flags for clang of this major version that mean what `stated` means for clang 14.
pub(crate) fn for_version(major: u32, stated: &[String]) -> Vec<String> {
    let has = |part: &str| stated.iter().any(|flag| flag.contains(part));
    let mut flags = SAME_MEANING.map(String::from).to_vec();
    // A loop without effects would be removed, even an endless one.
    flags.extend((major >= 13).then(|| "-fno-finite-loops".into()));
    // Passing an uninitialized value would be undefined, even if nothing uses it.
    let keep_unused_values = match major {
        ..14 => None,
        14 => Some("-disable-noundef-analysis"),
        _ => Some("-no-enable-noundef-analysis"),
    };
    flags.extend((keep_unused_values.into_iter()).flat_map(|it| ["-Xclang".into(), it.into()]));
    // The analyses trust `__builtin_constant_p` only in a system header's macro, and clang does not mark those. Without
    // this name, glibc's headers do not use it.
    flags.extend((!has("_FORTIFY_SOURCE")).then(|| "-U__OPTIMIZE__".into()));
    if major >= 15 && !stated.iter().any(|flag| flag == "-Werror") && !has("-pedantic-errors") {
        flags.extend(NEW_ERRORS.map(|name| format!("-Wno-error={name}")));
    }
    flags.extend(stated.iter().cloned());
    flags
}

/// Translates the arguments that proofmark itself passes, which are written for gcc.
pub(crate) fn translate(arguments: impl IntoIterator<Item = String>) -> Vec<String> {
    // Unlike gcc, clang warns of a linker's flag in a call that does not link.
    let mut translated = vec!["-Qunused-arguments".into(), "-fno-crash-diagnostics".into()];
    for argument in arguments {
        if let Some(most) = argument.strip_prefix("-fmax-errors=") {
            translated.push(format!("-ferror-limit={most}"));
            continue;
        }
        let addition = match argument.as_str() {
            "-fno-working-directory" | "-fno-use-linker-plugin" => continue,
            // With `-ftrapv`, clang calls this function of `support.c`, and not those of libgcc.
            "-fno-sanitize=signed-integer-overflow" => Some("-ftrapv-handler=__proofmark_overflow"),
            // These checks would stop a program for `NULL + 0`, or for a cast function pointer, which are no findings.
            flag if flag.starts_with("-fsanitize=") && flag.contains("undefined") => {
                Some("-fno-sanitize=pointer-overflow,function")
            }
            _ => None,
        };
        translated.push(argument);
        translated.extend(addition.map(String::from));
    }
    translated
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_release_tolerates_old_code_unless_warnings_are_errors() {
        let tolerates = |major, stated: &str| {
            for_version(major, &[stated.into()]).contains(&"-Wno-error=implicit-int".into())
        };
        assert!(tolerates(18, "-O1"));
        assert!(!tolerates(18, "-Werror"));
        assert!(!tolerates(14, "-O1"));
    }
}
