//! A certificate in words: the method of a proof, and the facts that it rests on.

use proofmark_checker::Certificate;
use proofmark_model::verdict::Through;
use proofmark_search::Explanation;

/// Describes a certificate. A property's proof is about several calls of the submission, and any other is about whole
/// programs.
pub fn of(certificate: &Certificate, through: Option<&Through>, is_of_property: bool) -> String {
    let how = match certificate {
        Certificate::Unrolling { .. } if is_of_property => {
            "method: unrolling. Every path through each call was followed to its end."
        }
        Certificate::Exhaustive if is_of_property => {
            "method: exhaustive. The calls were made for all those values."
        }
        Certificate::Alignment(_) if is_of_property => {
            "method: alignment. The calls advance together, and the same facts hold each time they meet."
        }
        _ => method(certificate),
    };
    match certificate {
        Certificate::Unrolling { .. } | Certificate::Exhaustive => how.into(),
        Certificate::Shape(shapes) => format!("{how} There are {}.", shapes.size()),
        Certificate::HeapProduct(proof) => format!("{how} There are {}.", proof.invariants.len()),
        Certificate::Regression(regression) => format!("{how}\n\n{}", regression.explanation()),
        Certificate::Alignment(alignment) | Certificate::Pdsc { alignment, .. } => {
            format!("{how}\n\n{}", alignment.explanation())
        }
        Certificate::Exact { proof } => of(proof, through, is_of_property),
        Certificate::Chain(chain) => {
            let name = through.and_then(|through| through.alternative.as_ref());
            let stone = name.map_or("a stepping stone".into(), |name| {
                format!("alternatives/{name}")
            });
            let (first, second) = (method(&chain.first), method(&chain.second));
            // A chain does not store the stone's variable names, and its facts are unreadable without them.
            format!(
                "\nstep 1: {stone}, as the submission, does what the reference does\n{first}\n\
                 \nstep 2: the submission does what {stone}, as the reference, does\n{second}\n\
                 \nTo see the facts of a step, verify its two programs as a pair."
            )
        }
    }
}

fn method(certificate: &Certificate) -> &'static str {
    match certificate {
        Certificate::Unrolling { merges: true, .. } => {
            "method: unrolling. For each size of the input, both programs were followed along all their branches at once."
        }
        Certificate::Unrolling { .. } => {
            "method: unrolling. Every path through both programs was followed to its end."
        }
        Certificate::Exhaustive => {
            "method: exhaustive. Both programs were run on each valid input."
        }
        Certificate::Alignment(_) => {
            "method: alignment. The programs advance together, and the same facts hold each time they meet."
        }
        Certificate::Pdsc { .. } => {
            "method: pdsc. The state says which run advances, and one of a few cases holds each time they meet."
        }
        Certificate::Regression(_) => {
            "method: regression. Functions are paired, and each pair is proved with the calls in it left out."
        }
        Certificate::Shape(shapes) if shapes.reference.is_some() => {
            "method: shape. Both programs leave each node with the same links and fields, as their abstract heaps show."
        }
        Certificate::Shape(_) => {
            "method: shape. Every step leads from one of its abstract heaps to another."
        }
        Certificate::HeapProduct(_) => {
            "method: shape. Both programs walk the same nodes, and every step leads from one of their joint states to another."
        }
        Certificate::Chain(chain) => method(&chain.second),
        Certificate::Exact { proof } => method(proof),
    }
}
