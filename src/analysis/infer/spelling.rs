//! Keeps likely misspellings out of object types, where they would look intended.

use super::proposal::NoType;
use crate::base::source::Text;
use crate::base::words;

/// The names to declare. `is_confirmed` tells whether a name that is read is surely right: some input has it, or
/// the module could not work without it.
///
/// A likely typo that nothing reads is left out, so that the `dropped-attribute` warning points at it. If the typo
/// could just as well be in the module's code, there is no type.
pub fn without_misspellings(
    names: Vec<Text>,
    read: &[Text],
    is_confirmed: impl Fn(&Text) -> bool,
) -> Result<Vec<Text>, NoType> {
    let mut kept = Vec::new();
    for name in &names {
        let is_read = read.contains(name);
        let is_rival = |other: &&Text| {
            let is_only_one_read = is_read != read.contains(other);
            *other != name && (is_only_one_read || !are_siblings(name, other))
        };
        let rivals = names.iter().filter(is_rival).map(Text::as_str);
        match words::nearest(name, rivals) {
            None => kept.push(name.clone()),
            Some(_) if !is_read => {}
            Some(_) if is_confirmed(name) => kept.push(name.clone()),
            Some(rival) => {
                return Err(NoType::because(format!(
                    "`{name}` is read but never set, and either it or `{rival}` may be misspelt"
                )));
            }
        }
    }
    Ok(kept)
}

/// Whether two names differ as `zone1` and `zone2` do, or `id` and `ids`.
fn are_siblings(a: &str, b: &str) -> bool {
    let stem = |name: &str| {
        name.trim_end_matches('s')
            .replace(|c: char| c.is_ascii_digit(), "")
    };
    stem(a) == stem(b)
}
