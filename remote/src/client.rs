//! The connections to one server, and what it has said that it can do.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

use prost::Message;
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;
use tonic::Request;
use tonic::metadata::{AsciiMetadataKey, AsciiMetadataValue, BinaryMetadataValue, MetadataMap};
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity};

use crate::api::capabilities_client::CapabilitiesClient;
use crate::api::digest_function::Value::Sha256;
use crate::upload::Uploads;
use crate::{Error, api};

/// Servers commonly allow 100 streams on a connection, and each action holds one for as long as it runs.
const STREAMS_PER_CONNECTION: usize = 64;
/// gRPC's usual limit on a message is 4 MiB, whatever a server says of batches.
const LARGEST_BATCH: u64 = (4 << 20) - (64 << 10);
/// The largest message that is taken from a server.
pub(crate) const LARGEST_MESSAGE: usize = 64 << 20;
const CONNECT_TIME: Duration = Duration::from_secs(5);
/// How long a server has to say what it can do, and how often it is asked again. One that is down should cost little.
const GREETING_TIME: Duration = Duration::from_secs(15);
const GREETING_RETRIES: u32 = 2;
/// TCP's probes find a server that has vanished. Servers hang up on clients that use HTTP/2's pings for it.
const KEEPALIVE: Duration = Duration::from_secs(30);
/// How often a caller is asked whether to give up.
const TICK: Duration = Duration::from_millis(50);
/// A word of a header is hidden by itself only from this length, so that `Bearer` and the like stay readable.
const SECRET_LENGTH: usize = 8;

/// Tells whether the caller has given up.
pub type ShouldStop<'a> = &'a (dyn Fn() -> bool + Sync);

/// How to reach a server. It has no `Debug`, because it holds credentials.
#[derive(Clone, Default)]
pub struct Options {
    /// `grpc://HOST:PORT`, or `grpcs://HOST:PORT` for TLS.
    pub url: String,
    /// The instance name.
    pub instance: String,
    /// Names and values that go with each call.
    pub headers: Vec<(String, String)>,
    /// In PEM, the certificates to trust in place of the system's.
    pub authority: Option<Vec<u8>>,
    /// In PEM, the client's certificate and its key.
    pub identity: Option<(Vec<u8>, Vec<u8>)>,
    /// How often a call is tried again.
    pub retries: u32,
    /// How many actions may be in flight.
    pub actions: usize,
}

/// What a client has sent so far.
#[derive(Debug, Default)]
pub struct Traffic {
    /// Actions that it has asked to have executed.
    pub actions: AtomicU64,
    /// Blobs that it has uploaded.
    pub blobs: AtomicU64,
    /// The bytes in those blobs.
    pub bytes: AtomicU64,
}

/// A client of one server.
pub struct Client {
    /// For all short calls, which therefore never wait behind actions.
    pub(crate) channel: Channel,
    /// For the streams of actions, each with how many it has.
    action_channels: Vec<(Channel, AtomicUsize)>,
    /// One for each short call that may be under way.
    pub(crate) turns: Semaphore,
    metadata: MetadataMap,
    /// The longest first.
    pub(crate) secrets: Vec<String>,
    pub(crate) instance: String,
    pub(crate) retries: u32,
    pub(crate) uploads: Uploads,
    pub(crate) traffic: Traffic,
    capabilities: api::ServerCapabilities,
    runtime: Runtime,
}

/// A place on a connection for the stream of one action.
pub(crate) struct Lease<'a>(&'a (Channel, AtomicUsize));

