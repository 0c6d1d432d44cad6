//! What is known of a text that is partly opaque, such as `"${get_env("BASE")}//app"`.

use super::scope::FileScope;
use crate::lang::syntax::{Expr, ExprKind};
use crate::lang::value::{Type, convert};

/// Stands for an opaque stretch. No path or argument can hold this character.
const GAP: char = '\0';
const MAX_SPELLINGS: usize = 16;
const MAX_STEPS: usize = 200;

#[derive(Clone, Debug, PartialEq)]
pub struct Spelling(String);

impl Spelling {
    pub fn opaque() -> Spelling {
        Spelling(GAP.to_string())
    }

    pub fn known(text: &str) -> Spelling {
        Spelling(text.to_owned())
    }

    /// Each text that the expression may give. There are several if it has an opaque condition.
    pub fn all(scope: &FileScope<'_>, expr: &Expr) -> Vec<Spelling> {
        let mut steps_left = MAX_STEPS;
        spell(scope, expr, &mut steps_left)
    }

    /// The text, if all of it is known.
    pub fn text(&self) -> Option<&str> {
        Some(self.0.as_str()).filter(|text| !text.contains(GAP))
    }

    /// All that comes before the first opaque stretch.
    pub fn start(&self) -> &str {
        self.0.split(GAP).next().unwrap_or_default()
    }

    /// All that comes after the last opaque stretch.
    pub fn end(&self) -> &str {
        self.0.rsplit(GAP).next().unwrap_or_default()
    }

    /// The text up to the first `mark`, or all of it.
    pub fn before(&self, mark: char) -> Spelling {
        Spelling::known(self.0.split(mark).next().unwrap_or_default())
    }

    pub fn without_prefix(&self, prefix: &str) -> Option<Spelling> {
        self.0.strip_prefix(prefix).map(Spelling::known)
    }
}

fn spell(scope: &FileScope<'_>, expr: &Expr, steps_left: &mut usize) -> Vec<Spelling> {
    let opaque = vec![Spelling::opaque()];
    if *steps_left == 0 {
        return opaque;
    }
    *steps_left -= 1;
    let as_text = convert(&scope.value(expr), &Type::String);
    if let Some(text) = as_text.as_ref().ok().and_then(|value| value.as_str()) {
        return vec![Spelling::known(text)];
    }
    let spellings = match (&expr.ungrouped().kind, scope.local_behind(expr)) {
        (_, Some(local)) => spell(scope, local, steps_left),
        (ExprKind::Conditional(parts), _) => {
            let [condition, if_true, if_false] = &**parts;
            let arms = match scope.value(condition).as_bool() {
                Some(true) => vec![if_true],
                Some(false) => vec![if_false],
                None => vec![if_true, if_false],
            };
            let arms = arms.into_iter();
            arms.flat_map(|arm| spell(scope, arm, steps_left)).collect()
        }
        (ExprKind::Template(parts), _) => {
            let mut starts = vec![Spelling::known("")];
            for part in parts {
                starts = joined(&starts, &spell(scope, part, steps_left));
                if starts.len() > MAX_SPELLINGS {
                    break;
                }
            }
            starts
        }
        _ => return opaque,
    };
    if spellings.len() > MAX_SPELLINGS {
        return opaque;
    }
    spellings
}

fn joined(starts: &[Spelling], ends: &[Spelling]) -> Vec<Spelling> {
    let mut all = Vec::new();
    for start in starts {
        let with_start = |end: &Spelling| Spelling(format!("{}{}", start.0, end.0));
        all.extend(ends.iter().map(with_start));
    }
    all
}
