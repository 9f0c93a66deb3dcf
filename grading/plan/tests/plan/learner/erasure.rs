//! Nothing of a learner is left, and nothing of anybody else is lost.

use proofmark_plan::{Identity, Record, Regrade, Row};

use super::*;

/// The plan's JSON, and each blob that it lists.
fn everything(plan: &Plan, blobs: &dyn Blobs) -> String {
    let texts = plan
        .blobs()
        .into_iter()
        .map(|digest| blobs.get(digest).unwrap());
    let texts = texts.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Vec::from_iter(texts.chain([json!(plan).to_string()]))
        .join("\n")
        .to_lowercase()
}

fn without(plan: &Plan, name: &str, blobs: &dyn Blobs) -> Option<Plan> {
    Some(plan.without(&Identity::new(name), blobs).unwrap()?.plan)
}

fn amended(record: &Record, name: &str, blobs: &dyn Blobs) -> (Plan, Results) {
    let erased = record.plan.without(&Identity::new(name), blobs);
    let erased = erased.unwrap().unwrap();
    let list = record.store_results(&erased, blobs).unwrap().into_iter();
    let results = list.map(|(job, _, result)| (job, blobs.get_json(result).unwrap()));
    (erased.plan, results.collect())
}

fn rows(plan: &Plan, blobs: &dyn Blobs) -> Vec<Row> {
    let blobs = uploaded(plan, blobs);
    plan.rows(&run(plan, &blobs).1, &blobs).unwrap()
}

fn finished(plan: &Plan, blobs: &dyn Blobs) -> Record {
    Record {
        toolchains: Vec::new(),
        plan: plan.clone(),
        results: run(plan, blobs).1,
    }
}

/// With settled proofs, floors and the kept rows of all but one student.
fn regraded(course: &Course, only: &str, blobs: &dyn Blobs) -> Plan {
    let old = plan(course, blobs);
    let (earlier, results) = (rows(&old, blobs), run(&old, blobs).1);
    let mut course = course.clone();
    course.entries[0].assignment.tests[0].exit = Some(0);
    // Only the kept rows know of this one.
    course.entries[1].submissions.pop();
    let Entry {
        submissions,
        register,
        ..
    } = &mut course.entries[1];
    let is_there = |id: &String| submissions.iter().any(|it| it.id == *id);
    register.receipts.retain(|id, _| is_there(id));
    register.overrides.retain(|id, _| is_there(id));
    register
        .files
        .retain(|it| it.submission.iter().all(is_there));
    let mut new = plan(&course, blobs);
    let record = Record {
        toolchains: vec!["t".into()],
        plan: old,
        results,
    };
    new.inherit(&record, blobs).unwrap();
    let only = course.entries[0]
        .register
        .absent
        .iter()
        .all(|it| !it.goes_by(only))
        .then(|| only.into());
    let regrade = Regrade {
        only: Vec::from_iter(only),
        never_lower: true,
    };
    new.narrow(&regrade, &earlier, blobs).unwrap();
    new
}

/// Who gets which score for which bytes.
fn grades(rows: &[Row], but: &Student) -> Vec<String> {
    let mut grades = Vec::new();
    for row in rows {
        let sources = Vec::from_iter(row.provenance.sources.values());
        let others = row.receipt.students.iter().filter(|it| *it != but);
        grades.extend(others.map(|it| {
            format!(
                "{} {} {:?} {sources:?}",
                row.assignment,
                it.key(),
                row.score
            )
        }));
    }
    grades.sort();
    grades
}

#[test]
fn only_the_learner_goes() {
    for seed in 0..60 {
        let blobs = MemoryBlobs::default();
        let course = course(seed, &blobs);
        let only = student(MARKERS[seed as usize / 2 % 6]);
        let old = match seed % 2 {
            0 => plan(&course, &blobs),
            _ => regraded(&course, only.key(), &blobs),
        };

        assert_eq!(without(&old, "nobody", &blobs), None);
        let (old_rows, old_jobs) = (rows(&old, &blobs), first_round(&run(&old, &blobs).0));
        for (number, marker) in MARKERS.into_iter().enumerate() {
            let learner = student(marker);
            let mut names = Vec::from_iter(learner.names().map(String::from));
            names.extend(
                old_rows
                    .iter()
                    .map(|it| it.submission.clone())
                    .filter(|id| id.starts_with(marker)),
            );
            let name = &names[(seed as usize + number) % names.len()];
            let Some(new) = without(&old, name, &blobs) else {
                panic!("seed {seed}: {name} is unknown");
            };
            let left = everything(&new, &blobs);
            for trace in [marker, learner.key()] {
                assert!(everything(&old, &blobs).contains(trace));
                let mut lines = left.lines().filter(|line| line.contains(trace));
                assert_eq!(lines.next(), None, "seed {seed}: {trace} as {name}");
            }
            for digest in new.blobs() {
                assert!(
                    left.matches(&digest.to_string()).count() > 1,
                    "seed {seed}: nothing needs {digest}"
                );
            }
            assert!(left.contains(STARTER));
            assert_eq!(
                grades(&rows(&new, &blobs), &learner),
                grades(&old_rows, &learner),
                "seed {seed}: {name}"
            );
            let (plan, results) = amended(&finished(&old, &blobs), name, &blobs);
            assert!(
                plan == new && !json!(results).to_string().to_lowercase().contains(marker),
                "seed {seed}: {name}"
            );
            assert_eq!(
                grades(&plan.rows(&results, &blobs).unwrap(), &learner),
                grades(&old_rows, &learner)
            );
            assert!(first_round(&run(&new, &blobs).0).is_subset(&old_jobs));
            assert_eq!(without(&new, name, &blobs), None);
        }
    }
}

