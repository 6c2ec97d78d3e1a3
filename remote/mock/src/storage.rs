//! The content store and the action cache.

use std::sync::Arc;

use bazel_remote_apis::google::bytestream as bytes;
use tonic::{Request, Response, Status, Streaming};

use crate::{Answer, Service, State, Stream, api, is_due};

const CHUNK: usize = 1 << 16;

impl State {
    pub(crate) fn put(&mut self, content: Vec<u8>) -> api::Digest {
        let hash = ring::digest::digest(&ring::digest::SHA256, &content);
        let hash: String = hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        let digest = api::Digest { hash: hash.clone(), size_bytes: content.len() as i64 };
        self.blobs.insert(hash, Arc::new(content));
        digest
    }

    pub(crate) fn get(&self, digest: Option<&api::Digest>) -> Result<Arc<Vec<u8>>, Status> {
        match digest.expect("a digest is given") {
            digest if digest.size_bytes == 0 => Ok(Arc::default()),
            digest => self.blobs.get(&digest.hash).cloned().ok_or_else(|| Status::not_found("a blob is missing")),
        }
    }

    fn serve(&self, hash: &str) -> Result<Vec<u8>, Status> {
        let mut content = self.blobs.get(hash).ok_or_else(|| Status::not_found("a blob is missing"))?.to_vec();
        content[0] ^= u8::from(self.corrupts);
        Ok(content)
    }

    fn check_batch(&self, size: usize) -> Result<(), Status> {
        if self.batch_limit > 0 && size > self.batch_limit {
            return Err(Status::invalid_argument("the batch is too large"));
        }
        Ok(())
    }

    /// The hash in the name of a resource, which must be of our instance.
    fn hash_in<'n>(&self, name: &'n str) -> Result<&'n str, Status> {
        let rest = name.strip_prefix(&self.instance).and_then(|rest| rest.split_once("blobs/"));
        let hash = rest.and_then(|(_, digest)| digest.split_once('/')).map(|(hash, _)| hash);
        hash.ok_or_else(|| Status::invalid_argument("there is no such resource"))
    }
}

#[tonic::async_trait]
impl api::content_addressable_storage_server::ContentAddressableStorage for Service {
    type GetTreeStream = Stream<api::GetTreeResponse>;
    type GetChunkMappingStream = Stream<api::GetChunkMappingResponse>;

    async fn find_missing_blobs(
        &self,
        request: Request<api::FindMissingBlobsRequest>,
    ) -> Answer<api::FindMissingBlobsResponse> {
        let state = self.admit("FindMissingBlobs", &request, Some(&request.get_ref().instance_name))?;
        let mut missing_blob_digests = request.into_inner().blob_digests;
        missing_blob_digests.retain(|digest| state.get(Some(digest)).is_err());
        Ok(Response::new(api::FindMissingBlobsResponse { missing_blob_digests }))
    }

    async fn batch_update_blobs(
        &self,
        request: Request<api::BatchUpdateBlobsRequest>,
    ) -> Answer<api::BatchUpdateBlobsResponse> {
        let mut state = self.admit("BatchUpdateBlobs", &request, Some(&request.get_ref().instance_name))?;
        state.check_batch(prost::Message::encoded_len(request.get_ref()))?;
        let mut responses = Vec::new();
        for entry in request.into_inner().requests {
            if Some(state.put(entry.data)) != entry.digest {
                return Err(Status::invalid_argument("a blob does not match its digest"));
            }
            responses.push(api::batch_update_blobs_response::Response { digest: entry.digest, status: None });
        }
        Ok(Response::new(api::BatchUpdateBlobsResponse { responses }))
    }

    async fn batch_read_blobs(
        &self,
        request: Request<api::BatchReadBlobsRequest>,
    ) -> Answer<api::BatchReadBlobsResponse> {
        let state = self.admit("BatchReadBlobs", &request, Some(&request.get_ref().instance_name))?;
        let mut responses = Vec::new();
        for digest in request.into_inner().digests {
            let data = state.serve(&digest.hash)?;
            state.check_batch(data.len())?;
            responses.push(api::batch_read_blobs_response::Response {
                digest: Some(digest),
                data,
                ..Default::default()
            });
        }
        Ok(Response::new(api::BatchReadBlobsResponse { responses }))
    }

