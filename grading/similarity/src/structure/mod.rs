//! Neighbour matching of control-flow graphs (Nikolić; Vujošević-Janičić, Nikolić, Tošić and Kuncak).
//!
//! Two blocks are alike if they do alike things and their neighbours can be paired with alike
//! neighbours. That circular definition is iterated until it settles. The score is then the best
//! pairing of all blocks, over the number of blocks in the larger graph.

mod contents;
mod graph;

use pathfinding::kuhn_munkres::kuhn_munkres;
use pathfinding::matrix::Matrix;

use crate::share;
pub use graph::Graph;

/// Likeness is a fraction of this.
const ONE: i64 = 1 << 20;
const SETTLED: i64 = ONE / 10_000;
const MAX_ROUNDS: usize = 30;

/// How close `graph` is to the closest of `models`, from 0 to 1, to four places.
pub fn structure(graph: &Graph, models: &[Graph]) -> f64 {
    models
        .iter()
        .map(|model| likeness(graph, model))
        .fold(0.0, f64::max)
}

fn likeness(one: &Graph, other: &Graph) -> f64 {
    let (rows, columns) = (one.nodes.len(), other.nodes.len());
    if rows == 0 || columns == 0 {
        return 0.0;
    }
    let contents = Matrix::from_fn(rows, columns, |(row, column)| {
        one.nodes[row]
            .contents
            .likeness(&other.nodes[column].contents)
    });
    let mut alike = contents.clone();
    for _ in 0..MAX_ROUNDS {
        let next = Matrix::from_fn(rows, columns, |(row, column)| {
            let (ours, theirs) = (&one.nodes[row], &other.nodes[column]);
            let around = neighbours(&alike, &ours.before, &theirs.before)
                + neighbours(&alike, &ours.after, &theirs.after);
            (contents[(row, column)] * around / 2).isqrt()
        });
        let settled = next
            .values()
            .zip(alike.values())
            .all(|(new, old)| (new - old).abs() <= SETTLED);
        alike = next;
        if settled {
            break;
        }
    }
    let paired = best_pairing(
        &alike,
        &Vec::from_iter(0..rows),
        &Vec::from_iter(0..columns),
    );
    // For whole graphs this is `paired` over the larger size. Blocks that were cut off are taken to
    // pair as well as the others.
    let (smaller, larger) = (one.size.min(other.size), one.size.max(other.size));
    share(
        paired as u64 * smaller as u64,
        ONE as u64 * (rows.min(columns) * larger) as u64,
    )
}

fn neighbours(alike: &Matrix<i64>, rows: &[usize], columns: &[usize]) -> i64 {
    match rows.len().max(columns.len()) {
        0 => ONE,
        degree => best_pairing(alike, rows, columns) / degree as i64,
    }
}

/// The greatest sum over pairs of a row and a column, each used at most once.
fn best_pairing(alike: &Matrix<i64>, rows: &[usize], columns: &[usize]) -> i64 {
    match (rows, columns) {
        // Nearly all blocks have at most two neighbours.
        ([] | [_], _) | (_, [] | [_]) => rows
            .iter()
            .flat_map(|&row| columns.iter().map(move |&column| alike[(row, column)]))
            .max()
            .unwrap_or(0),
        (&[a, b], &[c, d]) => (alike[(a, c)] + alike[(b, d)]).max(alike[(a, d)] + alike[(b, c)]),
        _ => {
            let weights = Matrix::from_fn(rows.len(), columns.len(), |(row, column)| {
                alike[(rows[row], columns[column])]
            });
            kuhn_munkres(&if rows.len() > columns.len() {
                weights.transposed()
            } else {
                weights
            })
            .0
        }
    }
}