fn class_of(ids: impl IntoIterator<Item = String>, blobs: &dyn Blobs) -> Course {
    let mut course = course(0, blobs);
    course.entries.truncate(1);
    let entry = &mut course.entries[0];
    (entry.register, entry.warnings, entry.earlier) = Default::default();
    entry.submissions =
        Vec::from_iter(ids.into_iter().map(|id| submission(&id, "a.c", &id, blobs)));
    course
}

#[test]
fn it_is_the_plan_of_a_class_that_never_had_the_learner() {
    let blobs = MemoryBlobs::default();
    for size in [1, 2, 501, 1002] {
        let ids = || (0..size).map(|number| format!("s{number:04}"));
        let erased = without(&plan(&class_of(ids(), &blobs), &blobs), "s0000", &blobs);
        assert!(
            erased == Some(plan(&class_of(ids().skip(1), &blobs), &blobs)),
            "{size}"
        );
    }
}

#[test]
fn a_like_name_loses_nothing() {
    let blobs = MemoryBlobs::default();
    let class = |ids: &[&str]| {
        let mut course = class_of(ids.iter().map(|&id| id.into()), &blobs);
        let manual = Override {
            score: 1.0,
            reason: "the analysis was wrong".into(),
        };
        course.entries[0]
            .register
            .overrides
            .insert("diana".into(), manual);
        course.entries[0]
            .earlier
            .push(submission("earlier/2020/anabel", "a.c", "old", &blobs));
        plan(&course, &blobs)
    };
    let erased = without(&class(&["ana", "ana2", "diana"]), "ana", &blobs);
    assert_eq!(erased, Some(class(&["ana2", "diana"])));
}

#[test]
fn a_team_keeps_its_id_and_goes_by_it() {
    let blobs = MemoryBlobs::default();
    let mut course = class_of(["owls".into()], &blobs);
    let receipt = Receipt {
        students: vec![student("quokka"), student("wombat")],
        team: Some("owls".into()),
        ..Receipt::default()
    };
    course.entries[0]
        .register
        .receipts
        .insert("owls".into(), receipt);
    let without = |name| without(&plan(&course, &blobs), name, &blobs).unwrap();
    let rows = rows(&without("dr quokka"), &blobs);
    assert_eq!(
        (&*rows[0].submission, &rows[0].receipt.students[..]),
        ("owls", &[student("wombat")][..])
    );
    assert_eq!(without("owls").submissions(), 0);
}

#[test]
fn the_others_keep_their_results_however_the_class_is_split() {
    let blobs = MemoryBlobs::default();
    for size in [1, 3, 501, 1002] {
        let old = plan(
            &class_of((0..size).map(|number| format!("s{number:04}")), &blobs),
            &blobs,
        );
        let record = finished(&old, &blobs);
        let (new, results) = amended(&record, "s0000", &blobs);
        let [before, after] = [(&old, &record.results), (&new, &results)].map(|(plan, results)| {
            let mut rows = plan.rows(results, &blobs).unwrap();
            for row in &mut rows {
                row.similarity.matches.retain(|it| it.submission != "s0000");
            }
            Vec::from_iter(rows.into_iter().map(|row| {
                (
                    row.submission,
                    row.score,
                    row.ungraded,
                    row.similarity,
                    row.check,
                )
            }))
        });
        assert!(before[1..] == after, "{size}");
        assert!(!json!(results).to_string().contains("s0000"));
    }
}

#[test]
fn a_roster_of_one_batch_names_the_learner_in_another_and_in_earlier_years() {
    let blobs = MemoryBlobs::default();
    let class = |student: Student, earlier: &[&str]| {
        let mut course = class_of(["quornzelda_77001".into(), "other".into()], &blobs);
        let entry = &mut course.entries[0];
        let receipt = Receipt {
            students: vec![student],
            ..Receipt::default()
        };
        entry
            .register
            .receipts
            .insert("quornzelda_77001".into(), receipt);
        entry.earlier.extend(
            earlier
                .iter()
                .map(|id| submission(&format!("earlier/2020/{id}"), "a.c", id, &blobs)),
        );
        plan(&course, &blobs)
    };
    let bare = Student {
        id: Some("77001".into()),
        ..Student::default()
    };
    let enrolled = Student {
        name: Some("Zelda Quorn".into()),
        email: Some("zq@example.org".into()),
        ..bare.clone()
    };
    let (with_roster, without) = (
        class(enrolled, &[]),
        class(bare, &["Zelda Quorn_55", "quornz_77001_9", "Zeno Other_55"]),
    );
    let mut identity = Identity::new("zq@example.org");
    assert!(
        !identity.learn_from(&without, &blobs).unwrap()
            && identity.learn_from(&with_roster, &blobs).unwrap()
    );
    let left = everything(
        &without.without(&identity, &blobs).unwrap().unwrap().plan,
        &blobs,
    );
    assert!(
        !left.contains("quorn") && left.contains("zeno other"),
        "{left}"
    );
}
