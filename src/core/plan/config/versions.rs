//! Version constraints, such as `~> 2.1` or `>= 2, < 3`, of modules and providers.

/// The parts of a release's number. `None` for a pre-release, or for anything that is no version.
fn numbers(version: &str) -> Option<Vec<u64>> {
    let parts = version.trim().trim_start_matches('v').split('.');
    parts.map(|part| part.parse().ok()).collect()
}

/// Splits `>= 2.1` into its operator and its numbers.
fn comparison(text: &str) -> Option<(&str, Vec<u64>)> {
    let (operator, version) = text.split_at(text.find(|c: char| c.is_ascii_alphanumeric())?);
    Some((operator.trim(), numbers(version)?))
}

/// Whether a version meets a constraint. `None` if either is not understood.
pub fn satisfies(version: &str, constraint: &str) -> Option<bool> {
    if constraint.trim_start_matches(['=', ' ']) == version {
        return Some(true);
    }
    let installed = numbers(version)?;
    constraint.split(',').try_fold(true, |so_far, part| {
        let (operator, mut wanted) = comparison(part)?;
        let fixed = wanted.len().saturating_sub(1).max(1);
        wanted.resize(installed.len(), 0);
        let holds = match operator {
            "" | "=" => installed == wanted,
            "!=" => installed != wanted,
            ">" => installed > wanted,
            ">=" => installed >= wanted,
            "<" => installed < wanted,
            "<=" => installed <= wanted,
            "~>" => installed >= wanted && installed.get(..fixed) == wanted.get(..fixed),
            _ => return None,
        };
        Some(so_far && holds)
    })
}

/// The one version that a constraint allows, spelt in full: `1.2.0` for `= v1.2`. `None` for a range.
pub fn exact_version(constraint: &str) -> Option<String> {
    let text = constraint.trim().trim_start_matches(['=', ' ']);
    let (number, suffix) = text.split_at(text.find(['-', '+']).unwrap_or(text.len()));
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-+.".contains(c);
    let parts = numbers(number).filter(|parts| parts.len() <= 3 && suffix.chars().all(is_plain))?;
    let part = |index: usize| parts.get(index).copied().unwrap_or(0);
    Some(format!("{}.{}.{}{suffix}", part(0), part(1), part(2)))
}

/// Whether a text holds three numbers joined by dots, as `v1.2.0` and `vpc-1.2.0.zip` do.
pub fn names_a_release(text: &str) -> bool {
    let mut runs = text.split(|c: char| !c.is_ascii_digit() && c != '.');
    runs.any(|run| numbers(run.trim_matches('.')).is_some_and(|parts| parts.len() == 3))
}

/// The lowest version that is too new for a constraint: 3.0.0 for `~> 2.1`. A constraint with no such limit, or an
/// empty one, gives the highest value. `None` if the constraint has a gap, or is not understood.
pub fn upper_bound(constraint: &str) -> Option<[u64; 3]> {
    let mut parts = constraint.split(',').filter(|it| !it.trim().is_empty());
    parts.try_fold([u64::MAX; 3], |lowest, part| {
        let (operator, numbers) = comparison(part)?;
        let [major, minor, patch] = [0, 1, 2].map(|at| numbers.get(at).copied().unwrap_or(0));
        let bound = match (operator, numbers.len()) {
            (">" | ">=", _) => lowest,
            ("<", _) => [major, minor, patch],
            ("" | "=" | "<=", _) => [major, minor, patch.checked_add(1)?],
            ("~>", 2) => [major.checked_add(1)?, 0, 0],
            ("~>", 3) => [major, minor.checked_add(1)?, 0],
            _ => return None,
        };
        Some(lowest.min(bound))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_constraints() {
        let cases = [
            ("~> 2.1", true),
            ("~> 2.1.0", false),
            (">= 2, < 3", true),
            ("2.3.0", true),
            ("= 2.3.1", false),
            ("!= 2.3", false),
        ];
        for (constraint, fits) in cases {
            assert_eq!(satisfies("2.3.0", constraint), Some(fits), "{constraint}");
        }
    }

    #[test]
    fn only_one_version_is_exact() {
        for (constraint, exact) in [
            ("1.2.0", Some("1.2.0")),
            ("= v1.2", Some("1.2.0")),
            ("1.2.0-rc1", Some("1.2.0-rc1")),
            ("~> 1.2.0", None),
            ("1.2.0-rc1, < 2", None),
            ("", None),
        ] {
            assert_eq!(exact_version(constraint).as_deref(), exact, "{constraint}");
        }
    }

    #[test]
    fn the_upper_bound_is_the_first_version_that_is_too_new() {
        for (constraint, bound) in [
            ("~> 2.1", Some([3, 0, 0])),
            ("~> 2.1.4, >= 2", Some([2, 2, 0])),
            ("<= 2.1, < 3", Some([2, 1, 1])),
            (">= 2", Some([u64::MAX; 3])),
            ("!= 2.1.0", None),
        ] {
            assert_eq!(upper_bound(constraint), bound, "{constraint}");
        }
    }
}
