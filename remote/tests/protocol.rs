//! The client against a server that misbehaves.

use std::time::Duration;

use flint_remote::{Action, Blob, Client, Digest, Error, InputFile, Options};
use flint_remote_mock::{Mock, Work};

const NEVER: &(dyn Fn() -> bool + Sync) = &|| false;

fn options(mock: &Mock) -> Options {
    Options { url: mock.url.clone(), retries: 3, actions: 1, ..Options::default() }
}

/// A server whose actions all give `output`, and a client of it.
fn pair(output: &[u8], batch_limit: usize) -> (Mock, Client) {
    let mock = Mock::start(None);
    mock.state().work = Work::Answer(output.into());
    mock.state().batch_limit = batch_limit;
    mock.state().instance = "team/main".into();
    let client = Client::connect(&Options { instance: "team/main".into(), ..options(&mock) }, NEVER).unwrap();
    (mock, client)
}

fn action(contents: impl IntoIterator<Item = Blob>) -> Action {
    let mut action =
        Action { arguments: vec!["x".into()], folder: "in".into(), output: "out".into(), ..Action::default() };
    for (number, content) in contents.into_iter().enumerate() {
        action.files.insert(number.to_string(), InputFile { content, is_executable: false });
    }
    action
}

fn noise(size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(size as u64).fill(&mut bytes);
    bytes
}

#[test]
fn small_blobs_go_in_batches_under_the_limit_and_large_ones_in_streams() {
    let output = noise(200_000);
    let (mock, client) = pair(&output, 4000);
    let action = action((0..20).map(|step| step * 100).chain([3990, 3 << 20]).map(|size| Blob::of(noise(size))));
    assert_eq!(client.execute(&action, NEVER).unwrap(), output);
    let calls = |method| mock.state().calls(method);
    assert_eq!([calls("Write"), calls("Read")], [2, 1]);
    let batches = calls("BatchUpdateBlobs");
    assert!((5..12).contains(&batches), "{batches} batches");

    // Another client asks, and sends nothing.
    let other = Client::connect(&Options { instance: "team/main".into(), ..options(&mock) }, NEVER).unwrap();
    other.execute(&action, NEVER).unwrap();
    assert_eq!([calls("Write"), calls("BatchUpdateBlobs")], [2, batches]);
}

#[test]
fn evicted_inputs_are_sent_again() {
    let (mock, client) = pair(b"out", 0);
    mock.state().evictions = 2;
    assert_eq!(client.execute(&action([Blob::of(noise(10))]), NEVER).unwrap(), b"out");
    assert_eq!(mock.state().calls("BatchUpdateBlobs"), 3);
}

#[test]
fn a_broken_stream_is_taken_up_and_the_action_is_not_started_again() {
    let output = noise(200_000);
    let (mock, client) = pair(&output, 4000);
    mock.state().breaks = 2;
    assert_eq!(client.execute(&action([]), NEVER).unwrap(), output);
    let calls = |method| mock.state().calls(method);
    assert_eq!([calls("Execute"), calls("WaitExecution")], [1, 2]);

    client.store("key", output.clone(), NEVER).unwrap();
    mock.state().breaks = 2;
    assert_eq!(client.look_up("key", NEVER).unwrap().unwrap(), output);
}

#[test]
fn a_call_is_retried_as_often_as_allowed() {
    let (mock, client) = pair(b"out", 0);
    mock.state().outages = 3;
    assert_eq!(client.look_up("key", NEVER), Ok(None));
    mock.state().outages = 4;
    assert_eq!(client.look_up("key", NEVER), Err(Error::Unusable("Unavailable: come back later".into())));
}

#[test]
fn content_that_does_not_match_its_digest_is_refused() {
    for size in [10, 200_000] {
        let (mock, client) = pair(b"out", 4000);
        client.store("key", noise(size), NEVER).unwrap();
        mock.state().corrupts = true;
        let wrong = Error::Failed("the server sent content that does not match its digest".into());
        assert_eq!(client.look_up("key", NEVER), Err(wrong));
    }
}

#[test]
fn an_entry_whose_content_is_evicted_is_a_miss_and_can_be_stored_again() {
    let (mock, client) = pair(b"out", 0);
    client.store("key", noise(10), NEVER).unwrap();
    mock.state().blobs.clear();
    assert_eq!(client.look_up("key", NEVER), Ok(None));
    client.store("key", noise(10), NEVER).unwrap();
    assert_eq!(client.look_up("key", NEVER), Ok(Some(noise(10))));
}

#[test]
fn a_file_that_has_changed_is_not_sent_under_its_old_digest() {
    let folder = tempfile::tempdir().unwrap();
    for size in [10, 200_000] {
        let (_mock, client) = pair(b"out", 4000);
        std::fs::write(folder.path().join("file"), vec![0; size]).unwrap();
        let action = action([Blob::in_file(folder.path().join("file"), Digest::of(&noise(size)))]);
        let error = client.execute(&action, NEVER).unwrap_err().to_string();
        assert!(error.ends_with("changed while it was being sent"), "{error}");
    }
}

#[test]
fn giving_up_on_an_action_cancels_it() {
    let (mock, client) = pair(b"out", 0);
    mock.state().work = Work::Hold;
    // By the second call, the client has had the operation's name.
    mock.state().breaks = 1;
    assert_eq!(client.execute(&action([]), &|| mock.state().calls("WaitExecution") > 0), Err(Error::Stopped));
    assert_eq!(mock.state().calls("CancelOperation"), 1);
    let impatient = Action { patience: Some(Duration::from_millis(100)), ..action([]) };
    assert_eq!(client.execute(&impatient, NEVER), Err(Error::Failed("there was no result in 0.1 seconds".into())));
}

#[test]
fn a_refusal_does_not_show_the_credentials() {
    let mock = Mock::start(None);
    mock.state().token = Some("Bearer right-token".into());
    let connect = |token: &str| {
        let headers = vec![("authorization".into(), token.into())];
        Client::connect(&Options { headers, ..options(&mock) }, NEVER).err()
    };
    assert_eq!(connect("Bearer right-token"), None);
    assert_eq!(connect("Bearer wrong-token"), Some(Error::Unusable("Unauthenticated: who is [hidden]?".into())));
}

#[test]
fn a_malformed_url_is_refused_and_not_quoted() {
    let address = Mock::start(None).url.replace("grpc://", "");
    for url in ["http://A", "A", "grpc://user:secret@A", "grpc://A/secret", "grpc://", "grpc://A0000000"] {
        let error = Client::connect(&Options { url: url.replace('A', &address), ..Options::default() }, NEVER).err();
        assert_eq!(error, Some(Error::Invalid("a server's URL must be grpc://HOST:PORT or grpcs://HOST:PORT".into())));
    }
}
