//! The C library functions that the IR knows, with their types and effects. The interpreter
//! implements each of them. A call of any other library function is unsupported.

use std::ops::Range;

use crate::{Dialect, Float, Int, Scalar};

/// What a call may read or change, besides the values of its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// The call has no observable effect. A crash counts as none, since nothing is observed after
    /// it.
    Pure,
    Reads,
    Writes,
    /// Uses a stream.
    Io,
    ReadsAndIo,
    Anything,
}

/// The dialects in which a function is a gcc built-in, whose type gcc knows without a declaration.
#[derive(Clone, Copy)]
enum BuiltIn {
    Always,
    /// From C99 on, and in every GNU dialect.
    SinceC99,
    InGnuC,
    Never,
}

pub(crate) struct Entry {
    result: Option<Scalar>,
    /// Only the first `count` entries are used.
    parameters: [Scalar; Library::MAX_PARAMETERS],
    count: usize,
    variadic: bool,
    pub effect: Effect,
    built_in: BuiltIn,
}

impl Entry {
    /// `signature` has a letter for the result, a colon, and a letter for each parameter. A final
    /// `.` marks a variadic function.
    const fn new(signature: &str, effect: Effect, built_in: BuiltIn) -> Self {
        let letters = signature.as_bytes();
        let (mut parameters, mut count) = ([Scalar::INT; Library::MAX_PARAMETERS], 0);
        while count + 2 < letters.len()
            && let Some(parameter) = scalar(letters[count + 2])
        {
            parameters[count] = parameter;
            count += 1;
        }
        Self {
            result: scalar(letters[0]),
            parameters,
            count,
            variadic: matches!(letters.last(), Some(b'.')),
            effect,
            built_in,
        }
    }
}

macro_rules! library {
    ($($variant:ident $($name:literal)|+ $signature:literal $effect:ident $built_in:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Library {
            $($variant,)*
            Math1(Math1, Float),
            Math2(Math2, Float),
        }

        impl Library {
            fn listed(name: &str) -> Option<Self> {
                match name {
                    $($($name)|+ => Some(Self::$variant),)*
                    _ => None,
                }
            }

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => [$($name),+][0],)*
                    Self::Math1(function, _) => function.name(),
                    Self::Math2(function, _) => function.name(),
                }
            }

            #[inline]
            pub(crate) fn entry(self) -> &'static Entry {
                use Effect::Pure;
                match self {
                    $(Self::$variant => &const { Entry::new($signature, Effect::$effect, BuiltIn::$built_in) },)*
                    Self::Math1(function, Float::F64) if function.is_c89() => &const { Entry::new("d:d", Pure, BuiltIn::Always) },
                    Self::Math2(function, Float::F64) if function.is_c89() => &const { Entry::new("d:dd", Pure, BuiltIn::Always) },
                    Self::Math1(_, Float::F64) => &const { Entry::new("d:d", Pure, BuiltIn::SinceC99) },
                    Self::Math2(_, Float::F64) => &const { Entry::new("d:dd", Pure, BuiltIn::SinceC99) },
                    Self::Math1(_, Float::F32) => &const { Entry::new("f:f", Pure, BuiltIn::SinceC99) },
                    Self::Math2(_, Float::F32) => &const { Entry::new("f:ff", Pure, BuiltIn::SinceC99) },
                }
            }
        }
    };
}

