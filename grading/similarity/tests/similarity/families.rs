//! Grouping a class by approach.

use proofmark_similarity::{Approach, Models, Profile, families};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Ways to find the least element, each with what is said of it.
const WAYS: [(&str, &str); 4] = [
    (
        "for (i = 1; i < n; i++) if (a[i] < a[0]) a[0] = a[i];",
        "a loop, a branch",
    ),
    (
        "for (i = 0; i < n; i++) for (j = i; j < n; j++) if (a[j] < a[i]) { int t = a[i]; a[i] = a[j]; a[j] = t; }",
        "a double loop, a branch, a swap",
    ),
    ("qsort(a, n, sizeof *a, compare);", "qsort or bsearch"),
    (
        "if (n > 1) a[0] = fmin(a[0], least(a + 1, n - 1));",
        "recursion, a branch",
    ),
];

fn approach(body: &str) -> Approach {
    let text = format!("int least(int *a, int n) {{ {body} return a[0]; }}");
    Profile::of(&[text.as_bytes()], &Models::new(&[], true)).approach
}

#[test]
fn each_way_is_one_family_despite_small_differences() {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let ways: Vec<_> = (0..4).flat_map(|way| vec![way; 200 >> way]).collect();
    let extras = [
        "if (!n) return 0;",
        "n = n ? n : 1;",
        "n %= 100;",
        "puts(\"\");",
    ];
    let mut written = |&way: &usize| {
        let extra = if random.random_ratio(1, 30) {
            extras.choose(&mut random).unwrap()
        } else {
            ""
        };
        approach(&format!("{extra} {}", WAYS[way].0))
    };
    let (centres, members) = families(&Vec::from_iter(ways.iter().map(&mut written)));
    assert_eq!(
        Vec::from_iter(centres.iter().map(Approach::describe)),
        WAYS.map(|way| way.1)
    );
    assert_eq!(
        Vec::from_iter(members.iter().map(|member| member.family)),
        ways
    );
}

#[test]
fn spelling_makes_no_other_approach() {
    let respelled = "int k = 1, unused[9]; while (n > k) { if (a[k] < *a) { *a = a[k]; } k += 1; }";
    assert_eq!(approach(respelled), approach(WAYS[0].0));
}

#[test]
fn any_class_has_at_most_eight_families_each_with_a_member_at_its_centre() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for size in [0, 1, 2, 30, 400] {
        let mut mixed = |_| {
            approach(
                &(0..6)
                    .map(|_| WAYS.choose(&mut random).unwrap().0)
                    .collect::<String>(),
            )
        };
        let (centres, members) = families(&Vec::from_iter((0..size).map(&mut mixed)));
        assert!(centres.len() <= 8 && members.len() == size);
        for family in 0..centres.len() {
            assert!(
                members
                    .iter()
                    .any(|member| (member.family, member.distance) == (family, 0))
            );
        }
    }
}
