//! The points of a scoring problem, as weights of its tests.
//!
//! A weight is earned test by test. A package may also award a group's points only as a whole, or
//! let its validator choose them. Weights can only approximate those, and the teacher is warned.

use std::collections::BTreeMap;

use super::Package;
use super::config::Group;
use crate::Test;
use crate::error::LoadError;

const SECRET: &str = "secret/";

/// The tests that share some points.
struct Share {
    group: String,
    points: f64,
    /// Whether each test earns its part of the points independently.
    is_summed: bool,
    /// Whether the points depend on nothing else, such as a custom grader or another group.
    is_plain: bool,
}

fn legacy_share(test: &str, lineage: &[(String, Group)]) -> Share {
    let groups = || lineage.iter().rev().map(|(_, group)| group);
    let flags = || groups().filter_map(|group| group.grader_flags.as_ref());
    let is_summed = !flags()
        .next()
        .is_some_and(|it| it.has("min") || it.has("max"));
    let stated = groups().find_map(|group| group.accept_score.as_ref());
    let points = stated.map_or(Some(1.0), |text| text.parse().ok());
    let is_ignored = !test.starts_with(SECRET) && flags().any(|it| it.has("ignore_sample"));
    let folder = test.rsplit_once('/').map_or("", |(folder, _)| folder);
    Share {
        group: if is_summed { test } else { folder }.into(),
        points: points.unwrap_or(1.0) * f64::from(!is_ignored),
        is_summed,
        is_plain: points.is_some()
            && !groups().any(|group| group.grading.as_deref() == Some("custom")),
    }
}

fn current_share(test: &str, lineage: &[(String, Group)]) -> Share {
    let unset = (SECRET.to_owned(), Group::default());
    let mut folders = lineage.iter().rev().filter(|(name, _)| name.ends_with('/'));
    let (name, group) = folders.next().unwrap_or(&unset);
    let is_top = name.len() <= SECRET.len();
    let sums = |group: &Group| group.score_aggregation.as_deref().map(|it| it == "sum");
    let is_secret = test.starts_with(SECRET);
    Share {
        group: if is_secret { name } else { test }.into(),
        points: group.max_score.as_f64().unwrap_or(100.0) * f64::from(is_secret),
        is_summed: sums(group).unwrap_or(is_top),
        is_plain: (group.max_score.is_number() || is_top && group.max_score.is_null())
            && folders.all(|(_, above)| sums(above) != Some(false))
            && lineage.iter().all(|(_, it)| it.require_pass.0.is_empty()),
    }
}

impl Package {
    /// Returns the value of `[tests] weights`, and whether it reproduces the package's own score
    /// exactly.
    pub(super) fn weights(&self, tests: &[Test]) -> Result<(Vec<(String, f64)>, bool), LoadError> {
        let (mut shares, mut sizes) = (Vec::new(), BTreeMap::<_, f64>::new());
        for Test { name, .. } in tests {
            let share = match self.is_legacy() {
                true => legacy_share(name, &self.lineage(name)?),
                false => current_share(name, &self.lineage(name)?),
            };
            *sizes.entry(share.group.clone()).or_default() += 1.0;
            shares.push((globset::escape(name), share));
        }
        let is_exact = shares.iter().all(|(_, it)| {
            it.is_plain && (it.is_summed || sizes[&it.group] == 1.0 || it.points == 0.0)
        });
        let weights: Vec<_> = (shares.into_iter())
            .map(|(glob, share)| (glob, share.points / sizes[&share.group]))
            .collect();
        let is_usable = weights.iter().all(|(_, it)| (0.0..=1e6).contains(it))
            && weights.iter().any(|(_, weight)| *weight > 0.0);
        Ok(match is_usable {
            true => (weights, is_exact),
            false => (Vec::new(), false),
        })
    }
}
