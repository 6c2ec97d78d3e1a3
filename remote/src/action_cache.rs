//! The action cache as a map from a key to some bytes.
//!
//! A key becomes an action that is never executed, and the bytes are its output. So a server that checks results for
//! completeness, or keeps outputs alive with them, treats ours as it does any other.

use crate::api::action_cache_client::ActionCacheClient;
use crate::client::LARGEST_MESSAGE;
use crate::{Blob, Client, Error, ShouldStop, api};

/// The path of that output.
const OUTPUT: &str = "record";

/// The command and the action that stand for `key`.
fn describe(key: &str) -> [Blob; 2] {
    let command = Blob::of_message(&api::Command {
        arguments: vec!["lit-record".into(), key.into()],
        output_paths: vec![OUTPUT.into()],
        ..Default::default()
    });
    let action = Blob::of_message(&api::Action {
        command_digest: Some(command.digest().to_api()),
        input_root_digest: Some(Blob::of(Vec::new()).digest().to_api()),
        ..Default::default()
    });
    [command, action]
}

impl Client {
    /// The bytes under `key`, if the server still has them.
    pub fn look_up(&self, key: &str, should_stop: ShouldStop<'_>) -> Result<Option<Vec<u8>>, Error> {
        let [_, action] = describe(key);
        let ask = async || {
            let request = api::GetActionResultRequest {
                instance_name: self.instance.clone(),
                action_digest: Some(action.digest().to_api()),
                inline_output_files: vec![OUTPUT.into()],
                ..Default::default()
            };
            let mut cache = ActionCacheClient::new(self.channel.clone()).max_decoding_message_size(LARGEST_MESSAGE);
            cache.get_action_result(self.request(request)).await
        };
        let work = async {
            let result = self.retry(0, ask).await?.into_inner();
            match result.output_files.iter().find(|file| file.path == OUTPUT) {
                Some(file) => self.download(file.digest.as_ref(), &file.contents).await.map(Some),
                None => Ok(None),
            }
        };
        match self.wait_for(work, should_stop) {
            Err(Error::Evicted(_)) => Ok(None),
            other => other,
        }
    }

    /// Puts `bytes` under `key`, in place of what was there.
    pub fn store(&self, key: &str, bytes: Vec<u8>, should_stop: ShouldStop<'_>) -> Result<(), Error> {
        let (messages, content) = (describe(key), Blob::of(bytes));
        let file =
            api::OutputFile { path: OUTPUT.into(), digest: Some(content.digest().to_api()), ..Default::default() };
        let result = api::ActionResult { output_files: vec![file], ..Default::default() };
        let request = api::UpdateActionResultRequest {
            instance_name: self.instance.clone(),
            action_digest: Some(messages[1].digest().to_api()),
            action_result: Some(result),
            ..Default::default()
        };
        let blobs = [&content, &messages[0], &messages[1]];
        let attempt = async || {
            self.upload(&blobs).await?;
            let update = async || {
                ActionCacheClient::new(self.channel.clone()).update_action_result(self.request(request.clone())).await
            };
            self.retry(0, update).await.map(drop)
        };
        let work = async {
            match attempt().await {
                Err(Error::Evicted(_)) => {
                    self.uploads.doubt(&blobs);
                    attempt().await
                }
                other => other,
            }
        };
        self.wait_for(work, should_stop)
    }
}
