//! The keys that settings files know, each with an example for error messages.

const KEYS: &[(&str, &str)] = &[
    ("build", "[build]"),
    ("build.flags", r#"flags = ["-std=gnu17", "-O1"]"#),
    ("build.sources", r#"sources = ["ex1.c", "lib*.c"]"#),
    ("build.compiler", r#"compiler = "clang""#),
    ("build.make", r#"make = "wc""#),
    ("rules", "[rules]"),
    ("rules.forbid", r#"forbid = ["strlen", "goto"]"#),
    ("rules.allow", r#"allow = ["write", "malloc"]"#),
    ("rules.require", r#"require = ["recursion"]"#),
    ("rules.cost", "cost = 100"),
    ("limits", "[limits]"),
    ("limits.cpu_seconds", "cpu_seconds = 2"),
    ("limits.memory_mib", "memory_mib = 256"),
    ("limits.output_kib", "output_kib = 1024"),
    ("limits.processes", "processes = 4"),
    ("budget", "[budget]"),
    ("budget.check", "check = 2"),
    ("budget.proof", "proof = 10"),
    ("check", "[check]"),
    ("check.strict", "strict = true"),
    ("check.free_all", "free_all = true"),
    ("output", "[output]"),
    ("output.compare", r#"compare = "lines""#),
    ("output.exit_code", r#"exit_code = "zero""#),
    ("output.ignore_case", "ignore_case = true"),
    ("output.float_tolerance", "float_tolerance = 1e-6"),
    ("output.pattern", r"pattern = '(-?\d+) is the'"),
    ("output.checker", r#"checker = "checker.c""#),
    ("score", "[score]"),
    ("score.tests", "tests = 80"),
    ("score.check", "check = 10"),
    ("score.proof", "proof = 10"),
    ("score.structure", "structure = 0"),
    ("similarity", "[similarity]"),
    ("similarity.student", r"student = 'stu_\d+'"),
    ("tests", "[tests]"),
    ("tests.hidden", r#"hidden = ["secret/*", "7"]"#),
    ("tests.verbatim", r#"verbatim = ["crlf*"]"#),
    ("tests.weights", r#"weights = { "large*" = 3, "1" = 0 }"#),
    ("late", "[late]"),
    ("late.due", "due = 2030-01-31T23:59:00+01:00"),
    ("late.zone", r#"zone = "America/New_York""#),
    ("late.grace_minutes", "grace_minutes = 15"),
    ("late.percent_per_day", "percent_per_day = 10"),
    ("late.most_days", "most_days = 3"),
    ("gradebook", "[gradebook]"),
    ("gradebook.points", "points = 20"),
    ("gradebook.column", r#"column = "Homework 1""#),
    ("function", "[function]"),
    ("function.name", r#"name = "sum""#),
    ("function.requires", r#"requires = "n >= 0""#),
    ("function.args", r#"args = { a = "array(n)" }"#),
    ("function.cases", "cases = [{ n = 2, a = [3, 4] }]"),
    ("function.returns", r#"returns = "list(next)""#),
    ("property", "[[property]]"),
    ("property.name", r#"name = "commutes""#),
    ("property.forall", r#"forall = "int a, int b""#),
    ("property.requires", r#"requires = "a >= 0""#),
    ("property.ensures", r#"ensures = "f(a, b) == f(b, a)""#),
    ("property.args", r#"args = { a = "array(n)" }"#),
    ("shape", "[shape]"),
    ("shape.ensures", r#"ensures = ["same_nodes"]"#),
];

/// The table and the key of a full name. Tables are keys of the table `""`.
pub fn split(name: &str) -> (&str, &str) {
    name.split_once('.').unwrap_or(("", name))
}

fn all() -> impl Iterator<Item = (&'static str, &'static str)> {
    KEYS.iter().map(|(name, _)| split(name))
}

pub fn is_known(table: &str, key: &str) -> bool {
    all().any(|known| known == (table, key))
}

pub fn advice(name: &str) -> String {
    let example = KEYS.iter().find(|(known, _)| *known == name);
    format!(
        "write it like `{}`",
        example.map_or("key = value", |(_, example)| example)
    )
}

/// What to write in place of an unknown key: the nearest in its table, unless another has it.
pub fn suggestion(table: &str, key: &str) -> String {
    let typed = key.to_lowercase();
    let nearness = |&(known_table, known_key): &(&str, &str)| {
        let here = known_table == table;
        let likeness = strsim::jaro_winkler(&typed, known_key);
        (known_key == typed, here, (likeness * 1000.0) as u32)
    };
    match all().max_by_key(nearness).expect("there are keys") {
        (home, nearest) if home == table => format!("the nearest known key is `{nearest}`"),
        ("", nearest) => format!("`{nearest}` is a table of its own: {}", advice(nearest)),
        (home, nearest) => format!("the nearest known key is `{nearest}` under [{home}]"),
    }
}

#[cfg(test)]
mod tests {
    use super::super::Merged;
    use super::*;

    #[test]
    fn the_examples_make_a_valid_file() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let lines: Vec<_> = KEYS.iter().map(|(_, example)| *example).collect();
        std::fs::write(&file, lines.join("\n")).unwrap();
        let settings = Merged::default().with_file(file.path()).unwrap().settings;
        assert_eq!(settings.shape.unwrap().ensures, ["same_nodes"]);
    }
}
