//! Recognises a right answer that follows the program's own prompts. This only flags the submission for review, and
//! changes no score.

use std::sync::LazyLock;

use regex::bytes::Regex;

/// Words up to the sign that usually ends a prompt, such as `Enter 3 numbers: ` or `What size? `, or a bare `> `.
static PROMPT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?-u)^[ \t]*(?:[A-Za-z\x80-\xff][^\n]*?(?:[:?>]|\xef\xbc[\x9a\x9f])|>)[:?>]*";
    Regex::new(pattern).expect("a valid pattern")
});

/// An output without the prompts at the start of each line.
struct Answer<'a> {
    words: Vec<&'a [u8]>,
    had_prompt: bool,
}

impl<'a> Answer<'a> {
    fn of(output: &'a [u8]) -> Self {
        let (mut words, mut had_prompt) = (Vec::new(), false);
        for mut line in output.split(|&byte| byte == b'\n') {
            while let Some(prompt) = PROMPT.find(line) {
                (line, had_prompt) = (&line[prompt.end()..], true);
            }
            let all = line.split(u8::is_ascii_whitespace);
            words.extend(all.filter(|word| !word.is_empty()));
        }
        Self { words, had_prompt }
    }
}

/// The leading words in which two outputs differ, before the answer that they share.
pub(super) struct Openings {
    words: [Vec<Vec<u8>>; 2],
    /// Whether a shared answer follows those words.
    has_answer: bool,
}

impl Openings {
    /// `None` unless all that differs is prompts, and opening words that could be a prompt without its usual sign.
    pub fn of(expected: &[u8], actual: &[u8]) -> Option<Self> {
        let answers = [expected, actual].map(Answer::of);
        let [expected, actual] = [&answers[0].words, &answers[1].words];
        let pairs = expected.iter().rev().zip(actual.iter().rev());
        let shared = pairs.take_while(|(e, a)| e == a).count();
        let openings = [expected, actual].map(|words| &words[..words.len() - shared]);
        let is_worded = |word: &&&[u8]| word.iter().any(|&it| it.is_ascii_alphabetic() || it > 127);
        // A single word, such as `YES` or `not`, is likelier a part of the answer.
        let could_be_prompt = |words: &&[&[u8]]| {
            let worded = words.iter().filter(is_worded).count();
            words.is_empty() || worded >= 2 && 2 * worded > words.len()
        };
        let has_prompt = answers.iter().any(|it| it.had_prompt) || openings != [&[] as &[&[u8]]; 2];
        (has_prompt && openings.iter().all(could_be_prompt)).then(|| Self {
            words: openings.map(|words| words.iter().map(|it| it.to_vec()).collect()),
            has_answer: shared > 0,
        })
    }
}

/// Whether prompts alone explain all these failed tests. Text that changes from test to test is not a prompt.
pub(super) fn explain_all(failed: &[Option<Openings>]) -> bool {
    let answered = failed.iter().flatten().find(|it| it.has_answer);
    answered.is_some_and(|answered| {
        let is_same = |other: &Openings| other.words == answered.words;
        failed
            .iter()
            .all(|other| other.as_ref().is_some_and(is_same))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn only_prompts_differ(outputs: &[(&str, &str)]) -> bool {
        let openings = |(expected, actual): &(&str, &str)| {
            Openings::of(expected.as_bytes(), actual.as_bytes())
        };
        explain_all(&Vec::from_iter(outputs.iter().map(openings)))
    }

    #[test]
    fn a_right_answer_is_seen_after_any_prompt() {
        for pair in [
            ("Height: #\n#\n", "What size? #\n#\n"),
            ("Height: #\n", "#\n"),
            ("7\n", "> 7\n"),
            ("a: b: Sum is 7\n", "Enter 2 numbers:\nSum is 7\n"),
            ("Enter the height\n7\n", "How tall is it 7\n"),
            ("n: 1\nn: 4\n", "Number 1? 1\nNumber 2? 4\n"),
            ("Height: 7\n", "高さ：7\n"),
        ] {
            assert!(only_prompts_differ(&[pair, pair]), "{pair:?}");
        }
    }

    #[test]
    fn an_empty_answer_counts_only_beside_another() {
        let outputs = [("Height: ", "Size? "), ("Height: #", "Size? #")];
        assert!(only_prompts_differ(&outputs) && !only_prompts_differ(&outputs[..1]));
    }

    #[test]
    fn a_wrong_answer_is_not_a_prompt() {
        for pair in [
            ("Height: #\n#\n", "Height: #\n"),
            ("Height: #\n#\n", "What size? #\n#\n#\n"),
            ("n: 7\n", "Number? 8\n"),
            ("n: 7\n", "Number? "),
            ("YES 5\n", "NO 5\n"),
            ("7 is prime\n", "7 is not prime\n"),
            ("1 2 3\n", "2 3\n"),
        ] {
            assert!(!only_prompts_differ(&[pair]), "{pair:?}");
        }
        let varying = [
            ("very cold day\n", "too hot day\n"),
            ("a dry day\n", "so wet day\n"),
        ];
        assert!(!only_prompts_differ(&varying));
    }
}
