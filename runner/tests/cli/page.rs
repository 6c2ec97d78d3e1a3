//! The HTML report, in a real browser.

use serde_json::json;

use crate::project::Project;
use crate::triage::red_project;

/// What the scripts of these tests may use.
const HELPERS: &str = r#"
const all = selector => [...document.querySelectorAll(selector)];
const say = selector => all(selector).forEach(element => said.push(element.textContent.replace(/ [\d.]+ s$/, "").trim()));
const click = (selector, text) => all(selector).find(element => element.textContent.includes(text)).click();
const type = text => {
  document.getElementById("filter").value = text;
  document.getElementById("filter").dispatchEvent(new Event("input"));
};
"#;

/// Opens `r.html` in Chromium, runs `script` on it as a user would act, and returns what that says.
fn browse(project: &Project, script: &str) -> Option<String> {
    if !project.has("chromium --version") {
        return None;
    }
    let driver = format!(
        r#"<script>{{ const said = []; {HELPERS} try {{ {script} }} catch (error) {{ said.push(error.stack); }}
        document.body.textContent = "BEGIN\n" + said.join("\n") + "\nEND"; }}</script></body>"#
    );
    project.write("driven.html", project.read("r.html").replace("</body>", &driver));
    // The sandbox cannot start as root. The page is our own, and the browser can resolve no name.
    let ran = project.run(
        "chromium --headless --no-sandbox --disable-gpu --disable-background-networking --user-data-dir=$PWD/.browser \
         --host-resolver-rules='MAP * ~NOTFOUND' --dump-dom file://$PWD/driven.html",
    );
    let said = ran.text.split_once("BEGIN\n").and_then(|(_, rest)| rest.split_once("END"));
    Some(said.unwrap_or_else(|| panic!("{}", ran.text)).0.replace("&lt;", "<").replace("&gt;", ">"))
}

#[test]
fn the_page_opens_on_the_causes_and_has_rates_and_diffs() {
    let project = red_project();
    project.run("ulimit -c 0; lit --html-report r.html .").expect(1, &[]);
    let script = r##"
        said.push(all("section:not([hidden]) h2")[0].textContent);
        say(".cause > summary");
        say(".cause[open] .test[open] > summary, .cause[open] code");
        say(".folder > summary");
        click(".cause > summary", "FileCheck");
        said.push(...all(".diff tr").slice(1).map(row => [...row.cells].map(cell => `${cell.className}:${cell.textContent}`).join(" | ")));
        said.push(`${all(".diff b").length} elements made of output`);
        type("parse pass");
        say("#shown, #tests .test > summary");
        type("");
        click("#codes button", "Failed");
        say("#shown");
    "##;
    let Some(said) = browse(&project, script) else { return };
    let expected = "Causes of failure
3 tool: no value '%_' at offset N
2 crash at lib/fold.c:7: Assertion `width == 8' failed.
1 FileCheck: CHECK-NEXT: expected string not found in input
FAIL s :: parse/d.t
lit parse/d.t
s 1 of 7, 14.2%
parse 1 of 4, 25.0%
fold 0 of 2, 0.0%
heading:@@ -3 +2 @@
:a | :a
bad:x | good:<b>
:c | :c
0 elements made of output
1 of 7 match
PASS s :: parse/f.t
6 of 7 match
";
    assert!(said == expected, "{said}");
}

#[test]
fn a_page_of_100_000_tests_makes_elements_only_for_what_is_in_view() {
    let test = |number: usize| {
        let name = format!("s :: folder{}/test{number}.t", number % 500);
        if !number.is_multiple_of(5) {
            return json!({ "name": name, "code": "PASS", "elapsed": 0.01, "start": number as f64 / 100.0 });
        }
        let failure = json!({ "kind": "crash", "site": format!("a.c:{}", number % 1000) });
        json!({ "name": name, "code": "FAIL", "summary": format!("output of {number}"), "failure": failure })
    };
    let report = json!({ "elapsed": 1000.0, "tests": Vec::from_iter((0..100_000).map(test)) });
    let project = Project::bare(&[("all.json", &report.to_string())]);
    project.run("lit merge -q --html-report r.html all.json > /dev/null").expect(1, &[]);
    let script = r##"
        said.push(document.title, all("body :not(script)").length < 2000);
        say("#causes > div > div > .more");
        click("#causes > div > div > .more", "");
        said.push(all(".cause").length);
        type("/test99995.t");
        say("#shown, #tests pre");
    "##;
    let Some(said) = browse(&project, script) else { return };
    let expected =
        "lit: 20000 of 100000 tests failed\ntrue\nShow more (180 left)\n70\n1 of 100000 match\noutput of 99995\n";
    assert!(said == expected, "{said}");
}
