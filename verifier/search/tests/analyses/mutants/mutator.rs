//! Small changes to any C source, made on its tokens. Nothing checks that the result compiles.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use regex::Regex;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    Operator,
    Constant,
    Bound,
    DroppedStatement,
    SwappedVariable,
    ArraySize,
    Format,
    Type,
}

impl Change {
    pub const ALL: [Self; 8] = [
        Self::Operator,
        Self::Constant,
        Self::Bound,
        Self::DroppedStatement,
        Self::SwappedVariable,
        Self::ArraySize,
        Self::Format,
        Self::Type,
    ];
}

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#""(\\.|[^"])*"|'(\\.|[^'])'|[0-9.]+|\w+|\+\+|--|&&|\|\||[-+*/%<>=!]=|\S"#;
    Regex::new(pattern).unwrap()
});

/// A token becomes another of its group.
const OPERATORS: [&[&str]; 6] = [
    &["+", "-"],
    &["*", "/", "%"],
    &["+=", "-=", "="],
    &["++", "--"],
    &["&&", "||"],
    &["==", "!=", ">="],
];
const BOUNDS: [&[&str]; 2] = [&["<", "<=", "!="], &[">", ">=", "!="]];
const TYPES: [&str; 5] = ["char", "int", "long", "float", "double"];
const NARROWER: [(&str, &str); 5] = [
    ("int", "char"),
    ("int", "unsigned"),
    ("long", "int"),
    ("double", "float"),
    ("float", "double"),
];
const FORMATS: [(&str, &str); 9] = [
    ("%d", "%u"),
    ("%d", "%2d"),
    ("%d", "%x"),
    ("%c", "%d"),
    ("%s", "%2s"),
    ("%lf", "%f"),
    (".2f", ".3f"),
    ("\\n", ""),
    (" ", ""),
];

/// The source with one change of this kind, if it has a place for one.
pub fn mutant(source: &str, change: Change, random: &mut ChaCha8Rng) -> Option<String> {
    let tokens: Vec<_> = TOKEN
        .find_iter(source)
        .map(|found| found.as_str())
        .collect();
    let options: Vec<_> = (1..tokens.len() - 1)
        .map(|at| (at, replacements(&tokens, at, change)))
        .filter(|(_, texts)| !texts.is_empty())
        .collect();
    let (at, texts) = options.choose(random)?;
    let end = match change {
        Change::DroppedStatement => at + tokens[*at..].iter().position(|&token| token == ";")?,
        _ => at + 1,
    };
    Some(
        [&tokens[..*at], &[texts.choose(random)?], &tokens[end..]]
            .concat()
            .join(" "),
    )
}

fn is_name(token: &str) -> bool {
    token.starts_with(char::is_alphabetic) && !TYPES.contains(&token)
}

/// The names that are declared just after a type or a comma, and are not called.
fn variables<'t>(tokens: &[&'t str]) -> BTreeSet<&'t str> {
    let declares = |three: &&[&str]| {
        (TYPES.contains(&three[0]) || three[0] == ",")
            && is_name(three[1])
            && !["(", "["].contains(&three[2])
    };
    tokens
        .windows(3)
        .filter(declares)
        .map(|three| three[1])
        .collect()
}

fn replacements(tokens: &[&str], at: usize, change: Change) -> Vec<String> {
    let (before, token, after) = (tokens[at - 1], tokens[at], tokens[at + 1]);
    let statement = tokens[..at]
        .rsplit(|token| [";", "{", "}"].contains(token))
        .next();
    let is_declaration = statement
        .and_then(<[_]>::first)
        .is_some_and(|first| TYPES.contains(first));
    let is_size = is_declaration && before == "[";
    let others = |groups: &[&[&str]]| {
        let group = groups.iter().find(|group| group[..2].contains(&token));
        let others = group
            .into_iter()
            .copied()
            .flatten()
            .filter(|&&other| other != token);
        others.map(ToString::to_string).collect()
    };
    match change {
        Change::Operator if !TYPES.contains(&before) => others(&OPERATORS),
        Change::Bound => others(&BOUNDS),
        Change::Constant
            if !is_size && token.starts_with(|c: char| c.is_ascii_digit() || c == '\'') =>
        {
            vec![format!("({token} + 1)"), format!("({token} - 1)")]
        }
        Change::ArraySize if is_size && token != "]" => vec![format!("{token} - 1")],
        Change::DroppedStatement
            if [";", "{", "}", ")"].contains(&before)
                && is_name(token)
                && !["if", "else", "for", "while", "do"].contains(&token)
                && tokens[..at]
                    .iter()
                    .map(|&it| i32::from(it == "(") - i32::from(it == ")"))
                    .sum::<i32>()
                    == 0 =>
        {
            vec![String::new()]
        }
        Change::SwappedVariable if !is_declaration && !TYPES.contains(&before) && after != "(" => {
            let mut names = variables(&tokens[..=at]);
            let is_variable = names.remove(token);
            names
                .into_iter()
                .filter(|_| is_variable)
                .map(String::from)
                .collect()
        }
        Change::Format if token.starts_with('"') => {
            let present = FORMATS.iter().filter(|(from, _)| token.contains(from));
            present
                .map(|(from, to)| token.replacen(from, to, 1))
                .collect()
        }
        Change::Type if after != "main" => {
            let pairs = NARROWER.iter().filter(|(from, _)| *from == token);
            pairs.map(|(_, to)| to.to_string()).collect()
        }
        _ => Vec::new(),
    }
}