library! {
    Printf "printf" "i:p." ReadsAndIo Always,
    Fprintf "fprintf" "i:pp." ReadsAndIo Always,
    Sprintf "sprintf" "i:pp." Writes Always,
    Snprintf "snprintf" "i:pzp." Writes SinceC99,
    Puts "puts" "i:p" ReadsAndIo Always,
    Fputs "fputs" "i:pp" ReadsAndIo Always,
    Putchar "putchar" "i:i" Io Always,
    Fputc "fputc" | "putc" "i:ip" Io Always,
    Fflush "fflush" "i:p" Io Never,
    Scanf "scanf" "i:p." Anything Always,
    Fscanf "fscanf" "i:pp." Anything Always,
    Sscanf "sscanf" "i:pp." Writes Always,
    Getchar "getchar" "i:" Io Never,
    Fgetc "fgetc" | "getc" "i:p" Io Never,
    Ungetc "ungetc" "i:ip" Io Never,
    Fgets "fgets" "p:pip" Anything Never,
    Gets "gets" "p:p" Anything Never,
    Feof "feof" "i:p" Io Never,
    Strlen "strlen" "z:p" Reads Always,
    Strcmp "strcmp" "i:pp" Reads Always,
    Strncmp "strncmp" "i:ppz" Reads Always,
    Strcasecmp "strcasecmp" "i:pp" Reads InGnuC,
    Strcpy "strcpy" "p:pp" Writes Always,
    Strncpy "strncpy" "p:ppz" Writes Always,
    Strcat "strcat" "p:pp" Writes Always,
    Strncat "strncat" "p:ppz" Writes Always,
    Strchr "strchr" "p:pi" Reads Always,
    Strrchr "strrchr" "p:pi" Reads Always,
    Strstr "strstr" "p:pp" Reads Always,
    Strspn "strspn" "z:pp" Reads Always,
    Strcspn "strcspn" "z:pp" Reads Always,
    Strpbrk "strpbrk" "p:pp" Reads Always,
    Strtok "strtok" "p:pp" Anything Never,
    Strdup "strdup" "p:p" Reads InGnuC,
    Memset "memset" "p:piz" Writes Always,
    Memcpy "memcpy" "p:ppz" Writes Always,
    Memmove "memmove" "p:ppz" Writes Always,
    Memcmp "memcmp" "i:ppz" Reads Always,
    Memchr "memchr" "p:piz" Reads Always,
    Isalnum "isalnum" "i:i" Pure Always,
    Isalpha "isalpha" "i:i" Pure Always,
    Isblank "isblank" "i:i" Pure SinceC99,
    Iscntrl "iscntrl" "i:i" Pure Always,
    Isdigit "isdigit" "i:i" Pure Always,
    Isgraph "isgraph" "i:i" Pure Always,
    Islower "islower" "i:i" Pure Always,
    Isprint "isprint" "i:i" Pure Always,
    Ispunct "ispunct" "i:i" Pure Always,
    Isspace "isspace" "i:i" Pure Always,
    Isupper "isupper" "i:i" Pure Always,
    Isxdigit "isxdigit" "i:i" Pure Always,
    Tolower "tolower" "i:i" Pure Always,
    Toupper "toupper" "i:i" Pure Always,
    ClassTable "__ctype_b_loc" "i:i" Pure Never,
    LowerTable "__ctype_tolower_loc" "i:i" Pure Never,
    UpperTable "__ctype_toupper_loc" "i:i" Pure Never,
    Malloc "malloc" "p:z" Pure Always,
    Calloc "calloc" "p:zz" Pure Always,
    Realloc "realloc" "p:pz" Writes Always,
    Free "free" "v:p" Writes Always,
    Abs "abs" "i:i" Pure Always,
    Labs "labs" | "llabs" "l:l" Pure Always,
    Fabsl "fabsl" "e:e" Pure SinceC99,
    Floorl "floorl" "e:e" Pure SinceC99,
    Ceill "ceill" "e:e" Pure SinceC99,
    Sqrtl "sqrtl" "e:e" Pure SinceC99,
    Frexp "frexp" "d:dp" Writes Always,
    Ldexp "ldexp" "d:di" Pure Always,
    Modf "modf" "d:dp" Writes Always,
    Atoi "atoi" "i:p" Reads Never,
    Atol "atol" | "atoll" "l:p" Reads Never,
    Atof "atof" "d:p" Reads Never,
    Strtol "strtol" | "strtoll" "l:ppi" Writes Never,
    Strtoul "strtoul" | "strtoull" "z:ppi" Writes Never,
    Strtod "strtod" "d:pp" Writes Never,
    Qsort "qsort" "v:pzzp" Anything Never,
    Bsearch "bsearch" "p:ppzzp" Anything Never,
    Exit "exit" "v:i" Anything Always,
    Abort "abort" "v:" Pure Always,
    AssertFail "__assert_fail" "v:ppup" Pure Never,
}

