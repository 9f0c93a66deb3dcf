//! Models of `ctype.h`. Each function is piecewise constant over a few ranges of characters, or adds such a constant to
//! its argument.

use proofmark_ir::{At, Library, ctype};
use proofmark_smt::Term;

use crate::{Path, Step, Thread};

impl Thread<'_> {
    pub(super) fn classify(
        &self,
        path: &mut Path,
        function: Library,
        character: Term,
        at: At,
    ) -> Step<Term> {
        let (low, high) = (
            i128::from(*ctype::DOMAIN.start()),
            i128::from(*ctype::DOMAIN.end()),
        );
        self.support(
            path,
            character.within((low, high)),
            "a number that is no character, given to a function of ctype.h",
            at,
        )?;
        path.spend(100)?;
        let shifts = matches!(
            function,
            Library::Tolower | Library::Toupper | Library::LowerTable | Library::UpperTable
        );
        let piece = |each: i128| {
            ctype::apply(function, each as i32).map_or(0, i128::from)
                - if shifts { each } else { 0 }
        };
        let ends = (low..high)
            .rev()
            .filter(|&each| piece(each) != piece(each + 1));
        let value = ends.fold(Term::from(piece(high)), |above, end| {
            character.at_most(end).choose(piece(end).into(), above)
        });
        Ok(if shifts { value + character } else { value })
    }
}
