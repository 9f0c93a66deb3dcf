//! The variables of an inferred grammar, and the expressions over them that may be a count or a bound.

/// Only this many of the latest variables are tried in expressions.
const MOST_OPERANDS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Integer,
    Float,
    Text,
    /// The number of finished iterations of a loop.
    Counter,
    /// The sum of a list.
    Total,
}

#[derive(Clone)]
pub(super) struct Variable {
    pub name: String,
    pub kind: Kind,
}

/// What a variable holds at one point of one test.
#[derive(Clone, Copy)]
pub(super) struct Value<'t> {
    /// Empty for a counter or a total.
    pub text: &'t [u8],
    /// The value as a number: an integer's value, a float's in billionths, or a text's length.
    pub number: i128,
}

impl<'t> Value<'t> {
    pub fn read(text: &'t [u8], kind: Kind) -> Self {
        let number = match kind {
            Kind::Float => float(text).map(|value| (value * 1e9).round() as i128),
            Kind::Text => Some(text.len() as i128),
            _ => integer(text),
        };
        let number = number.unwrap_or_default();
        Self { text, number }
    }

    pub fn computed(number: i128) -> Self {
        Self { text: b"", number }
    }
}

/// The number, if `INT` reads it and it is no longer than a 64-bit one.
pub(super) fn integer(text: &[u8]) -> Option<i128> {
    let number: i128 = str::from_utf8(text).ok()?.parse().ok()?;
    (text.len() <= 20 && number.to_string().as_bytes() == text).then_some(number)
}

/// The number, if `FLOATP` reads it in fixed notation.
pub(super) fn float(text: &[u8]) -> Option<f64> {
    let text = str::from_utf8(text).ok()?;
    let (whole, decimals) = text.split_once('.').unwrap_or((text, "0"));
    integer(whole.strip_prefix('-').unwrap_or(whole).as_bytes())?;
    let value: f64 = text.parse().ok()?;
    let has_decimals = !decimals.is_empty() && decimals.bytes().all(|byte| byte.is_ascii_digit());
    (has_decimals && !(value == 0.0 && text.starts_with('-'))).then_some(value)
}

impl Variable {
    /// The expression for [`Value::number`].
    pub fn number(&self) -> String {
        match self.kind {
            Kind::Text => format!("STRLEN({})", self.name),
            _ => self.name.clone(),
        }
    }
}

/// How likely an expression is to fit the tests by chance. The simplest, and least likely, come
/// first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Complexity {
    /// A number that was read, or the length of a text.
    Variable,
    Product,
    /// A counter, a total, or a variable plus or minus one.
    Offset,
    Other,
}

type Operation = fn(i128, i128) -> Option<i128>;

pub(super) struct Term {
    pub text: String,
    pub complexity: Complexity,
    /// The positions of its variables in the scope. They are the same if it has only one.
    pub operands: [usize; 2],
    operation: Operation,
}

impl Term {
    /// The term's value, or `None` if computing it overflows.
    pub fn value(&self, values: &[Value]) -> Option<i128> {
        let [left, right] = self.operands.map(|at| values[at].number);
        (self.operation)(left, right)
    }
}

/// The expression templates, in which `A` and `B` stand for the variables.
const FORMS: [(&str, Complexity, Operation); 14] = [
    ("A", Complexity::Variable, |a, _| Some(a)),
    ("A * B", Complexity::Product, i128::checked_mul),
    ("A * A", Complexity::Product, i128::checked_mul),
    ("A - 1", Complexity::Offset, |a, _| Some(a - 1)),
    ("A + 1", Complexity::Offset, |a, _| Some(a + 1)),
    ("-A", Complexity::Variable, |a, _| Some(-a)),
    ("2 * A", Complexity::Other, |a, _| Some(2 * a)),
    ("A / 2", Complexity::Other, |a, _| Some(a / 2)),
    ("A + B", Complexity::Other, i128::checked_add),
    ("A - B", Complexity::Other, i128::checked_sub),
    ("B - A", Complexity::Other, |a, b| b.checked_sub(a)),
    ("A - B + 1", Complexity::Other, |a, b| Some(a - b + 1)),
    ("A * (A - 1) / 2", Complexity::Other, |a, _| {
        Some(a.checked_mul(a - 1)? / 2)
    }),
    ("A * (A + 1) / 2", Complexity::Other, |a, _| {
        Some(a.checked_mul(a + 1)? / 2)
    }),
];

/// The integer expressions over `scope`. The simplest come first, and among equally simple ones
/// those that use the latest variables.
pub(super) fn integer_terms(scope: &[Variable]) -> Vec<Term> {
    let operands = (0..scope.len()).rev();
    let operands: Vec<_> = operands
        .filter(|&at| scope[at].kind != Kind::Float)
        .take(MOST_OPERANDS)
        .collect();
    let mut terms = Vec::new();
    for (form, complexity, operation) in FORMS {
        for &right in &operands {
            let is_partner = |&&left: &&usize| match form.contains('B') {
                true => left < right,
                false => left == right,
            };
            for &left in operands.iter().filter(is_partner) {
                let is_read = |at: usize| matches!(scope[at].kind, Kind::Integer | Kind::Text);
                let spell = |letter| match letter {
                    'A' => scope[left].number(),
                    'B' => scope[right].number(),
                    other => other.into(),
                };
                terms.push(Term {
                    text: form.chars().map(spell).collect(),
                    complexity: match is_read(left) && is_read(right) {
                        true => complexity,
                        false => complexity.max(Complexity::Offset),
                    },
                    operands: [left, right],
                    operation,
                });
            }
        }
    }
    terms.sort_by_key(|term| term.complexity);
    terms
}

/// The latest floats of `scope`.
pub(super) fn float_terms(scope: &[Variable]) -> Vec<Term> {
    let floats = (0..scope.len()).rev();
    floats
        .filter(|&at| scope[at].kind == Kind::Float)
        .take(MOST_OPERANDS)
        .map(|at| Term {
            text: scope[at].name.clone(),
            complexity: Complexity::Variable,
            operands: [at; 2],
            operation: |a, _| Some(a),
        })
        .collect()
}

impl Complexity {
    /// How many distinct values an expression must predict before it is accepted as a rule.
    pub fn values_needed(self) -> usize {
        match self {
            Self::Variable | Self::Product => 1,
            Self::Offset => 2,
            Self::Other => 3,
        }
    }
}
