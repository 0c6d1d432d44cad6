//! What is known of a text that is partly opaque, such as `"${get_env("BASE")}//app"`.

use super::scope::FileScope;
use crate::lang::syntax::{Expr, ExprKind};
use crate::lang::value::{Type, convert};

/// Stands for an opaque part. No path or argument can hold this character.
const GAP: char = '\0';
const MAX_TEXTS: usize = 16;
const MAX_STEPS: usize = 200;

#[derive(Clone, Debug, PartialEq)]
pub struct PartialText(String);

impl PartialText {
    pub fn opaque() -> PartialText {
        PartialText(GAP.to_string())
    }

    pub fn known(text: &str) -> PartialText {
        PartialText(text.to_owned())
    }

    /// Each text that the expression may give. There are several if it has an opaque condition.
    pub fn all(scope: &FileScope<'_>, expr: &Expr) -> Vec<PartialText> {
        let mut steps_left = MAX_STEPS;
        possible_texts(scope, expr, &mut steps_left)
    }

    /// The text, if all of it is known.
    pub fn text(&self) -> Option<&str> {
        Some(self.0.as_str()).filter(|text| !text.contains(GAP))
    }

    /// All that comes before the first opaque part.
    pub fn start(&self) -> &str {
        self.0.split(GAP).next().unwrap_or_default()
    }

    /// All that comes after the last opaque part.
    pub fn end(&self) -> &str {
        self.0.rsplit(GAP).next().unwrap_or_default()
    }

    /// The text up to the first `mark`, or all of it.
    pub fn before(&self, mark: char) -> PartialText {
        PartialText::known(self.0.split(mark).next().unwrap_or_default())
    }

    pub fn without_prefix(&self, prefix: &str) -> Option<PartialText> {
        self.0.strip_prefix(prefix).map(PartialText::known)
    }
}

fn possible_texts(scope: &FileScope<'_>, expr: &Expr, steps_left: &mut usize) -> Vec<PartialText> {
    let opaque = vec![PartialText::opaque()];
    if *steps_left == 0 {
        return opaque;
    }
    *steps_left -= 1;
    let as_text = convert(&scope.value(expr), &Type::String);
    if let Some(text) = as_text.as_ref().ok().and_then(|value| value.as_str()) {
        return vec![PartialText::known(text)];
    }
    let texts = match (&expr.ungrouped().kind, scope.local_behind(expr)) {
        (_, Some(local)) => possible_texts(scope, local, steps_left),
        (ExprKind::Conditional(parts), _) => {
            let [condition, if_true, if_false] = &**parts;
            let arms = match scope.value(condition).as_bool() {
                Some(true) => vec![if_true],
                Some(false) => vec![if_false],
                None => vec![if_true, if_false],
            };
            let arms = arms.into_iter();
            arms.flat_map(|arm| possible_texts(scope, arm, steps_left))
                .collect()
        }
        (ExprKind::Template(parts), _) => {
            let mut starts = vec![PartialText::known("")];
            for part in parts {
                starts = joined(&starts, &possible_texts(scope, part, steps_left));
                if starts.len() > MAX_TEXTS {
                    break;
                }
            }
            starts
        }
        _ => return opaque,
    };
    if texts.len() > MAX_TEXTS {
        return opaque;
    }
    texts
}

fn joined(starts: &[PartialText], ends: &[PartialText]) -> Vec<PartialText> {
    let mut all = Vec::new();
    for start in starts {
        let with_start = |end: &PartialText| PartialText(format!("{}{}", start.0, end.0));
        all.extend(ends.iter().map(with_start));
    }
    all
}
