//! What a resource's `lifecycle` block says about changes to it.
//!
//! ```hcl
//! lifecycle {
//!   ignore_changes  = [ami, tags["owner"]]
//!   prevent_destroy = true
//! }
//! ```

use super::Symbolic;
use super::expressions::as_bool;
use crate::analysis::trace::key_of;
use crate::lang::syntax::{Body, Expr, ExprKind, StepKind, parse_expression};
use crate::lang::value::{PathStep, Value, print};
use std::borrow::Cow;

#[derive(Default)]
pub struct Lifecycle {
    /// The empty path stands for `all`.
    ignored: Vec<Vec<String>>,
    pub prevents_destroy: bool,
    /// With `destroy = false`, an instance that goes is only forgotten.
    pub forgets: bool,
}

/// JSON, and old configurations, write a reference as a string.
pub fn as_reference(expr: &Expr) -> Cow<'_, Expr> {
    let parsed =
        (expr.as_text()).and_then(|it| parse_expression(it.as_bytes(), expr.span.part(1..1)).ok());
    parsed.map_or(Cow::Borrowed(expr), Cow::Owned)
}

impl Lifecycle {
    pub fn read(body: &Body, evaluate: impl Fn(&Expr) -> Symbolic) -> Lifecycle {
        let flag = |name| as_bool(&evaluate(body.get(name)?));
        let ignored = match body.get("ignore_changes").map(|it| &it.kind) {
            None => Vec::new(),
            Some(ExprKind::Tuple(paths)) => paths.iter().filter_map(ignored_path).collect(),
            Some(_) => vec![Vec::new()],
        };
        Lifecycle {
            ignored,
            prevents_destroy: flag("prevent_destroy") == Some(true),
            forgets: flag("destroy") == Some(false),
        }
    }

    pub fn ignores(&self, path: &[PathStep]) -> bool {
        self.ignored.iter().any(|ignored| {
            ignored.len() <= path.len() && ignored.iter().zip(path).all(|(a, b)| *a == key_of(b))
        })
    }
}

fn ignored_path(expr: &Expr) -> Option<Vec<String>> {
    if expr.as_text().is_some_and(|text| text == "*") {
        return Some(Vec::new());
    }
    let ExprKind::Reference(root, steps) = &as_reference(expr).kind else {
        return None;
    };
    let steps = steps.iter().map(|step| match (&step.kind, step.name()) {
        (_, Some(name)) => Some(name.to_string()),
        (StepKind::Index(key), _) if let ExprKind::Literal(index) = &key.kind => {
            Some(print::brief(&Value::from(index.clone())))
        }
        _ => None,
    });
    [Some(root.to_string())].into_iter().chain(steps).collect()
}
