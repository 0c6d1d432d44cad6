//! `file:` URIs, and the paths that they stand for.

use crate::base::world::paths;
use lsp_types::Uri;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use std::path::{Path, PathBuf};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b':')
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// `None` for what is no file on this machine, such as a new buffer or one side of a diff.
pub fn to_path(uri: &Uri) -> Option<PathBuf> {
    let rest = uri.as_str().strip_prefix("file:")?;
    let rest = rest.strip_prefix("//localhost").unwrap_or(rest);
    let rest = percent_decode_str(rest).decode_utf8().ok()?;
    let path = match rest.strip_prefix("//") {
        Some(local) if local.starts_with('/') => local,
        // Only Windows has paths that name a host.
        Some(_) if !cfg!(windows) => return None,
        _ => &rest,
    };
    let has_drive = cfg!(windows) && path.as_bytes().get(2) == Some(&b':');
    let path = Path::new(if has_drive { &path[1..] } else { path });
    path.is_absolute().then(|| paths::clean(path))
}

pub fn of_path(path: &Path) -> Option<Uri> {
    let text = path.to_str()?.replace(std::path::MAIN_SEPARATOR, "/");
    // Windows spells a resolved path with a prefix that editors do not know.
    let text = text.replace("//?/UNC/", "//").replace("//?/", "");
    let start = match text.as_bytes() {
        [b'/', b'/', ..] => "file:",
        [b'/', ..] => "file://",
        _ => "file:///",
    };
    let encoded = utf8_percent_encode(&text, ESCAPED);
    format!("{start}{encoded}").parse().ok()
}
