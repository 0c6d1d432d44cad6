use crate::diagnostic::Diagnostic;
use crate::functions::{Files, Flavor, Host};
use crate::source::{File, Limit, Sources, Span};
use crate::syntax::{Expr, SyntaxError};
use crate::value::Value;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

/// An `==` or `!=` whose sides differ only in type.
pub struct Comparison {
    pub at: Span,
    pub supplied: Value,
    pub other: Value,
}

pub(super) type Template = Rc<Result<Expr, Box<SyntaxError>>>;

/// What all evaluations of one pre-flight share.
pub struct Context<'a> {
    pub sources: &'a Sources,
    pub host: Host,
    steps_left: Cell<usize>,
    depth: Cell<usize>,
    /// Each limit that was reached, with the first place.
    limits: RefCell<Vec<(Limit, Span)>>,
    pub comparisons: RefCell<Vec<Comparison>>,
    pub(super) templates: RefCell<foldhash::HashMap<String, (Arc<File>, Template)>>,
}

impl<'a> Context<'a> {
    pub fn new(sources: &'a Sources, host: Host) -> Self {
        Context {
            sources,
            host,
            steps_left: Cell::new(Limit::Steps.max()),
            depth: Cell::new(0),
            limits: RefCell::default(),
            comparisons: RefCell::default(),
            templates: RefCell::default(),
        }
    }

    /// For expressions that may call no function.
    pub fn for_constants(sources: &'a Sources) -> Self {
        let files = Files {
            folder: Default::default(),
            is_here: false,
            absence_is_final: false,
        };
        Context::new(sources, Host::new(Flavor::OpenTofu, files, Vec::new()))
    }

    /// A warning for each limit that was reached.
    pub fn limit_warnings(&self) -> Vec<Diagnostic> {
        self.limits
            .take()
            .into_iter()
            .map(|(limit, span)| Diagnostic::past_limit("this part", limit, span))
            .collect()
    }

    pub fn reached(&self, limit: Limit, span: Span) {
        let mut limits = self.limits.borrow_mut();
        if limits.iter().all(|(known, _)| *known != limit) {
            limits.push((limit, span));
        }
    }

    /// Takes steps from the budget, and tells whether there were enough.
    pub fn spend(&self, steps: usize, span: Span) -> bool {
        let left = self.steps_left.get().checked_sub(steps);
        self.steps_left.set(left.unwrap_or(0));
        if left.is_none() {
            self.reached(Limit::Steps, span);
        }
        left.is_some()
    }

    /// Starts one step, one level deeper. If that is allowed, [`Self::leave`] must follow.
    pub(super) fn enter(&self, span: Span) -> bool {
        if self.depth.get() >= Limit::Depth.max() {
            self.reached(Limit::Depth, span);
            return false;
        }
        let allowed = self.spend(1, span);
        self.depth.set(self.depth.get() + usize::from(allowed));
        allowed
    }

    pub(super) fn leave(&self) {
        self.depth.set(self.depth.get() - 1);
    }
}
