//! Kattis packages whose outputs take more than one `[output]` rule to judge.

use super::*;

const GRADE: &str = "grade course --jobs test --out out";

/// `course/NAME`, whose tests `sample/1` and `secret/1` both have the answer 100.
fn write_package(site: &Site, name: &str, files: &[(&str, &str)]) {
    let near = printing("a + b + 1");
    let common = [
        ("data/sample/1.in", "60 40\n"),
        ("data/sample/1.ans", "100\n"),
        ("data/secret/1.in", "30 70\n"),
        ("data/secret/1.ans", "100\n"),
        ("submissions/accepted/a/main.c", RIGHT),
        ("submissions/not_accepted/b.c", RIGHT),
        ("submissions/near.c", &near),
    ];
    for (path, text) in common.iter().chain(files) {
        site.write(&format!("course/{name}/{path}"), text);
    }
}

#[test]
fn each_group_has_its_own_tolerance() {
    let site = Site::new();
    let files = [
        ("problem.yaml", "name: Sum"),
        (
            "data/testdata.yaml",
            "output_validator_flags: float_relative_tolerance 0.1",
        ),
        (
            "data/sample/testdata.yaml",
            "output_validator_flags: float_absolute_tolerance 0.1",
        ),
    ];
    write_package(&site, "sum", &files);
    site.succeed(GRADE);
    assert_eq!(scores(&site, "out"), "near 50.0");
    site.write("course/sum/assignment.toml", "output.float_tolerance = 0.5");
    site.succeed(GRADE);
    assert_eq!(scores(&site, "out"), "near 100.0");
}

#[test]
fn a_validator_in_cpp_is_built_and_one_in_python_breaks_only_its_assignment() {
    let site = Site::new();
    let validator = "#include <fstream>\n#include <iostream>\n#include \"verdicts.h\"\n\
        int main(int, char **argv) {\n  int wanted, given;\n  std::ifstream(argv[2]) >> wanted;\n  \
        return std::cin >> given && given - wanted <= std::stoi(argv[4]) ? RIGHT : WRONG;\n}\n";
    let problem = ("problem.yaml", "problem_format_version: 2025-09");
    let files = [
        problem,
        ("output_validator/validate.cpp", validator),
        ("output_validator/verdicts.h", "enum { RIGHT = 42, WRONG };"),
        ("data/sample/test_group.yaml", "output_validator_args: [0]"),
        ("data/secret/1.yaml", "output_validator_args: [1]"),
    ];
    write_package(&site, "a", &files);
    write_package(
        &site,
        "b",
        &[problem, ("output_validator/v.py", "exit(42)")],
    );
    site.refuse(GRADE, "not written in C or C++");
    assert_eq!(scores(&site, "out"), "near 50.0, near null");
}
