//! Inputs that have a command line and files.

use proofmark_ctd::{Editor, InputGrammar, NotAdmitted, Part, Values};
use proofmark_model::{Grammars, Input, InputSource};

/// Each grammar comes with its path in the assignment's folder.
fn parse(texts: &[(&str, &str)]) -> InputGrammar {
    let part = |&(path, text): &(&str, &str)| (path.to_owned().try_into().unwrap(), text.into());
    let grammars = Grammars {
        texts: texts.iter().map(part).collect(),
        ..Grammars::default()
    };
    InputGrammar::parse(&grammars).unwrap()
}

fn input(argv: &[&str], file: &[u8], stdin: &str) -> Input {
    let argv = argv.iter().map(|&word| word.into()).collect();
    Input::stdin(stdin).with_argv(argv).with_file("a", file)
}

/// The argument counts the numbers on standard input, and the file holds any bytes.
fn counted() -> InputGrammar {
    parse(&[
        ("input.ctd", "REP(n) INT(0, 99) NEWLINE END"),
        ("files/a.ctd", r#"REGEX(".{0,9}")"#),
        ("args.ctd", "INT(0, 9, n) NEWLINE"),
    ])
}

#[test]
fn parts_share_variables_and_end_on_their_own() {
    let grammar = counted();
    assert_eq!(grammar.validate(&input(&["1"], b"\0\n\xff", "5\n")), Ok(()));
    let Err(NotAdmitted::Mismatch(source, mismatch)) =
        grammar.validate(&input(&["2"], b"x\ny", "5\n"))
    else {
        panic!("one number is too few")
    };
    assert_eq!(
        (source, mismatch.line, mismatch.column),
        (InputSource::Stdin, 2, 1)
    );
    let valid = input(&["0"], b"", "");
    let other = InputSource::File("b".into());
    assert_eq!(
        grammar.validate(&valid.with_file("b", "")),
        Err(NotAdmitted::Undescribed(other))
    );
    let bare = Input::stdin("").with_argv(vec!["0".into()]);
    assert_eq!(
        grammar.validate(&bare),
        Err(NotAdmitted::Missing("a".into()))
    );
}

#[test]
fn whatever_is_written_or_edited_is_valid() {
    let grammar = counted();
    let (mut editor, mut all) = (Editor::new(&grammar, 1), grammar.samples(1, 100));
    assert_eq!(all.len(), 100);
    for input in all.clone() {
        all.extend(editor.resized(&input));
        all.extend(editor.changed(&input, |parts| parts[0] = Part::Integer(3)));
        all.extend(editor.changed(&input, |parts| parts[1] = Part::Text(vec![0])));
    }
    assert!(all.len() > 300 && all.iter().all(|it| grammar.validate(it).is_ok()));
    let largest = grammar
        .largest(Values::Greatest, 1, &|most| most.unwrap())
        .input;
    assert_eq!(largest, Some(input(&["9"], &[0xff; 9], &"99\n".repeat(9))));
}

#[test]
fn all_parts_shrink_together() {
    let mut fails = |input: &Input| matches!(input, Input::Program { stdin, files, .. } if stdin.contains(&b'7') && files["a"].contains(&0));
    let small = counted().shrink(&input(&["3"], b"xy\0z", "10\n7\n12\n"), 300, &mut fails);
    assert_eq!(small, input(&["1"], b"\0", "7\n"));
}

#[test]
fn a_list_of_all_inputs_leaves_no_command_line_out() {
    let all = |text| parse(&[("args.ctd", text)]).enumerate(1000);
    let lines = all(r#"IF(!ISEOF) REGEX("[a\000]?") NEWLINE END"#).unwrap();
    assert_eq!(
        Vec::from_iter(lines.iter().map(Input::argv)),
        [&[][..], &[""], &["a"]]
    );
    assert_eq!(all(r#"REGEX("[^\n]") NEWLINE"#), None);
    assert_eq!(all("INT(1, 3)"), Some(Vec::new()));
}
