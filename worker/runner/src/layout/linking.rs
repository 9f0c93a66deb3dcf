//! Works out which sources a program needs, much as a linker takes members from a library.
//!
//! It starts at the source with `main`, or with the function under test, and adds a source for each name that is still
//! undefined. Where several different files would do, it takes the likeliest and reports the guess. The choice depends
//! only on the files and never on a run, so every job makes the same one.

use std::cmp::Reverse;
use std::collections::{BTreeSet, VecDeque};

use super::names::{base_name, is_editors_scrap, listed, shared_folders, signs_of_a_leftover};
use super::symbols::{Names, Symbols, words};

const INPUT_FUNCTIONS: [&str; 9] = [
    "scanf", "fscanf", "getchar", "getc", "fgetc", "gets", "fgets", "getline", "fread",
];

pub(super) struct Candidate<'a> {
    pub path: &'a str,
    pub is_provided: bool,
    pub text: &'a [u8],
    /// The paths of the files that it includes, directly or not.
    pub included: BTreeSet<&'a str>,
    pub symbols: Symbols,
    /// gcc's message, if it does not compile.
    pub error: Option<String>,
}

impl Candidate<'_> {
    fn has_main(&self) -> bool {
        self.symbols.defines("main")
    }

    fn is_library(&self) -> bool {
        self.is_provided && !self.has_main()
    }

    /// Whether taking `self` in place of `other` could make a difference.
    fn is_rival_of(&self, other: &Self) -> bool {
        let visible = |text: &[u8]| Vec::from_iter(text.iter().copied().filter(|&it| it > b' '));
        self.is_provided == other.is_provided
            && !is_editors_scrap(other.path)
            && !self.included.contains(other.path)
            && visible(self.text) != visible(other.text)
    }
}

pub(super) struct Linker<'a> {
    /// The sources to choose from, with the student's first.
    pub candidates: &'a [Candidate<'a>],
    /// The function under test, in a function assignment.
    pub tested_function: Option<&'a str>,
    pub reference_words: Names,
    /// The names that the teacher gives to sources.
    pub expected_names: BTreeSet<&'a str>,
}

#[derive(Default)]
pub(super) struct Program {
    /// Positions among the candidates.
    pub sources: BTreeSet<usize>,
    /// A sentence for each choice between different files.
    pub guesses: Vec<String>,
}

