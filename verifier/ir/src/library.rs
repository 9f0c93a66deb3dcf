//! The C library functions that the IR knows. `library/table.rs` lists them, and the crate `libc`
//! defines what they do. A call of any other library function is unsupported.

mod row;
#[macro_use]
mod table;

use crate::{Dialect, Float, Scalar};
pub(crate) use row::Effect;
use row::{BuiltIn, Row};
pub use row::{Kind, Property};
pub use table::{Math1, Math2};

macro_rules! library {
    ($($header:ident { $(
        $variant:ident $name:ident $(| $alias:ident)* ($($parameter:ident),*) -> $result:ident,
        $effect:ident, $built_in:ident, [$($property:expr),*];
    )* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Library {
            $($($variant,)*)*
            Math1(Math1, Float),
            Math2(Math2, Float),
        }

        impl Library {
            /// Every function, aliases aside.
            pub fn all() -> impl Iterator<Item = Self> {
                let math = [Float::F64, Float::F32].into_iter().flat_map(|float| {
                    let unary = Math1::ALL.iter().map(move |&each| Self::Math1(each, float));
                    unary.chain(Math2::ALL.iter().map(move |&each| Self::Math2(each, float)))
                });
                [$($(Self::$variant,)*)*].into_iter().chain(math)
            }

            fn listed(name: &str) -> Option<Self> {
                match name {
                    $($(stringify!($name) $(| stringify!($alias))* => Some(Self::$variant),)*)*
                    _ => None,
                }
            }

            pub fn name(self) -> &'static str {
                match self {
                    $($(Self::$variant => stringify!($name),)*)*
                    Self::Math1(function, _) => function.name(),
                    Self::Math2(function, _) => function.name(),
                }
            }

            #[inline]
            pub(crate) fn row(self) -> &'static Row {
                use BuiltIn::{Always, SinceC99};
                use Property::*;
                match self {
                    $($(Self::$variant => &const {
                        let (kinds, properties) = (&const { [$(Kind::$parameter),*] }, &const { [$($property),*] });
                        Row::new(kinds, Kind::$result, Effect::$effect, BuiltIn::$built_in, properties)
                    },)*)*
                    Self::Math1(function, Float::F64) if function.is_c89() => &const { Row::math(&[Kind::Double], Always) },
                    Self::Math2(function, Float::F64) if function.is_c89() => &const { Row::math(&[Kind::Double; 2], Always) },
                    Self::Math1(_, Float::F64) => &const { Row::math(&[Kind::Double], SinceC99) },
                    Self::Math2(_, Float::F64) => &const { Row::math(&[Kind::Double; 2], SinceC99) },
                    Self::Math1(_, Float::F32) => &const { Row::math(&[Kind::Float], SinceC99) },
                    Self::Math2(_, Float::F32) => &const { Row::math(&[Kind::Float; 2], SinceC99) },
                }
            }
        }
    };
}

library_table!(library);

impl Library {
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
            // `llabs` shares its row with `labs`, but was only added in C99.
            Some(_) if name == "llabs" => BuiltIn::SinceC99,
            Some(function) => function.row().built_in,
            None => BuiltIn::Never,
        };
        match built_in {
            BuiltIn::Always => true,
            BuiltIn::SinceC99 => !(dialect.iso && dialect.c89),
            BuiltIn::InGnuC => !dialect.iso,
            BuiltIn::Never => false,
        }
    }

    #[inline]
    pub fn properties(self) -> &'static [Property] {
        self.row().properties
    }

    #[inline]
    pub fn has(self, property: Property) -> bool {
        self.properties().contains(&property)
    }

    /// The kind of each parameter.
    #[inline]
    pub fn kinds(self) -> &'static [Kind] {
        self.row().kinds
    }

    #[inline]
    pub fn has_parameter(self, kind: Kind) -> bool {
        self.kinds().contains(&kind)
    }

    pub fn result_kind(self) -> Kind {
        self.row().result
    }

    /// If the argument at `position` is a [`Kind::Block`], the positions of the arguments whose
    /// product is its size.
    pub fn block_size_factors(self, position: usize) -> Option<impl Iterator<Item = usize>> {
        let kinds = self.kinds();
        let sizes = (0..kinds.len()).filter(move |&each| kinds[each] == Kind::Size);
        (kinds.get(position) == Some(&Kind::Block)).then_some(sizes)
    }

    /// Whether the function treats the characters behind its pointers as text, rather than as
    /// bytes.
    pub fn handles_text(self) -> bool {
        !self.has_parameter(Kind::Block) && !self.has_parameter(Kind::Bytes)
    }

    pub fn may_free(self) -> bool {
        self.has_parameter(Kind::Allocation)
    }

    /// Whether it may call a function of the program.
    pub fn calls_back(self) -> bool {
        self.has_parameter(Kind::Comparator)
    }

    /// Whether it may read input or write output.
    pub fn uses_a_stream(self) -> bool {
        matches!(
            self.row().effect,
            Effect::Io | Effect::ReadsAndIo | Effect::Anything
        )
    }

    /// Whether a call may change `errno`, in a way that is followed or not.
    pub fn may_change_errno(self) -> bool {
        self.has(Property::SetsErrno) || self.may_clobber_errno()
    }

    /// Whether glibc may change `errno` in a way that the function's definition does not follow.
    pub(crate) fn may_clobber_errno(self) -> bool {
        use Math1::{Ceil, Fabs, Floor, Round, Trunc};
        match self {
            _ if self.has(Property::SetsErrno) => false,
            _ if self.has_parameter(Kind::ScanFormat) => true,
            Self::Math1(Fabs | Floor | Ceil | Round | Trunc, _) => false,
            Self::Math1(..) | Self::Math2(..) | Self::Sqrtl | Self::Ldexp => true,
            // gcc may move or drop these calls, since glibc declares them pure.
            Self::Atoi | Self::Atol | Self::Atof => true,
            Self::Strtok | Self::Qsort | Self::Bsearch | Self::Exit => false,
            Self::Ungetc | Self::Feof | Self::Ferror | Self::Setvbuf | Self::Setbuf => false,
            // Reading and printing succeed.
            _ if self.has(Property::Prints) || self.has(Property::ReadsInput) => false,
            _ => self.uses_a_stream(),
        }
    }

    pub fn writes_memory(self) -> bool {
        matches!(self.row().effect, Effect::Writes | Effect::Anything)
    }

    #[inline]
    pub fn result(self) -> Option<Scalar> {
        self.row().result.scalar()
    }

    #[inline]
    pub fn parameters(self) -> &'static [Scalar] {
        let row = self.row();
        &row.scalars[..row.count]
    }

    #[inline]
    pub fn is_variadic(self) -> bool {
        self.kinds().last() == Some(&Kind::Variadic)
    }

    /// Whether these argument types match the function's parameters.
    #[inline]
    pub fn takes(self, mut arguments: impl Iterator<Item = Scalar>) -> bool {
        let mut parameters = self.parameters().iter();
        parameters.all(|&parameter| arguments.next() == Some(parameter))
            && (self.is_variadic() || arguments.next().is_none())
    }
}
