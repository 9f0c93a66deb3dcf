//! Facts about the iterations of one loop that hold in every test: that a list is sorted, that its
//! items are distinct, or that each interval starts after the previous one.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use super::commands::{Command, Fact, Support, reads_into};
use super::terms::{Kind, Value, Variable};

/// The fewest pairs of neighbouring items from which a fact about a list is inferred.
const LEAST_NEIGHBOURS: usize = 3;
/// The fewest lists from which a fact about their ends is inferred.
const LEAST_LISTS: usize = 5;

/// One loop, as the tests run it.
pub(super) struct Lists<'l, 't> {
    /// For each run of the loop, the values of `scope` at the end of each iteration.
    pub runs: Vec<Vec<&'l [Value<'t>]>>,
    pub scope: &'l [Variable],
    /// The position of the loop's counter in `scope`. The values that an iteration reads come after
    /// it.
    pub counter: usize,
    /// The expression for the number of iterations, if there is one.
    pub count: Option<&'l str>,
    /// The condition on an iteration's first value that marks the sentinel. The sentinel's
    /// iteration is not in `runs`.
    pub sentinel: Option<String>,
}

impl<'l, 't> Lists<'l, 't> {
    /// Adds the assertions to the loop's `body`, and returns the commands that must come before the loop.
    pub fn constrain(&self, body: &mut Vec<Command>) -> Vec<Command> {
        let mut before = Vec::new();
        if self.neighbours().count() < LEAST_NEIGHBOURS {
            return before;
        }
        let is_read = |&at: &usize| self.scope[at].kind != Kind::Total;
        let fields: Vec<_> = (self.counter + 1..self.scope.len())
            .filter(is_read)
            .collect();
        let (mut has_key, mut is_chain) = (false, false);
        for &field in &fields {
            match self.scope[field].kind {
                Kind::Integer if self.sentinel.is_none() => self.keep_ends(body, field),
                Kind::Text => self.keep_length(body, field),
                _ => {}
            }
            // Also compare the first field with the previous iteration's last field, as in a list
            // of intervals.
            let last = fields.last().filter(|_| field == fields[0]);
            let order = (last.into_iter().chain([&field]))
                .find_map(|&earlier| Some((earlier, self.order(field, earlier)?)));
            // A chain, such as `end[i - 1] < start[i]`, already implies the order of the other
            // fields.
            if let Some((earlier, operator)) = order.filter(|_| !is_chain) {
                is_chain = earlier != field;
                self.keep_order(body, field, operator, earlier);
            }
            if matches!(self.order(field, field), Some("<" | ">")) && order.is_some() {
                has_key = true;
            } else if self.are_distinct(|iteration| iteration[field].text) {
                has_key = true;
                let key = self.scope[field].name.clone();
                before.push(self.keep_distinct(body, field, &[key], Support::Usual));
            }
        }
        if let ([first, second, ..], false) = (&fields[..], has_key) {
            before.extend(self.keep_pairs_distinct(body, *first, *second));
        }
        before
    }

