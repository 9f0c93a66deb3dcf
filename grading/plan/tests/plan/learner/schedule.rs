//! A schedule answers as its plan does.

use proofmark_plan::Schedule;

use super::*;

#[test]
fn a_schedule_sets_free_the_same_jobs() {
    let mut polls = 0;
    for seed in 0..30 {
        let blobs = MemoryBlobs::default();
        let course = course(seed, &blobs);
        let mut plan = plan(&course, &blobs);
        if seed % 3 == 0 {
            let (template, entry) = (plan.template(&blobs).unwrap(), course.entries[0].clone());
            plan = template
                .plan("a", entry.submissions, entry.register, &blobs)
                .unwrap()
                .unwrap();
        }
        plan.refreeze = seed % 2 == 0;
        let (schedule, digests) = Schedule::from_json(&serde_json::to_vec(&plan).unwrap()).unwrap();
        assert_eq!(
            (schedule.name(), schedule.submissions(), digests),
            (plan.name(), plan.submissions(), plan.blobs())
        );
        assert_eq!(
            (schedule.roots(), schedule.progress()),
            (plan.roots(), plan.progress())
        );
        let ((jobs, results), mut arrivals) = (run(&plan, &blobs), Vec::new());
        for job in &jobs {
            let outcome = &results[&job.id()].outcome;
            assert_eq!(
                schedule.successors(job, outcome),
                plan.successors(job, outcome)
            );
            assert_eq!(
                (schedule.keeps(job), schedule.reuses(job)),
                (plan.keeps(job), plan.reuses(job))
            );
            arrivals.extend(schedule.arrival(job, outcome));
        }
        for job in &jobs {
            if matches!(job, Job::Freeze { .. } | Job::Poll { .. }) {
                let own = || {
                    arrivals
                        .iter()
                        .filter(|it| it.class.assignment == job.setting().0)
                };
                let notes = own().filter_map(|it| it.note.clone()).collect();
                let class = &own().next().unwrap().class;
                assert!(schedule.draw(class, notes).jobs(&results).contains(job));
                polls += usize::from(matches!(job, Job::Poll { .. }));
            }
        }
    }
    assert!(polls > 0);
}

#[test]
fn a_later_format_is_refused() {
    let blobs = MemoryBlobs::default();
    let mut stored = json!(plan(&course(0, &blobs), &blobs));
    stored["version"] = json!(Plan::VERSION + 1);
    assert!(Schedule::from_json(stored.to_string().as_bytes()).is_err());
}
