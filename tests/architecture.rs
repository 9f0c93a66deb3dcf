//! The dependency rules of ARCHITECTURE.md.
//!
//! They are about what a crate's own code can call. Tests and build scripts may use anything.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;
use walkdir::WalkDir;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const BINARY: &str = "proofmark";
/// The members of the workspace that are no part of the binary.
const FOR_TESTS: &[&str] = &["proofmark-fuzz", "proofmark-testbed"];

// Packages, by what they know.
const C: &[&str] = &["lang-c", "proofmark-ir"];
const Z3: &[&str] = &["z3", "z3-sys"];
const INPUTS: &[&str] = &["proofmark-ctd", "proofmark-model", "proofmark-course"];
const FILES: &[&str] = &["proofmark-course", "csv", "zip", "serde_yaml_ng"];
const JOBS: &[&str] = &["proofmark-plan"];
const MACHINES: &[&str] = &["proofmark-interp", "proofmark-symbolic", "proofmark-shape"];
const CHECKER: &[&str] = &["proofmark-checker"];
const SEARCHES: &[&str] = &["proofmark-search", "proofmark-similarity"];
const PROCESSES: &[&str] = &["proofmark-sandbox", "proofmark-runner"];
const REDIS: &[&str] = &["redis"];
const COORDINATOR: &[&str] = &["proofmark-coordinator", "proofmark-web"];
const WORKER: &[&str] = &["proofmark-worker"];
const CLUSTER: &[&str] = &[
    "tokio",
    "prost",
    "tonic",
    "redis",
    "proofmark-proto",
    "proofmark-coordinator",
    "proofmark-web",
    "proofmark-worker",
];

/// What each crate may not reach, by any way.
const UNKNOWN: &[(&str, &[&[&str]])] = &[
    ("ctd", &[CLUSTER, PROCESSES, JOBS, Z3, C]),
    ("model", &[CLUSTER, PROCESSES, JOBS, FILES, Z3, C]),
    ("course", &[CLUSTER, PROCESSES, JOBS, Z3, C]),
    ("plan", &[CLUSTER, PROCESSES, SEARCHES, Z3, C]),
    ("report", &[CLUSTER, PROCESSES, SEARCHES, Z3, C]),
    ("local", &[CLUSTER]),
    ("sandbox", &[CLUSTER, JOBS, INPUTS, Z3, C]),
    ("runner", &[CLUSTER]),
    ("ir", &[CLUSTER, PROCESSES, JOBS, INPUTS, Z3]),
    ("libc", &[CLUSTER, PROCESSES, JOBS, INPUTS, Z3]),
    ("interp", &[CLUSTER, PROCESSES, JOBS, Z3]),
    ("function", &[CLUSTER, PROCESSES, JOBS, Z3]),
    ("smt", &[CLUSTER, PROCESSES, JOBS, INPUTS, MACHINES]),
    ("symbolic", &[CLUSTER, PROCESSES, JOBS, CHECKER, SEARCHES]),
    ("shape", &[CLUSTER, PROCESSES, JOBS, CHECKER, SEARCHES, Z3]),
    ("product", &[CLUSTER, PROCESSES, JOBS, CHECKER, SEARCHES]),
    ("checker", &[CLUSTER, PROCESSES, JOBS, FILES, SEARCHES]),
    ("similarity", &[CLUSTER, PROCESSES, JOBS, INPUTS]),
    ("search", &[CLUSTER, PROCESSES, JOBS, FILES]),
    ("proto", &[REDIS, COORDINATOR, WORKER, PROCESSES, C]),
    ("coordinator", &[WORKER, PROCESSES, SEARCHES, Z3, C]),
    ("web", &[WORKER, PROCESSES, SEARCHES, Z3, C]),
    ("worker", &[REDIS, COORDINATOR]),
];

/// The binary reaches each of these packages through one crate alone.
const OWNERS: [(&str, &str); 2] = [(COORDINATOR[0], REDIS[0]), ("proofmark-smt", Z3[0])];

/// Each package's direct dependencies.
#[derive(Clone)]
struct Graph(BTreeMap<String, BTreeSet<String>>);

static GRAPH: LazyLock<Graph> = LazyLock::new(|| {
    let tree = cargo("tree --workspace --edges=normal --prefix=depth");
    let (mut graph, mut above) = (BTreeMap::<String, BTreeSet<_>>::new(), Vec::<&str>::new());
    // A line is a depth, a name and a version. All versions count as one package.
    for word in tree
        .lines()
        .filter_map(|line| line.split_whitespace().next())
    {
        let (depth, name) = word.split_at(word.find(char::is_alphabetic).unwrap());
        above.truncate(depth.parse().unwrap());
        if let Some(&user) = above.last() {
            graph.get_mut(user).unwrap().insert(name.to_owned());
        }
        graph.entry(name.to_owned()).or_default();
        above.push(name);
    }
    Graph(graph)
});

static MEMBERS: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let metadata = cargo("metadata --format-version=1 --no-deps");
    let metadata: Value = serde_json::from_str(&metadata).unwrap();
    metadata["packages"].as_array().unwrap().clone()
});

fn cargo(arguments: &str) -> String {
    let output = Command::new(env!("CARGO"))
        .args(arguments.split(' '))
        .args(["--offline", "--locked", "--color=never"])
        .current_dir(ROOT)
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{stderr}");
    String::from_utf8(output.stdout).unwrap()
}