    fn neighbours(&self) -> impl Iterator<Item = &[&'l [Value<'t>]]> {
        self.runs
            .iter()
            .flat_map(|iterations| iterations.windows(2))
    }

    /// The comparison that always holds between `field` and the value of `earlier` in the previous
    /// iteration.
    fn order(&self, field: usize, earlier: usize) -> Option<&'static str> {
        let kind = self.scope[field].kind;
        if kind != self.scope[earlier].kind || kind == Kind::Text && field != earlier {
            return None;
        }
        let compare = |pair: &[&[Value]]| match kind {
            Kind::Text => pair[1][field].text.cmp(pair[0][earlier].text),
            _ => pair[1][field].number.cmp(&pair[0][earlier].number),
        };
        let seen: BTreeSet<_> = self.neighbours().map(compare).collect();
        let operator = match Vec::from_iter(seen)[..] {
            [Ordering::Less] => "<",
            [Ordering::Less, Ordering::Equal] => "<=",
            [Ordering::Equal, Ordering::Greater] => ">=",
            [Ordering::Greater] => ">",
            _ => return None,
        };
        // Two fields with disjoint ranges compare this way in any order of iterations, so a chain
        // needs more evidence.
        let is_chain = || {
            let own = self.order(field, field);
            own.is_some_and(|own| own[..1] == operator[..1])
                && (self.runs.iter().flatten()).all(|iteration| {
                    let within = iteration[earlier].number.cmp(&iteration[field].number);
                    within.is_eq() || within.is_gt() == operator.starts_with('>')
                })
        };
        (field == earlier || is_chain()).then_some(operator)
    }

    fn are_distinct<K: Ord>(&self, key: impl Fn(&[Value<'t>]) -> K) -> bool {
        self.runs.iter().all(|iterations| {
            let mut seen = BTreeSet::new();
            iterations
                .iter()
                .all(|iteration| seen.insert(key(iteration)))
        })
    }

    /// Puts `commands` after the read of `field` and its assertions.
    fn insert(&self, body: &mut Vec<Command>, field: usize, commands: &[Command]) {
        let name = &self.scope[field].name;
        let Some(read) = body.iter().rposition(|it| reads_into(it, name)) else {
            return;
        };
        // A loop with a sentinel reads the rest of an ordinary iteration in its last block.
        if let ([Command::Block { body, .. }], Some(_)) = (&mut body[read..], &self.sentinel) {
            return self.insert(body, field, commands);
        }
        let asserts = body[read + 1..]
            .iter()
            .take_while(|it| matches!(it, Command::Assert(_)));
        let end = read + 1 + asserts.count();
        body.splice(end..end, commands.iter().cloned());
    }

    /// Asserts what the first and the last item of every list equal: a constant or an earlier number.
    fn keep_ends(&self, body: &mut Vec<Command>, field: usize) {
        let [name, counter] = [field, self.counter].map(|at| &self.scope[at].name);
        let lists: Vec<_> = self
            .runs
            .iter()
            .filter(|iterations| iterations.len() > 1)
            .collect();
        let items = lists
            .iter()
            .copied()
            .flatten()
            .map(|iteration| iteration[field].number);
        if lists.len() < LEAST_LISTS || BTreeSet::from_iter(items).len() < LEAST_LISTS {
            return;
        }
        let last = self
            .count
            .map(|count| (true, format!("{counter} + 1 == {count}")));
        for (is_last, premise) in last.into_iter().chain([(false, format!("{counter} == 0"))]) {
            let ends: Vec<_> = (self.runs.iter())
                .filter_map(|iterations| {
                    if is_last {
                        iterations.last()
                    } else {
                        iterations.first()
                    }
                })
                .collect();
            let is_always = |value: &dyn Fn(&[Value]) -> i128| {
                ends.iter()
                    .all(|iteration| iteration[field].number == value(iteration))
            };
            let first = ends[0][field].number;
            let variable = (0..self.counter).rev().find(|&at| {
                self.scope[at].kind == Kind::Integer && is_always(&|iteration| iteration[at].number)
            });
            let constant = is_always(&|_| first).then(|| first.to_string());
            if let Some(value) = constant.or(variable.map(|at| self.scope[at].name.clone())) {
                let fact = Fact {
                    premise: Some(premise),
                    test: format!("{name} == {value}"),
                    support: Support::Likely,
                };
                self.insert(body, field, &[Command::Assert(fact)]);
            }
        }
    }

    /// Asserts that the texts of a list are equally long, where that length differs between lists and no count gives it.
    fn keep_length(&self, body: &mut Vec<Command>, field: usize) {
        let iterations = || self.runs.iter().flatten();
        let is_given = |at: usize| {
            iterations().all(|iteration| iteration[at].number == iteration[field].number)
        };
        if self
            .neighbours()
            .any(|pair| pair[0][field].number != pair[1][field].number)
            || BTreeSet::from_iter(iterations().map(|iteration| iteration[field].number)).len() == 1
            || (0..self.counter).any(is_given)
        {
            return;
        }
        let name = &self.scope[field].name;
        let variable = format!("length{}", &name[1..]);
        let fact = self.after_first_iteration(field, format!("STRLEN({name}) == {variable}"));
        let text = format!("SET({variable} = STRLEN({name}))");
        self.insert(body, field, &[fact, Command::Update { variable, text }]);
    }

    fn unless_sentinel(&self, field: usize, test: String) -> String {
        match &self.sentinel {
            Some(sentinel) if field == self.counter + 1 => format!("{sentinel} || {test}"),
            _ => test,
        }
    }

    fn after_first_iteration(&self, field: usize, test: String) -> Command {
        Command::Assert(Fact {
            premise: Some(format!("{} > 0", self.scope[self.counter].name)),
            test: self.unless_sentinel(field, test),
            support: Support::Usual,
        })
    }

    fn keep_order(&self, body: &mut Vec<Command>, field: usize, operator: &str, earlier: usize) {
        let [name, source] = [field, earlier].map(|at| &self.scope[at].name);
        let variable = format!("before{}", &name[1..]);
        let fact = self.after_first_iteration(field, format!("{name} {operator} {variable}"));
        let text = format!("SET({variable} = {source})");
        self.insert(body, earlier, &[Command::Update { variable, text }]);
        self.insert(body, field, &[fact]);
    }

    /// Asserts that the first of `keys` differs from all keys of earlier iterations. Returns the
    /// command that clears the stored keys.
    fn keep_distinct(
        &self,
        body: &mut Vec<Command>,
        field: usize,
        keys: &[String],
        support: Support,
    ) -> Command {
        let variable = format!("seen{}", &self.scope[field].name[1..]);
        let counter = &self.scope[self.counter].name;
        let entry = |(number, key)| match keys.len() {
            1 => format!("{variable}[{counter}] = {key}"),
            _ => format!("{variable}[{counter}, {number}] = {key}"),
        };
        let entries: Vec<_> = keys.iter().enumerate().map(entry).collect();
        let update = |text| Command::Update {
            variable: variable.clone(),
            text,
        };
        let fact = Fact {
            premise: None,
            test: self.unless_sentinel(field, format!("!INARRAY({}, {variable})", keys[0])),
            support,
        };
        let remember = update(format!("SET({})", entries.join(", ")));
        self.insert(body, field, &[Command::Assert(fact), remember]);
        update(format!("UNSET({variable})"))
    }

    /// Asserts that pairs are distinct, as points in a plane are, or the edges of an undirected
    /// graph.
    fn keep_pairs_distinct(
        &self,
        body: &mut Vec<Command>,
        first: usize,
        second: usize,
    ) -> Option<Command> {
        let pair = |iteration: &[Value]| [iteration[first].number, iteration[second].number];
        let are_integers = [first, second].map(|at| self.scope[at].kind) == [Kind::Integer; 2];
        if !are_integers || !self.are_distinct(pair) {
            return None;
        }
        let pairs = || self.runs.iter().flatten().map(|iteration| pair(iteration));
        // A pair's key is a two-digit number in a large base, so it stays unique if the teacher
        // widens the ranges.
        let largest = pairs().flatten().map(i128::abs).max()?;
        let base = format!("10^{}", largest.to_string().len().max(9) + 1);
        let key = |[high, low]: [usize; 2]| {
            format!(
                "{} * {base} + {}",
                self.scope[high].name, self.scope[low].name
            )
        };
        let mut keys = vec![key([first, second])];
        let unordered = |iteration: &[Value]| BTreeSet::from(pair(iteration));
        if pairs().any(|[a, b]| a < b)
            && pairs().any(|[a, b]| a > b)
            && self.are_distinct(unordered)
        {
            keys.push(key([second, first]));
        }
        Some(self.keep_distinct(body, second, &keys, Support::Likely))
    }
}
