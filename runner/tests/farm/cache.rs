//! `--remote-cache`.

use flint_remote_mock::Mock;

use crate::buildbox::BuildBox;
use crate::project::{CONFIG, Project, Ran};

fn checkout() -> Project {
    Project::bare(&[
        (".git/HEAD", ""),
        ("data", "old"),
        ("test/lit.toml", CONFIG),
        ("test/built-in.t", "RUN: grep old %S/../data"),
        ("test/fails.t", "RUN: false"),
        ("test/tool.t", "RUN: sort %s | grep sort"),
    ])
}

/// A run that has nothing in its local cache.
fn run(project: &Project, url: &str, flags: &str) -> Ran {
    project.settle();
    project.run(&format!("lit --cache-dir $(mktemp -d ../cache.XXXX) --remote-cache {url} {flags} test"))
}

#[test]
fn a_checkout_at_another_path_reuses_the_passes_that_still_hold() {
    let (ci, laptop) = (checkout(), checkout());
    let Some(server) = BuildBox::start(&ci) else { return };
    run(&ci, &server.url, "").expect(1, &[]);
    run(&laptop, &server.url, "").lacks("Reused");
    run(&ci, &server.url, "--remote-cache-write").lacks("warning");
    run(&laptop, &server.url, "--no-remote-cache-read").lacks("Reused");
    let ran = run(&laptop, &server.url, "").expect(1, &["Reused from the remote cache: 2"]);
    assert_eq!(ran.reused(), ["built-in.t", "tool.t"]);
    laptop.write("data", "new");
    assert_eq!(run(&laptop, &server.url, "").expect(1, &["Failed: 2"]).reused(), ["tool.t"]);
}

#[test]
fn passes_from_the_farm_and_from_the_local_cache_are_shared_too() {
    let (ci, laptop) = (checkout(), checkout());
    let Some(server) = BuildBox::start(&ci) else { return };
    ci.settle();
    ci.run("lit --cache test/built-in.t").expect(0, &[]);
    let line = format!("lit --remote-executor {0} --remote-cache {0} --remote-cache-write test", server.url);
    ci.run(&line).expect(1, &["Reused from the cache: 1", "Ran on the farm: 2"]);
    assert_eq!(run(&laptop, &server.url, "").reused(), ["built-in.t", "tool.t"]);
}

#[test]
fn a_damaged_or_emptied_cache_costs_only_misses() {
    let (project, server) = (checkout(), Mock::start(None));
    run(&project, &server.url, "--remote-cache-write");
    server.state().corrupts = true;
    run(&project, &server.url, "").expect(1, &["Passed: 2"]).lacks("Reused");
    server.state().corrupts = false;
    server.state().blobs.clear();
    run(&project, &server.url, "--remote-cache-write").expect(1, &["Passed: 2"]).lacks("Reused");
    assert_eq!(run(&project, &server.url, "").reused().len(), 2);
}

#[test]
fn a_cache_that_refuses_writes_is_still_read() {
    let (project, server) = (checkout(), Mock::start(None));
    run(&project, &server.url, "--remote-cache-write --filter tool");
    server.state().is_read_only = true;
    let ran = run(&project, &server.url, "--remote-cache-write").expect(1, &["warning: cannot write to the cache"]);
    assert_eq!(ran.reused(), ["tool.t"]);
}

#[test]
fn a_pass_that_a_repeat_shows_to_be_luck_is_taken_back() {
    let (ci, laptop, server) = (checkout(), checkout(), Mock::start(None));
    run(&ci, &server.url, "--remote-cache-write");
    ci.write("data", "new");
    run(&ci, &server.url, "--remote-cache-write --repeat 2").expect(1, &["Failed: 2"]);
    assert_eq!(run(&laptop, &server.url, "").reused(), ["tool.t"]);
}
