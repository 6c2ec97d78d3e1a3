//! Content, and the digests that name it.

use std::fmt;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::PathBuf;
use std::sync::Arc;

use ring::digest::{Context, SHA256};
use serde::{Deserialize, Serialize};

use crate::{Error, api};

/// The SHA-256 hash and the size of some content. It is displayed as the hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Digest {
    hash: [u8; 32],
    size: u64,
}

/// Works out a digest piece by piece.
#[derive(Clone)]
pub(crate) struct Hasher {
    context: Context,
    size: u64,
}

impl Hasher {
    pub fn new() -> Hasher {
        Hasher { context: Context::new(&SHA256), size: 0 }
    }

    pub fn update(&mut self, bytes: &[u8]) {
        self.context.update(bytes);
        self.size += bytes.len() as u64;
    }

    pub fn finish(self) -> Digest {
        Digest { hash: self.context.finish().as_ref().try_into().expect("SHA-256 has 32 bytes"), size: self.size }
    }
}

impl Digest {
    /// The digest of `bytes`.
    pub fn of(bytes: &[u8]) -> Digest {
        let mut hasher = Hasher::new();
        hasher.update(bytes);
        hasher.finish()
    }

    /// The digest of all that `source` has.
    pub fn of_stream(mut source: impl Read) -> io::Result<Digest> {
        let (mut hasher, mut buffer) = (Hasher::new(), vec![0; 1 << 16]);
        loop {
            match source.read(&mut buffer)? {
                0 => return Ok(hasher.finish()),
                count => hasher.update(&buffer[..count]),
            }
        }
    }

    /// The size of the content in bytes.
    pub fn size(self) -> u64 {
        self.size
    }

    pub(crate) fn to_api(self) -> api::Digest {
        api::Digest { hash: self.to_string(), size_bytes: self.size as i64 }
    }

    pub(crate) fn from_api(digest: Option<&api::Digest>) -> Result<Digest, Error> {
        let parse = || {
            let digest = digest.filter(|digest| digest.hash.len() == 64)?;
            let mut hash = [0; 32];
            for (index, byte) in hash.iter_mut().enumerate() {
                *byte = u8::from_str_radix(digest.hash.get(2 * index..2 * index + 2)?, 16).ok()?;
            }
            Some(Digest { hash, size: digest.size_bytes.try_into().ok()? })
        };
        parse().ok_or_else(|| Error::Failed("the server sent a malformed digest".into()))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for byte in self.hash {
            write!(f, "{byte:02x}")?;
        }
        Ok(())
    }
}

/// Content that can be uploaded.
#[derive(Clone, Debug)]
pub struct Blob {
    digest: Digest,
    source: Source,
}

#[derive(Clone, Debug)]
enum Source {
    Bytes(Arc<[u8]>),
    File(PathBuf),
}

impl Blob {
    /// These bytes.
    pub fn of(bytes: Vec<u8>) -> Blob {
        Blob { digest: Digest::of(&bytes), source: Source::Bytes(bytes.into()) }
    }

    /// A file that is known to have `digest`. It is read only if the server lacks it, and is checked again then.
    pub fn in_file(path: PathBuf, digest: Digest) -> Blob {
        Blob { digest, source: Source::File(path) }
    }

    pub(crate) fn of_message(message: &impl prost::Message) -> Blob {
        Blob::of(message.encode_to_vec())
    }

    /// Its digest.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    pub(crate) fn open(&self) -> Result<Box<dyn Read + Send>, Error> {
        match &self.source {
            Source::Bytes(bytes) => Ok(Box::new(Cursor::new(Arc::clone(bytes)))),
            Source::File(path) => match File::open(path) {
                Ok(file) => Ok(Box::new(file.take(self.digest.size))),
                Err(error) => Err(Error::Failed(format!("cannot read {}: {error}", path.display()))),
            },
        }
    }

    pub(crate) fn read(&self) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        if self.open()?.read_to_end(&mut bytes).is_err() || Digest::of(&bytes) != self.digest {
            return Err(self.changed());
        }
        Ok(bytes)
    }

    /// The error for content that no longer has its digest.
    pub(crate) fn changed(&self) -> Error {
        match &self.source {
            Source::Bytes(_) => unreachable!("bytes in memory do not change"),
            Source::File(path) => Error::Failed(format!("{} changed while it was being sent", path.display())),
        }
    }
}
