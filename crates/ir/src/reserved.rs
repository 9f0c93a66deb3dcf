//! The names that a program cannot define without the risk that gcc or glibc mean something else by them.
//!
//! gcc computes its built-in functions itself, even where the program defines one, and turns some calls into
//! others, as `fprintf` into `fwrite`.

use crate::Library;

/// Each also with the suffix `f` or `l`.
const MATH: &str = "acos acosh asin asinh atan atan2 atanh cabs carg cbrt ceil cimag conj copysign cos cosh creal drem erf \
    erfc exp exp10 exp2 expm1 fabs fdim finite floor fma fmax fmin fmod frexp gamma hypot ilogb isinf isnan j0 j1 jn ldexp \
    lgamma llrint llround log log10 log1p log2 logb lrint lround modf nan nearbyint nextafter nexttoward pow pow10 \
    remainder remquo rint round roundeven scalb scalbln scalbn signbit significand sin sincos sinh sqrt tan tanh tgamma \
    trunc y0 y1 yn";
const BUILT_IN: &str = "_Exit _exit aligned_alloc alloca bcmp bcopy bzero execl execv ffs ffsl ffsll fork gettext imaxabs \
    index isascii iswalnum iswalpha iswdigit iswlower iswspace iswupper mempcpy posix_memalign rindex stpncpy strftime \
    strncasecmp strndup strnlen toascii towlower towupper vfprintf vfscanf vprintf vscanf vsnprintf vsprintf vsscanf";
/// Those that gcc calls of its own accord, besides functions of [`Library`].
const INTRODUCED: &str = "fwrite sincos sincosf stpcpy";

fn is_in(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

/// For a variable, which matters only if a call can end up in it.
pub(crate) fn is_called(name: &str) -> bool {
    Library::named(name).is_some()
        || is_in(INTRODUCED, name)
        || name.starts_with("__") && !name.starts_with("__proofmark")
}

/// For a function.
pub(crate) fn is_built_in(name: &str) -> bool {
    is_called(name)
        || is_in(BUILT_IN, name)
        || is_in(MATH, name)
        || name
            .strip_suffix(['f', 'l'])
            .is_some_and(|stem| is_in(MATH, stem))
}