fn name(package: &Value) -> String {
    package["name"].as_str().unwrap().to_owned()
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

/// Every pair of a crate and a package that it may not reach.
fn forbidden() -> impl Iterator<Item = (String, String)> {
    UNKNOWN.iter().flat_map(|(name, groups)| {
        let pair = move |other| (format!("proofmark-{name}"), String::from(other));
        groups.concat().into_iter().map(pair)
    })
}

impl Graph {
    /// Each package that `from` reaches, with a shortest chain of dependencies, as `a -> b -> c`.
    fn ways<'a>(&'a self, from: &'a str) -> BTreeMap<&'a str, String> {
        let mut ways = BTreeMap::from([(from, from.to_owned())]);
        let mut open = VecDeque::from([from]);
        while let Some(last) = open.pop_front() {
            for next in &self.0[last] {
                if !ways.contains_key(next.as_str()) {
                    ways.insert(next, format!("{} -> {next}", ways[last]));
                    open.push_back(next);
                }
            }
        }
        ways
    }

    fn breaches(&self) -> Vec<String> {
        let mut breaches = Vec::new();
        for (name, groups) in UNKNOWN {
            let from = format!("proofmark-{name}");
            let mut ways = self.ways(&from);
            let unknown = groups.concat().into_iter();
            breaches.extend(unknown.filter_map(|to| ways.remove(to)));
        }
        for (owner, package) in OWNERS {
            let mut rest = self.clone();
            rest.0.insert(owner.into(), BTreeSet::new());
            breaches.extend(rest.ways(BINARY).remove(package));
        }
        breaches
    }

    fn with(mut self, from: &str, to: &str) -> Self {
        self.0.get_mut(from).unwrap().insert(to.into());
        self
    }
}

#[test]
fn no_crate_reaches_what_it_does_not_know() {
    let breaches = GRAPH.breaches().join("\n");
    assert!(breaches.is_empty(), "ARCHITECTURE.md forbids:\n{breaches}");
}

#[test]
fn every_rule_can_be_broken() {
    let owned = OWNERS.map(|(_, package)| (BINARY.into(), package.into()));
    for (from, to) in forbidden().chain(owned) {
        assert!(GRAPH.0.contains_key(&to), "there is no package `{to}`");
        let breaches = GRAPH.clone().with(&from, &to).breaches();
        assert!(
            breaches.contains(&format!("{from} -> {to}")),
            "{breaches:?}"
        );
    }
    let breaches = GRAPH.clone().with("lang-c", "axum").breaches();
    assert!(breaches.contains(&"proofmark-ir -> lang-c -> axum -> tokio".into()));
}

#[test]
fn every_crate_is_in_the_table_and_has_a_rule() {
    let crates: BTreeSet<_> = MEMBERS
        .iter()
        .map(name)
        .filter(|name| name != BINARY && !FOR_TESTS.contains(&name.as_str()))
        .collect();
    let page = read("ARCHITECTURE.md");
    let table = page.lines().skip_while(|line| !line.starts_with("| crate"));
    let rows = table.take_while(|line| line.starts_with('|')).skip(2);
    let described = rows.map(|row| format!("proofmark-{}", row.split('`').nth(1).unwrap()));
    assert_eq!(crates, described.collect(), "the table in ARCHITECTURE.md");
    let ruled = forbidden().map(|(name, _)| name);
    assert_eq!(crates, ruled.collect(), "`UNKNOWN` in this file");
}

/// The compiler enforces this, as long as every crate takes the lint and no other file lifts it.
#[test]
fn only_the_sandbox_may_be_unsafe() {
    const LINT: &str = "unsafe_code";
    let manifest = |path: &str| read(path).parse::<toml::Table>().unwrap();
    let level = &manifest("Cargo.toml")["workspace"]["lints"]["rust"][LINT];
    assert_eq!(level.as_str(), Some("deny"));
    for member in MEMBERS.iter() {
        let manifest = manifest(member["manifest_path"].as_str().unwrap());
        let inherits = manifest.get("lints").and_then(|all| all.get("workspace"));
        let name = name(member);
        assert_eq!(inherits, Some(&true.into()), "the lints of {name}");
    }
    let folders = [
        "coordinator",
        "fuzz",
        "grading",
        "proto",
        "src",
        "tests",
        "verifier",
        "worker",
    ]
    .map(|name| Path::new(ROOT).join(name));
    let lifting: Vec<_> = (folders.iter().flat_map(WalkDir::new))
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.extension().is_some_and(|ending| ending == "rs"))
        .filter(|path| !path.ends_with(file!()) && read(path).contains(LINT))
        .collect();
    assert_eq!(lifting, [Path::new(ROOT).join("worker/sandbox/src/lib.rs")]);
}

/// `test = false` saves linking an empty binary, and would silently skip a test that is added later.
#[test]
fn no_test_is_in_a_target_that_has_its_tests_turned_off() {
    let targets = MEMBERS
        .iter()
        .flat_map(|it| it["targets"].as_array().unwrap());
    let untested = targets.filter(|it| it["test"] == false && it["kind"][0] != "custom-build");
    for target in untested {
        let folder = Path::new(target["src_path"].as_str().unwrap())
            .parent()
            .unwrap();
        for entry in WalkDir::new(folder) {
            let path = entry.unwrap().into_path();
            if path.extension().is_some_and(|ending| ending == "rs") {
                let (name, text) = (&target["name"], read(&path));
                assert!(
                    !text.contains("#[cfg(test)]") && !text.contains("#[test]"),
                    "{path:?} has a test, so remove `test = false` from {name}"
                );
            }
        }
    }
}
