//! Having a command executed.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use bazel_remote_apis::google::longrunning::operations_client::OperationsClient;
use bazel_remote_apis::google::longrunning::{CancelOperationRequest, Operation, operation};
use prost::Message;
use tonic::{Code, Status, Streaming};

use crate::api::execution_client::ExecutionClient;
use crate::client::LARGEST_MESSAGE;
use crate::retry::{self, Backoff};
use crate::{Blob, Client, Error, ShouldStop, api};

/// How long a server is given to take note that an action is cancelled.
const CANCEL_TIME: Duration = Duration::from_secs(2);
/// A stream that has lasted this long was cut by a proxy or a restart, and its loss does not count as a failed try.
const HEALTHY_TIME: Duration = Duration::from_secs(10);
/// How often an action is started again after the server has said that it went wrong.
const MOST_RESTARTS: u32 = 3;

/// A command with its inputs. It is really run each time: its result is never kept, nor an earlier one taken.
#[derive(Clone, Debug, Default)]
pub struct Action {
    /// The program, as a path from the input root, and its arguments.
    pub arguments: Vec<String>,
    /// The name of the one folder in the input root.
    pub folder: String,
    /// The files in that folder, by name.
    pub files: BTreeMap<String, InputFile>,
    /// The path of the one file that is wanted back.
    pub output: String,
    /// What the worker must be like.
    pub platform: Vec<(String, String)>,
    /// How long to wait for the result, the time in the queue included.
    pub patience: Option<Duration>,
}

/// A file of an action.
#[derive(Clone, Debug)]
pub struct InputFile {
    /// What is in it.
    pub content: Blob,
    /// Whether it may be run.
    pub is_executable: bool,
}

/// The name of the operation that is under way, if the server has given one.
#[derive(Default)]
struct Current(Mutex<Option<String>>);

impl Current {
    fn name(&self) -> MutexGuard<'_, Option<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Client {
    /// Uploads what the server lacks of `action`, and waits for its output file. Giving up cancels it.
    pub fn execute(&self, action: &Action, should_stop: ShouldStop<'_>) -> Result<Vec<u8>, Error> {
        let current = Current::default();
        let work = async {
            let patience = action.patience.unwrap_or(Duration::MAX);
            let result = tokio::time::timeout(patience, self.see_through(action, &current)).await;
            result.map_err(|_| Error::Failed(format!("there was no result in {} seconds", patience.as_secs_f64())))?
        };
        let result = self.wait_for(work, should_stop);
        if let Some(name) = current.name().take() {
            // Not every server has this call. The others notice that the stream is closed.
            let mut operations = OperationsClient::new(self.channel.clone());
            let cancel = operations.cancel_operation(self.request(CancelOperationRequest { name }));
            let _ = self.wait_for(async { Ok(tokio::time::timeout(CANCEL_TIME, cancel).await) }, &|| false);
        }
        result
    }

    /// The messages that describe `action`. The last is the action itself.
    fn describe(&self, action: &Action) -> [Blob; 4] {
        let mut folder = api::Directory::default();
        for (name, file) in &action.files {
            folder.files.push(api::FileNode {
                name: name.clone(),
                digest: Some(file.content.digest().to_api()),
                is_executable: file.is_executable,
                node_properties: None,
            });
        }
        let folder = Blob::of_message(&folder);
        let node = api::DirectoryNode { name: action.folder.clone(), digest: Some(folder.digest().to_api()) };
        let root = Blob::of_message(&api::Directory { directories: vec![node], ..Default::default() });

        let mut pairs = action.platform.clone();
        pairs.sort();
        pairs.dedup();
        let properties = pairs.into_iter().map(|(name, value)| api::platform::Property { name, value }).collect();
        let platform = Some(api::Platform { properties });
        let mut command = api::Command { arguments: action.arguments.clone(), ..Default::default() };
        #[allow(deprecated, reason = "older servers read these fields")]
        {
            command.platform = platform.clone();
            let outputs = if self.lacks_output_paths() { &mut command.output_files } else { &mut command.output_paths };
            outputs.push(action.output.clone());
        }
        let command = Blob::of_message(&command);
        let whole = Blob::of_message(&api::Action {
            command_digest: Some(command.digest().to_api()),
            input_root_digest: Some(root.digest().to_api()),
            do_not_cache: true,
            platform,
            ..Default::default()
        });
        [folder, root, command, whole]
    }

