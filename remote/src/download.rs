//! Reading blobs from the server's content store. Each is checked against its digest.

use bazel_remote_apis::google::bytestream::ReadRequest;
use bazel_remote_apis::google::bytestream::byte_stream_client::ByteStreamClient;
use tonic::Status;

use crate::api::content_addressable_storage_client::ContentAddressableStorageClient as StorageClient;
use crate::client::LARGEST_MESSAGE;
use crate::upload::ENTRY_SIZE;
use crate::{Client, Digest, Error, api, retry};

/// The most that a server can make us hold of one blob.
const LARGEST_BLOB: u64 = 1 << 30;

impl Client {
    /// The content with `digest`. `inlined` is what a result had of it, which may be nothing.
    pub(crate) async fn download(&self, digest: Option<&api::Digest>, inlined: &[u8]) -> Result<Vec<u8>, Error> {
        let digest = Digest::from_api(digest)?;
        let bytes = match digest.size() {
            size if size == 0 || !inlined.is_empty() => inlined.to_vec(),
            size if size > LARGEST_BLOB => {
                return Err(Error::Failed(format!("a result has {size} bytes, and the limit is {LARGEST_BLOB}")));
            }
            size if size + ENTRY_SIZE > self.batch_limit() => self.read_stream(digest).await?,
            _ => self.read_small(digest).await?,
        };
        if Digest::of(&bytes) != digest {
            return Err(Error::Failed("the server sent content that does not match its digest".into()));
        }
        Ok(bytes)
    }

    async fn read_small(&self, digest: Digest) -> Result<Vec<u8>, Error> {
        let read = async || {
            let request = api::BatchReadBlobsRequest {
                instance_name: self.instance.clone(),
                digests: vec![digest.to_api()],
                ..Default::default()
            };
            let mut storage = StorageClient::new(self.channel.clone()).max_decoding_message_size(LARGEST_MESSAGE);
            let response = storage.batch_read_blobs(self.request(request)).await?.into_inner().responses.pop();
            let response = response.ok_or_else(|| Status::not_found("the server left out a blob"))?;
            retry::check(response.status.as_ref())?;
            Ok(response.data)
        };
        self.retry(digest.size(), read).await
    }

    /// A stream that breaks goes on from where it was.
    async fn read_stream(&self, digest: Digest) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        let read = async || {
            let resource_name = self.resource(&format!("blobs/{digest}/{}", digest.size()));
            let request = ReadRequest { resource_name, read_offset: bytes.len() as i64, read_limit: 0 };
            let mut streams = ByteStreamClient::new(self.channel.clone()).max_decoding_message_size(LARGEST_MESSAGE);
            let mut stream = streams.read(self.request(request)).await?.into_inner();
            while (bytes.len() as u64) < digest.size()
                && let Some(message) = stream.message().await?
            {
                bytes.extend(message.data);
            }
            Ok(())
        };
        self.retry(digest.size(), read).await?;
        Ok(bytes)
    }
}
