//! Corrupted grammars and inputs never cause a panic or a hang.

use proofmark_ctd::Grammar;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const GRAMMARS: [&str; 4] = [
    "INT( 1 , 9 , n ) NEWLINE REPI( i , n , SPACE ) INT( -5 , 5 , a[ i ] ) END ASSERT( UNIQUE( a ) ) EOF",
    "SET( k = 2 ^ 3 ) WHILE( ! ISEOF ) FLOATP( 0 , 1.5 , 1 , 3 , x , FIXED ) NEWLINE SET( k = k % 3 ) END",
    r#"REGEX( " [a-c]{1,4} (x|y)* " , s ) IF( STRLEN( s ) > 2 ) STRING( "long" ) ELSE FLOAT( -1 , 1 ) END"#,
    "INT( 0 , 3 , n ) REP( n * 2 ) SPACE INT( n / 2 , n + 7 , m ) END UNSET( n ) IF( MATCH( \"-\" ) ) SPACE END",
];
const EXTREMES: [&str; 8] = ["0", "-1", "1e30", "10^18", "2^64", "0.5", "\"\"", "\\"];

fn damaged(random: &mut ChaCha8Rng, text: &[u8]) -> Vec<u8> {
    let mut bytes = text.to_vec();
    let at = random.random_range(0..=bytes.len());
    match random.random_range(0..3) {
        0 => bytes.truncate(at),
        _ => bytes.insert(at, random.random()),
    }
    bytes
}

fn mutant(random: &mut ChaCha8Rng) -> Vec<u8> {
    let mut tokens: Vec<_> = GRAMMARS.choose(random).unwrap().split(' ').collect();
    let at = random.random_range(0..tokens.len());
    match random.random_range(0..5) {
        0 => return damaged(random, tokens.join(" ").as_bytes()),
        1 => drop(tokens.remove(at)),
        2 => tokens[at] = tokens.choose(random).unwrap(),
        _ => tokens[at] = EXTREMES.choose(random).unwrap(),
    }
    tokens.join(" ").into()
}

#[test]
fn mutated_grammars_are_refused_or_write_valid_samples() {
    let (mut random, mut sampled) = (ChaCha8Rng::seed_from_u64(1), 0);
    for seed in 0..600 {
        let text = mutant(&mut random);
        let Ok(grammar) = Grammar::parse(&text) else {
            continue;
        };
        for sample in grammar.samples(seed, 3) {
            assert!(grammar.validate(&sample).is_ok(), "{}", text.escape_ascii());
            if let Err(mismatch) = grammar.validate(&damaged(&mut random, &sample)) {
                assert!(!mismatch.to_string().is_empty());
            }
            sampled += 1;
        }
    }
    assert!(sampled >= 100, "{sampled}");
}

#[test]
fn random_bytes_are_refused() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for _ in 0..1000 {
        let mut bytes: [u8; 40] = std::array::from_fn(|_| random.random());
        // Avoid `#`, which starts a comment and so makes any bytes valid.
        bytes
            .iter_mut()
            .filter(|byte| **byte == b'#')
            .for_each(|byte| *byte = b'(');
        assert!(Grammar::parse(&bytes).is_err(), "{}", bytes.escape_ascii());
    }
}
