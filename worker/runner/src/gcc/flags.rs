//! Makes an assignment's flags mean the same on gcc 12 to 16.
//!
//! Newer releases changed their defaults. The flags that are added here undo those changes, and come first, so that
//! the assignment's own flags still decide.

/// gcc 15 defaults to C23, where `bool` is a keyword and `int f()` takes no arguments.
const STANDARD: &str = "-std=gnu17";
/// Without it, gcc 14 refuses implicit `int`, implicit declarations, conversions between integers and pointers,
/// incompatible pointers and a `return` that does not fit its function. Earlier releases only warn.
const PERMISSIVE: &str = "-fpermissive";
/// Without it, gcc 15 clears only the first member of a union for `= {0}`.
const CLEAR_UNIONS: &str = "-fzero-init-padding-bits=unions";

/// The flags for gcc of this major version that mean what `stated` means for gcc 12.
pub(crate) fn for_version(major: u32, stated: &[String]) -> Vec<String> {
    let mut flags = vec![STANDARD.to_owned()];
    // `-fpermissive` would also turn the errors that this flag asks for into warnings.
    let is_strict = stated.iter().any(|flag| flag.ends_with("-pedantic-errors"));
    if major >= 14 && !is_strict {
        flags.push(PERMISSIVE.into());
    }
    if major >= 15 {
        flags.push(CLEAR_UNIONS.into());
    }
    for flag in stated {
        // Before gcc 14 these are flags of C++ alone, and draw a warning.
        if major < 14 && [PERMISSIVE, "-fno-permissive"].contains(&flag.as_str()) {
            continue;
        }
        flags.push(flag.clone());
        // gcc 14 moved a part of `-Wreturn-type` into a warning of its own.
        if major >= 14
            && flag.starts_with("-W")
            && let Some(start) = flag.strip_suffix("return-type")
        {
            flags.push(format!("{start}return-mismatch"));
        }
    }
    flags
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_release_gets_only_flags_that_it_knows() {
        let flags = |major, stated: &str| {
            let stated: Vec<_> = stated.split(' ').map(String::from).collect();
            for_version(major, &stated).join(" ")
        };
        assert_eq!(flags(13, "-fpermissive -O1"), "-std=gnu17 -O1");
        assert_eq!(flags(14, "-ansi"), "-std=gnu17 -fpermissive -ansi");
        assert_eq!(flags(14, "-pedantic-errors"), "-std=gnu17 -pedantic-errors");
        assert_eq!(
            flags(15, "-Werror=return-type"),
            "-std=gnu17 -fpermissive -fzero-init-padding-bits=unions -Werror=return-type -Werror=return-mismatch"
        );
    }
}
