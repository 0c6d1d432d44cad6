//! Writes a draft's files to disk, and says which had to be left alone.

use super::output;
use crate::commands::edit::{ChangedFile, Draft};

/// The files that were written. One that cannot be written does not stop the others.
pub fn write<'d>(draft: &'d Draft<'_>) -> Vec<&'d ChangedFile> {
    let mut files = draft.changed_files();
    files.retain(|file| {
        let written = file.write();
        if let Err(error) = &written {
            output::complain(&format!("`{}` was not edited: {error}", file.before.name));
        }
        written.is_ok()
    });
    files
}
