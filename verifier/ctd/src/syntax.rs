//! The syntax tree of a Checktestdata program.
//!
//! Constant expressions are already folded: `-10^9` is one [`Expr::Integer`]. The input must end
//! after the last command, but this implicit `EOF` is not in the tree.

use std::cmp::Ordering;

pub use num_bigint::BigInt;
pub use num_rational::BigRational;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Command {
    /// The position of its part among [`crate::InputGrammar::parts`].
    pub part: usize,
    /// Lines and columns count from 1 in each part's file.
    pub line: usize,
    pub column: usize,
    pub kind: CommandKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CommandKind {
    Space,
    Newline,
    Eof,
    /// Takes an optional `-` and every digit after it. Leading zeros and `-0` are invalid.
    Int {
        min: Expr,
        max: Expr,
        into: Option<Variable>,
    },
    /// `FLOAT`, or `FLOATP` with the least and the greatest number of `decimals`.
    Float {
        min: Expr,
        max: Expr,
        decimals: Option<Box<(Expr, Expr)>>,
        into: Option<Variable>,
        notation: Notation,
    },
    String(Expr),
    /// Takes the longest match, and never backtracks for a later command. See [`crate::regex_hir`].
    Regex {
        pattern: Expr,
        into: Option<Variable>,
    },
    Assert(Test),
    /// Assigns from left to right.
    Set(Vec<(Variable, Expr)>),
    Unset(Vec<String>),
    /// `REP`, `REPI`, `WHILE` or `WHILEI`.
    Loop {
        /// Holds the number of finished iterations, during the loop and after it.
        counter: Option<Variable>,
        rounds: Rounds,
        /// Runs before every iteration but the first, after the loop's test has passed.
        separator: Option<Box<Command>>,
        body: Vec<Command>,
    },
    If {
        condition: Test,
        then: Vec<Command>,
        otherwise: Vec<Command>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rounds {
    /// The number of iterations, which is evaluated once, before the loop.
    Count(Expr),
    While(Test),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    Any,
    Fixed,
    Scientific,
}

/// `name`, or `name[i, j]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    pub name: String,
    pub indices: Vec<Expr>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expr {
    Integer(BigInt),
    Float(BigRational),
    /// A string literal, with its escapes resolved.
    String(Vec<u8>),
    Variable(Variable),
    Strlen(Box<Expr>),
    Negate(Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
}

/// On integers, division and remainder round towards zero, as in C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Test {
    Not(Box<Test>),
    /// `And` and `Or` short-circuit.
    And(Box<Test>, Box<Test>),
    Or(Box<Test>, Box<Test>),
    Compare(Comparison, Expr, Expr),
    IsEof,
    /// Holds if there is a next byte and this string contains it.
    Match(Expr),
    Unique(Vec<String>),
    InArray(Expr, String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
}

impl Comparison {
    /// Whether the comparison holds for two values with this ordering.
    pub fn holds(self, order: Ordering) -> bool {
        match self {
            Self::Less => order.is_lt(),
            Self::LessOrEqual => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::GreaterOrEqual => order.is_ge(),
            Self::Equal => order.is_eq(),
            Self::NotEqual => order.is_ne(),
        }
    }

    /// The same comparison with its sides exchanged.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
            Self::Equal | Self::NotEqual => self,
        }
    }
}

/// The part, the line and the column of a command. No two commands have the same place.
pub type Place = (usize, usize, usize);

impl Command {
    pub fn place(&self) -> Place {
        (self.part, self.line, self.column)
    }

    /// Sets the part of this command and of all nested commands.
    pub(crate) fn assign_to(&mut self, part: usize) {
        self.part = part;
        let nested: Vec<_> = match &mut self.kind {
            CommandKind::Loop {
                separator, body, ..
            } => separator.as_deref_mut().into_iter().chain(body).collect(),
            CommandKind::If {
                then, otherwise, ..
            } => then.iter_mut().chain(otherwise).collect(),
            _ => Vec::new(),
        };
        nested.into_iter().for_each(|inner| inner.assign_to(part));
    }

    /// Calls `visit` on this command and on all nested commands, in source order.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Command)) {
        visit(self);
        match &self.kind {
            CommandKind::Loop {
                separator, body, ..
            } => {
                separator
                    .as_deref()
                    .into_iter()
                    .chain(body)
                    .for_each(|inner| inner.walk(visit));
            }
            CommandKind::If {
                then, otherwise, ..
            } => {
                then.iter()
                    .chain(otherwise)
                    .for_each(|inner| inner.walk(visit));
            }
            _ => {}
        }
    }

    /// The variable that receives what this command reads.
    pub fn target(&self) -> Option<&Variable> {
        match &self.kind {
            CommandKind::Int { into, .. }
            | CommandKind::Float { into, .. }
            | CommandKind::Regex { into, .. } => into.as_ref(),
            _ => None,
        }
    }
}

impl Expr {
    /// The names of the variables that it reads.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::Integer(_) | Self::Float(_) | Self::String(_) => Vec::new(),
            Self::Variable(Variable { name, indices }) => indices
                .iter()
                .flat_map(Self::names)
                .chain([name.as_str()])
                .collect(),
            Self::Strlen(inner) | Self::Negate(inner) => inner.names(),
            Self::Binary(_, left, right) => [left.names(), right.names()].concat(),
        }
    }
}

impl Test {
    /// The atomic tests, which are the operands of `!`, `&&` and `||`.
    pub fn atoms(&self) -> Vec<&Test> {
        match self {
            Self::Not(inner) => inner.atoms(),
            Self::And(left, right) | Self::Or(left, right) => {
                [left.atoms(), right.atoms()].concat()
            }
            _ => vec![self],
        }
    }

    /// The names of the variables that it reads.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::Not(inner) => inner.names(),
            Self::And(left, right) | Self::Or(left, right) => {
                [left.names(), right.names()].concat()
            }
            Self::Compare(_, left, right) => [left.names(), right.names()].concat(),
            Self::IsEof => Vec::new(),
            Self::Match(bytes) => bytes.names(),
            Self::Unique(names) => names.iter().map(String::as_str).collect(),
            Self::InArray(value, name) => [value.names(), vec![name]].concat(),
        }
    }
}
