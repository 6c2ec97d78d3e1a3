//! Getting blobs into the server's content store, each once however many threads need it.

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use bazel_remote_apis::google::bytestream::WriteRequest;
use bazel_remote_apis::google::bytestream::byte_stream_client::ByteStreamClient;
use tonic::Status;

use crate::api::content_addressable_storage_client::ContentAddressableStorageClient as StorageClient;
use crate::blob::Hasher;
use crate::{Blob, Client, Digest, Error, api, client, retry};

/// The bytes that an entry of a batch takes besides its content, and some to spare.
pub(crate) const ENTRY_SIZE: u64 = 128;
/// The bytes in one message of a stream.
const CHUNK: u64 = 1 << 20;

/// Whether the server is known to have a blob. The thread that is finding out holds the lock.
type Presence = Arc<tokio::sync::Mutex<bool>>;

/// What is known of the server's store.
#[derive(Default)]
pub struct Uploads(Mutex<HashMap<Digest, Presence>>);

impl Uploads {
    fn presence(&self, digest: Digest) -> Presence {
        Arc::clone(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(digest).or_default())
    }

    /// Has the server asked about `blobs` again, since it may have evicted them.
    pub fn doubt(&self, blobs: &[&Blob]) {
        for blob in blobs {
            if let Ok(mut is_present) = self.presence(blob.digest()).try_lock() {
                *is_present = false;
            }
        }
    }
}

impl Client {
    /// Sees to it that the server has `blobs`.
    pub(crate) async fn upload(&self, blobs: &[&Blob]) -> Result<(), Error> {
        // Every server has the empty blob.
        let mut left = Vec::from_iter(blobs.iter().copied().filter(|blob| blob.digest().size() > 0));
        while !left.is_empty() {
            let (mut ours, mut claims, mut theirs) = (Vec::new(), Vec::new(), Vec::new());
            for blob in left {
                match self.uploads.presence(blob.digest()).try_lock_owned() {
                    Ok(is_present) if *is_present => {}
                    Ok(claim) => {
                        ours.push(blob);
                        claims.push(claim);
                    }
                    Err(_) => theirs.push(blob),
                }
            }
            self.send_missing(&ours).await?;
            for mut claim in claims {
                *claim = true;
            }
            // No claim is held during this wait, so two threads cannot wait for each other.
            left = Vec::new();
            for blob in theirs {
                if !*self.uploads.presence(blob.digest()).lock().await {
                    left.push(blob);
                }
            }
        }
        Ok(())
    }

    async fn send_missing(&self, blobs: &[&Blob]) -> Result<(), Error> {
        let (limit, missing) = (self.batch_limit(), self.find_missing(blobs).await?);
        let (mut batch, mut batch_size) = (Vec::new(), 0);
        for &blob in blobs.iter().filter(|blob| missing.contains(&blob.digest())) {
            let size = blob.digest().size();
            if size > self.blob_limit() {
                return Err(Error::Failed(format!("the server takes no file of {size} bytes")));
            }
            if size + ENTRY_SIZE > limit {
                self.send_stream(blob).await?;
                continue;
            }
            if batch_size + size + ENTRY_SIZE > limit {
                self.send_batch(&std::mem::take(&mut batch), std::mem::take(&mut batch_size)).await?;
            }
            batch.push(blob);
            batch_size += size + ENTRY_SIZE;
        }
        if batch.is_empty() { Ok(()) } else { self.send_batch(&batch, batch_size).await }
    }

    async fn find_missing(&self, blobs: &[&Blob]) -> Result<HashSet<Digest>, Error> {
        let mut missing = HashSet::new();
        for part in blobs.chunks((self.batch_limit() / ENTRY_SIZE).max(1) as usize) {
            let ask = async || {
                let request = api::FindMissingBlobsRequest {
                    instance_name: self.instance.clone(),
                    blob_digests: part.iter().map(|blob| blob.digest().to_api()).collect(),
                    ..Default::default()
                };
                StorageClient::new(self.channel.clone()).find_missing_blobs(self.request(request)).await
            };
            for digest in self.retry(0, ask).await?.into_inner().missing_blob_digests {
                missing.insert(Digest::from_api(Some(&digest))?);
            }
        }
        Ok(missing)
    }

    async fn send_batch(&self, blobs: &[&Blob], size: u64) -> Result<(), Error> {
        // The files are read once it is this call's turn, which bounds the memory of many threads.
        let send = async || {
            let mut request =
                api::BatchUpdateBlobsRequest { instance_name: self.instance.clone(), ..Default::default() };
            for blob in blobs {
                let digest = Some(blob.digest().to_api());
                match blob.read() {
                    Ok(data) => {
                        request.requests.push(api::batch_update_blobs_request::Request { digest, data, compressor: 0 });
                    }
                    Err(error) => return Ok(Err(error)),
                }
            }
            let answer = StorageClient::new(self.channel.clone()).batch_update_blobs(self.request(request)).await?;
            for response in &answer.get_ref().responses {
                retry::check(response.status.as_ref())?;
            }
            Ok(Ok(()))
        };
        self.retry(size, send).await??;
        for blob in blobs {
            self.count(blob);
        }
        Ok(())
    }

    async fn send_stream(&self, blob: &Blob) -> Result<(), Error> {
        let (digest, size) = (blob.digest(), blob.digest().size());
        let send = async || {
            let name = self.resource(&format!("uploads/{}/blobs/{digest}/{size}", client::uuid()));
            let has_changed = Arc::new(AtomicBool::new(false));
            let messages = match blob.open() {
                Ok(source) => tokio_stream::iter(messages(name, source, digest, Arc::clone(&has_changed))),
                Err(error) => return Ok(Err(error)),
            };
            let answer = ByteStreamClient::new(self.channel.clone()).write(self.request(messages)).await;
            if has_changed.load(Ordering::Relaxed) {
                return Ok(Err(blob.changed()));
            }
            // If another client was faster, the server cuts us short and answers with the whole size too.
            if answer?.get_ref().committed_size != size as i64 {
                return Err(Status::aborted("the server kept only a part of a file"));
            }
            Ok(Ok(()))
        };
        self.retry(size, send).await??;
        self.count(blob);
        Ok(())
    }

    fn count(&self, blob: &Blob) {
        self.traffic.blobs.fetch_add(1, Ordering::Relaxed);
        self.traffic.bytes.fetch_add(blob.digest().size(), Ordering::Relaxed);
    }
}

/// The messages that write `source`. The last is held back if the content turns out not to have `digest`.
fn messages(
    mut name: String,
    mut source: Box<dyn Read + Send>,
    digest: Digest,
    has_changed: Arc<AtomicBool>,
) -> impl Iterator<Item = WriteRequest> + Send {
    let mut hasher = Hasher::new();
    (0..digest.size()).step_by(CHUNK as usize).map_while(move |offset| {
        let mut data = vec![0; CHUNK.min(digest.size() - offset) as usize];
        let is_read = source.read_exact(&mut data).is_ok();
        hasher.update(&data);
        let finish_write = offset + CHUNK >= digest.size();
        if !is_read || finish_write && hasher.clone().finish() != digest {
            has_changed.store(true, Ordering::Relaxed);
            return None;
        }
        Some(WriteRequest { resource_name: std::mem::take(&mut name), write_offset: offset as i64, finish_write, data })
    })
}
