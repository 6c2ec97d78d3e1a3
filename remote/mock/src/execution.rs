//! Actions, and the operations that stand for them.

use std::collections::VecDeque;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use bazel_remote_apis::google::longrunning::{self as long, Operation};
use bazel_remote_apis::google::protobuf::{Any, Empty};
use prost::Message;
use tokio::sync::{mpsc, watch};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status};

use crate::{Answer, Service, State, Stream, Work, api, is_due};

/// The operations, which are named by their places.
#[derive(Default)]
pub struct Table {
    results: Vec<watch::Sender<Option<api::ActionResult>>>,
    in_flight: VecDeque<usize>,
}

/// A path in an input root, its content, and whether it may be run.
type Input = (PathBuf, Arc<Vec<u8>>, bool);

impl State {
    fn decode<T: Message + Default>(&self, digest: Option<&api::Digest>) -> Result<T, Status> {
        Ok(T::decode(self.get(digest)?.as_slice()).expect("the message is well formed"))
    }

    fn inputs(&self, digest: Option<&api::Digest>, folder: &Path) -> Result<Vec<Input>, Status> {
        let (directory, mut inputs) = (self.decode::<api::Directory>(digest)?, Vec::new());
        assert!(directory.files.is_sorted_by(|one, other| one.name < other.name), "a folder is in canonical form");
        for file in directory.files {
            inputs.push((folder.join(file.name), self.get(file.digest.as_ref())?, file.is_executable));
        }
        for child in directory.directories {
            inputs.extend(self.inputs(child.digest.as_ref(), &folder.join(child.name))?);
        }
        Ok(inputs)
    }

    fn load(&mut self, digest: Option<&api::Digest>) -> Result<(api::Command, Vec<Input>), Status> {
        let action: api::Action = self.decode(digest)?;
        assert!(action.do_not_cache, "a test's result must not be kept by the server");
        let properties = action.platform.unwrap_or_default().properties;
        self.platform = properties.into_iter().map(|property| (property.name, property.value)).collect();
        Ok((self.decode(action.command_digest.as_ref())?, self.inputs(action.input_root_digest.as_ref(), "".as_ref())?))
    }

    fn finish(&mut self, number: usize, output: Result<(String, Vec<u8>), Vec<u8>>) {
        let mut result = api::ActionResult::default();
        match output {
            Ok((path, mut content)) => {
                if let Some(tamper) = &self.tamper {
                    content = tamper(content);
                }
                let digest = Some(self.put(content));
                result.output_files.push(api::OutputFile { path, digest, ..Default::default() });
            }
            Err(errors) => (result.exit_code, result.stderr_raw) = (1, errors),
        }
        self.operations.in_flight.retain(|other| *other != number);
        self.operations.results[number].send_replace(Some(result));
    }

    /// The stream of an operation.
    fn follow(&mut self, number: usize) -> Answer<Stream<Operation>> {
        let mut result = self.operations.results[number].subscribe();
        let (does_break, (sender, receiver)) = (is_due(&mut self.breaks), mpsc::channel(2));
        tokio::spawn(async move {
            let started = Operation { name: number.to_string(), ..Default::default() };
            sender.send(Ok(started.clone())).await.ok()?;
            if does_break {
                // An error that came at once would overtake the name.
                tokio::time::sleep(std::time::Duration::from_millis(50)).await;
                return sender.send(Err(Status::unavailable("the stream broke"))).await.ok();
            }
            let result = result.wait_for(Option::is_some).await.ok()?.clone();
            let value = api::ExecuteResponse { result, ..Default::default() }.encode_to_vec();
            let result = Some(long::operation::Result::Response(Any { type_url: String::new(), value }));
            sender.send(Ok(Operation { done: true, result, ..started })).await.ok()
        });
        Ok(Response::new(Box::pin(ReceiverStream::new(receiver))))
    }
}

