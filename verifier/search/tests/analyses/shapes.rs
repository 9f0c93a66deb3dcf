//! Lists and trees of every size: what is proved, what is refuted, and which certificates are refused.

mod equality;
mod exercises;
mod mutants;
mod programs;

use proofmark_checker::{Certificate, Shapes, check_shape};
use proofmark_function::{Contract, Fact, Interface, Kind};
use proofmark_ir::{Dialect, Unit, lower};
use proofmark_model::Input;
use proofmark_model::settings::Shape;
use proofmark_model::verdict::{Assumption, Proof, Reason};
use proofmark_product::{Domain, Task};
use proofmark_search::{AnalysisInput, ShapeOutcome, find_shape, prove_shape};
use proofmark_smt::Budget;
use regex::Regex;
use serde_json::{Value, from_value, json};

use crate::{analysis_input, verdict};
use programs::*;

/// The function `f`, and what is asked of it.
#[derive(Clone, Copy)]
struct Exercise {
    /// `list`, `dlist` or `tree`.
    kind: &'static str,
    requires: Option<&'static str>,
    ensures: &'static [&'static str],
    source: &'static str,
}

impl Exercise {
    /// The source as the preprocessor would leave it, which saves starting gcc for each mutant.
    fn unit(&self, source: &str) -> Unit {
        let links = match self.kind {
            "list" => "*next",
            "dlist" => "*next, *prev",
            _ => "*left, *right",
        };
        let text = format!(
            "# 1 \"a.h\"\nvoid *malloc(unsigned long); void *realloc(void *, unsigned long); void free(void *);
             void *calloc(unsigned long, unsigned long); void exit(int); int printf(const char *, ...), putchar(int);
             typedef struct node {{ int key; struct node {links}; }} N;\n# 1 \"a.c\"\n{source}\n"
        );
        Unit::new(text.replace("NULL", "((void *)0)").as_bytes())
    }

    fn analysis_input(&self, submission: &str) -> AnalysisInput {
        let described = match self.kind {
            "list" => json!({"list": {"next": "next"}}),
            "dlist" => json!({"dlist": {"next": "next", "prev": "prev"}}),
            _ => json!({"tree": {"left": "left", "right": "right"}}),
        };
        let (before, after) = self.source.split_at(
            Regex::new(r"\bf\(")
                .unwrap()
                .find(self.source)
                .unwrap()
                .start(),
        );
        let parameters = after[2..].split_once(')').unwrap().0.split(", ");
        let args = parameters.filter_map(|parameter| parameter.strip_prefix("N *"));
        let args = args.map(|name| (name.to_owned(), described.clone()));
        let mut table = json!({"name": "f", "args": Value::Object(args.collect())});
        if before.ends_with("const N *") {
            table["returns"] = json!({"into": {"argument": "h"}});
        } else if before.ends_with("N *") {
            table["returns"] = described;
        }
        table["requires"] = json!(self.requires);
        let reference = vec![self.unit(self.source)];
        let program = lower(&reference, &Dialect::default()).unwrap();
        let interface = Interface::of(&program, &from_value(table).unwrap()).unwrap();
        let source = interface.contract_source(&[]);
        let helpers = self.requires.map_or("", |_| IS_SORTED);
        let mut analysis_input = AnalysisInput {
            reference,
            submission: vec![self.unit(submission)],
            grammar: None,
            result_parts: Default::default(),
            contract: Some(Contract {
                interface,
                unit: crate::unit(&format!("{helpers}\n{source}\nint main(void);")),
                source,
                hints: Vec::new(),
            }),
            ..analysis_input("", "", "")
        };
        let ensures = self.ensures.iter().map(ToString::to_string).collect();
        analysis_input.settings.shape = Some(Shape { ensures });
        analysis_input.settings.budget.proof = 2.0;
        analysis_input
    }

    fn facts(&self, task: &Task) -> Vec<Fact> {
        let ensures: Vec<_> = self.ensures.iter().map(ToString::to_string).collect();
        interface(task).facts(&ensures).unwrap()
    }

    /// The heaps of a proof, and what it assumes.
    fn proof(&self, task: &Task, seconds: f64) -> Result<(Shapes, Vec<Assumption>), String> {
        let proved = find_shape(task, &self.facts(task), &Budget::of_seconds(seconds))
            .map_err(|rejection| format!("{rejection:?}"))?;
        let Certificate::Shape(shapes) = proved.certificate() else {
            unreachable!()
        };
        Ok(((**shapes).clone(), proved.assumes().to_vec()))
    }

