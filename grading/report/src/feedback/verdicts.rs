//! The findings and the proofs, in plain words.

use proofmark_model::verdict::{
    Assumption, CheckStatus, Finding, FindingKind, Proof, Reason, Refutation, Warning,
};
use proofmark_model::{Input, Obstacle};

use proofmark_plan::{Row, is_allowed};

use super::{Item, Kind, Section, Topic, Writer, obstacle};
use crate::shell;

/// This replaces a finding's message, which may quote a hidden test's values.
const HIDDEN: &str = "this happens on a hidden test";

fn words(kind: FindingKind) -> String {
    let name = serde_json::to_value(kind).ok();
    name.and_then(|name| Some(name.as_str()?.replace('_', " ")))
        .unwrap_or_default()
}

fn advice(warning: &Warning) -> Item {
    Item {
        title: "Advice".into(),
        text: warning.message.clone(),
        is_advice: true,
        place: Some((warning.file.clone(), warning.line)),
        ..Item::default()
    }
}

fn undecided(verdict: &str, obstacle: &Option<Obstacle>) -> String {
    let why = obstacle.as_ref().map(|it| obstacle::sentence(it) + " ");
    format!("{verdict} {}That costs no points.", why.unwrap_or_default())
}

impl Writer<'_> {
    pub(super) fn verdicts(&self, row: &Row) -> Vec<Section> {
        let proof = self.proof(
            row,
            Topic::Proof,
            "Proof",
            &row.proof,
            "it gives the right result, does not crash and has no undefined behaviour",
        );
        let properties = row.properties.iter().filter_map(|(name, proof)| {
            self.proof(
                row,
                Topic::Property(name.clone()),
                &format!("Property {name}"),
                proof,
                "this property holds",
            )
        });
        let shape = self.proof(
            row,
            Topic::Shape,
            "Shape",
            &row.shape,
            "it uses memory safely, loses no node and leaves the shape that was asked for",
        );
        let items: Vec<_> = row
            .check
            .warnings
            .iter()
            .chain(&row.similarity.hints)
            .map(advice)
            .collect();
        let advice = (!items.is_empty()).then(|| Section {
            topic: Topic::Advice,
            title: "Advice".into(),
            status: "skipped",
            summary: "The advice at the lines of your source costs no points.".into(),
            items,
        });
        self.check(row)
            .into_iter()
            .chain(proof)
            .chain(properties)
            .chain(shape)
            .chain(advice)
            .collect()
    }

    fn cost(&self, witness: &Input, test: &Option<String>) -> &'static str {
        match is_allowed(witness, test, &self.metadata.assignment) {
            true => "",
            false => ". The assignment may not ask for this input, so it costs no points",
        }
    }

    fn check(&self, row: &Row) -> Option<Section> {
        let (status, summary) = match row.check.status {
            CheckStatus::Bugs => (
                "bugs",
                "Each of these happened in a real run of your program.",
            ),
            // The bound may mention the reference, so only the teacher sees it.
            CheckStatus::Clean { .. } => ("clean", "The checks that could be made found no bug."),
            CheckStatus::Unknown { .. } => (
                "unknown",
                "Your program could not be searched for bugs. That costs no points.",
            ),
            CheckStatus::Skipped | CheckStatus::InternalError { .. } => return None,
        };
        let item = |Finding {
                        kind,
                        file,
                        line,
                        message,
                        witness,
                        test,
                    }: &Finding| {
            let mut item = Item {
                kind: Some(Kind::Finding(*kind)),
                title: words(*kind),
                text: HIDDEN.into(),
                place: Some((file.clone(), *line)),
                ..Item::default()
            };
            if !self.hidden.has_witness(witness, test) {
                item.text = format!("{message}{}", self.cost(witness, test));
                let sanitizers = shell::sanitizers(Some(*kind));
                self.show(&mut item, row, witness, None, Some(sanitizers));
            }
            item
        };
        Some(Section {
            topic: Topic::Check,
            title: "Bugs".into(),
            status,
            summary: summary.into(),
            items: row.check.findings.iter().map(item).collect(),
        })
    }

    fn proof(
        &self,
        row: &Row,
        topic: Topic,
        title: &str,
        proof: &Proof,
        claim: &str,
    ) -> Option<Section> {
        let (status, summary, item) = match proof {
            Proof::Proved { assumes, .. } => {
                let inputs = if row.inputs_inferred { "input that is like the tests in form and size" } else { "valid input" };
                let assumed = assumes.iter().map(|assumption| match assumption {
                    Assumption::Termination => " The proof assumes that your program ends.",
                    Assumption::ExactArithmetic => " The proof sets rounding aside, so a last digit or a close comparison may differ. That costs no points.",
                    Assumption::NoSignedOverflow => " The proof assumes that no signed number overflows.",
                });
                ("proved", format!("It is proved for every {inputs}, not just for the tests, that {claim}.{}", assumed.collect::<String>()), None)
            }
            Proof::Refuted(refutation) => {
                let (summary, item) = self.refutation(row, &topic, refutation);
                ("refuted", summary.into(), item)
            }
            Proof::Bounded { rounding: Some(_), .. } => ("bounded", "On some inputs its floats round otherwise than the reference's, and nothing else was found. That costs no points.".into(), None),
            Proof::Bounded { obstacle, .. } => ("bounded", undecided("Nothing wrong was found, and no proof either.", obstacle), None),
            Proof::Unknown { obstacle, .. } => ("unknown", undecided("Your program is neither proved nor refuted.", obstacle), None),
            Proof::Skipped | Proof::InternalError { .. } => return None,
        };
        Some(Section {
            topic,
            title: title.into(),
            status,
            summary,
            items: Vec::from_iter(item),
        })
    }

    fn refutation(
        &self,
        row: &Row,
        topic: &Topic,
        refutation: &Refutation,
    ) -> (&'static str, Option<Item>) {
        let Refutation {
            reason,
            witness,
            message,
            place,
            test,
            expected,
            actual,
            drawing,
            disputed,
            ..
        } = refutation;
        if self.hidden.has_witness(witness, test) {
            return (
                "It is not right on every input: it fails a hidden test.",
                None,
            );
        }
        // A row of version 0.1.0 has no `place`.
        let is_shown = |finding: &Finding| {
            let shown = Refutation::from(finding);
            shown.witness == *witness
                && shown.reason == *reason
                && (place.is_none() || shown.place == *place)
        };
        if drawing.is_none()
            && (row
                .tests
                .failed()
                .any(|case| Some(&case.name) == test.as_ref())
                || row.check.findings.iter().any(is_shown))
        {
            return ("It is not right on every input, as shown above.", None);
        }
        let title = match reason {
            Reason::WrongOutput => "A wrong result",
            Reason::Crash => "A crash",
            Reason::UndefinedBehaviour => "Undefined behaviour",
            Reason::Timeout => "It does not end in time",
        };
        let place = place.as_ref().map(|it| (it.file.clone(), it.line));
        let cost = match topic {
            Topic::Property(_) => "",
            _ => self.cost(witness, test),
        };
        let mut item = Item {
            kind: Some(Kind::Refutation(*reason)),
            title: if *disputed {
                "A disputed result"
            } else {
                title
            }
            .into(),
            text: format!("{message}{cost}"),
            place,
            drawing: drawing.clone(),
            ..Item::default()
        };
        self.show(
            &mut item,
            row,
            witness,
            expected.as_deref().zip(actual.as_deref()),
            (*reason == Reason::UndefinedBehaviour).then(|| shell::sanitizers(None)),
        );
        let summary = match disputed {
            true => {
                "On this input it differs from the reference, and so does most of the class. That costs no points unless your teacher decides for the reference."
            }
            false => "It is not right on every input. Here is one on which it was run, and failed.",
        };
        (summary, Some(item))
    }
}
