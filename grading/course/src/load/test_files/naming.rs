//! Which test a file belongs to, and which part of it the file is.
//!
//! An extension says so in `1.in` and `1.out`. Otherwise a word in the path does: `input1.txt`, `1_expected.txt`,
//! `out/1.txt`, `case1/stdin`. That word is left out of the test's name.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::folder;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Stdin,
    Stdout,
    Stderr,
    Argv,
    Exit,
    /// An input file, with its name inside `NAME.files/`.
    File(String),
    Expect(String),
}

/// A test's name, and a part of it.
pub type Reading = (String, Part);

/// The name of the test whose files are called just `input.txt` and `output.txt`.
const UNNAMED: &str = "test";
/// Extensions that say nothing of a file's part.
const PLAIN: [&str; 3] = ["txt", "text", "dat"];
const SEPARATORS: [char; 6] = [' ', '_', '-', '.', '(', ')'];

/// `test1Input` has the words `test`, `1` and `Input`.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\p{Lu}?[\p{Ll}\p{Lo}]+|\p{Lu}+|\d+").expect("the pattern is a valid constant")
});

fn part_called(word: &str) -> Option<Part> {
    Some(match word.to_ascii_lowercase().as_str() {
        "in" | "inp" | "input" | "inputs" | "stdin" => Part::Stdin,
        "out" | "output" | "outputs" | "stdout" | "ans" | "answer" | "answers" | "exp"
        | "expect" | "expected" | "ok" | "sol" | "result" | "results" => Part::Stdout,
        "args" | "arg" | "argv" | "arguments" => Part::Argv,
        "exit" | "rc" => Part::Exit,
        _ => return None,
    })
}

/// Without `.txt` and the like.
fn without_plain_extension(file: &str) -> &str {
    match file.rsplit_once('.') {
        Some((stem, extension)) if PLAIN.contains(&&*extension.to_ascii_lowercase()) => {
            without_plain_extension(stem)
        }
        _ => file,
    }
}

/// The path before the last extension, and that extension.
pub fn split_extension(file: &str) -> (&str, &str) {
    let split = file.rsplit_once('.').filter(|(_, end)| !end.contains('/'));
    split.unwrap_or((file, ""))
}

/// A file in a folder such as `1.files/`.
pub fn by_folder(file: &str) -> Option<Reading> {
    file.match_indices('/').find_map(|(at, _)| {
        let (name, extension) = split_extension(&file[..at]);
        let inner = file[at + 1..].to_owned();
        match extension.to_ascii_lowercase().as_str() {
            "files" | "file" => Some((name.into(), Part::File(inner))),
            "expect" | "expects" | "expected" => Some((name.into(), Part::Expect(inner))),
            _ => None,
        }
    })
}

fn by_extension(file: &str) -> Option<Reading> {
    let (mut name, extension) = split_extension(without_plain_extension(file));
    // As a word of a name, `err` more often says what the test is about.
    let is_stderr = matches!(&*extension.to_ascii_lowercase(), "err" | "stderr");
    let part = part_called(extension).or(is_stderr.then_some(Part::Stderr))?;
    // As in `1.in.in` and `1.expected.out`.
    while part_called(split_extension(name).1).as_ref() == Some(&part) {
        name = split_extension(name).0;
    }
    Some((name.into(), part))
}

/// Whether no extension says that the file is something else, such as a script.
fn is_plain(file: &str) -> bool {
    let extension = split_extension(file).1;
    without_plain_extension(file) != file || extension.bytes().all(|byte| byte.is_ascii_digit())
}

/// The readings of `text` with a part's name removed. Each run of words that name one part is
/// removed whole, as `expected_output` needs, and also by only its first or last word, as
/// `output_out_of_range` needs.
fn without_a_word(text: &str) -> Vec<Reading> {
    let words: Vec<_> = (WORD.find_iter(text))
        .map(|word| (word.range(), part_called(word.as_str())))
        .collect();
    let reading = |run: &[(std::ops::Range<usize>, Option<Part>)]| {
        let before = text[..run[0].0.start].trim_end_matches(SEPARATORS);
        let after = &text[run[run.len() - 1].0.end..];
        let rest = format!("{before}{after}").replace(['(', ')'], "");
        Some((rest.trim_matches(SEPARATORS).to_owned(), run[0].1.clone()?))
    };
    let runs = words.chunk_by(|a, b| a.1 == b.1);
    let runs = runs.flat_map(|run| [run, &run[..1], &run[run.len() - 1..]]);
    runs.filter_map(reading).collect()
}