impl Linker<'_> {
    pub fn program(&self) -> Program {
        let mut program = self.likeliest_program();
        // The student's own version of a file may be too broken to show what it defines.
        let own = self.positions(|it| !it.is_provided).into_iter();
        let (taken, left): (Vec<_>, Vec<_>) = own.partition(|at| program.sources.contains(at));
        let [taken, left] =
            [taken, left].map(|all| all.into_iter().map(|at| self.candidates[at].path));
        let leftover = taken.max_by_key(|path| signs_of_a_leftover(path));
        if let Some((leftover, other)) =
            leftover.zip(left.min_by_key(|path| signs_of_a_leftover(path)))
            && signs_of_a_leftover(other) < signs_of_a_leftover(leftover)
            && program.guesses.is_empty()
        {
            program.guesses.push(format!(
                "`{leftover}` was graded although it is named like a leftover, and `{other}` was left out."
            ));
        }
        program
    }

    fn likeliest_program(&self) -> Program {
        let provided_mains = self.positions(|it| it.is_provided && it.has_main());
        let starts = match self.tested_function {
            // The function's driver drops what it does not call, so an extra file matters only if it clashes or does
            // not compile.
            Some(_) if self.all_fit_together() => Vec::new(),
            Some(name) => self.positions(|it| {
                !it.is_provided
                    && (it.symbols.defines(name) || it.symbols.static_functions.contains(name))
            }),
            None if !provided_mains.is_empty() => return self.needed_by(&provided_mains, true),
            None => self.positions(|it| it.has_main()),
        };
        let may_take_mains = self.tested_function.is_some();
        let programs = starts
            .iter()
            .map(|&start| (start, self.needed_by(&[start], may_take_mains)));
        let Some((start, mut program)) =
            programs.min_by_key(|(start, program)| self.rank(*start, program))
        else {
            return Program {
                sources: (0..self.candidates.len()).collect(),
                ..Program::default()
            };
        };
        let others = starts.iter().filter(|it| !program.sources.contains(*it));
        let name = self.tested_function.unwrap_or("main");
        let guess = self.guess(name, start, others);
        program.guesses.splice(0..0, guess);
        program
    }

    /// The functions of one of the program's sources that another of them replaces.
    pub fn replaced_functions(&self, program: &Program, position: usize) -> Vec<String> {
        let wins = |name: &str, position: usize| {
            let candidate = &self.candidates[position];
            match candidate.is_provided {
                true if candidate.has_main() && self.tested_function != Some(name) => 2,
                true => 0,
                false => 1,
            }
        };
        let is_replaced = |name: &&String| {
            let mut others = program.sources.iter();
            others.any(|&other| {
                // A function's driver calls no `main`, so the first will do.
                let is_first_main = self.tested_function.is_some() && *name == "main";
                self.candidates[other].symbols.functions.contains(*name)
                    && match is_first_main {
                        true => other < position,
                        false => wins(name, other) > wins(name, position),
                    }
            })
        };
        let functions = self.candidates[position].symbols.functions.iter();
        functions.filter(is_replaced).cloned().collect()
    }

    fn positions(&self, is_wanted: impl Fn(&Candidate) -> bool) -> Vec<usize> {
        let all = 0..self.candidates.len();
        all.filter(|&at| is_wanted(&self.candidates[at])).collect()
    }

    fn all_fit_together(&self) -> bool {
        self.candidates.iter().enumerate().all(|(at, one)| {
            let mut earlier = self.candidates[..at].iter();
            one.error.is_none() && !earlier.any(|other| one.symbols.clashes_with(&other.symbols))
        })
    }

    /// A source with a `main` is a program of its own, unless `may_take_mains` says that its `main` does not count.
    pub fn needed_by(&self, starts: &[usize], may_take_mains: bool) -> Program {
        let mut program = Program::default();
        let (mut pending, mut seen) = (VecDeque::from_iter(starts.to_vec()), BTreeSet::new());
        program.sources.extend(starts);
        while let Some(position) = pending.pop_front() {
            let user = &self.candidates[position];
            // The student may have their own version of any function of a provided library.
            let replaceable = user.symbols.functions.iter().filter(|_| user.is_library());
            for name in user.symbols.undefined.iter().chain(replaceable) {
                if !seen.insert(name) {
                    continue;
                }
                let definers = self.definers(name, user, &program, may_take_mains);
                if let Some((&best, others)) = definers.split_first() {
                    program.guesses.extend(self.guess(name, best, others));
                    program.sources.insert(best);
                    pending.push_back(best);
                }
            }
        }
        for position in program.sources.clone() {
            let included = &self.candidates[position].included;
            if program.sources.contains(&position) {
                program.sources.retain(|&other| {
                    let path = self.candidates[other].path;
                    other == position || starts.contains(&other) || !included.contains(path)
                });
            }
        }
        program
    }

    /// The sources that could add `name` to the program, the likeliest first.
    fn definers(
        &self,
        name: &str,
        user: &Candidate,
        program: &Program,
        may_take_mains: bool,
    ) -> Vec<usize> {
        let taken = || program.sources.iter().map(|&at| &self.candidates[at]);
        let present: Vec<_> = taken().filter(|it| it.symbols.defines(name)).collect();
        if !present.iter().all(|it| it.is_library()) {
            return Vec::new();
        }
        let can_replace = |it: &Candidate| {
            let shares_variables =
                |other: &Candidate| !it.symbols.variables.is_disjoint(&other.symbols.variables);
            !it.is_provided && signs_of_a_leftover(it.path) == 0 && !taken().any(shares_variables)
        };
        let mut definers = self.positions(|it| {
            it.symbols.defines(name)
                && (may_take_mains || !it.has_main())
                && (present.is_empty() || can_replace(it))
        });
        definers.sort_by_cached_key(|&at| {
            let it = &self.candidates[at];
            let clashes = |other: &Candidate| {
                !other.is_provided
                    && !it.included.contains(other.path)
                    && it.symbols.clashes_with(&other.symbols)
            };
            (
                it.is_provided,
                taken().any(clashes),
                Reverse(shared_folders(user.path, it.path)),
                signs_of_a_leftover(it.path),
                !self.expected_names.contains(base_name(it.path)),
                it.error.is_some(),
                it.path.len(),
            )
        });
        definers
    }

    /// A sort key that is smallest for the program most likely to be the answer to this assignment.
    fn rank(&self, start: usize, program: &Program) -> impl Ord + use<> {
        let sources = || program.sources.iter().map(|&at| &self.candidates[at]);
        let mut used: Names = sources().flat_map(|it| words(it.text)).collect();
        // The undefined symbols include what its headers call. glibc's headers call `scanf` by a name such as
        // `__isoc99_scanf`.
        let called = sources().flat_map(|it| &it.symbols.undefined);
        used.extend(called.map(|name| match name.starts_with("__isoc") {
            true => name.rsplit('_').next().unwrap_or(name).to_owned(),
            false => name.clone(),
        }));
        let reads = |words: &Names| INPUT_FUNCTIONS.iter().any(|&name| words.contains(name));
        let shared = used.intersection(&self.reference_words).count();
        let likeness = 1000 * shared / (used.len() + self.reference_words.len() - shared).max(1);
        let path = self.candidates[start].path;
        let name = base_name(path);
        (
            reads(&self.reference_words) && !reads(&used),
            signs_of_a_leftover(path),
            !self.expected_names.contains(name),
            !name.eq_ignore_ascii_case("main.c"),
            sources().any(|it| it.error.is_some()),
            Reverse(likeness),
            path.len(),
        )
    }

    fn guess<'p>(
        &self,
        name: &str,
        taken: usize,
        others: impl IntoIterator<Item = &'p usize>,
    ) -> Option<String> {
        let taken = &self.candidates[taken];
        let others = others.into_iter().map(|&at| &self.candidates[at]);
        let rivals = others.filter(|other| taken.is_rival_of(other));
        let rivals: Vec<_> = rivals.map(|other| other.path).collect();
        (!rivals.is_empty()).then(|| {
            format!(
                "Different files define `{name}`. `{}` was graded, and not {}; `[build] sources` can name the one that counts.",
                taken.path,
                listed(&rivals)
            )
        })
    }
}
