//! What is remembered between runs: each package's hash, its schemas, and hashes of the arguments that passed.
//!
//! No file holds a value. Any of them may be missing or damaged, which only costs time.

use super::schema::Schemas;
use crate::base::world::World;
use crate::base::world::machine::{CacheFolder, CacheLock, HashProgress, hex};
use foldhash::HashSet;
use prost::Message;
use prost::bytes::Bytes;
use sha2::{Digest, Sha256};
use std::io;
use std::time::{Duration, Instant};

/// The number changes whenever the meaning of a file does.
const FOLDER: &str = "providers-1";
const KEPT_FOR: Duration = Duration::from_secs(90 * 24 * 60 * 60);
/// When a file is full, its older half is dropped. This is twice the limit on instances, so one run's always fit.
const MAX_PASSED: usize = 500_000;

pub type Fingerprint = [u8; 16];

pub fn fingerprint<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> Fingerprint {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    let digest = hasher.finalize();
    std::array::from_fn(|index| digest[index])
}

#[derive(Clone)]
pub struct ProviderCache {
    folder: Option<CacheFolder>,
}

impl ProviderCache {
    pub fn of_user(world: &dyn World) -> ProviderCache {
        ProviderCache {
            folder: CacheFolder::of_user(world, FOLDER),
        }
    }

    /// The hash of the package whose files had this stamp.
    pub fn hash_of(&self, stamp: &str) -> Option<String> {
        String::from_utf8(self.read_checksummed(&file_name(stamp, "hash"))?).ok()
    }

    pub fn remember_hash(&self, stamp: &str, hash: &str) {
        self.write_checksummed(&file_name(stamp, "hash"), hash.into());
    }

    /// How far a run that ran out of time got with hashing the package.
    pub fn hash_progress(&self, stamp: &str) -> Option<HashProgress> {
        HashProgress::from_bytes(&self.read_checksummed(&file_name(stamp, "partial"))?)
    }

    pub fn remember_hash_progress(&self, stamp: &str, progress: &HashProgress) {
        self.write_checksummed(&file_name(stamp, "partial"), progress.to_bytes());
    }

    /// Waits until no other process is doing the slow work that `key` names. It fails only at the deadline.
    pub fn lock(&self, key: &str, deadline: Instant) -> io::Result<CacheLock> {
        match &self.folder {
            Some(folder) => folder.lock(&file_name(key, "lock"), deadline),
            None => Ok(CacheLock::default()),
        }
    }

    pub fn schemas(&self, package: &str) -> Option<Schemas> {
        let bytes = self.read_checksummed(&file_name(package, "schemas"))?;
        Schemas::decode(Bytes::from(bytes))
            .ok()
            .filter(Schemas::is_complete)
    }

    pub fn remember_schemas(&self, package: &str, schemas: &Schemas) {
        self.write_checksummed(&file_name(package, "schemas"), schemas.encode_to_vec());
        // Old entries are removed here, because an old version falls out of use when a new one arrives.
        if let Some(folder) = &self.folder {
            folder.remove_older_than(KEPT_FOR);
        }
    }

    /// Those of `wanted` that this package has passed before.
    pub fn passed(&self, package: &str, wanted: &HashSet<Fingerprint>) -> HashSet<Fingerprint> {
        let bytes = self.read(&file_name(package, "passed")).unwrap_or_default();
        let (records, _) = bytes.as_chunks();
        let found = records.iter().filter(|record| wanted.contains(*record));
        found.copied().collect()
    }

    pub fn remember_passed(&self, package: &str, passed: &[Fingerprint]) {
        let Some(folder) = self.folder.as_ref().filter(|_| !passed.is_empty()) else {
            return;
        };
        let name = file_name(package, "passed");
        let bytes = folder.read(&name).unwrap_or_default();
        let (old, cut_short): (&[Fingerprint], _) = bytes.as_chunks();
        if cut_short.is_empty() && old.len() + passed.len() <= MAX_PASSED {
            folder.append(&name, passed.as_flattened());
        } else {
            let newer = &old[old.len().saturating_sub(MAX_PASSED / 2)..];
            folder.replace(&name, [newer, passed].concat().as_flattened());
        }
    }

    fn read(&self, name: &str) -> Option<Vec<u8>> {
        self.folder.as_ref()?.read(name)
    }

    fn read_checksummed(&self, name: &str) -> Option<Vec<u8>> {
        without_checksum(self.read(name)?)
    }

    fn write_checksummed(&self, name: &str, mut content: Vec<u8>) {
        if let Some(folder) = &self.folder {
            content.extend(checksum(&content));
            folder.replace(name, &content);
        }
    }
}

/// The content of a file that ends in its own checksum.
pub(super) fn without_checksum(mut content: Vec<u8>) -> Option<Vec<u8>> {
    let stored = content.split_off(content.len().checked_sub(4)?);
    (!content.is_empty() && stored == checksum(&content)).then_some(content)
}

fn file_name(key: &str, extension: &str) -> String {
    format!("{}.{extension}", hex(&fingerprint([key.as_bytes()])))
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum().to_le_bytes()
}
