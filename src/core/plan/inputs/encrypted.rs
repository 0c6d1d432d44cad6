//! Knows a file that is still encrypted, so that a message can say so in place of quoting it.

use crate::base::source::{File, FileKind, Sources};
use crate::lang::diagnostic::{Diagnostic, plain};

/// The program that encrypted a file, if it is encrypted.
pub fn encrypted_by(file: &File) -> Option<&'static str> {
    const HEADERS: [(&[u8], &str); 6] = [
        (b"\0GITCRYPT\0", "git-crypt"),
        (b"$ANSIBLE_VAULT;", "Ansible Vault"),
        (b"age-encryption.org/", "age"),
        (b"-----BEGIN AGE ENCRYPTED FILE-----", "age"),
        (b"-----BEGIN PGP MESSAGE-----", "PGP"),
        (b"U2FsdGVkX1", "OpenSSL"),
    ];
    let by_header = HEADERS
        .iter()
        .find(|(header, _)| file.bytes.starts_with(header));
    let is_sops = || file.mentions("ENC[AES256_GCM,") && file.mentions("sops");
    by_header
        .map(|(_, program)| *program)
        .or_else(|| is_sops().then_some("sops"))
}

/// Adds the cause to each diagnostic about a value that is still encrypted.
pub fn explain_encryption(diagnostics: &mut [Diagnostic], sources: &Sources) {
    let mut programs = foldhash::HashMap::default();
    for diagnostic in diagnostics {
        let Some(file) = sources
            .file(diagnostic.span())
            .filter(|file| matches!(file.kind, FileKind::Values | FileKind::Data))
        else {
            continue;
        };
        if let Some(program) = programs
            .entry(file.whole())
            .or_insert_with(|| encrypted_by(&file))
        {
            diagnostic.notes.push(plain!(
                "the engine reads `{}` as it stands, still encrypted with {program}",
                file.name
            ));
            diagnostic.helps = vec![
                "decrypt it first; `exclude` in `.tfguard.toml` keeps `check` away from it".into(),
            ];
            diagnostic.fixes.clear();
        }
    }
}
