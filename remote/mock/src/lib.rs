//! A Remote Execution server on a free port of this machine, which misbehaves on request.
//!
//! It is strict where real servers are, and runs an action in a plain folder, as a worker with a container image does.

mod execution;
mod storage;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use bazel_remote_apis::build::bazel::remote::execution::v2 as api;
use bazel_remote_apis::build::bazel::semver::SemVer;
use bazel_remote_apis::google::bytestream::byte_stream_server::ByteStreamServer;
use bazel_remote_apis::google::longrunning::operations_server::OperationsServer;
use tokio::runtime::Runtime;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Certificate, Identity, Server, ServerTlsConfig};
use tonic::{Request, Response, Status};

/// As many as common proxies allow.
const STREAMS_PER_CONNECTION: u32 = 100;

type Answer<T> = Result<Response<T>, Status>;
type Stream<T> = std::pin::Pin<Box<dyn tokio_stream::Stream<Item = Result<T, Status>> + Send>>;

/// What is done with an action.
#[derive(Clone, Default)]
pub enum Work {
    /// Its command runs.
    #[default]
    Run,
    /// Its command runs behind these words.
    RunBehind(Vec<String>),
    /// Its output is this.
    Answer(Vec<u8>),
    /// It never ends.
    Hold,
    /// The oldest ends, with no output, only while this many are in flight or once `total` have come.
    Throttle {
        /// How many must be in flight.
        in_flight: usize,
        /// How many will come.
        total: usize,
    },
}

/// Takes an action's output, and gives what the server says in its place.
pub type Tampering = Box<dyn Fn(Vec<u8>) -> Vec<u8> + Send>;

/// How the server behaves, and what it has seen. A test may change it at any time.
#[derive(Default)]
pub struct State {
    /// The only instance.
    pub instance: String,
    /// The value that each call must have for `authorization`.
    pub token: Option<String>,
    /// The bytes that a batch may have, or 0.
    pub batch_limit: usize,
    /// Whether writes to the action cache are refused, although the capabilities allow them.
    pub is_read_only: bool,
    /// What is done with an action.
    pub work: Work,
    /// Changes the output of each action.
    pub tamper: Option<Tampering>,
    /// How many of the next calls fail as unavailable.
    pub outages: usize,
    /// How many of the next streams break after their first message.
    pub breaks: usize,
    /// How many of the next actions find the store emptied.
    pub evictions: usize,
    /// Whether each blob that is read has a wrong byte.
    pub corrupts: bool,
    /// The content store, by hash.
    pub blobs: HashMap<String, Arc<Vec<u8>>>,
    /// The platform properties of the last action.
    pub platform: Vec<(String, String)>,
    /// The most actions that have been in flight at once.
    pub peak: usize,
    calls: HashMap<&'static str, usize>,
    results: HashMap<String, api::ActionResult>,
    operations: execution::Table,
}

impl State {
    /// How often the method with this name has been called.
    pub fn calls(&self, method: &str) -> usize {
        self.calls.get(method).copied().unwrap_or(0)
    }
}

/// Whether a fault is due, which uses it up.
fn is_due(count: &mut usize) -> bool {
    let is_due = *count > 0;
    *count -= usize::from(is_due);
    is_due
}

/// In PEM: the server's certificate, its key, and the authority of the clients that it accepts.
pub type Tls = [Vec<u8>; 3];

/// The server. It stops when this is dropped.
pub struct Mock {
    /// Its address, for a client.
    pub url: String,
    service: Service,
    runtime: Option<Runtime>,
}

impl Mock {
    /// Starts a server.
    pub fn start(tls: Option<Tls>) -> Mock {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap();
        let _inside = runtime.enter();
        let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap().with_nodelay(Some(true));
        let url = format!("{}://{}", if tls.is_some() { "grpcs" } else { "grpc" }, incoming.local_addr().unwrap());
        let mut server = Server::builder().max_concurrent_streams(STREAMS_PER_CONNECTION);
        if let Some([certificate, key, authority]) = tls {
            let config = ServerTlsConfig::new().identity(Identity::from_pem(certificate, key));
            server = server.tls_config(config.client_ca_root(Certificate::from_pem(authority))).unwrap();
        }
        let service = Service::default();
        let routes = server
            .add_service(api::capabilities_server::CapabilitiesServer::new(service.clone()))
            .add_service(api::content_addressable_storage_server::ContentAddressableStorageServer::new(service.clone()))
            .add_service(api::action_cache_server::ActionCacheServer::new(service.clone()))
            .add_service(api::execution_server::ExecutionServer::new(service.clone()))
            .add_service(ByteStreamServer::new(service.clone()))
            .add_service(OperationsServer::new(service.clone()));
        runtime.spawn(routes.serve_with_incoming(incoming));
        Mock { url, service, runtime: Some(runtime) }
    }

    /// Its state. No call is answered while this is held.
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.service.state()
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_timeout(std::time::Duration::from_secs(5));
        }
    }
}

#[derive(Clone, Default)]
struct Service(Arc<Mutex<State>>);

impl Service {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    /// Counts a call, and refuses it if that is due. `instance` is the one that it names, if it names one.
    fn admit<T>(
        &self,
        method: &'static str,
        request: &Request<T>,
        instance: Option<&str>,
    ) -> Result<MutexGuard<'_, State>, Status> {
        let mut state = self.state();
        *state.calls.entry(method).or_default() += 1;
        let token = request.metadata().get("authorization").and_then(|value| value.to_str().ok());
        if state.token.is_some() && state.token.as_deref() != token {
            return Err(Status::unauthenticated(format!("who is {}?", token.unwrap_or("that"))));
        }
        if instance.is_some_and(|instance| instance != state.instance) {
            return Err(Status::invalid_argument("there is no such instance"));
        }
        if is_due(&mut state.outages) {
            return Err(Status::unavailable("come back later"));
        }
        Ok(state)
    }
}

#[tonic::async_trait]
impl api::capabilities_server::Capabilities for Service {
    async fn get_capabilities(&self, request: Request<api::GetCapabilitiesRequest>) -> Answer<api::ServerCapabilities> {
        let state = self.admit("GetCapabilities", &request, Some(&request.get_ref().instance_name))?;
        let (sha256, version) =
            (api::digest_function::Value::Sha256.into(), |minor| SemVer { major: 2, minor, ..Default::default() });
        Ok(Response::new(api::ServerCapabilities {
            cache_capabilities: Some(api::CacheCapabilities {
                digest_functions: vec![sha256],
                action_cache_update_capabilities: Some(api::ActionCacheUpdateCapabilities { update_enabled: true }),
                max_batch_total_size_bytes: state.batch_limit as i64,
                ..Default::default()
            }),
            execution_capabilities: Some(api::ExecutionCapabilities {
                digest_function: sha256,
                exec_enabled: true,
                ..Default::default()
            }),
            low_api_version: Some(version(0)),
            high_api_version: Some(version(3)),
            ..Default::default()
        }))
    }
}
