//! Instances, credentials and TLS.

use flint_remote_mock::Mock;

use crate::project::Project;

#[test]
fn credentials_reach_the_server_and_nothing_else() {
    let (project, server) = (Project::bare(&[("a.t", "RUN: env")]), Mock::start(None));
    if !project.has("python3 -V") {
        return;
    }
    let config = "import lit.formats, os
config.name, config.suffixes, config.test_format = 's', ['.t'], lit.formats.ShTest()
config.environment.update(os.environ)
";
    project.write("lit.cfg.py", config);
    server.state().token = Some("Bearer right-token".into());
    server.state().instance = "main".into();
    let line = format!("lit -a --debug --remote-cache {} --no-remote-fallback --remote-instance", server.url);
    let with = |header: &str, rest: &str| project.run(&format!("LIT_REMOTE_HEADERS='{header}' {line} {rest} a.t"));
    with("Authorization: Bearer right-token", "main").expect(0, &["XDG_CACHE_HOME="]).lacks("-token");
    with("Authorization: Bearer wrong-token", "main").expect(2, &["Unauthenticated"]).lacks("-token");
    with("Authorization: Bearer right-token", "other").expect(2, &["no such instance"]);
    with("Bearer right-token", "main").expect(2, &["LIT_REMOTE_HEADERS:1: expected 'Name: value'"]).lacks("-token");
    project.write("headers", "# for CI\r\nauthorization: Bearer right-token\r\n");
    with("", "main --remote-headers headers").expect(0, &[]).lacks("-token");
}

#[test]
fn both_ends_of_tls_are_checked() {
    let project = Project::new(&[("a.t", "RUN: true")]);
    let make = "for name in server client other; do
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=$name -keyout $name.key \
            -out $name.pem -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE || exit; done";
    if !project.has(make) {
        return;
    }
    let server = Mock::start(Some(["server.pem", "server.key", "client.pem"].map(|name| project.read(name).into())));
    let run = |flags: &str| project.run(&format!("lit --remote-cache {} --no-remote-fallback {flags} .", server.url));
    let client = "--remote-cert client.pem --remote-key client.key";
    run(&format!("--remote-ca server.pem {client}")).expect(0, &["Passed: 1"]);
    run(&format!("--remote-ca other.pem {client}")).expect(2, &["cannot use the server", "certificate"]);
    run("--remote-ca server.pem").expect(2, &["cannot use the server"]);
    run("--remote-ca server.pem --remote-cert other.pem --remote-key other.key").expect(2, &["cannot use the server"]);
    run("--remote-ca server.pem --remote-cert client.pem --remote-key a.t").expect(2, &["cannot set up TLS"]);
}