impl Lease<'_> {
    pub fn channel(&self) -> Channel {
        self.0.0.clone()
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.0.1.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Client {
    /// Connects, and asks what the server can do.
    pub fn connect(options: &Options, should_stop: ShouldStop<'_>) -> Result<Client, Error> {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = builder.worker_threads(2).thread_name("remote").enable_all().build();
        let runtime = runtime.map_err(|error| Error::Unusable(error.to_string()))?;
        let endpoint = endpoint(options)?;
        let open = || {
            let _inside = runtime.enter();
            endpoint.connect_lazy()
        };
        let connections = options.actions.div_ceil(STREAMS_PER_CONNECTION).max(1);
        let mut client = Client {
            channel: open(),
            action_channels: (0..connections).map(|_| (open(), AtomicUsize::new(0))).collect(),
            turns: Semaphore::new(STREAMS_PER_CONNECTION),
            metadata: metadata(&options.headers)?,
            secrets: secrets(&options.headers),
            instance: options.instance.clone(),
            retries: options.retries.min(GREETING_RETRIES),
            uploads: Uploads::default(),
            traffic: Traffic::default(),
            capabilities: api::ServerCapabilities::default(),
            runtime,
        };
        client.capabilities = client.wait_for(client.greet(), should_stop).map_err(|error| match error {
            Error::Evicted(text) | Error::Failed(text) => Error::Unusable(text),
            other => other,
        })?;
        client.retries = options.retries;
        Ok(client)
    }

    async fn greet(&self) -> Result<api::ServerCapabilities, Error> {
        let ask = self.retry(0, async || {
            let request = self.request(api::GetCapabilitiesRequest { instance_name: self.instance.clone() });
            CapabilitiesClient::new(self.channel.clone()).get_capabilities(request).await
        });
        let answer = tokio::time::timeout(GREETING_TIME, ask).await;
        let capabilities = answer.map_err(|_| Error::Unusable("it does not answer".into()))??.into_inner();
        let oldest = capabilities.deprecated_api_version.as_ref().or(capabilities.low_api_version.as_ref());
        if oldest.is_some_and(|version| version.major > 2) {
            return Err(Error::Unusable("it no longer speaks version 2 of the protocol".into()));
        }
        let functions = capabilities.cache_capabilities.as_ref().map(|cache| &cache.digest_functions);
        if functions.is_some_and(|functions| !functions.is_empty() && !functions.contains(&Sha256.into())) {
            return Err(Error::Unusable("it does not take SHA-256 digests".into()));
        }
        Ok(capabilities)
    }

    /// Whether the server executes actions that have our kind of digest.
    pub fn can_execute(&self) -> bool {
        self.capabilities.execution_capabilities.as_ref().is_some_and(|execution| {
            let takes_ours = match execution.digest_functions.as_slice() {
                [] => execution.digest_function == i32::from(Sha256),
                functions => functions.contains(&Sha256.into()),
            };
            execution.exec_enabled && takes_ours
        })
    }

    /// Whether the server lets us write to its action cache.
    pub fn can_store(&self) -> bool {
        let cache = self.capabilities.cache_capabilities.as_ref();
        cache.and_then(|cache| cache.action_cache_update_capabilities).is_some_and(|update| update.update_enabled)
    }

    /// What has been sent so far.
    pub fn traffic(&self) -> &Traffic {
        &self.traffic
    }

    /// The bytes that one batch may have.
    pub(crate) fn batch_limit(&self) -> u64 {
        match self.capabilities.cache_capabilities.as_ref().map(|cache| cache.max_batch_total_size_bytes) {
            Some(limit @ 1..) => LARGEST_BATCH.min(limit as u64),
            _ => LARGEST_BATCH,
        }
    }

    /// The bytes that one blob may have.
    pub(crate) fn blob_limit(&self) -> u64 {
        match self.capabilities.cache_capabilities.as_ref().map(|cache| cache.max_cas_blob_size_bytes) {
            Some(limit @ 1..) => limit as u64,
            _ => u64::MAX,
        }
    }

    /// Whether the server is older than version 2.1, which brought `output_paths`.
    pub(crate) fn lacks_output_paths(&self) -> bool {
        self.capabilities.high_api_version.as_ref().is_some_and(|version| (version.major, version.minor) < (2, 1))
    }

    /// A place on the first connection that has room, so that no more are opened than are needed.
    pub(crate) fn lease(&self) -> Lease<'_> {
        for entry in &self.action_channels {
            let lease = Lease(entry);
            if entry.1.fetch_add(1, Ordering::Relaxed) < STREAMS_PER_CONNECTION {
                return lease;
            }
        }
        let any = &self.action_channels[fastrand::usize(..self.action_channels.len())];
        any.1.fetch_add(1, Ordering::Relaxed);
        Lease(any)
    }

    /// `message` with our headers.
    pub(crate) fn request<T>(&self, message: T) -> Request<T> {
        Request::from_parts(self.metadata.clone(), tonic::Extensions::default(), message)
    }

    /// The name that ByteStream knows something of our instance by.
    pub(crate) fn resource(&self, rest: &str) -> String {
        if self.instance.is_empty() { rest.into() } else { format!("{}/{rest}", self.instance) }
    }

    /// Does `work` on the calling thread, unless `should_stop` comes to hold first.
    pub(crate) fn wait_for<T>(
        &self,
        work: impl Future<Output = Result<T, Error>>,
        should_stop: ShouldStop<'_>,
    ) -> Result<T, Error> {
        let stopped = async {
            while !should_stop() {
                tokio::time::sleep(TICK).await;
            }
        };
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                () = stopped => Err(Error::Stopped),
                result = work => result,
            }
        })
    }
}