/// Every way to read the words of a path. `out_of_range_in.txt` has two.
fn by_words(file: &str) -> Vec<Reading> {
    if !is_plain(file) {
        return Vec::new();
    }
    let mut folders: Vec<_> = without_plain_extension(file).split('/').collect();
    let stem = folders.pop().unwrap_or_default();
    let says = |folder: &str| match &without_a_word(folder)[..] {
        [(_, part), ..] if key(folder).is_empty() => Some(part.clone()),
        _ => None,
    };
    let mut readings = without_a_word(stem);
    if let Some(part) = folders.iter().find_map(|folder| says(folder)) {
        readings.retain(|(_, other)| *other == part);
        readings.push((stem.into(), part));
    }
    folders.retain(|folder| says(folder).is_none());
    let whole = |(rest, part): Reading| {
        let pieces = folders.iter().copied().chain([&*rest]);
        let name = Vec::from_iter(pieces.filter(|it| !it.is_empty())).join("/");
        let name = if name.is_empty() { UNNAMED } else { &name };
        (name.into(), part)
    };
    readings.into_iter().map(whole).collect()
}

/// A key that is equal for the files of one test, such as `input01` and `test_1_out`.
fn key(name: &str) -> Vec<String> {
    let words = WORD.find_iter(name).map(|it| it.as_str().to_lowercase());
    let is_filler = |word: &str| ["test", "tests", "case", "testcase"].contains(&word);
    words
        .filter(|word| part_called(word).is_none() && !is_filler(word))
        .map(|word| word.trim_start_matches('0').into())
        .collect()
}

pub fn could_be_read(file: &str) -> bool {
    by_folder(file).or_else(|| by_extension(file)).is_some() || !by_words(file).is_empty()
}

/// For each file its test and its part, or `None` if it belongs to no test.
pub fn read(files: &[&str]) -> Vec<Option<Reading>> {
    let is_visible = |name: &str| !name.is_empty() && !name.split('/').any(folder::is_junk);
    let certain = |file: &&str| by_folder(file).or_else(|| by_extension(file));
    let mut readings: Vec<_> = files.iter().map(certain).collect();
    let is_certain: Vec<_> = readings.iter().map(Option::is_some).collect();

    let choices: Vec<_> = (files.iter().zip(&readings))
        .map(|(file, known)| known.clone().map_or_else(|| by_words(file), |it| vec![it]))
        .collect();
    let mut files_naming = BTreeMap::<&str, BTreeSet<usize>>::new();
    for (index, choices) in choices.iter().enumerate() {
        for (name, _) in choices {
            files_naming.entry(name).or_default().insert(index);
        }
    }
    for (reading, choices) in readings.iter_mut().zip(&choices) {
        let mut shared = choices.iter().filter(|it| files_naming[&*it.0].len() > 1);
        let agree = choices.iter().all(|it| it.1 == choices[0].1);
        *reading = (shared.next().or(choices.first().filter(|_| agree)))
            .filter(|(name, _)| is_visible(name))
            .cloned();
    }
    pair_up(files, &mut readings);

    // Beside other tests, a lone `output.txt` or `input.txt` is as likely a leftover as a test.
    let mut sizes = BTreeMap::<String, usize>::new();
    for (name, _) in readings.iter().flatten() {
        *sizes.entry(name.clone()).or_default() += 1;
    }
    let has_input = readings.iter().flatten().any(|it| it.1 == Part::Stdin);
    let has_certain = is_certain.contains(&true);
    for (reading, is_certain) in readings.iter_mut().zip(is_certain) {
        reading.take_if(|(name, part)| {
            let stands_alone = match part {
                Part::Stdin | Part::Argv => name.contains(char::is_numeric) || !has_certain,
                _ => !has_input && !has_certain,
            };
            !is_certain && sizes[&*name] == 1 && !stands_alone
        });
    }
    readings
}

