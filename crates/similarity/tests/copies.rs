//! Ranking of copies, and the regions in which they match.

use proofmark_similarity::{Collection, Index, Models, Neighbour, Profile, regions};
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
        collection.add(author(at), profile(text.as_ref()).fingerprints);
    }
    collection.index()
}

fn ranked(texts: &[impl AsRef<str>], starter: &str) -> Vec<Vec<Neighbour>> {
    index(texts, starter, |at| at).rank(0..texts.len())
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
    let [plain, hidden] =
        [ORIGINAL, &hidden].map(|copy| ranked(&[ORIGINAL, HONEST, copy], "")[0][0].score);
    assert!(hidden > 0.9 * plain, "{hidden} {plain}");
}

#[test]
fn a_short_exercise_accuses_nobody() {
    let largest = "int main(void) {\n int a, b, c, max;\n scanf(\"%d %d %d\", &a, &b, &c);\n max = a;\n \
        if (b > max)\n max = b;\n if (c > max)\n max = c;\n printf(\"%d\", max);\n return 0; }";
    for class in [0, 1, 5, 20] {
        let texts = [vec![largest; 2], vec![HONEST; class]].concat();
        let closest = ranked(&texts, "")[0][0];
        assert!(
            closest.other == 1 && !closest.is_lead,
            "{class} {closest:?}"
        );
    }
}

#[test]
fn starter_code_is_no_evidence_and_common_code_little() {
    assert!(ranked(&[ORIGINAL, ORIGINAL], "")[0][0].score > 0.5);
    assert_eq!(ranked(&[ORIGINAL, ORIGINAL], ORIGINAL)[0][0].score, 0.0);
    let ranks = ranked(&[[ORIGINAL; 30].as_slice(), &[HONEST; 2]].concat(), "");
    let (common, rare) = (ranks[0][0], ranks[30][0]);
    assert!(
        common.score < rare.score / 4.0 && !common.is_lead,
        "{common:?} {rare:?}"
    );
}

#[test]
fn attempts_of_one_author_neither_match_nor_make_their_code_common() {
    let once = ranked(&[ORIGINAL, HONEST, ORIGINAL], "");
    let texts = [[ORIGINAL, HONEST].as_slice(), &[ORIGINAL; 9]].concat();
    let often = index(&texts, "", |at| at.min(2)).rank(0..11);
    assert_eq!(others(&often[5]), [0, 1]);
    assert_eq!(often[5], once[2]);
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
        assert!(closest.len() == 10 && closest.iter().all(|it| (0.0..1.0).contains(&it.score)));
        for lines in regions(&[text.as_bytes()], &[text.as_bytes()], &[]).concat() {
            assert!(
                lines.first <= lines.last
                    && lines.last as usize <= 1 + text.matches(['\n', '\r']).count()
            );
        }
    }
}
