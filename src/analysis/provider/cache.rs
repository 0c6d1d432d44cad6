//! What is remembered between runs: each package's hash, its schemas, and hashes of the arguments that passed.
//!
//! No file holds a value. Any of them may be missing or damaged, which only costs time.

use super::schema::Schemas;
use crate::base::world::World;
use crate::base::world::machine::{CacheFolder, hex};
use foldhash::HashSet;
use prost::Message;
use prost::bytes::Bytes;
use sha2::{Digest, Sha256};
use std::path::PathBuf;
use std::time::Duration;

/// The number changes whenever the meaning of a file does.
const FOLDER: &str = "tfguard/providers-1";
const KEPT_FOR: Duration = Duration::from_secs(90 * 24 * 60 * 60);
/// Twice the limit on instances, so that the newer half is always a whole run's worth.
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
pub struct Cache {
    folder: Option<CacheFolder>,
}

impl Cache {
    pub fn of_user(world: &dyn World) -> Cache {
        let usual = if cfg!(target_os = "macos") {
            "Library/Caches"
        } else {
            ".cache"
        };
        let chosen = world.setting("XDG_CACHE_HOME").map(PathBuf::from);
        // A relative path would lie in the repository, which must not say what has been verified.
        let base = [chosen, world.home().map(|home| home.join(usual))]
            .into_iter()
            .flatten()
            .find(|base| base.is_absolute());
        Cache {
            folder: base.map(|base| CacheFolder::at(base.join(FOLDER))),
        }
    }

    /// The hash of the package whose files had this stamp.
    pub fn hash_of(&self, stamp: &str) -> Option<String> {
        String::from_utf8(self.read_sealed(&file_name(stamp, "hash"))?).ok()
    }

    pub fn remember_hash(&self, stamp: &str, hash: &str) {
        self.write_sealed(&file_name(stamp, "hash"), hash.into());
    }

    pub fn schemas(&self, package: &str) -> Option<Schemas> {
        let bytes = self.read_sealed(&file_name(package, "schemas"))?;
        Schemas::decode(Bytes::from(bytes)).ok()
    }

    pub fn remember_schemas(&self, package: &str, schemas: &Schemas) {
        self.write_sealed(&file_name(package, "schemas"), schemas.encode_to_vec());
        // A new provider is rare, and is when an old one falls out of use.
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

    fn read_sealed(&self, name: &str) -> Option<Vec<u8>> {
        unsealed(self.read(name)?)
    }

    fn write_sealed(&self, name: &str, mut content: Vec<u8>) {
        if let Some(folder) = &self.folder {
            content.extend(checksum(&content));
            folder.replace(name, &content);
        }
    }
}

/// The content of a file that ends in its own checksum.
pub(super) fn unsealed(mut content: Vec<u8>) -> Option<Vec<u8>> {
    let seal = content.split_off(content.len().checked_sub(4)?);
    (!content.is_empty() && seal == checksum(&content)).then_some(content)
}

fn file_name(key: &str, extension: &str) -> String {
    format!("{}.{extension}", hex(&fingerprint([key.as_bytes()])))
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum().to_le_bytes()
}