    async fn see_through(&self, action: &Action, current: &Current) -> Result<Vec<u8>, Error> {
        let messages = self.describe(action);
        let blobs = Vec::from_iter(action.files.values().map(|file| &file.content).chain(&messages));
        let request = api::ExecuteRequest {
            instance_name: self.instance.clone(),
            skip_cache_lookup: true,
            action_digest: Some(messages[3].digest().to_api()),
            inline_output_files: vec![action.output.clone()],
            ..Default::default()
        };
        let mut backoff = Backoff::new(self.retries.min(MOST_RESTARTS));
        loop {
            self.upload(&blobs).await?;
            self.traffic.actions.fetch_add(1, Ordering::Relaxed);
            let error = match self.follow(&request, current).await {
                Ok(response) => match self.collect(response, &action.output).await {
                    Ok(output) => return output.map_err(Error::Failed),
                    Err(error) => error,
                },
                Err(error) => error,
            };
            // Servers have many ways to say that an input or an output is gone, so any failure puts all in doubt.
            if matches!(error, Error::Unusable(_)) || !backoff.wait().await {
                return Err(error);
            }
            self.uploads.doubt(&blobs);
        }
    }

    /// Starts an action and waits for its end, through any number of broken streams.
    async fn follow(&self, request: &api::ExecuteRequest, current: &Current) -> Result<api::ExecuteResponse, Error> {
        let (lease, mut backoff) = (self.lease(), Backoff::new(self.retries));
        let mut execution = ExecutionClient::new(lease.channel()).max_decoding_message_size(LARGEST_MESSAGE);
        loop {
            let name = current.name().clone();
            let is_resumed = name.is_some();
            let stream = match name {
                Some(name) => execution.wait_execution(self.request(api::WaitExecutionRequest { name })).await,
                None => execution.execute(self.request(request.clone())).await,
            };
            let status = match stream {
                Ok(stream) => {
                    let start = Instant::now();
                    let status = match read_to_end(stream.into_inner(), current).await {
                        Ok(response) => return Ok(response),
                        Err(status) => status,
                    };
                    if start.elapsed() > HEALTHY_TIME && current.name().is_some() {
                        backoff = Backoff::new(self.retries);
                    }
                    status
                }
                Err(status) => status,
            };
            // A server that has restarted does not know the operation, and the action must be started again.
            let is_forgotten = is_resumed && matches!(status.code(), Code::NotFound | Code::Unimplemented);
            if is_forgotten || !retry::is_transient(&status) {
                *current.name() = None;
            }
            let may_retry = is_forgotten || retry::is_transient(&status);
            if !may_retry || !backoff.wait().await {
                return Err(self.explain(&status));
            }
        }
    }

    /// The output, or if the command has made none, how it ended.
    async fn collect(&self, response: api::ExecuteResponse, output: &str) -> Result<Result<Vec<u8>, String>, Error> {
        if let Err(status) = retry::check(response.status.as_ref()) {
            // This is about one action, whatever its code.
            return Err(Error::Failed(self.explain(&status).to_string()));
        }
        let result = response.result.ok_or_else(|| Error::Failed("the server sent no result".into()))?;
        let output = match result.output_files.iter().find(|file| file.path == output) {
            Some(file) => Ok(self.download(file.digest.as_ref(), &file.contents).await?),
            None => {
                let mut errors = result.stderr_raw;
                if errors.is_empty() {
                    errors = self.download(result.stderr_digest.as_ref(), &[]).await.unwrap_or_default();
                }
                let errors = self.printable(&String::from_utf8_lossy(&errors));
                Err(format!("the action ended with exit code {}: {errors}", result.exit_code))
            }
        };
        Ok(output)
    }
}

async fn read_to_end(mut stream: Streaming<Operation>, current: &Current) -> Result<api::ExecuteResponse, Status> {
    while let Some(Operation { name, done, result, .. }) = stream.message().await? {
        if !done {
            *current.name() = Some(name).filter(|name| !name.is_empty());
            continue;
        }
        *current.name() = None;
        return match result {
            Some(operation::Result::Response(response)) => api::ExecuteResponse::decode(response.value.as_slice())
                .map_err(|_| Status::data_loss("the server sent a malformed result")),
            // The protocol forbids this, and some servers do it.
            Some(operation::Result::Error(status)) => {
                Ok(api::ExecuteResponse { status: Some(status), ..Default::default() })
            }
            None => Ok(api::ExecuteResponse::default()),
        };
    }
    Err(Status::unavailable("the server ended the stream before the action"))
}
