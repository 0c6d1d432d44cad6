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
use crate::lang::syntax::Expr;
use crate::lang::value::PathStep;
use crate::plan::config::Resource;

#[derive(Default)]
pub struct Lifecycle {
    /// The empty path stands for `all`.
    ignored: Vec<Vec<String>>,
    pub prevents_destroy: bool,
    /// With `destroy = false`, an instance that goes is only forgotten.
    pub forgets: bool,
}

impl Lifecycle {
    pub fn read(resource: &Resource, evaluate: impl Fn(&Expr) -> Symbolic) -> Lifecycle {
        let flag = |name| as_bool(&evaluate(resource.lifecycle.get(name)?));
        Lifecycle {
            ignored: resource.ignored.iter().flatten().cloned().collect(),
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