fn endpoint(options: &Options) -> Result<Endpoint, Error> {
    // The URL is not quoted, since a wrong one may have a password in it.
    let malformed = || Error::Invalid("a server's URL must be grpc://HOST:PORT or grpcs://HOST:PORT".into());
    let (scheme, address) = match options.url.trim_end_matches('/').split_once("://") {
        Some((_, address)) if address.is_empty() || address.contains(['@', '/', '?', '#']) => return Err(malformed()),
        Some(("grpc", address)) => ("http", address),
        Some(("grpcs", address)) => ("https", address),
        _ => return Err(malformed()),
    };
    let endpoint = Endpoint::from_shared(format!("{scheme}://{address}")).map_err(|_| malformed())?;
    let has_port = address.rsplit_once(':').is_some_and(|(_, rest)| !rest.ends_with(']'));
    if has_port && endpoint.uri().port_u16().is_none() {
        return Err(malformed());
    }
    let endpoint = endpoint.connect_timeout(CONNECT_TIME).tcp_keepalive(Some(KEEPALIVE));
    let endpoint = endpoint.tcp_keepalive_interval(Some(KEEPALIVE / 3)).tcp_keepalive_retries(Some(3));
    if scheme == "http" {
        if options.authority.is_some() || options.identity.is_some() {
            return Err(Error::Invalid("certificates need a URL that starts with grpcs://".into()));
        }
        return Ok(endpoint);
    }
    let mut tls = match &options.authority {
        Some(authority) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(authority)),
        None => ClientTlsConfig::new().with_native_roots(),
    };
    if let Some((certificate, key)) = &options.identity {
        tls = tls.identity(Identity::from_pem(certificate, key));
    }
    endpoint.tls_config(tls).map_err(|error| {
        let cause = std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string);
        Error::Invalid(format!("cannot set up TLS: {cause}"))
    })
}

fn metadata(headers: &[(String, String)]) -> Result<MetadataMap, Error> {
    let mut metadata = MetadataMap::new();
    for (index, (name, value)) in headers.iter().enumerate() {
        let (Ok(name), Ok(mut value)) = (name.parse::<AsciiMetadataKey>(), value.parse::<AsciiMetadataValue>()) else {
            return Err(Error::Invalid(format!("header {} has a character that no header may have", index + 1)));
        };
        value.set_sensitive(true);
        metadata.append(name, value);
    }
    // With this, a server's own pages can group the actions of one run.
    let about = api::RequestMetadata {
        tool_details: Some(api::ToolDetails {
            tool_name: "flint".into(),
            tool_version: env!("CARGO_PKG_VERSION").into(),
        }),
        tool_invocation_id: uuid(),
        ..api::RequestMetadata::default()
    };
    let about = BinaryMetadataValue::from_bytes(&about.encode_to_vec());
    metadata.insert_bin("build.bazel.remote.execution.v2.requestmetadata-bin", about);
    Ok(metadata)
}

fn secrets(headers: &[(String, String)]) -> Vec<String> {
    let mut secrets = Vec::new();
    for (_, value) in headers.iter().filter(|(_, value)| !value.is_empty()) {
        secrets.push(value.clone());
        secrets.extend(value.split(' ').filter(|word| word.len() >= SECRET_LENGTH).map(String::from));
    }
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    secrets
}

/// A random UUID of version 4.
pub(crate) fn uuid() -> String {
    let digits = format!("{:032x}", fastrand::u128(..));
    format!("{}-{}-4{}-8{}-{}", &digits[..8], &digits[8..12], &digits[13..16], &digits[17..20], &digits[20..])
}
