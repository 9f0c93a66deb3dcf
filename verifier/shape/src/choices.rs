//! Case splits. A step is run again for each combination of its choices.

/// Why one case of a step ends early.
pub(crate) enum Stop {
    /// No concrete run takes this case.
    Impossible,
    Alarm(&'static str),
}

pub(crate) type Step<T = ()> = Result<T, Stop>;

pub(crate) fn alarm<T>(what: &'static str) -> Step<T> {
    Err(Stop::Alarm(what))
}

#[derive(Default)]
pub(crate) struct Choices {
    /// The option that is taken at each choice, and how many there are.
    taken: Vec<(usize, usize)>,
    next: usize,
}

impl Choices {
    pub fn choose(&mut self, options: usize) -> Step<usize> {
        if options < 2 {
            return options.checked_sub(1).ok_or(Stop::Impossible);
        }
        if self.next == self.taken.len() {
            self.taken.push((0, options));
        }
        self.next += 1;
        Ok(self.taken[self.next - 1].0)
    }

    /// Chooses one of the feasible truth values.
    pub fn decide(&mut self, may_hold: bool, may_fail: bool) -> Step<bool> {
        let option = self.choose(usize::from(may_hold) + usize::from(may_fail))?;
        Ok(may_hold && option == 0)
    }

    /// Moves to the next combination of choices. Returns whether there is one.
    pub fn advance(&mut self) -> bool {
        self.next = 0;
        while let Some((option, options)) = self.taken.pop() {
            if option + 1 < options {
                self.taken.push((option + 1, options));
                return true;
            }
        }
        false
    }
}
