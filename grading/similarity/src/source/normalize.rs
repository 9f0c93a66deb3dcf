//! Removes from each statement what costs a copier nothing to change.

use rustc_hash::{FxHashMap, FxHashSet};

use super::declarations::is_qualifier;
use super::lexer::{Token, is_word};
use super::parser::is_keyword;
use super::{Role, Statement, Symbol, roots};

/// The longest operand that is moved to the other side of a comparison.
const MAX_OPERAND: usize = 24;

/// The functions that a program calls and never defines, which a copier cannot rename.
pub(super) struct Library<'a>(FxHashSet<Token<'a>>);

impl<'a> Library<'a> {
    pub fn of(statements: &[Statement<'a>]) -> Self {
        let own: FxHashSet<_> = statements
            .iter()
            .filter_map(|statement| statement.name)
            .collect();
        let calls = statements.iter().flat_map(Statement::calls);
        Self(calls.filter(|name| !own.contains(name)).collect())
    }

    fn is_name(&self, token: Token) -> bool {
        let is_standard = matches!(
            token,
            b"EOF" | b"NULL" | b"FILE" | b"stdin" | b"stdout" | b"stderr"
        );
        is_word(token) && !is_keyword(token) && !is_standard && !self.0.contains(token)
    }
}

pub(super) fn nameless<'a>(tokens: Vec<Token<'a>>, library: &Library) -> Vec<Symbol<'a>> {
    let mut numbers = FxHashMap::default();
    let symbol = |token| {
        let fresh = numbers.len() as u32;
        match library.is_name(token) {
            true => Symbol::Name(*numbers.entry(token).or_insert(fresh)),
            false => Symbol::Fixed(token),
        }
    };
    tokens.into_iter().map(symbol).collect()
}

pub(super) fn add_symbols(statements: &mut [Statement], library: &Library) {
    let roots = roots(statements);
    // Names are keyed by the function that declares them, if any.
    let mut numbers = FxHashMap::default();
    let mut count = 0;
    let mut fresh = || {
        count += 1;
        count
    };
    for at in 0..statements.len() {
        let scope =
            Some(roots[at]).filter(|&root| root != at && statements[root].role == Role::Function);
        let statement = &mut statements[at];
        if let (Some(name), Some(_)) = (statement.name, scope) {
            numbers.insert((scope, name), fresh());
        }
        let mut before: Token = b"";
        let mut symbols = Vec::with_capacity(statement.tokens.len());
        for &token in &statement.tokens {
            let is_field = matches!(std::mem::replace(&mut before, token), b"." | b"->");
            let Some(token) = spelling(token) else {
                continue;
            };
            symbols.push(if !library.is_name(token) {
                Symbol::Fixed(token)
            } else {
                let local = numbers.get(&(scope, token)).copied().filter(|_| !is_field);
                Symbol::Name(
                    local.unwrap_or_else(|| {
                        *numbers.entry((None, token)).or_insert_with(&mut fresh)
                    }),
                )
            });
        }
        order_comparisons(&mut symbols);
        symbols.retain(|symbol| !matches!(symbol, Symbol::Fixed(b"(" | b")")));
        symbols.dedup_by(|a, b| a == b && matches!(a, Symbol::Fixed(b"int" | b"\"\"")));
        if matches!(statement.role, Role::If | Role::Loop)
            && symbols.starts_with(&[Symbol::Fixed(b"0"), Symbol::Fixed(b"==")])
        {
            symbols.drain(..2);
        }
        if statement.role == Role::Loop && symbols == [Symbol::Fixed(b"1")] {
            symbols.clear();
        }
        statement.symbols = with_one_spelling_of_steps(symbols);
    }
}