macro_rules! math {
    ($kind:ident: $($variant:ident $name:literal $c89:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $kind {
            $($variant,)*
        }

        impl $kind {
            fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            fn is_c89(self) -> bool {
                match self {
                    $(Self::$variant => $c89,)*
                }
            }
        }
    };
}

math! { Math1:
    Sqrt "sqrt" true,  Fabs "fabs" true, Floor "floor" true, Ceil "ceil" true,
    Round "round" false, Trunc "trunc" false, Exp "exp" true, Log "log" true, Log2 "log2" false,
    Log10 "log10" true, Sin "sin" true, Cos "cos" true, Tan "tan" true, Asin "asin" true,
    Acos "acos" true, Atan "atan" true, Sinh "sinh" true, Cosh "cosh" true, Tanh "tanh" true,
    Exp2 "exp2" false, Expm1 "expm1" false, Log1p "log1p" false,
}

math! { Math2:
    Pow "pow" true, Fmod "fmod" true, Atan2 "atan2" true, Hypot "hypot" false, Fmin "fmin" false, Fmax "fmax" false,
}

impl Library {
    pub const MAX_PARAMETERS: usize = 5;

    pub fn named(name: &str) -> Option<Self> {
        let math = |name, float| {
            let unary = Math1::named(name).map(|function| Self::Math1(function, float));
            unary.or(Math2::named(name).map(|function| Self::Math2(function, float)))
        };
        Self::listed(name)
            .or_else(|| math(name, Float::F64))
            .or_else(|| math(name.strip_suffix('f')?, Float::F32))
    }

    /// Whether gcc has the function of this name built in.
    pub(crate) fn is_built_in(name: &str, dialect: &Dialect) -> bool {
        let built_in = match Self::named(name) {
            // `llabs` shares its entry with `labs`, but was only added in C99.
            Some(_) if name == "llabs" => BuiltIn::SinceC99,
            Some(function) => function.entry().built_in,
            None => BuiltIn::Never,
        };
        match built_in {
            BuiltIn::Always => true,
            BuiltIn::SinceC99 => !(dialect.iso && dialect.c89),
            BuiltIn::InGnuC => !dialect.iso,
            BuiltIn::Never => false,
        }
    }

    /// Whether this stands for indexing one of the tables behind the macros of `ctype.h`.
    pub fn is_table(self) -> bool {
        matches!(self, Self::ClassTable | Self::LowerTable | Self::UpperTable)
    }

    /// If the argument at `position` points to a block of bytes, the positions of the arguments
    /// whose product is the block's size.
    pub fn block_size_factors(self, position: usize) -> Option<Range<usize>> {
        match (self, position) {
            (Self::Memset, 0) | (Self::Memcpy | Self::Memmove | Self::Memcmp, 0 | 1) => Some(2..3),
            (Self::Qsort, 0) => Some(1..3),
            (Self::Bsearch, 1) => Some(2..4),
            _ => None,
        }
    }

    /// Whether the function treats the characters behind its pointers as text, rather than as a
    /// block of bytes.
    pub fn handles_text(self) -> bool {
        use Library::*;
        !matches!(
            self,
            Memset | Memcpy | Memmove | Memcmp | Memchr | Qsort | Bsearch
        )
    }

    /// Whether it may read input or write output.
    pub fn uses_a_stream(self) -> bool {
        matches!(
            self.entry().effect,
            Effect::Io | Effect::ReadsAndIo | Effect::Anything
        )
    }

    pub fn writes_memory(self) -> bool {
        matches!(self.entry().effect, Effect::Writes | Effect::Anything)
    }

    #[inline]
    pub fn result(self) -> Option<Scalar> {
        self.entry().result
    }

    #[inline]
    pub fn parameters(self) -> &'static [Scalar] {
        let entry = self.entry();
        &entry.parameters[..entry.count]
    }

    #[inline]
    pub fn is_variadic(self) -> bool {
        self.entry().variadic
    }

    /// Whether these argument types match the function's parameters.
    #[inline]
    pub fn takes(self, mut arguments: impl Iterator<Item = Scalar>) -> bool {
        let mut parameters = self.parameters().iter();
        parameters.all(|&parameter| arguments.next() == Some(parameter))
            && (self.is_variadic() || arguments.next().is_none())
    }
}

const fn scalar(letter: u8) -> Option<Scalar> {
    match letter {
        b'i' => Some(Scalar::INT),
        b'u' => Some(Scalar::Int(Int::U32)),
        b'l' => Some(Scalar::LONG),
        b'z' => Some(Scalar::SIZE),
        b'f' => Some(Scalar::FLOAT),
        b'd' => Some(Scalar::DOUBLE),
        b'e' => Some(Scalar::Extended),
        b'p' => Some(Scalar::Pointer),
        _ => None,
    }
}
