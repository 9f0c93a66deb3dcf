//! The names that a program cannot safely define, because gcc or glibc may give them another
//! meaning.
//!
//! gcc evaluates its built-in functions itself, even if the program defines them, and rewrites some
//! calls into others, such as `fprintf` into `fwrite`.

use crate::{Library, Property};

/// The built-in math functions. Each also exists with the suffix `f` or `l`.
const MATH: &str = "acos acosh asin asinh atan atan2 atanh cabs carg cbrt ceil cimag conj copysign cos cosh creal drem erf \
    erfc exp exp10 exp2 expm1 fabs fdim finite floor fma fmax fmin fmod frexp gamma hypot ilogb isinf isnan j0 j1 jn ldexp \
    lgamma llrint llround log log10 log1p log2 logb lrint lround modf nan nearbyint nextafter nexttoward pow pow10 \
    remainder remquo rint round roundeven scalb scalbln scalbn signbit significand sin sincos sinh sqrt tan tanh tgamma \
    trunc y0 y1 yn";
/// The other built-in functions. Those of [`Library`] count anyway, and need not be listed.
const BUILT_IN: &str = "_Exit _exit aligned_alloc alloca bcmp bcopy bzero execl execv ffs ffsl ffsll fork gettext imaxabs \
    index isascii iswalnum iswalpha iswdigit iswlower iswspace iswupper mempcpy posix_memalign rindex stpncpy strftime \
    toascii towlower towupper vfscanf vscanf vsscanf";
/// The functions, besides those of [`Library`], that gcc may insert calls to.
const INTRODUCED: &str = "atexit sincos sincosf";

fn is_in(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

/// Whether generated code may call this name. A global variable with such a name would be called
/// instead of the function.
pub(crate) fn is_called(name: &str) -> bool {
    Library::named(name).is_some_and(|it| !it.has(Property::Replaceable))
        || is_in(INTRODUCED, name)
        || name.starts_with("__") && !name.starts_with("__proofmark")
}

/// Whether a function with this name may clash with one of gcc or glibc.
pub fn is_built_in(name: &str) -> bool {
    is_called(name)
        || is_in(BUILT_IN, name)
        || is_in(MATH, name)
        || name
            .strip_suffix(['f', 'l'])
            .is_some_and(|stem| is_in(MATH, stem))
}
