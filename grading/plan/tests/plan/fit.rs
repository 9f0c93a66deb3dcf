//! Fitting the weights of the score to grades.

use proofmark_model::settings::Weights;
use proofmark_plan::{Earned, Example, JobKind, Options, fit};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

fn weights([tests, check, proof, structure]: [u32; 4]) -> Weights {
    let [tests, check, proof, structure] = [tests, check, proof, structure].map(f64::from);
    Weights {
        tests,
        check,
        proof,
        structure,
    }
}

/// Graded by a teacher who uses `hidden`, give or take `noise`.
fn class(size: usize, hidden: &Weights, noise: f64, random: &mut ChaCha8Rng) -> Vec<Example> {
    let example = |_| {
        let check_is_lost = random.random_bool(0.3);
        let earned = Earned {
            build_failed: random.random_bool(0.05),
            passed: f64::from(random.random_range(1..=4)) / 4.0,
            check_is_lost,
            proof_is_lost: random.random_bool(0.4),
            is_one_fault: check_is_lost && random.random_bool(0.5),
            structure: random.random_bool(0.9).then(|| random.random()),
        };
        let grade = earned.score(hidden, &Options::default()).unwrap()
            + random.random_range(-noise..=noise);
        Example { earned, grade }
    };
    (0..size).map(example).collect()
}

fn mean_error(scores: &[f64], class: &[Example]) -> f64 {
    let errors = scores
        .iter()
        .zip(class)
        .map(|(score, example)| (score - example.grade).abs());
    errors.sum::<f64>() / class.len() as f64
}

#[test]
fn the_teachers_weights_are_found() {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    for _ in 0..10 {
        let [check, proof, structure] = [(); 3].map(|()| random.random_range(0..30));
        let hidden = weights([100 - check - proof - structure, check, proof, structure]);
        let class = class(60, &hidden, 0.0, &mut random);
        let fit = fit(&class, &Weights::default(), &Options::default());
        assert_eq!(
            (fit.weights, mean_error(&fit.left_out, &class)),
            (hidden, 0.0)
        );
    }
}

#[test]
fn a_grade_has_no_say_in_its_own_left_out_score() {
    let mut class = class(
        12,
        &weights([50, 20, 10, 20]),
        10.0,
        &mut ChaCha8Rng::seed_from_u64(1),
    );
    class[0].earned = Earned {
        passed: 1.0,
        check_is_lost: true,
        ..Earned::default()
    };
    let [low, high] = [0.0, 100.0].map(|grade| {
        class[0].grade = grade;
        fit(&class, &Weights::default(), &Options::default())
    });
    assert!(low.scores[0] < high.scores[0]);
    assert_eq!(low.left_out[0], high.left_out[0]);
}

#[test]
fn weights_move_only_where_the_grades_speak() {
    let perfect = || Example {
        earned: Earned {
            passed: 1.0,
            ..Earned::default()
        },
        grade: 100.0,
    };
    let (class, present) = ([(); 8].map(|()| perfect()), weights([61, 26, 13, 0]));
    assert_eq!(fit(&class, &present, &Options::default()).weights, present);
    let options = Options {
        jobs: vec![JobKind::Test, JobKind::Check],
        methods: Vec::new(),
    };
    assert_eq!(
        fit(&class, &present, &options).weights,
        weights([70, 30, 0, 0])
    );
}