/// The output of `command`, or what it said if there is none.
fn run(prefix: &[String], command: &api::Command, inputs: &[Input]) -> Result<(String, Vec<u8>), Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    for (path, content, is_executable) in inputs {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content.as_slice()).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(if *is_executable { 0o555 } else { 0o444 })).unwrap();
    }
    let mut words = prefix.to_vec();
    words.push(folder.path().join(&command.arguments[0]).display().to_string());
    words.extend_from_slice(&command.arguments[1..]);
    let ended = loop {
        match Command::new(&words[0]).args(&words[1..]).current_dir(folder.path()).env_clear().output() {
            // Another thread has forked while the program was being written.
            Err(error) if error.kind() == std::io::ErrorKind::ExecutableFileBusy => {}
            ended => break ended.unwrap(),
        }
    };
    let path = command.output_paths[0].clone();
    fs::read(folder.path().join(&path)).map(|content| (path, content)).map_err(|_| ended.stderr)
}

#[tonic::async_trait]
impl api::execution_server::Execution for Service {
    type ExecuteStream = Stream<Operation>;
    type WaitExecutionStream = Stream<Operation>;

    async fn execute(&self, request: Request<api::ExecuteRequest>) -> Answer<Stream<Operation>> {
        let mut state = self.admit("Execute", &request, Some(&request.get_ref().instance_name))?;
        if is_due(&mut state.evictions) {
            state.blobs.clear();
        }
        let loaded = state.load(request.get_ref().action_digest.as_ref());
        let (command, inputs) = loaded.map_err(|status| Status::failed_precondition(status.message()))?;
        let number = state.operations.results.len();
        state.operations.results.push(watch::Sender::new(None));
        state.operations.in_flight.push_back(number);
        state.peak = state.peak.max(state.operations.in_flight.len());
        match state.work.clone() {
            Work::Hold => {}
            Work::Answer(content) => state.finish(number, Ok((command.output_paths[0].clone(), content))),
            Work::Throttle { in_flight, total } => {
                while let Some(&oldest) = state.operations.in_flight.front()
                    && (state.operations.in_flight.len() >= in_flight || number + 1 >= total)
                {
                    state.finish(oldest, Err(b"only simulated".into()));
                }
            }
            work @ (Work::Run | Work::RunBehind(_)) => {
                let (service, prefix) = (self.clone(), if let Work::RunBehind(words) = work { words } else { vec![] });
                tokio::task::spawn_blocking(move || {
                    let output = run(&prefix, &command, &inputs);
                    service.state().finish(number, output);
                });
            }
        }
        state.follow(number)
    }

    async fn wait_execution(&self, request: Request<api::WaitExecutionRequest>) -> Answer<Stream<Operation>> {
        self.admit("WaitExecution", &request, None)?.follow(request.get_ref().name.parse().unwrap())
    }
}

#[tonic::async_trait]
impl long::operations_server::Operations for Service {
    async fn cancel_operation(&self, request: Request<long::CancelOperationRequest>) -> Answer<Empty> {
        let mut state = self.admit("CancelOperation", &request, None)?;
        state.finish(request.get_ref().name.parse().unwrap(), Err(b"cancelled".into()));
        Ok(Response::new(Empty {}))
    }

    async fn list_operations(&self, _: Request<long::ListOperationsRequest>) -> Answer<long::ListOperationsResponse> {
        Err(Status::unimplemented("ListOperations"))
    }

    async fn get_operation(&self, _: Request<long::GetOperationRequest>) -> Answer<Operation> {
        Err(Status::unimplemented("GetOperation"))
    }

    async fn delete_operation(&self, _: Request<long::DeleteOperationRequest>) -> Answer<Empty> {
        Err(Status::unimplemented("DeleteOperation"))
    }

    async fn wait_operation(&self, _: Request<long::WaitOperationRequest>) -> Answer<Operation> {
        Err(Status::unimplemented("WaitOperation"))
    }
}