/// Maps interchangeable tokens to one spelling, including those that need the branches to be
/// swapped.
fn spelling(token: Token<'_>) -> Option<Token<'_>> {
    Some(match token {
        b"!" | b"{" | b"}" => return None,
        _ if is_qualifier(token) => return None,
        b"long" | b"short" | b"signed" | b"unsigned" | b"bool" | b"_Bool" | b"size_t" => b"int",
        b"double" => b"float",
        b"<=" | b">" | b">=" => b"<",
        b"!=" => b"==",
        b"||" => b"&&",
        b"false" | b"NULL" | b"'\\0'" | b"EXIT_SUCCESS" | b"0.0" | b"0." => b"0",
        b"true" | b"EXIT_FAILURE" => b"1",
        [b'"', ..] => b"\"\"",
        _ => token,
    })
}

/// `n > a[i]` becomes `a[i] < n`, or the other way round: the order depends on nothing but the operands' forms.
fn order_comparisons(symbols: &mut [Symbol]) {
    for at in 0..symbols.len() {
        if !matches!(symbols[at], Symbol::Fixed(b"<" | b"==")) {
            continue;
        }
        let left = operand(symbols[..at].iter().rev(), [b")", b"]"], [b"(", b"["]);
        let right = operand(symbols[at + 1..].iter(), [b"(", b"["], [b")", b"]"]);
        let (Some(left), Some(right)) = (left, right) else {
            continue;
        };
        let both = &mut symbols[at - left..=at + right];
        if form(&both[..left]).gt(form(&both[left + 1..])) {
            both.rotate_left(left + 1);
            both[right..].rotate_right(1);
        }
    }
}

/// Constants sort before names, and all names are equal.
fn form<'a>(operand: &[Symbol<'a>]) -> impl Iterator<Item = Token<'a>> {
    operand.iter().filter_map(|symbol| match *symbol {
        Symbol::Fixed(b"(" | b")") => None,
        Symbol::Fixed(token) => Some(token),
        Symbol::Name(_) => Some(b"~"),
    })
}

/// The length of a comparison's operand, which is read outwards from the operator.
fn operand<'s, 'a: 's>(
    symbols: impl Iterator<Item = &'s Symbol<'a>>,
    opening: [Token; 2],
    closing: [Token; 2],
) -> Option<usize> {
    let (mut open, mut length) = (0, 0);
    for symbol in symbols.take(MAX_OPERAND + 1) {
        match *symbol {
            Symbol::Fixed(token) if opening.contains(&token) => open += 1,
            Symbol::Fixed(token) if closing.contains(&token) && open == 0 => break,
            Symbol::Fixed(token) if closing.contains(&token) => open -= 1,
            Symbol::Fixed(
                b"&&" | b"?" | b":" | b"," | b"=" | b"+=" | b"-=" | b"<" | b"==" | b"return",
            ) if open == 0 => break,
            _ => {}
        }
        length += 1;
    }
    (length <= MAX_OPERAND).then_some(length)
}

/// `++i`, `i += 1` and `i = i + 1` become `i++`, and `x[k] = x[k] + y` becomes `x[k] += y`.
fn with_one_spelling_of_steps(mut symbols: Vec<Symbol>) -> Vec<Symbol> {
    use Symbol::Fixed;
    if let Some(equals) = symbols.iter().position(|&symbol| symbol == Fixed(b"="))
        && let Some([Fixed(operator), _, ..]) =
            symbols[equals + 1..].strip_prefix(&symbols[..equals])
        && let Some(compound) = [b"+=", b"-=", b"*=", b"/=", b"%="]
            .iter()
            .find(|compound| compound[..1] == **operator)
    {
        symbols.splice(equals..2 * equals + 2, [Fixed(*compound)]);
    }
    match &symbols[..] {
        [Fixed(b"++"), target @ ..] | [target @ .., Fixed(b"+="), Fixed(b"1")] => {
            [target, &[Fixed(b"++")]].concat()
        }
        [Fixed(b"--"), target @ ..] | [target @ .., Fixed(b"-="), Fixed(b"1")] => {
            [target, &[Fixed(b"--")]].concat()
        }
        _ => symbols,
    }
}