    #[track_caller]
    fn changed(&self, old: &str, new: &str) -> AnalysisInput {
        assert!(self.source.contains(old));
        self.analysis_input(&self.source.replacen(old, new, 1))
    }
}

fn interface<'p>(task: &Task<'p>) -> &'p Interface {
    match task.domain {
        Domain::Calls { interface, .. } => interface,
        _ => unreachable!(),
    }
}

#[test]
fn everyday_programs_are_proved() {
    let failed = ALL.iter().filter_map(|exercise| {
        let analysis_input = exercise.analysis_input(exercise.source);
        let proof = analysis_input
            .with_task(|task| exercise.proof(task, 4.0))
            .unwrap();
        let assumed = proof.map(|(_, assumed)| assumed);
        // Proving that rotations terminate would need the lengths of paths.
        let rotates = exercise.source == FLATTEN.source;
        (assumed != Ok(Vec::from_iter(rotates.then_some(Assumption::Termination))))
            .then(|| format!("{assumed:?}: {}", exercise.source))
    });
    assert_eq!(failed.collect::<Vec<_>>(), [""; 0]);
}

#[track_caller]
fn breach(analysis_input: &AnalysisInput) -> (Reason, String, usize) {
    let ShapeOutcome { breach, proof, .. } = prove_shape(analysis_input, &[]);
    let refutation = breach.unwrap_or_else(|| panic!("{proof:?}")).refutation;
    let nodes = refutation.drawing.unwrap().before.nodes.len();
    (refutation.reason, refutation.message, nodes)
}

#[test]
fn each_demand_has_its_smallest_witness() {
    let cases = [
        (DELETE.changed("free(d);", ""), "#1 is lost", 1),
        (
            REVERSE.changed("{ N *p", "{ return h; N *p"),
            "`reversed` is false",
            2,
        ),
        (
            INSERTION_SORT.changed("->key < h", "->key > h"),
            "`sorted` is false",
            2,
        ),
        (MARK.changed("f(t->right);", ""), "`visits_all` is false", 2),
        (UNLINK.changed("if (n) n->prev = NULL;", ""), "prev", 2),
    ];
    for (analysis_input, message, nodes) in cases {
        let found = breach(&analysis_input);
        assert!(found.1.contains(message), "{found:?}");
        assert_eq!(found.2, nodes, "{found:?}");
    }
}

#[test]
fn a_fault_that_needs_many_nodes_is_found() {
    let buffered =
        "N *f(N *h) { N *all[20], *r = NULL; int n = 0; for (; h; h = h->next) all[n++] = h;
        for (int i = 0; i < n; i++) { all[i]->next = r; r = all[i]; } return r; }";
    let (reason, _, nodes) = breach(&REVERSE.analysis_input(buffered));
    assert_eq!((reason, nodes), (Reason::UndefinedBehaviour, 21));
}

#[test]
fn an_endless_loop_is_refuted_by_a_state_that_repeats() {
    let (reason, message, _) = breach(&DELETE.changed("else p = p->next;", ""));
    assert_eq!(reason, Reason::Timeout);
    assert!(message.ends_with("its state repeats"), "{message}");
}

#[test]
fn a_right_program_beyond_the_abstraction_is_bounded() {
    let counts = "N *f(N *h) { int n = 0; N *r = NULL; for (N *c = h; c; c = c->next) n++;
        while (n--) { N *c = h; h = h->next; c->next = r; r = c; } return r; }";
    let shaped = prove_shape(&REVERSE.analysis_input(counts), &[]);
    assert_eq!(shaped.breach, None);
    let Proof::Bounded { bound, .. } = shaped.proof else {
        panic!("{:?}", shaped.proof)
    };
    assert!(bound.contains("all heaps of up to 5 nodes"), "{bound}");
}

#[test]
fn shapes_prove_equality_only_where_they_fix_the_result() {
    let verdict = |mut analysis_input: AnalysisInput| {
        let small = analysis_input
            .contract
            .as_ref()
            .unwrap()
            .interface
            .small_heaps(None, 20);
        analysis_input.pool = small.inputs.into_iter().map(Input::Call).collect();
        verdict(&analysis_input, &[])
    };
    let with = |submission: &str| verdict(REVERSE.analysis_input(submission));
    assert_eq!(with(REVERSE_RECURSIVELY.source), "Shape");
    let rarely_writes =
        "h->next = NULL; if (h->key == 77 && r->key == 78 && r->next->key == 5) h->key = 0;";
    let source = REVERSE_RECURSIVELY.source;
    assert_ne!(
        with(&source.replace("h->next = NULL;", rarely_writes)),
        "Shape"
    );
    // Both sort, but they order equal keys in opposite ways.
    let unstable = INSERTION_SORT.changed("->key < h", "->key <= h");
    assert_ne!(verdict(unstable), "Shape");
}

