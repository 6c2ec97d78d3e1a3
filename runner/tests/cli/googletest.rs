//! Real GoogleTest programs.

use crate::project::Project;

const TESTS: &str = r#"
#include <gtest/gtest.h>
#include <cstdio>
#include <cstdlib>
#include <unistd.h>
static void count(const char *name) { FILE *log = fopen("ran", "a"); fprintf(log, "%s\n", name); fclose(log); }
TEST(A, Good) { count("Good"); }
TEST(A, Bad) { puts("chatter"); EXPECT_EQ(1, 2); }
TEST(A, Skips) { GTEST_SKIP(); }
TEST(A, Crashes) { std::abort(); }
TEST(A, Exits) { std::exit(0); }
TEST(A, Hangs) { pause(); }
TEST(A, SpoilsTheExit) { std::atexit([] { _exit(23); }); }
TEST(A, Flaky) { EXPECT_EQ(access("flaked", F_OK), 0); fclose(fopen("flaked", "w")); }
TEST(A, DISABLED_Never) { FAIL(); }
TEST(A, Last) {}
struct B : testing::TestWithParam<int> {};
TEST_P(B, Even) { EXPECT_NE(GetParam(), 17); }
INSTANTIATE_TEST_SUITE_P(All, B, testing::Range(0, 40));
"#;

#[test]
fn each_test_has_its_own_verdict_whatever_the_others_do() {
    let config = "import lit.formats\nconfig.name = 's'\nconfig.test_format = lit.formats.GoogleTest('bin', 'Tests')";
    let project = Project::bare(&[
        ("lit.cfg.py", config),
        ("tests.cc", TESTS),
        ("bin/BrokenTests", "#!/bin/sh\necho no library; exit 127"),
    ]);
    if !project.has("python3 -c 'import lit.main' && c++ tests.cc -lgtest_main -lgtest -pthread -o bin/UnitTests") {
        return;
    }
    let ran = project.run("ulimit -c 0; lit -j1 --timeout 2 --write-baseline known .").expect(0, &["| no library"]);
    assert!(ran.text.contains("  1  failure at tests.cc:8\n     smallest: s :: bin/UnitTests/A/Bad\n"), "{}", ran.text);
    let mut results = ran.sorted_results();
    assert_eq!(results.extract_if(.., |result| result.starts_with("PASS bin/UnitTests/All/B/Even/")).count(), 39);
    let expected = "FAIL A/Bad,FAIL A/Crashes,FAIL A/Exits,FAIL A/Flaky,PASS A/Good,TIMEOUT A/Hangs,PASS A/Last,SKIPPED A/Skips,\
                    FAIL A/SpoilsTheExit,FAIL All/B/Even/17";
    assert_eq!(results.join(",").replace("bin/UnitTests/", ""), format!("FAIL bin/BrokenTests,{expected}"));
    assert_eq!(project.read("ran"), "Good\n");
    assert!(project.read("known").contains("A/Crashes [crash]\n"));

    let rerun = "lit 's :: bin/UnitTests/A/Bad'";
    assert_eq!(
        project.run(rerun).expect(1, &["| chatter", &format!("rerun: {rerun}")]).results(),
        ["FAIL bin/UnitTests/A/Bad"]
    );
    project.run("lit --baseline known bin/UnitTests/All").expect(0, &["1 known"]);
    project.run("lit bin/UnitTests/A/Missing").expect(2, &["has no test A/Missing"]);
    project.run("lit --filter 'Bad|Last' --xfail bin/UnitTests/A/Bad .").expect(0, &["Expectedly Failed"]);
    project.run("rm flaked; lit --filter 'Flaky|Last' --max-retries-per-test 1 .").expect(0, &["FLAKYPASS"]);
    let shard =
        |number| project.run(&format!("lit --filter Even --num-shards 2 --run-shard {number} .")).results().len();
    assert_eq!([shard(1), shard(2)], [20, 20]);
    assert_eq!(project.run("lit --filter Even --filter-failed .").results(), ["FAIL bin/UnitTests/All/B/Even/17"]);
}
