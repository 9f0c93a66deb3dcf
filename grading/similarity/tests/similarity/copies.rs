//! Ranking of copies, and the regions in which they match.

use proofmark_similarity::{
    Aspect, Collection, Index, Models, Neighbour, Profile, SameText, regions,
};
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const ORIGINAL: &str = "
int gcd(int a, int b) { while (b > 0) { int rest = a % b; a = b; b = rest; } return a; }
int main(void) {
    int n, best = 0, v[100];
    scanf(\"%d\", &n);
    for (int i = 0; i < n; i++) scanf(\"%d\", &v[i]);
    for (int i = 1; i < n; i++) if (gcd(v[i], v[i - 1]) > best) best = gcd(v[i], v[i - 1]);
    printf(\"%d\\n\", best);
}";
const HONEST: &str = "
int main(void) {
    int count, last, next, top = 1;
    scanf(\"%d %d\", &count, &last);
    while (--count && scanf(\"%d\", &next) == 1) {
        for (int d = top; d <= next; d++) top = next % d || last % d ? top : d;
        last = next;
    }
    printf(\"%d\\n\", top);
}";

fn profile(text: &str) -> Profile {
    let models = Models::new(&[vec![HONEST.as_bytes()]], true);
    Profile::of(&[text.as_bytes()], &models)
}

fn index(texts: &[impl AsRef<str>], starter: &str, author: fn(u32) -> u32) -> Index {
    let mut collection = Collection::new(&[profile(starter).fingerprints]);
    for (text, at) in texts.iter().zip(0..) {
        let first = texts.iter().position(|it| it.as_ref() == text.as_ref());
        let fingerprints = profile(text.as_ref()).fingerprints;
        collection.add(author(at), first.unwrap() as u32, Some(fingerprints));
    }
    collection.index()
}

fn ranked(texts: &[impl AsRef<str>], starter: &str) -> Vec<Vec<Neighbour>> {
    index(texts, starter, |at| at).rank(0..texts.len())
}

/// The same tokens, in a text that is not identical to that of another `number`.
fn padded(text: &str, number: usize) -> String {
    format!("{text}{}", " ".repeat(1 + number))
}

fn others(closest: &[Neighbour]) -> Vec<usize> {
    closest.iter().map(|it| it.other).collect()
}

/// Counted loops that update variables of their own, so that their order is free.
#[derive(Clone)]
struct Program(Vec<(u32, Vec<String>)>);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Disguise {
    Rename,
    Reformat,
    Reorder,
    Pad,
    While,
    Extract,
    Break,
}

impl Program {
    fn random(random: &mut ChaCha8Rng) -> Self {
        let step = |random: &mut ChaCha8Rng| {
            let [a, b, c] = [(); 3].map(|()| {
                *["X", "Y", "I", "N", "2", "10", "v[I]"]
                    .choose(random)
                    .unwrap()
            });
            let [p, q] = [(); 2].map(|()| *["+", "-", "*", "/", "%"].choose(random).unwrap());
            match random.random_range(0..3) {
                0 => format!("X = {a} {p} {b} {q} {c};"),
                1 => format!("if ({a} {p} {b} < {c}) Y {q}= X;"),
                _ => format!("Y = abs({a} {p} {b}) {q} {c};"),
            }
        };
        Self(
            (0..4)
                .map(|_| {
                    (
                        random.random_range(0..3),
                        (0..4).map(|_| step(random)).collect(),
                    )
                })
                .collect(),
        )
    }

    fn text(&self, disguises: &[Disguise], random: &mut ChaCha8Rng) -> String {
        let has = |disguise| disguises.contains(&disguise);
        let (mut functions, mut body) = (String::new(), Vec::new());
        for (at, (from, steps)) in self.0.iter().enumerate() {
            let steps = steps.join(if has(Disguise::Pad) {
                "\njunk = junk * 3 + I; if (0) puts(\"\");\n"
            } else {
                "\n"
            });
            let head = match has(Disguise::While) {
                true => format!("I = {from};\nwhile (N > I) {{\n{steps}\nI = I + 1;\n}}"),
                false => format!("for (I = {from}; I < N; I++) {{\n{steps}\n}}"),
            };
            let part = format!("int X = 0, Y = 1, I;\n{head}\nprintf(\"%d %d\", X, Y);\n");
            let part = ["X", "Y", "I"].iter().fold(part, |part, name| {
                part.replace(name, &format!("{name}{at}"))
            });
            body.push(match has(Disguise::Extract) && at % 2 == 0 {
                true => {
                    functions += &format!("void part{at}(int *v, int N) {{\n{part}}}\n");
                    format!("part{at}(v, N);\n")
                }
                false => part,
            });
        }
        if has(Disguise::Reorder) {
            body.shuffle(random);
        }
        let mut text = format!(
            "{functions}int main(void) {{\nint v[99], N = read(v);\n{}}}\n",
            body.concat()
        );
        for (disguise, from, to) in [
            (Disguise::Rename, "X", "größe"),
            (Disguise::Rename, "I", "k"),
            (Disguise::Rename, "N", "count"),
            (Disguise::Break, ");\n", ")\n"),
            (Disguise::Reformat, "\n", " /* so; */\r\n\t"),
        ] {
            if has(disguise) {
                text = text.replace(from, to);
            }
        }
        text
    }
}

#[test]
fn a_disguised_copy_is_the_only_lead_of_its_class() {
    use Disguise::*;
    let all = [Rename, Reformat, Reorder, Pad, While, Extract, Break];
    for seed in 0..16 {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let disguises = all
            .get(seed as usize % 8)
            .map_or(&all[..], std::slice::from_ref);
        let programs: Vec<_> = (0..30).map(|_| Program::random(&mut random)).collect();
        let mut texts: Vec<_> = programs
            .iter()
            .map(|it| it.text(&[], &mut random))
            .collect();
        texts.push(programs[0].text(disguises, &mut random));
        let ranks = ranked(&texts, "");
        let mut leads = Vec::new();
        for (one, closest) in ranks.iter().enumerate() {
            leads.extend(
                closest
                    .iter()
                    .filter(|it| it.is_lead)
                    .map(|it| (one, it.other)),
            );
        }
        assert_eq!(
            leads,
            [(0, 30), (30, 0)],
            "{seed} {disguises:?} {:?}",
            ranks[30]
        );
        assert_eq!(ranks[0][0].score, ranks[30][0].score);

        let found = regions(&[texts[0].as_bytes()], &[texts[30].as_bytes()], &[]);
        for (line, number) in texts[0]
            .lines()
            .zip(1..)
            .filter(|(line, _)| line.contains("abs("))
        {
            let is_marked = found
                .iter()
                .any(|[own, _]| (own.first..=own.last).contains(&number));
            assert!(is_marked, "{seed} {disguises:?} {line} {found:?}");
        }
    }
}

#[test]
fn macros_hide_nothing() {
    let hidden = format!("#if 0\nint junk(void) {{ return 3; }}\n#endif\n#define N 100\n#define FROM(k, x) for (int k = x; \\\n k < n; k++)\n{ORIGINAL}")
        .replace("[100]", "[N]")
        .replace("for (int i = 1; i < n; i++)", "FROM(i, 1)");
    let [plain, hidden] = [padded(ORIGINAL, 0), hidden]
        .map(|copy| ranked(&[ORIGINAL, HONEST, &copy], "")[0][0].score);
    assert!(hidden > 0.9 * plain, "{hidden} {plain}");
}

#[test]
fn a_short_exercise_accuses_nobody() {
    let largest = "int main(void) {\n int a, b, c, max;\n scanf(\"%d %d %d\", &a, &b, &c);\n max = a;\n \
        if (b > max)\n max = b;\n if (c > max)\n max = c;\n printf(\"%d\", max);\n return 0; }";
    for class in [0, 1, 5, 20] {
        let twin = padded(largest, 0);
        let texts = [vec![largest, &twin], vec![HONEST; class]].concat();
        let closest = &ranked(&texts, "")[0][0];
        assert!(
            closest.other == 1 && !closest.is_lead,
            "{class} {closest:?}"
        );
    }
}

#[test]
fn starter_code_is_no_evidence_and_common_code_little() {
    let twins = [0, 1].map(|number| padded(ORIGINAL, number));
    assert!(ranked(&twins, "")[0][0].score > 0.5);
    assert_eq!(ranked(&twins, ORIGINAL)[0][0].score, 0.0);
    let texts = (0..32).map(|at| padded(if at < 30 { ORIGINAL } else { HONEST }, at));
    let ranks = ranked(&Vec::from_iter(texts), "");
    let (common, rare) = (&ranks[0][0], &ranks[30][0]);
    assert!(
        common.score < rare.score / 4.0 && !common.is_lead,
        "{common:?} {rare:?}"
    );
}

#[test]
fn attempts_of_one_author_neither_match_nor_make_their_code_common() {
    for copy in [ORIGINAL, &padded(ORIGINAL, 0)] {
        let once = ranked(&[ORIGINAL, HONEST, copy], "");
        let texts = [[ORIGINAL, HONEST].as_slice(), &[copy; 9]].concat();
        let often = index(&texts, "", |at| at.min(2)).rank(0..11);
        assert_eq!(others(&often[5]), [0, 1]);
        assert_eq!(often[5], once[2]);
    }
}

#[test]
fn identical_text_comes_first_however_short_or_common_it_is() {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut kinds = vec!["main(){}".into(), String::new(), HONEST.into()];
    kinds.extend((0..6).map(|number| padded(ORIGINAL, number)));
    for size in [2, 5, 12, 40, 150] {
        let texts = Vec::from_iter((0..size).map(|_| kinds.choose(&mut random).unwrap()));
        for (closest, text) in ranked(&texts, HONEST).iter().zip(&texts) {
            let authors = texts.iter().filter(|other| *other == text).count();
            let is_untouched = ["", HONEST].contains(&text.as_str());
            assert_eq!(closest.len(), (size - 1).min(10));
            assert!(closest.is_sorted_by(|a, b| a.score >= b.score));
            for (place, found) in closest.iter().enumerate() {
                let same = (place < authors - 1).then_some(SameText {
                    authors: authors as u32,
                    is_untouched,
                });
                assert_eq!(found.identical, same);
                assert_eq!(texts[found.other] == *text, same.is_some());
                assert_eq!(found.score == 1.0, same.is_some() && !is_untouched);
                match is_untouched {
                    true => assert!(!found.is_lead && found.score == 0.0),
                    false => assert!(found.is_lead || same.is_none()),
                }
            }
        }
    }
}

#[test]
fn a_text_that_could_not_be_read_is_still_identical() {
    let mut collection = Collection::new(&[]);
    (0..2).for_each(|author| collection.add(author, 0, None));
    let found = &collection.index().rank(0..1)[0][0];
    assert!(found.is_lead && found.identical.is_some());
}

/// Thirty programs that were written apart.
fn class() -> Vec<String> {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    Vec::from_iter((0..30).map(|_| Program::random(&mut random).text(&[], &mut random)))
}

#[test]
fn shared_names_comments_and_layout_each_raise_the_score_and_are_named() {
    const COMMENT: &str = "/* Dont touch this, it somehow works. */";
    let pair = |edit: &dyn Fn(&str) -> String, edits_both: bool| {
        let mut texts = class();
        let plain = texts[0].replace("v[99]", "v[98]");
        texts[0] = edit(&texts[0]);
        texts.push(if edits_both { edit(&plain) } else { plain });
        ranked(&texts, "")[0][0].clone()
    };
    let plain = pair(&|text| text.into(), true);
    assert_eq!(
        (plain.other, &plain.evidence[..]),
        (30, &[Aspect::Code][..])
    );
    type Edit = fn(&str) -> String;
    let edits: [(_, Edit); 3] = [
        (Aspect::Names, |text| text.replace('X', "brojac")),
        (Aspect::Comments, |text| format!("{COMMENT}{text}")),
        (Aspect::Layout, |text| text.replace(' ', " 	")),
    ];
    for (aspect, edit) in edits {
        let (both, one) = (pair(&edit, true), pair(&edit, false));
        assert_eq!(both.evidence, [Aspect::Code, aspect]);
        assert_eq!(one.evidence, [Aspect::Code]);
        assert!(both.score > plain.score && both.score > one.score);
    }
}

#[test]
fn comments_that_are_handed_out_or_pasted_make_no_match() {
    let words: String = (0..500).map(|number| format!("word{number} ")).collect();
    let statement = format!("/* {words} */");
    let texts = [ORIGINAL, "void f() { g(1, 2); }"].map(|text| format!("{statement}{text}"));
    let pasted = &ranked(&texts, "")[0][0];
    assert!(!pasted.is_lead && pasted.score < 0.05, "{pasted:?}");
    assert_eq!(pasted.evidence, [Aspect::Comments]);
    assert_eq!(ranked(&texts, &statement)[0][0].evidence, []);
}

#[test]
fn two_copies_of_one_program_are_closer_for_it() {
    use Disguise::*;
    let mut random = ChaCha8Rng::seed_from_u64(2);
    let (program, mut texts) = (Program::random(&mut random), class());
    for disguises in [&[Rename, Reformat][..], &[While, Extract], &[]] {
        texts.push(program.text(disguises, &mut random));
    }
    let found = |ranks: &[Vec<Neighbour>], one: usize, other| {
        let found = ranks[one].iter().find(|it| it.other == other);
        found.map(|it| (it.score, it.has_common_neighbour)).unwrap()
    };
    let (apart, joined) = (ranked(&texts[..32], ""), ranked(&texts, ""));
    let (before, after) = (found(&apart, 30, 31), found(&joined, 30, 31));
    assert!(!before.1 && after.1 && after.0 > before.0);
    assert_eq!(after, found(&joined, 31, 30));
    // An earlier attempt of one of the two is no third party.
    let attempts = index(&texts, "", |at| at.min(31)).rank(0..33);
    assert!(!found(&attempts, 30, 31).1);
}

#[test]
fn ten_others_are_listed_with_ties_by_position() {
    let texts = [[ORIGINAL; 300].as_slice(), &[""]].concat();
    let index = index(&texts, "", |at| at);
    let ranks = index.rank(0..301);
    assert_eq!(others(&ranks[2]), [0, 1, 3, 4, 5, 6, 7, 8, 9, 10]);
    assert_eq!(others(&ranks[300]), [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
    assert_eq!(index.rank(299..301), ranks[299..]);
    assert_eq!(ranked(&[ORIGINAL], ""), [[]]);
}

#[test]
fn regions_follow_moved_code_and_leave_out_the_starter() {
    let (gcd, main) = ORIGINAL.split_at(ORIGINAL.find("int main").unwrap());
    let found = |starter: &str| {
        let found = regions(
            &[ORIGINAL.as_bytes()],
            &[main.as_bytes(), gcd.as_bytes()],
            &[starter.as_bytes()],
        );
        Vec::from_iter(
            found
                .iter()
                .map(|sides| sides.map(|it| (it.file, it.first, it.last))),
        )
    };
    let in_main = [(0, 4, 8), (0, 2, 6)];
    assert_eq!(found(""), [[(0, 2, 2), (1, 2, 2)], in_main]);
    assert_eq!(found(gcd), [in_main]);
    assert!(regions(&[gcd.as_bytes()], &[HONEST.as_bytes()], &[]).is_empty());
}

#[test]
fn any_bytes_are_read() {
    let bomb: String = (0..40)
        .map(|level| format!("#define M{level} M{0} M{0} M{0} M{0}\n", level + 1))
        .collect();
    let mut texts = vec![
        format!("{bomb}M0"),
        format!(
            "#define F(x) x x\n{}1{}",
            "F(".repeat(30_000),
            ")".repeat(30_000)
        ),
        "{(".repeat(500_000),
        format!("int f() {{ {} }}", "while (f()) ".repeat(20_000)),
        format!("int f() {{ {} }}", "if (a == 1) g(); ".repeat(10_000)),
    ];
    // Every cut of this leaves some comment, literal, directive or call open.
    let awkward = "#define F(a,\\\r\n b) F(b) a\n} if ( '\\'' \"\\\\\0\" /* */ F((1, 2), .5e) for ) # \n#if 0\n#if\n#else\n#endif\n#endif\n x = x + ;";
    texts.extend(
        (0..awkward.len())
            .flat_map(|cut| [&awkward[..cut], &awkward[cut..]])
            .map(String::from),
    );
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let tokens: Vec<_> = "if else for while do switch case default return struct int f a 0 ( ) { } [ ] ; ; , = == < ++ : * \" #define"
        .split(' ')
        .collect();
    texts.extend((0..3000).map(|_| {
        (0..40)
            .map(|_| *tokens.choose(&mut random).unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    }));
    for (closest, text) in ranked(&texts, "").iter().zip(&texts) {
        assert!(closest.len() == 10 && closest.iter().all(|it| (0.0..=1.0).contains(&it.score)));
        for lines in regions(&[text.as_bytes()], &[text.as_bytes()], &[]).concat() {
            assert!(
                lines.first <= lines.last
                    && lines.last as usize <= 1 + text.matches(['\n', '\r']).count()
            );
        }
    }
}
