//! Writes a random call of a library function from its row in the table, as C that prints the result
//! and everything that the call may have changed.

use proofmark_ir::{Kind, Library, Property, Scalar};

use crate::Dice;

pub const COMPARATOR: &str = "int by_first_byte(const void *one, const void *other) \
    { return *(const char *)one - *(const char *)other; }";
/// What a case prints last.
pub const RETURNED: &str = "returned";

/// There are few, so that searches and comparisons often find a match.
const CHARACTERS: &[u8] = b"aaabbA1, \n\xe9";
const NUMERALS: &str = "0;12;-7x; +305;0x1f;0x;017;2.5e1;1e;-;4294967297;99999999999999999999";

pub struct Call {
    pub function: Library,
    /// The values of the variables `x0`, `x1` and so on, which the prover will not know.
    pub unknowns: Vec<i64>,
    before: String,
    call: String,
    after: String,
    /// The names and sizes of the arrays that are passed.
    arrays: Vec<(String, usize)>,
    sizes: Vec<String>,
}

/// A statement that prints a number.
fn show(number: &str) -> String {
    format!(r#"printf("%ld ", (long)({number}));"#)
}

impl Call {
    pub fn random(function: Library, dice: &mut Dice) -> Self {
        let mut this = Self {
            function,
            unknowns: vec![0],
            before: String::new(),
            call: String::new(),
            after: String::new(),
            arrays: Vec::new(),
            sizes: Vec::new(),
        };
        if function.has(Property::ReadsInput) || function.has(Property::UsesStreamState) {
            for byte in this.text(dice).iter().rev() {
                this.before += &format!("ungetc((unsigned char){byte}, stdin);");
            }
            this.after += &format!("for (int c; (c = getchar()) != -1;) {}", show("c"));
        }
        let kinds = function.kinds().iter().enumerate();
        let arguments: Vec<_> = kinds
            .map(|(position, &kind)| this.argument(kind, &format!("a{position}"), dice))
            .collect();
        let (name, arguments) = (function.name(), arguments.join(", "));
        let call = match function.result() {
            _ if function.has(Property::IndexesTable) => format!("(*{name}())[{arguments}]"),
            Some(Scalar::FLOAT) if function != Library::Strtof => format!("({name}f)({arguments})"),
            _ => format!("({name})({arguments})"),
        };
        // The prover follows most calls that print only if their result is not used.
        let is_unused = function.has(Property::Prints) && dice.below(2) == 0;
        this.call = this.showing(
            if is_unused {
                Kind::Void
            } else {
                function.result_kind()
            },
            &call,
        );
        this
    }

    /// The statements, with the unknowns as constants.
    pub fn with_constants(&self) -> String {
        self.after_each(|name, value| format!("long {name} = {value};"))
    }

    /// The statements, with the unknowns read from the input.
    pub fn with_input(&self) -> String {
        self.after_each(|name, _| format!(r#"long {name}; scanf("%ld ", &{name});"#))
    }

    fn after_each(&self, define: impl Fn(String, i64) -> String) -> String {
        let unknowns = self.unknowns.iter().enumerate();
        let unknowns: String = unknowns
            .map(|(index, &value)| define(format!("x{index}"), value))
            .collect();
        let Self {
            before,
            call,
            after,
            ..
        } = self;
        format!(r#"{unknowns} {before} {call} {after} printf("{RETURNED}");"#)
    }

    /// An expression with this value. A long number stays a constant, since its digits would cost the
    /// solver too much.
    fn number(&mut self, value: i64) -> String {
        if value.unsigned_abs() > 1000 {
            return format!("(long){}u", value as u64);
        }
        self.unknowns.push(value);
        format!("x{}", self.unknowns.len() - 1)
    }

    /// The bytes of a short string, of which one is unknown.
    fn text(&mut self, dice: &mut Dice) -> Vec<String> {
        let function = self.function;
        let is_parsed = function.name().starts_with("ato")
            || function.has_parameter(Kind::PointerOut)
            || function.has_parameter(Kind::ScanFormat);
        let bytes: Vec<u8> = match is_parsed {
            true => dice.among(NUMERALS).into(),
            false => (0..dice.below(5)).map(|_| dice.pick(CHARACTERS)).collect(),
        };
        let mut text: Vec<_> = bytes.iter().map(|&byte| (byte as i8).to_string()).collect();
        if !text.is_empty() {
            let index = dice.below(text.len());
            text[index] = self.number((bytes[index] as i8).into());
        }
        text
    }

    /// Declares an array that holds a string. Now and then it has no room to spare.
    fn array(&mut self, name: &str, is_written: bool, dice: &mut Dice) -> String {
        let mut bytes = self.text(dice);
        bytes.push("0".into());
        if is_written && dice.below(8) > 0 {
            bytes.resize(bytes.len().max(10), "'z'".into());
        }
        let size = bytes.len();
        self.before += &format!("char {name}[{size}] = {{{}}};", bytes.join(","));
        if is_written {
            self.after += &format!(
                "for (int i = 0; i < {size}; i++) {}",
                show(&format!("{name}[i]"))
            );
        }
        self.arrays.push((name.into(), size));
        name.into()
    }

    /// Declares a variable that the call stores to, and returns its address.
    fn out(&mut self, ty: &str, name: &str, kind: Kind) -> String {
        self.before += &format!("{ty} {name} = 0;");
        self.after += &self.showing(kind, name);
        format!("&{name}")
    }

    fn argument(&mut self, kind: Kind, name: &str, dice: &mut Dice) -> String {
        let function = self.function;
        let has_pointers = function.parameters().contains(&Scalar::Pointer);
        match kind {
            Kind::Int | Kind::Unsigned if has_pointers => self.number(dice.below(8) as i64 - 1),
            Kind::Int | Kind::Unsigned | Kind::Long => self.number(dice.integer()),
            Kind::Size => {
                let bound = if function.calls_back() { 4 } else { 7 };
                let size = self.number(dice.below(bound) as i64);
                self.sizes.push(size.clone());
                size
            }
            Kind::Character if function.has(Property::Prints) => {
                self.number(i64::from(dice.pick(CHARACTERS)) + dice.pick(&[0, 256]))
            }
            Kind::Character if has_pointers => {
                let character = i64::from(dice.pick(CHARACTERS));
                self.number(dice.pick(&[character, character, character - 256, 0, -1]))
            }
            Kind::Character => {
                self.number(i64::from(dice.pick(b"\0\t\r 09AFZafz~\xff")) + dice.pick(&[-1, 0, 1]))
            }
            Kind::Base => dice.among("10;10;10;0;2;16;36").into(),
            Kind::Status => "x0".into(),
            Kind::Float | Kind::Double | Kind::LongDouble => {
                let (ty, value) = (kind.scalar().unwrap().name(), dice.floating());
                self.before += &format!("{ty} {name} = x0 ? 0 : {value};");
                name.into()
            }
            Kind::Text => self.array(name, false, dice),
            Kind::Buffer | Kind::Block | Kind::Bytes => self.array(name, true, dice),
            Kind::Allocation => {
                self.before += &format!("char *{name} = malloc(1); *{name} = 'a';");
                name.into()
            }
            Kind::IntOut => self.out("int", name, Kind::Int),
            Kind::DoubleOut => self.out("double", name, Kind::Double),
            Kind::PointerOut => self.out("char *", name, Kind::Text),
            Kind::Position => {
                let text = self.array(&format!("{name}_text"), true, dice);
                self.before += &format!("char *{name} = {text};");
                self.after += &self.showing(Kind::Text, name);
                format!("&{name}")
            }
            Kind::Input => "stdin".into(),
            Kind::Output => "stdout".into(),
            // `formats.rs` tests the conversions themselves.
            Kind::PrintFormat => r#""%c<%s>""#.into(),
            Kind::ScanFormat => r#""%d%c""#.into(),
            Kind::Variadic if function.has_parameter(Kind::ScanFormat) => {
                let number = self.out("int", "number", Kind::Int);
                format!("{number}, {}", self.out("char", "next", Kind::Int))
            }
            Kind::Variadic => {
                let character = self.number(dice.pick(CHARACTERS).into());
                format!("(int){character}, {}", self.array(name, false, dice))
            }
            Kind::Comparator => "by_first_byte".into(),
            Kind::Null => "(void *)0".into(),
            Kind::Void
            | Kind::Truth
            | Kind::Order
            | Kind::ArgumentList
            | Kind::TypeCode
            | Kind::Copied
            | Kind::LineOut
            | Kind::SizeOut
            | Kind::Descriptor => {
                panic!("{function:?} has a parameter of kind {kind:?}")
            }
        }
    }

    /// A statement that evaluates `value` once, and prints what C defines about it.
    fn showing(&self, kind: Kind, value: &str) -> String {
        let function = self.function;
        match (kind, kind.scalar()) {
            (_, None) => format!("{value};"),
            (Kind::Truth, _) => show(&format!("!!{value}")),
            (Kind::Order, _) => format!("{{ int r = {value}; {} }}", show("(r > 0) - (r < 0)")),
            (_, Some(Scalar::Int(_))) => show(value),
            (_, Some(Scalar::Float(_))) => format!(r#"printf("%.17g ", {value});"#),
            (_, Some(Scalar::Extended)) => format!(r#"printf("%.21Lg ", {value});"#),
            (_, Some(Scalar::Pointer)) => {
                let mut shown = show("!r");
                if kind == Kind::Text && function.has(Property::Allocates) {
                    shown += r#"printf("%s ", r);"#;
                } else if kind != Kind::Allocation {
                    for (name, size) in &self.arrays {
                        shown += &format!(
                            r#"for (int i = 0; i < {size}; i++) if (r == {name} + i) printf("{name}+%d ", i);"#
                        );
                    }
                } else if function.may_free() || !function.has(Property::LeavesUninitialized) {
                    shown += &format!("if ({}) {}", self.sizes.join(" && "), show("*r"));
                }
                format!("{{ char *r = {value}; {shown} }}")
            }
        }
    }
}
