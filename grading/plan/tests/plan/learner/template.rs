//! One more submission is graded as it would have been with its class.

use proofmark_course::Register;

use super::*;

#[test]
fn a_lone_submission_has_the_jobs_and_the_score_that_it_has_in_its_class() {
    let mut freezes = 0;
    for seed in 0..10 {
        let blobs = MemoryBlobs::default();
        let mut course = course(seed, &blobs);
        course.entries[1].register.overrides.clear();
        let whole = plan(&course, &blobs);
        let (class_jobs, results) = run(&whole, &blobs);
        for job in &class_jobs {
            let is_too_small = matches!(job, Job::Freeze { candidates, .. } if candidates.programs < 3 && candidates.open.is_empty());
            assert_eq!(whole.keeps(job), !is_too_small);
        }
        let class_rows = whole.rows(&results, &blobs).unwrap();
        let blobs = uploaded(&whole, &blobs);
        let template = whole.template(&blobs).unwrap();
        for submission in &course.entries[1].submissions {
            let alone = || {
                template
                    .plan("b", vec![submission.clone()], Register::default(), &blobs)
                    .unwrap()
                    .unwrap()
            };
            assert_eq!(json!(alone()), json!(alone()));
            let alone: Plan = serde_json::from_value(json!(alone())).unwrap();
            let (jobs, results) = run(&alone, &blobs);
            assert!(first_round(&jobs).is_subset(&first_round(&class_jobs)));
            for job in &jobs {
                assert_eq!(alone.keeps(job), !matches!(job, Job::Freeze { .. }));
                freezes += usize::from(!alone.keeps(job));
            }
            let row = alone
                .rows(&results, &uploaded(&alone, &blobs))
                .unwrap()
                .remove(0);
            let in_class = class_rows.iter().find(|it| it.key() == row.key()).unwrap();
            assert_eq!((row.score, &row.tests), (in_class.score, &in_class.tests));
        }
    }
    assert!(freezes > 0);
}

#[test]
fn a_template_holds_the_assignments_and_nothing_of_the_class() {
    let blobs = MemoryBlobs::default();
    let mut course = course(1, &blobs);
    let template = plan(&course, &blobs).template(&blobs).unwrap();
    assert_eq!(template.assignments(), ["a", "b"]);
    assert_eq!(
        template.assignment("b"),
        Some(&course.entries[1].assignment)
    );
    assert_eq!(
        template
            .plan("c", Vec::new(), Register::default(), &blobs)
            .unwrap(),
        None
    );
    course
        .entries
        .iter_mut()
        .for_each(|entry| entry.submissions.clear());
    assert_eq!(plan(&course, &blobs).template(&blobs).unwrap(), template);
}
