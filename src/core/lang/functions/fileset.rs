//! `fileset`. Each folder is walked once in an evaluation, however many patterns are matched against it.

use super::files::{Listable, STEPS_PER_LOOKUP, split_last};
use super::{Args, CallResult, Host};
use crate::base::world::{EntryKind, Links, Visit, paths};
use crate::lang::value::{Type, Value};
use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// A folder with more entries than this gives an opaque result.
const MAX_ENTRIES: usize = 20_000;

const STEPS_PER_PATTERN: usize = 500;
const STEPS_PER_MATCH: usize = 4;

/// The part of the disk that a pattern can match.
#[derive(PartialEq, Eq, Hash)]
struct Region {
    /// The first argument of `fileset`, to which the names are relative.
    root: PathBuf,
    /// The folders at the start of the pattern that have no wildcard, such as `teams/` in `teams/*.yaml`.
    fixed: String,
    /// How many levels below those the pattern reaches.
    depth: usize,
}

/// The names of the files in a region, or `None` if some could not be listed.
type Listing = Option<Rc<[String]>>;

#[derive(Default)]
pub struct Listings(RefCell<foldhash::HashMap<Region, Listing>>);

pub fn fileset(a: &Args<'_>) -> CallResult {
    let files = &a.host.files;
    let base = paths::clean(Path::new(a.str(0)));
    let whole_pattern = paths::display(Path::new(a.str(1)));
    // The engine joins the two by their text, so each `../` in front of the pattern leads up from the folder.
    let pattern = whole_pattern.trim_start_matches("../");
    let folder = paths::clean(&base.join(&whole_pattern[..whole_pattern.len() - pattern.len()]));
    let is_plain = !a.str(0).contains(['*', '?', '[', '{', '~'])
        && !pattern.starts_with('/')
        && !matches!(pattern, "." | "..");
    let glob = globset::GlobBuilder::new(pattern)
        .literal_separator(true)
        .empty_alternates(true)
        .build();
    let ending = fixed_ending(pattern);
    let can_list = match files.listable {
        _ if files.is_distrusted => false,
        Listable::Nothing => false,
        Listable::AllButArchives => is_ending_of_text(ending),
        Listable::All => true,
    };
    let Some(glob) = glob.ok().filter(|_| is_plain && can_list) else {
        return Ok(Value::OPAQUE);
    };
    let region = Region::of(files.folder.join(&folder), pattern);
    let start = || files.world().absolute(&region.root.join(&region.fixed));
    if files
        .generated
        .is_some_and(|it| it.may_add_to(&start(), ending))
    {
        return Ok(Value::OPAQUE);
    }
    let mut listings = a.host.listings.0.borrow_mut();
    let listing = listings.entry(region);
    let Some(names) = listing.or_insert_with_key(|region| region.list(a.host)) else {
        return Ok(Value::OPAQUE);
    };

    let mut found: Vec<&String> = names.iter().filter(|name| name.ends_with(ending)).collect();
    a.host
        .charge(STEPS_PER_PATTERN + names.len() / 2 + STEPS_PER_MATCH * found.len());
    if !found.is_empty() {
        let glob = glob.compile_matcher();
        found.retain(|name| glob.is_match(name));
    }
    if found.is_empty() && !files.absence_is_final {
        return Ok(Value::OPAQUE);
    }
    let from_base = |name: &String| match folder == base {
        true => Value::string(name.as_str()),
        false => Value::string(paths::display(&paths::relative(&folder.join(name), &base))),
    };
    let found = found.into_iter().map(|name| from_base(name).at(a.origin()));
    Ok(Value::set(Type::String, found.collect()))
}

/// The text with which every match ends: `.yaml` for `*.yaml`, and `a.yaml` for `**/a.yaml`.
fn fixed_ending(pattern: &str) -> &str {
    let after_wildcards = pattern.rsplit(['*', '?', ']', '}', '\\']).next();
    after_wildcards.unwrap_or_default().trim_start_matches('/')
}

/// An archive may have any name, but nobody gives it one of these.
pub(super) fn is_ending_of_text(ending: &str) -> bool {
    const EXTENSIONS: [&str; 7] = ["csv", "json", "tftpl", "tpl", "txt", "yaml", "yml"];
    (ending.rsplit_once('.')).is_some_and(|(_, extension)| EXTENSIONS.contains(&extension))
}

impl Region {
    fn of(root: PathBuf, pattern: &str) -> Region {
        let before_wildcards = pattern.split(['*', '?', '[', '{', '\\']).next();
        let (fixed, _) = split_last(before_wildcards.unwrap_or_default());
        let depth = if pattern.contains("**") {
            usize::MAX
        } else {
            pattern[fixed.len()..].matches('/').count() + 1
        };
        Region {
            root,
            fixed: fixed.to_owned(),
            depth,
        }
    }

    fn list(&self, host: &Host<'_>) -> Listing {
        let world = host.files.world();
        let start = self.root.join(&self.fixed);
        let mut names = Vec::new();
        let mut seen = 0;
        let unread = world.walk(&start, Links::Follow, |entry| {
            if entry.kind == EntryKind::File {
                names.push(paths::display(
                    entry.path.strip_prefix(&self.root).unwrap_or(entry.path),
                ));
            }
            seen += 1;
            match entry.depth {
                _ if seen > MAX_ENTRIES => Visit::Stop,
                depth if depth < self.depth => Visit::Enter,
                _ => Visit::Skip,
            }
        });
        host.charge(STEPS_PER_LOOKUP * (1 + seen));
        let is_whole = seen <= MAX_ENTRIES && (unread.is_empty() || !world.is_folder(&start));
        is_whole.then(|| names.into())
    }
}