/// Joins a test that has only an expected output to the one input with the same [`key`], as `output1.out` to
/// `input1.in`, or `1.ans` to `1.txt`.
fn pair_up(files: &[&str], readings: &mut [Option<Reading>]) {
    let having = |is_it: fn(&Part) -> bool| -> BTreeSet<_> {
        let those = readings.iter().flatten().filter(|it| is_it(&it.1));
        those.map(|it| it.0.clone()).collect()
    };
    let with_input = having(|part| *part == Part::Stdin);
    let with_output = having(|part| *part == Part::Stdout);
    let mut halves = BTreeMap::<_, [Vec<(usize, String)>; 2]>::new();
    for (index, (file, reading)) in files.iter().zip(&*readings).enumerate() {
        let (name, side) = match reading {
            Some((name, Part::Stdin)) if !with_output.contains(name) => (&**name, 0),
            Some((name, Part::Stdout)) if !with_input.contains(name) => (&**name, 1),
            None if is_plain(file) && !file.split('/').any(folder::is_junk) => {
                (without_plain_extension(file), 0)
            }
            // Polygon's answer to the input `01`.
            None if split_extension(file).1 == "a" => (split_extension(file).0, 1),
            _ => continue,
        };
        halves.entry(key(name)).or_default()[side].push((index, name.into()));
    }
    let mut renamed = BTreeMap::new();
    for [inputs, outputs] in halves.into_values() {
        if let ([(input, name)], [(output, other_name)]) = (&inputs[..], &outputs[..]) {
            readings[*input] = Some((name.clone(), Part::Stdin));
            readings[*output] = Some((name.clone(), Part::Stdout));
            renamed.insert(other_name.clone(), name.clone());
        }
    }
    for (name, _) in readings.iter_mut().flatten() {
        if let Some(new) = renamed.get(name) {
            name.clone_from(new);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    /// `NAME<` is a test's input, `NAME>` its expected output, and `-` no part of a test.
    #[track_caller]
    fn check(files: &str, expected: &str) {
        let show = |reading: Option<Reading>| match reading {
            Some((name, Part::Stdin)) => format!("{name}<"),
            Some((name, Part::Stdout)) => format!("{name}>"),
            Some((name, other)) => format!("{name}:{other:?}"),
            None => "-".into(),
        };
        let readings = read(&Vec::from_iter(files.split(", ")));
        let shown: Vec<_> = readings.into_iter().map(show).collect();
        assert_eq!(shown.join(" "), expected);
    }

    #[test]
    fn the_usual_namings_make_one_test() {
        check("input1.txt, output1.txt, args1.txt", "1< 1> 1:Argv");
        check("Input (2).TXT, Expected Output (2).txt", "2< 2>");
        check("1.in.txt, 1.out.txt, 2.in.in, 2.ANS", "1< 1> 2< 2>");
        check("t1_in.txt, t1_out.txt, in.2, out.2", "t1< t1> 2< 2>");
        check("test1Input.dat, test1Output.dat", "test1< test1>");
        check("1.input, 1.expected, 1.rc", "1< 1> 1:Exit");
        check("input/input00.txt, output/output00.txt", "00< 00>");
        check("test_inputs/a.txt, expected_outputs/a.txt", "a< a>");
        check("a/input.txt, a/output.txt, b/in, b/out", "a< a> b< b>");
        check("input.txt, output.txt", "test< test>");
        check("hidden/in1, hidden/out1", "hidden/1< hidden/1>");
        check(
            "1.err, 2.ERR.txt, err/in3, err/out3",
            "1:Stderr 2:Stderr err/3< err/3>",
        );
        check("1.Files/a.in", r#"1:File("a.in")"#);
    }

    #[test]
    fn halves_with_different_names_are_joined() {
        check("input1.in, output1.out", "input1< input1>");
        check("in/1.in, out/1.out", "in/1< in/1>");
        check("test1.txt, expected01.txt", "test1< test1>");
        check("1.txt, 1.ans, 02, 02.a", "1< 1> 02< 02>");
    }

    #[test]
    fn a_word_of_the_name_is_not_taken_for_the_part() {
        let name = "out_of_range";
        let expected = format!("{name}< {name}>");
        check(&format!("{name}_in.txt, {name}_out.txt"), &expected);
        check(&format!("input_{name}.txt, output_{name}.txt"), &expected);
        check(&format!("in/{name}.txt, out/{name}.txt"), &expected);
        check("input1.in, input1.out, 2.in", "input1< input1> 2<");
    }

    #[test]
    fn leftovers_make_no_test() {
        check("1.in, input.txt, notes.txt, 1.out.bak", "1< - - -");
        check("1.in, 1.out, output.txt, make_input.py", "1< 1> - -");
        check("1.txt, 1.dat, 1.out", "- - 1>");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn whole_tests_keep_their_names(names in prop::collection::btree_set("(in|out|test|_|0|1|é|a/b){1,4}", 1..6)) {
            let files: Vec<_> = names.iter().flat_map(|it| [format!("{it}.in"), format!("{it}.out")]).collect();
            let expected: Vec<_> = names.iter().flat_map(|it| [Part::Stdin, Part::Stdout].map(|part| Some((it.clone(), part)))).collect();
            prop_assert_eq!(read(&Vec::from_iter(files.iter().map(String::as_str))), expected);
        }
    }
}