#[test]
fn a_certificate_that_lacks_any_heap_is_refused() {
    for exercise in [REVERSE, REVERSE_RECURSIVELY, DELETE] {
        let judge = |task: &Task| {
            let (whole, _) = exercise.proof(task, 1.0).unwrap();
            let accepts = |shapes| {
                check_shape(
                    task,
                    &exercise.facts(task),
                    shapes,
                    &Budget::of_seconds(1.0),
                )
                .is_ok()
            };
            let stored = serde_json::to_string(&whole).unwrap();
            assert!(accepts(serde_json::from_str(&stored).unwrap()));
            for (call, heaps) in whole.submission.0.iter().enumerate() {
                for index in 0..heaps.len() {
                    let mut shapes = whole.clone();
                    shapes.submission.0[call].remove(index);
                    assert!(!accepts(shapes), "{call}, {index} of {}", exercise.source);
                }
            }
        };
        exercise
            .analysis_input(exercise.source)
            .with_task(judge)
            .unwrap();
    }
}

#[test]
fn an_overflow_counts_even_where_no_run_goes_on_from_it() {
    let overflows = "if (h->key == 2147483647) { if (h->key + 1 > h->key) free(h); else return h; } n = h->next;";
    let analysis_input = REVERSE.changed("n = h->next;", overflows);
    let proof = analysis_input
        .with_task(|task| REVERSE.proof(task, 1.0))
        .unwrap();
    assert!(proof.unwrap_err().contains("MayOverflow"));
}

#[test]
fn a_number_that_shrinks_shows_that_a_loop_ends() {
    let ends = |step: &str| {
        let counts = format!("for (int k = h->key; k > 0; {step}); n = h->next;");
        let analysis_input = REVERSE.changed("n = h->next;", &counts);
        analysis_input
            .with_task(|task| REVERSE.proof(task, 1.0))
            .unwrap()
            .is_ok_and(|(_, assumed)| assumed.is_empty())
    };
    assert_eq!(["k /= 10", "k >>= 1", "k -= 2"].map(ends), [true; 3]);
    assert_eq!(
        ["k /= 1", "k >>= 0", "k += 2", "k = k / 2 + 1"].map(ends),
        [false; 4]
    );
}

#[test]
fn a_static_node_keeps_no_state_unless_it_is_changed() {
    let is_proved = |start: &str| {
        let analysis_input = REVERSE.changed(
            "N *p",
            &format!("static N end; N *e = &end; if (h == e) return h; {start} N *p"),
        );
        analysis_input
            .with_task(|task| REVERSE.proof(task, 1.0))
            .unwrap()
            .is_ok()
    };
    assert!(is_proved(""));
    assert!(!is_proved("if (e->key) return h; e->key = 1;"));
}

#[test]
fn a_block_that_a_global_holds_is_no_lost_node() {
    let keeps = REVERSE.changed(
        "N *p",
        "static void *room; room = realloc(room, sizeof(N)); N *p",
    );
    assert_eq!(prove_shape(&keeps, &[]).breach, None);
    let hides = DELETE.changed("free(d);", "static N *gone; gone = d;");
    assert!(breach(&hides).1.contains("#1 is lost"));
}

#[test]
fn links_are_not_unchanged_for_having_changed_places_with_the_result() {
    let swaps = Exercise {
        ensures: &["unchanged"],
        source: "N *f(N *h) { for (N *c = h; c; c = c->prev) { N *n = c->next; c->next = c->prev; c->prev = n; } return h; }",
        ..TURN
    };
    let mut analysis_input = swaps.analysis_input(swaps.source);
    let Some(Kind::Nodes(node)) = &mut analysis_input.contract.as_mut().unwrap().interface.result
    else {
        unreachable!()
    };
    node.links.reverse();
    let proof = analysis_input
        .with_task(|task| swaps.proof(task, 1.0))
        .unwrap();
    assert!(proof.unwrap_err().contains("`unchanged` may be false"));
}
