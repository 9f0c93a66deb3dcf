//! The C library functions that the IR knows, with their types and effects. The interpreter gives each
//! its meaning. A call of any other is unsupported.

use crate::{Float, Int, Scalar};

/// What a call touches, besides its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// Nothing that can be seen afterwards. That includes a crash, after which nothing is.
    Pure,
    Reads,
    Writes,
    /// Uses a stream.
    Io,
    ReadsAndIo,
    Anything,
}

pub(crate) struct Entry {
    result: Option<Scalar>,
    /// Only the first `count`.
    parameters: [Scalar; Library::MAX_PARAMETERS],
    count: usize,
    variadic: bool,
    pub effect: Effect,
    /// Whether a call without a declaration works: gcc knows its type in every dialect, or `int` suits it.
    pub implicit: bool,
}

impl Entry {
    /// `signature` has a letter for the result, a colon and a letter for each parameter, with `.` for "and more".
    const fn new(signature: &str, effect: Effect, implicit: bool) -> Self {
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
            implicit,
        }
    }
}

macro_rules! library {
    ($($variant:ident $($name:literal)|+ $signature:literal $effect:ident $implicit:literal,)*) => {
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
                    $(Self::$variant => &const { Entry::new($signature, Effect::$effect, $implicit) },)*
                    Self::Math1(function, Float::F64) if function.is_c89() => &const { Entry::new("d:d", Pure, true) },
                    Self::Math2(function, Float::F64) if function.is_c89() => &const { Entry::new("d:dd", Pure, true) },
                    Self::Math1(_, Float::F64) => &const { Entry::new("d:d", Pure, false) },
                    Self::Math2(_, Float::F64) => &const { Entry::new("d:dd", Pure, false) },
                    Self::Math1(_, Float::F32) => &const { Entry::new("f:f", Pure, false) },
                    Self::Math2(_, Float::F32) => &const { Entry::new("f:ff", Pure, false) },
                }
            }
        }
    };
}

library! {
    Printf "printf" "i:p." ReadsAndIo true,
    Fprintf "fprintf" "i:pp." ReadsAndIo true,
    Sprintf "sprintf" "i:pp." Writes true,
    Snprintf "snprintf" "i:pzp." Writes false,
    Puts "puts" "i:p" ReadsAndIo true,
    Fputs "fputs" "i:pp" ReadsAndIo true,
    Putchar "putchar" "i:i" Io true,
    Fputc "fputc" | "putc" "i:ip" Io true,
    Fflush "fflush" "i:p" Io true,
    Scanf "scanf" "i:p." Anything true,
    Fscanf "fscanf" "i:pp." Anything true,
    Sscanf "sscanf" "i:pp." Writes true,
    Getchar "getchar" "i:" Io true,
    Fgetc "fgetc" | "getc" "i:p" Io true,
    Ungetc "ungetc" "i:ip" Io false,
    Fgets "fgets" "p:pip" Anything false,
    Gets "gets" "p:p" Anything true,
    Feof "feof" "i:p" Io false,
    Strlen "strlen" "z:p" Reads true,
    Strcmp "strcmp" "i:pp" Reads true,
    Strncmp "strncmp" "i:ppz" Reads true,
    Strcasecmp "strcasecmp" "i:pp" Reads true,
    Strcpy "strcpy" "p:pp" Writes true,
    Strncpy "strncpy" "p:ppz" Writes true,
    Strcat "strcat" "p:pp" Writes true,
    Strncat "strncat" "p:ppz" Writes true,
    Strchr "strchr" "p:pi" Reads true,
    Strrchr "strrchr" "p:pi" Reads true,
    Strstr "strstr" "p:pp" Reads true,
    Strspn "strspn" "z:pp" Reads true,
    Strcspn "strcspn" "z:pp" Reads true,
    Strpbrk "strpbrk" "p:pp" Reads true,
    Strtok "strtok" "p:pp" Anything false,
    Strdup "strdup" "p:p" Reads false,
    Memset "memset" "p:piz" Writes true,
    Memcpy "memcpy" "p:ppz" Writes true,
    Memmove "memmove" "p:ppz" Writes true,
    Memcmp "memcmp" "i:ppz" Reads true,
    Memchr "memchr" "p:piz" Reads true,
    Isalnum "isalnum" "i:i" Pure true,
    Isalpha "isalpha" "i:i" Pure true,
    Isblank "isblank" "i:i" Pure true,
    Iscntrl "iscntrl" "i:i" Pure true,
    Isdigit "isdigit" "i:i" Pure true,
    Isgraph "isgraph" "i:i" Pure true,
    Islower "islower" "i:i" Pure true,
    Isprint "isprint" "i:i" Pure true,
    Ispunct "ispunct" "i:i" Pure true,
    Isspace "isspace" "i:i" Pure true,
    Isupper "isupper" "i:i" Pure true,
    Isxdigit "isxdigit" "i:i" Pure true,
    Tolower "tolower" "i:i" Pure true,
    Toupper "toupper" "i:i" Pure true,
    ClassTable "__ctype_b_loc" "i:i" Pure false,
    LowerTable "__ctype_tolower_loc" "i:i" Pure false,
    UpperTable "__ctype_toupper_loc" "i:i" Pure false,
    Malloc "malloc" "p:z" Pure true,
    Calloc "calloc" "p:zz" Pure true,
    Realloc "realloc" "p:pz" Writes true,
    Free "free" "v:p" Writes true,
    Abs "abs" "i:i" Pure true,
    Labs "labs" | "llabs" "l:l" Pure false,
    Fabsl "fabsl" "e:e" Pure false,
    Floorl "floorl" "e:e" Pure false,
    Ceill "ceill" "e:e" Pure false,
    Sqrtl "sqrtl" "e:e" Pure false,
    Frexp "frexp" "d:dp" Writes true,
    Ldexp "ldexp" "d:di" Pure true,
    Modf "modf" "d:dp" Writes true,
    Atoi "atoi" "i:p" Reads true,
    Atol "atol" | "atoll" "l:p" Reads false,
    Atof "atof" "d:p" Reads false,
    Strtol "strtol" | "strtoll" "l:ppi" Writes false,
    Strtoul "strtoul" | "strtoull" "z:ppi" Writes false,
    Strtod "strtod" "d:pp" Writes false,
    Qsort "qsort" "v:pzzp" Anything false,
    Bsearch "bsearch" "p:ppzzp" Anything false,
    Exit "exit" "v:i" Anything true,
    Abort "abort" "v:" Pure true,
    AssertFail "__assert_fail" "v:ppup" Pure false,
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

    /// Whether this stands for indexing one of the tables behind the macros of `ctype.h`.
    pub fn is_table(self) -> bool {
        matches!(self, Self::ClassTable | Self::LowerTable | Self::UpperTable)
    }

    /// Whether this writes text, which must stay inside the row or the field that it is given.
    #[inline]
    pub fn writes_text(self) -> bool {
        use Library::*;
        matches!(
            self,
            Sprintf
                | Snprintf
                | Scanf
                | Fscanf
                | Sscanf
                | Fgets
                | Gets
                | Strcpy
                | Strncpy
                | Strcat
                | Strncat
        )
    }

    /// Whether it may read or print.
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

    /// Whether arguments of these types suit this function.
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
