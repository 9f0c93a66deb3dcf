//! Takes apart the name of a file in Canvas's export.
//!
//! `team_1_101_501_main.c` may be the group `team_1`'s `main.c`, or the user 1's `501_main.c`. The other files decide:
//! all files of a submission have one user, and each has an attachment's id of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

/// What follows the user: an attachment's id and its name, or the page that stands for a text or a link.
const FILE: &str = r"_(?:(?<attachment>[0-9]+)_(?<file>.+)|(?<page>(?:text|link)\.html))$";

fn pattern(start: &str) -> Regex {
    Regex::new(&format!("(?s)^{start}{FILE}")).expect("it is a regex")
}

static ANONYMOUS: LazyLock<Regex> =
    LazyLock::new(|| pattern("(?<late>LATE_)?(?<user>anon_[0-9A-Za-z]{5})"));
static NAMED: LazyLock<Regex> =
    LazyLock::new(|| pattern("(?<name>[^/]*?)(?<late>[-_](?:LATE|late))?_(?<user>[0-9]+)"));
static NUMBERED_GROUP: LazyLock<Regex> =
    LazyLock::new(|| pattern("(?<name>[^/]*?_[0-9]+)_(?<user>[0-9]+)"));

#[derive(Clone, Copy)]
pub struct FileName<'a> {
    /// The name of the student or the group, unless grading is anonymous.
    pub name: Option<&'a str>,
    /// The user's id, or an anonymous one such as `anon_aB3dE`.
    pub user: &'a str,
    pub is_late: bool,
    pub attachment: Option<&'a str>,
    pub file: &'a str,
    /// Whether only the sizes of its numbers say that the first of them ends a group's name.
    pub is_guessed: bool,
}

impl<'a> FileName<'a> {
    fn read(pattern: &Regex, path: &'a str) -> Option<Self> {
        let parts = pattern.captures(path)?;
        let text = |name| parts.name(name).map(|it| it.as_str());
        Some(Self {
            name: text("name"),
            user: text("user")?,
            is_late: text("late").is_some(),
            attachment: text("attachment"),
            file: text("file").or(text("page"))?,
            is_guessed: false,
        })
    }

    pub fn id(&self) -> String {
        let user = self.user;
        self.name.map_or(user.into(), |it| format!("{it}_{user}"))
    }

    /// The order of magnitude of the attachment's id.
    fn magnitude(&self) -> Option<f64> {
        Some(self.attachment?.parse::<f64>().ok()?.ln())
    }
}

/// A path, as a user's file and, if it can be, as that of a group whose name ends in a number.
type Readings<'a> = (&'a str, FileName<'a>, Option<FileName<'a>>);

fn readings(path: &str) -> Option<Readings<'_>> {
    let plain = FileName::read(&ANONYMOUS, path).or_else(|| FileName::read(&NAMED, path))?;
    let of_group = FileName::read(&NUMBERED_GROUP, path).filter(|it| {
        plain.name.is_some()
            && Some(it.user) == plain.attachment
            && it.name == Some(&plain.id())
            && it.attachment.is_none_or(|id| !id.starts_with('0'))
    });
    Some((path, plain, of_group))
}

/// Whether the files that share a name and a first number are a group's, or `None` if their names
/// do not settle that.
fn are_of_group(files: &[Readings]) -> Option<bool> {
    let seconds = BTreeSet::from_iter(files.iter().map(|(_, plain, _)| plain.attachment));
    if files.iter().any(|(.., of_group)| of_group.is_none()) || seconds.len() > 1 {
        Some(false)
    } else {
        (files.len() > 1).then_some(true)
    }
}

/// Parses the `paths` that follow Canvas's naming.
pub fn read_all<'a>(paths: impl IntoIterator<Item = &'a str>) -> BTreeMap<&'a str, FileName<'a>> {
    let mut owners = BTreeMap::<_, Vec<_>>::new();
    for file in paths.into_iter().filter_map(readings) {
        owners.entry(file.1.id()).or_default().push(file);
    }
    let (mut read, mut open, mut stems) =
        (BTreeMap::new(), Vec::new(), BTreeMap::<_, usize>::new());
    for files in owners.values() {
        *stems.entry(files[0].1.name).or_default() += 1;
        for &(path, plain, of_group) in files {
            match (are_of_group(files), of_group) {
                (None, Some(of_group)) => open.push((path, plain, of_group)),
                (Some(true), Some(of_group)) => _ = read.insert(path, of_group),
                _ => _ = read.insert(path, plain),
            }
        }
    }
    // The attachments of one assignment were uploaded at about the same time, so their ids are of one size.
    let mut magnitudes = Vec::from_iter(read.values().filter_map(FileName::magnitude));
    magnitudes.sort_by(f64::total_cmp);
    let usual = magnitudes.get(magnitudes.len() / 2);
    for (path, plain, mut of_group) in open {
        let has_siblings = stems[&plain.name] > 1;
        let is_small = plain.user.len() <= 2;
        let is_group = match (plain.magnitude(), of_group.magnitude(), usual) {
            (Some(second), Some(third), _) if has_siblings && is_small => third > second - 1.0,
            (Some(second), Some(third), Some(usual)) => {
                (third - usual).abs() < (second - usual).abs()
            }
            (Some(second), Some(third), None) => (has_siblings || is_small) && third > second,
            // Hardly anybody uploads a file that is called `text.html`.
            _ => true,
        };
        of_group.is_guessed = !has_siblings && of_group.attachment.is_some();
        read.insert(path, if is_group { of_group } else { plain });
    }
    read
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(paths: &str, expected: &str) {
        let read = read_all(paths.split(' '));
        let shown = |path| {
            format!(
                "{}:{}:{}",
                read[path].name.unwrap_or("?"),
                read[path].user,
                read[path].file
            )
        };
        assert_eq!(
            Vec::from_iter(paths.split(' ').map(shown)).join(" "),
            expected
        );
    }

    #[test]
    fn a_number_at_the_end_of_a_groups_name_is_no_user() {
        check("t_1_101_501_a.c t_1_101_502_b.c", "t_1:101:a.c t_1:101:b.c");
        check("t_1_101_501_a.c t_2_102_601_a.c", "t_1:101:a.c t_2:102:a.c");
        check(
            "t_1_101_501_a.c owls_102_601_a.c",
            "t_1:101:a.c owls:102:a.c",
        );
        check(
            "t_1_LATE_101_501_a.c t_2_102_text.html",
            "t_1:101:a.c t_2:102:text.html",
        );
    }

    #[test]
    fn a_number_at_the_start_of_a_files_name_is_no_attachment() {
        check("a_11_901_1_x.c a_11_902_2_y.c", "a:11:1_x.c a:11:2_y.c");
        check("a_11_901_1_x.c a_12_902_1_x.c", "a:11:1_x.c a:12:1_x.c");
        check("a_11_901_5001_x.c b_12_902_x.c", "a:11:5001_x.c b:12:x.c");
        check(
            "a_101_901_5001_x.c b_102_902_5002_x.c",
            "a:101:5001_x.c b:102:5002_x.c",
        );
        check(
            "anon_12345_901_7_x.c LATE_anon_aB3dE_link.html",
            "?:anon_12345:7_x.c ?:anon_aB3dE:link.html",
        );
    }
}
