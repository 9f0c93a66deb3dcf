//! The report and a student's page, opened from disk.

use std::process::Command;

use proofmark_testbed::{Site, assert_holds};
use serde_json::json;

use super::browser::Browser;
use super::{RIGHT, printing, write_sum};

const MARKUP: &str = "<img src=x onerror=window.hit=1>\"'";
const NOTHING_RAN: &str =
    "[!!window.hit, $$('img').length, /[\\x1b\\u202e]/.test(document.body.textContent)]";

fn graded() -> Site {
    let site = Site::new();
    write_sum(&site, "[tests]\nhidden = ['2']");
    let write =
        |name: &str, source: &str| site.write(&format!("course/sum/submissions/{name}.c"), source);
    site.write("course/sum/tests/2.in", "73 19\n");
    site.write(
        "course/sum/reference.c",
        &format!("/* top secret */\n{RIGHT}"),
    );
    write("ana", RIGHT);
    write("bob", &printing("a == b ? 1 : a + b"));
    write(
        "cy",
        &RIGHT.replace("  printf", "  int v[50] = {0};\n  b += v[a];\n  printf"),
    );
    write(
        "dee",
        &RIGHT.replace("  scanf", "  printf(\"Enter two numbers: \");\n  scanf"),
    );
    let prints = "printf(\"</pre><img src=x onerror=window.hit=1>\\x1b[2J\\t\");";
    write(
        MARKUP,
        &format!(
            "/* </script>{MARKUP} \x1b[2J \u{202e} */\n{}",
            RIGHT.replace("  scanf", &format!("{prints} scanf"))
        ),
    );
    site.write(
        "course/roster.csv",
        "id,name\nana,=1+1 <img src=x onerror=window.hit=1>\nzed,<img src=x>\n",
    );
    let summary = site.succeed("grade course --out out");
    assert!(!summary.contains('\x1b'));
    site
}

#[test]
fn the_pages_work_and_keep_text_as_text_in_a_browser() {
    let (site, mut browser) = (graded(), Browser::start());
    let url = |path: &str| format!("file://{}", site.path(path).display());
    assert_holds(&site.read("out/totals.csv"), &["ana,'=1+1"]);
    browser.open(&url("out/index.html"));
    assert_eq!(browser.run(NOTHING_RAN), json!([false, 0, false]));
    assert_holds(
        &browser.text("#doubts"),
        &[
            "extra text such as a prompt",
            "dee",
            "Handed in nothing for sum: 1",
            "<img src=x>",
        ],
    );
    assert_holds(&browser.text("#caught"), &["bob"]);
    assert_holds(&browser.text("#bugs"), &["Out of bounds"]);
    assert_holds(&browser.text("#inputs"), &["Test 1", "\"0 0\\n\""]);
    assert_eq!(
        browser.run("$('.histogram div:last-child span').innerText"),
        "1"
    );

    let ids = "$$('.row').map((row) => row.dataset.id)";
    let by_score = format!("$$('.head button')[1].click(); {ids}.filter((id) => id !== 'cy')");
    assert_eq!(browser.run(&by_score), json!([MARKUP, "dee", "bob", "ana"]));
    assert_eq!(browser.run(&by_score), json!(["ana", "bob", MARKUP, "dee"]));
    let filter = |text, group| {
        format!(
            "const form = $('#filter'); form.text.value = '{text}'; form.group.value = '{group}'; form.dispatchEvent(new Event('input')); {ids}"
        )
    };
    assert_eq!(browser.run(&filter("", "proved")), json!(["ana"]));
    assert_eq!(browser.run(&filter("=1+", "")), json!(["ana"]));
    browser.run("$('#caught a').click()");
    browser.wait_for("$('.row[open]')?.dataset.id === 'bob'");
    browser.follow(".row[open] .body a");
    assert_holds(
        &browser.text("body"),
        &[
            "sum: 90.00 of 100",
            "80.00 of 80.00",
            "0.00 of 10.00",
            "0·0↵",
        ],
    );
    assert_eq!(
        browser.run("$$('mark').map((it) => it.innerText)"),
        json!(["0", "↵\n", "1", "↵\n"])
    );
    let mut again = Command::new("sh");
    again
        .args(["-c", &browser.text(".command")])
        .current_dir(site.path("course/sum/submissions"));
    assert_eq!(again.output().unwrap().stdout, b"1\n");

    browser.open(&url("out/feedback/sum/cy.html"));
    assert_eq!(browser.text(".noted.bugs").trim(), "b += v[a];");
    assert_holds(
        &browser.text(".noted.bugs + .note").to_lowercase(),
        &["out of bounds"],
    );
    browser.open(&url("out/index.html"));
    browser.follow(".row .body a");
    assert_eq!(browser.run(NOTHING_RAN), json!([false, 0, false]));
    assert_holds(
        &browser.text("body"),
        &[MARKUP, "</pre><img·src=x", "\\x1b[2J→"],
    );

    for name in ["cy", "dee"] {
        browser.open(&url(&format!("out/feedback/sum/{name}.html")));
        let shown = browser.run("$('footer').remove(); $$('style').forEach((it) => it.remove()); document.documentElement.textContent");
        for secret in ["73", "92", "top secret", "ana", "bob"] {
            assert!(
                !shown.as_str().unwrap().contains(secret),
                "{secret}: {shown}"
            );
        }
    }
}

#[test]
fn a_long_table_shows_a_page_of_rows_and_finds_them_all_in_a_browser() {
    let (site, mut browser) = (Site::new(), Browser::start());
    write_sum(&site, "");
    (0..450).for_each(|number| site.write(&format!("course/sum/submissions/s{number}.c"), RIGHT));
    site.succeed("grade course --out out --jobs test");
    browser.open(&format!(
        "file://{}#1/s99",
        site.path("out/index.html").display()
    ));
    assert_eq!(
        browser.run("[$$('.row').length, $('.row[open]').dataset.id]"),
        json!([201, "s99"])
    );
    assert_eq!(browser.run("$('.more').click(); $$('.row').length"), 400);
    assert_eq!(
        browser.run("$('.head button').click(); $('.head button').click(); $('.row').dataset.id"),
        "s449"
    );
}
