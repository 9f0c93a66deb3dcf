//! Random structs with bit-fields, `packed`, `aligned` and `#pragma pack`: the interpreter against
//! gcc, and the prover against the interpreter.

use proofmark_ir::FaultKind;

use crate::course_library::{assert_agreement, assert_fault, assert_unsupported};
use crate::encoding::{self, Case};
use crate::{Dice, assert_certain, compare_with_gcc};

const PRELUDE: &str = "int printf(const char *, ...); void *memset(void *, int, unsigned long);
    struct __attribute__((aligned(8))) inner { char c; }; enum color { RED, BLUE = 3 };";

/// The definition of a type `T`, and the names of its integer members.
struct Record {
    definition: String,
    members: Vec<String>,
}

impl Record {
    fn random(dice: &mut Dice, kind: &str) -> Self {
        let limit = dice.among(";;;;1;2;4");
        let packed = if limit.is_empty() {
            "__attribute__((packed))"
        } else {
            ""
        };
        let (mut body, mut members) = (String::new(), Vec::new());
        for index in 0..1 + dice.below(6) {
            let (ty, bits) = dice.pick(&[
                ("_Bool", 1),
                ("char", 8),
                ("unsigned char", 8),
                ("short", 16),
                ("unsigned short", 16),
                ("int", 32),
                ("unsigned", 32),
                ("unsigned", 9),
                ("enum color", 32),
                ("long", 32),
                ("unsigned long", 32),
            ]);
            let any = 1 + dice.below(bits);
            let (width, own) = (
                dice.pick(&[any, any, any, bits]),
                dice.pick(&["", "", "", packed]),
            );
            let aligned = dice.among(";;;__attribute__((aligned(2)));__attribute__((aligned(16)))");
            let choice = if index == 0 {
                3 + dice.below(7)
            } else {
                dice.below(10)
            };
            body += &match choice {
                0 => format!("{ty} : {};", dice.pick(&[0, width])),
                1 | 2 if kind == "union" => continue,
                1 => format!("{ty} : {width};"),
                2 => format!("struct inner i{index} {own} {aligned};"),
                3 | 4 => format!("{ty} m{index} {own} {aligned};"),
                _ => format!("{ty} m{index} : {width} {own};"),
            };
            members.extend((choice > 2).then(|| format!("m{index}")));
        }
        let attribute = dice.pick(&["", "", "", packed, packed, "__attribute__((aligned(4)))"]);
        let definition = match dice.below(2) {
            0 => format!("typedef {kind} {attribute} tag {{ {body} }} T;"),
            _ => format!("typedef {kind} {{ {body} }} {attribute} T;"),
        };
        Self {
            definition: format!(
                "\n#pragma pack(push)\n#pragma pack({limit})\n{definition}\n#pragma pack(pop)\n"
            ),
            members,
        }
    }

    /// Statements that change the members of `r`, and print values that show their promoted types.
    fn changes(
        &self,
        dice: &mut Dice,
        count: usize,
        operand: impl Fn(&mut Dice) -> String,
    ) -> String {
        let statement = |_| {
            let member = format!("r.{}", self.members[dice.below(self.members.len())]);
            let value = match dice.below(6) {
                0 => format!("{member}{}", dice.among("++;--")),
                1 => format!("{}{member}", dice.among("++;--;-;~")),
                _ => format!(
                    "{member} {} {}",
                    dice.among("=;=;+=;-=;|=;^="),
                    operand(dice)
                ),
            };
            format!(r#"printf("%d ", ({value}) - 1 < 0); printf("%d\n", (int)({member} % 1000));"#)
        };
        (0..count).map(statement).collect()
    }
}

#[test]
fn the_interpreter_lays_out_and_wraps_as_gcc_does() {
    let case = |index| {
        let dice = &mut Dice::new(index);
        let kind = dice.among("struct;struct;struct;union");
        let record = Record::random(dice, kind);
        let changes = record.changes(dice, 5, |dice| format!("(long){}u", dice.integer() as u64));
        let members = record
            .members
            .iter()
            .take(if kind == "union" { 1 } else { 4 });
        let values: String = members
            .map(|member| format!(".{member} = {},", dice.integer() as i32))
            .collect();
        let is_bool = record.definition.contains("_Bool") && kind == "union";
        format!(
            r#"{} static T r = {{ {values} }}; printf("%zu %zu\n", sizeof(T), _Alignof(T)); {}
            for (int i = 0; i < sizeof r; i++) printf("%02x", ((unsigned char *)&r)[i]);"#,
            record.definition,
            // Another member of a union can give a `_Bool` a value that it may not have.
            if is_bool { "" } else { &changes },
        )
    };
    let cases: Vec<_> = (0..300).map(case).collect();
    assert_certain(&compare_with_gcc(PRELUDE, &cases, "-O1"), 80);
}

#[test]
fn the_prover_wraps_as_the_interpreter_does() {
    encoding::compare(16, |dice| {
        let record = Record::random(dice, "struct");
        let changes = record.changes(dice, 2, |dice| {
            dice.among("x;x;-x;5").replace("x", "(x % 8)")
        });
        let changes = changes.replace("|=", "+=").replace("^=", "-=");
        let first = &record.members[0];
        let body = format!(
            r#"{PRELUDE} int main(void) {{ int x; scanf("%d ", &x); {} T r = {{ .{first} = x }}; {changes} }}"#,
            record.definition
        );
        Case::on(&[dice.below(600) as i64 - 300], body)
    });
}

#[test]
fn each_bit_field_is_initialized_by_itself() {
    let flags = "struct flags { unsigned low : 3, middle : 7, high : 2; };";
    let body = r#"struct flags one, other; one.middle = x * 20; other = one; other.high = 7;
        printf("%d %d", other.middle, other.high);"#;
    assert_agreement(flags, body);
    let body = r#"struct flags one; one.low = x; printf("%d", one.middle);"#;
    assert_fault(flags, body, FaultKind::Uninitialized);
    let body = r#"struct flags one; one.low = x; printf("%d", *(char *)&one & 7);"#;
    assert_unsupported(flags, body, "only some bit-fields");
    assert_fault(
        flags,
        "struct flags all[7]; all[x].low = 1;",
        FaultKind::OutOfBounds,
    );
    assert_unsupported(
        "struct { long wide : 40; } r;",
        "r.wide = x;",
        "more than 32 bits",
    );
}

#[test]
fn a_pointer_in_a_packed_struct_keeps_its_block_alive() {
    let record = "struct __attribute__((packed)) { char tag; int *block; } kept;";
    assert_agreement(
        record,
        r#"kept.block = malloc(4); *kept.block = x; printf("%d", *kept.block);"#,
    );
}

#[test]
fn an_attribute_belongs_to_what_gcc_gives_it_to() {
    let types = "typedef struct { char c; int n; } ignored __attribute__((packed));
        __attribute__((packed)) struct also_ignored { char c; int n; };
        struct outer { char c; struct { char c; int n; } __attribute__((packed)) inner; int n; };
        struct { char c; __attribute__((aligned(8))) int a, b; } both; _Alignas(32) int lone;";
    let body = r#"printf("%zu %zu %zu %zu", sizeof(ignored), sizeof(struct also_ignored), sizeof(struct outer), sizeof both);"#;
    assert_agreement(types, body);
}