    async fn get_tree(&self, _: Request<api::GetTreeRequest>) -> Answer<Self::GetTreeStream> {
        Err(Status::unimplemented("GetTree"))
    }

    async fn split_blob(&self, _: Request<api::SplitBlobRequest>) -> Answer<api::SplitBlobResponse> {
        Err(Status::unimplemented("SplitBlob"))
    }

    async fn splice_blob(&self, _: Request<api::SpliceBlobRequest>) -> Answer<api::SpliceBlobResponse> {
        Err(Status::unimplemented("SpliceBlob"))
    }

    async fn get_chunk_mapping(&self, _: Request<api::GetChunkMappingRequest>) -> Answer<Self::GetChunkMappingStream> {
        Err(Status::unimplemented("GetChunkMapping"))
    }

    async fn register_chunk_mapping(
        &self,
        _: Request<Streaming<api::RegisterChunkMappingRequest>>,
    ) -> Answer<api::RegisterChunkMappingResponse> {
        Err(Status::unimplemented("RegisterChunkMapping"))
    }
}

#[tonic::async_trait]
impl bytes::byte_stream_server::ByteStream for Service {
    type ReadStream = Stream<bytes::ReadResponse>;

    async fn read(&self, request: Request<bytes::ReadRequest>) -> Answer<Self::ReadStream> {
        let mut state = self.admit("Read", &request, None)?;
        let content = state.serve(state.hash_in(&request.get_ref().resource_name)?)?;
        let chunks = content[request.get_ref().read_offset as usize..].chunks(CHUNK);
        let mut messages = Vec::from_iter(chunks.map(|chunk| Ok(bytes::ReadResponse { data: chunk.into() })));
        if is_due(&mut state.breaks) {
            messages.splice(1.., [Err(Status::unavailable("the stream broke"))]);
        }
        Ok(Response::new(Box::pin(tokio_stream::iter(messages))))
    }

    async fn write(&self, request: Request<Streaming<bytes::WriteRequest>>) -> Answer<bytes::WriteResponse> {
        drop(self.admit("Write", &request, None)?);
        let (mut messages, mut name, mut content) = (request.into_inner(), String::new(), Vec::new());
        while let Some(mut message) = messages.message().await? {
            assert_eq!(message.write_offset, content.len() as i64);
            name += &message.resource_name;
            content.append(&mut message.data);
            if message.finish_write {
                let mut state = self.state();
                let digest = state.put(content);
                if digest.hash != state.hash_in(&name)? {
                    return Err(Status::invalid_argument("a blob does not match its digest"));
                }
                return Ok(Response::new(bytes::WriteResponse { committed_size: digest.size_bytes }));
            }
        }
        Err(Status::invalid_argument("the write was not finished"))
    }

    async fn query_write_status(
        &self,
        _: Request<bytes::QueryWriteStatusRequest>,
    ) -> Answer<bytes::QueryWriteStatusResponse> {
        Err(Status::unimplemented("QueryWriteStatus"))
    }
}

#[tonic::async_trait]
impl api::action_cache_server::ActionCache for Service {
    async fn get_action_result(&self, request: Request<api::GetActionResultRequest>) -> Answer<api::ActionResult> {
        let state = self.admit("GetActionResult", &request, Some(&request.get_ref().instance_name))?;
        let result = state.results.get(&request.into_inner().action_digest.unwrap().hash).cloned();
        result.map(Response::new).ok_or_else(|| Status::not_found("there is no result"))
    }

    async fn update_action_result(
        &self,
        request: Request<api::UpdateActionResultRequest>,
    ) -> Answer<api::ActionResult> {
        let mut state = self.admit("UpdateActionResult", &request, Some(&request.get_ref().instance_name))?;
        if state.is_read_only {
            return Err(Status::permission_denied("the cache is read-only"));
        }
        let (digest, result) = (request.get_ref().action_digest.clone(), request.into_inner().action_result.unwrap());
        for digest in result.output_files.iter().map(|file| &file.digest).chain([&digest]) {
            state.get(digest.as_ref())?;
        }
        state.results.insert(digest.unwrap().hash, result.clone());
        Ok(Response::new(result))
    }
}
