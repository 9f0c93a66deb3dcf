//! Who is behind a submission's id, so that nobody is matched with their own attempts.

use std::sync::LazyLock;

use regex::Regex;

use crate::Submission;

/// The folder of earlier years, and the start of their submissions' ids: `earlier/2024/ana`.
pub const EARLIER: &str = "earlier";

/// The suffixes that people, browsers and clashing ids add to a name. A bare number is not one:
/// `s1` and `s2` are two students.
static ATTEMPT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"([-_. ]+(attempt|try|version|v)[-_ ]?\d.*| ?\(\d+\)|~\d+|\.c|\.(zip|tar|tgz|gz|bz2|xz|zst))+$";
    Regex::new(pattern).expect("it is a regex")
});

pub fn is_earlier(id: &str) -> bool {
    id.contains('/')
}

/// `[similarity] student`.
pub struct StudentRule(Option<Regex>);

impl StudentRule {
    pub fn new(pattern: Option<&str>) -> Result<Self, regex::Error> {
        pattern.map(Regex::new).transpose().map(Self)
    }

    /// A key that is equal for all ids of one student, in any year.
    pub fn student(&self, id: &str) -> String {
        let name = id.rsplit('/').next().unwrap_or(id);
        match self.found_in(name) {
            Some(student) => student.to_lowercase(),
            None => ATTEMPT.replace(&name.to_lowercase(), "").into(),
        }
    }

    fn found_in<'a>(&self, name: &'a str) -> Option<&'a str> {
        let captures = self.0.as_ref()?.captures(name)?;
        let found = captures.get(1).or(captures.get(0))?.as_str();
        (!found.is_empty()).then_some(found)
    }

    /// A warning, if the rule seems not to suit these ids.
    pub(crate) fn doubt(&self, submissions: &[Submission]) -> Option<String> {
        let [first, _, _, ..] = submissions else {
            return None;
        };
        let ids = || submissions.iter().map(|submission| submission.id.as_str());
        let student = self.student(&first.id);
        if self.0.is_some() && ids().all(|id| self.found_in(id).is_none()) {
            Some(format!(
                "`[similarity] student` matches no submission's id, such as `{}`",
                first.id
            ))
        } else if ids().all(|id| self.student(id) == student) {
            Some(format!(
                "all submissions count as attempts of one student, `{student}`, and are not compared with each \
                 other; set `[similarity] student` to a regex that finds the student in an id"
            ))
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn attempts_have_one_student() {
        let plain = StudentRule::new(None).unwrap();
        for id in [
            "Ana",
            "ana (2)",
            "ana_v2",
            "ana-attempt-3",
            "ana.zip",
            "ana.c~2",
            "earlier/2024/ana_try2",
        ] {
            assert_eq!(plain.student(id), "ana", "{id}");
        }
        for id in ["s1", "ana2", "ana_2", "ivanov2", "v2", "ana_vidal"] {
            assert_eq!(plain.student(id), id);
        }
        for pattern in [r"stu_\d+", r"-(stu_\d+)-"] {
            let rule = StudentRule::new(Some(pattern)).unwrap();
            assert_eq!(rule.student("y1-stu_07-sub_2"), "stu_07");
            assert_eq!(rule.student("ana (2)"), "ana");
        }
    }

    #[test]
    fn a_rule_that_does_not_suit_the_class_is_doubted() {
        let class = ["s1", "s2", "s3"].map(|id| Submission {
            id: id.into(),
            files: Err(String::new()),
        });
        let doubt = |pattern| StudentRule::new(pattern).unwrap().doubt(&class);
        assert_eq!(doubt(None), None);
        assert!(doubt(Some("stu")).unwrap().contains("matches no"));
        assert!(doubt(Some("s")).unwrap().contains("one student, `s`"));
    }
}
