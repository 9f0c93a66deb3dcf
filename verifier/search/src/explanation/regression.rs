//! Explains a regression proof with the names from the programs' sources.

use proofmark_checker::{Alignment, Argument, Proven, Regression};
use proofmark_product::Induction;

use super::Explanation;

impl Explanation for Regression {
    /// Which functions are paired, and why each pair holds.
    fn explanation(&self) -> String {
        let pair = |[reference, submission]: &[String; 2]| {
            if reference == submission {
                format!("`{submission}`")
            } else {
                format!("`{submission}` (the reference's `{reference}`)")
            }
        };
        let mut names = self.names.iter().map(pair);
        let same: Vec<_> = names.by_ref().take(self.same.len()).collect();
        let same = (!same.is_empty())
            .then(|| format!("The same code as in the reference: {}.\n", same.join(", ")));
        let lemmas = self
            .lemmas
            .iter()
            .zip(names)
            .map(|(lemma, name)| of_lemma(lemma, &name));
        let whole = self.whole.iter().map(|whole| {
            format!(
                "With these pairs, the programs do the same.\n{}",
                whole.explanation()
            )
        });
        let loops = self
            .has_loops
            .then(|| "Recursion that ends in its call was turned into a loop.\n".to_owned());
        loops
            .into_iter()
            .chain(same)
            .chain(lemmas)
            .chain(whole)
            .collect::<Vec<_>>()
            .join("\n")
    }
}

impl Explanation for Argument {
    fn explanation(&self) -> String {
        self.certificate
            .alignment()
            .map(Alignment::explanation)
            .unwrap_or_default()
    }
}

fn of_lemma(lemma: &Proven, name: &str) -> String {
    let accumulator = lemma
        .claim
        .accumulator
        .map_or("", |_| ", apart from an accumulator");
    let arguments = if lemma.claim.requires.is_empty() {
        "all arguments"
    } else {
        "the arguments that it is given"
    };
    let induction = match lemma.induction {
        Induction::Calls { unrolls: 0 } => String::new(),
        Induction::Calls { unrolls } => {
            format!(" The reference's recursion was unrolled to depth {unrolls}.")
        }
        Induction::ReferenceCallsSubmission => {
            " By induction, it stands for the reference's recursive calls.".into()
        }
        Induction::SubmissionCallsReference { .. } => {
            " By induction, the reference stands for its recursive calls.".into()
        }
    };
    format!(
        "{name} does what the reference's does, on {arguments}{accumulator}.{induction}\n{}",
        lemma.argument.explanation()
    )
}
