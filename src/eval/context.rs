//! What all evaluations of one pre-flight share: the budget of work, and a record of what happened.

use crate::diagnostic::Diagnostic;
use crate::flavor::Flavor;
use crate::functions::{Files, Host};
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

/// A template that a call rendered.
pub struct Rendering {
    pub call: Span,
    pub template: Arc<File>,
    /// The path that was given to `templatefile`, or the text that was given to `templatestring`.
    pub source: Value,
}

/// What happened inside expressions, apart from failures.
#[derive(Default)]
pub struct Events {
    pub comparisons: Vec<Comparison>,
    pub renderings: Vec<Rendering>,
    /// Each limit that was reached, with the first place.
    limits: Vec<(Limit, Span)>,
}

impl Events {
    /// A warning for each limit that was reached.
    pub fn limit_warnings(&self) -> impl Iterator<Item = Diagnostic> {
        let limits = self.limits.iter();
        limits.map(|&(limit, span)| Diagnostic::past_limit("this part", limit, span))
    }
}

pub(super) type Template = Rc<Result<Expr, Box<SyntaxError>>>;

pub struct Context<'a> {
    pub sources: &'a Sources,
    pub host: Host<'a>,
    steps_left: Cell<usize>,
    depth: Cell<usize>,
    pub(super) events: RefCell<Events>,
    /// Each template is parsed once. The key is its file's span.
    pub(super) templates: RefCell<foldhash::HashMap<Span, Template>>,
    /// The texts that `templatestring` was given.
    pub(super) template_texts: RefCell<foldhash::HashMap<crate::source::Text, Arc<File>>>,
    /// The calls and templates that `events` has a rendering for.
    pub(super) rendered: RefCell<foldhash::HashSet<(Span, Span)>>,
}

impl<'a> Context<'a> {
    pub fn new(sources: &'a Sources, host: Host<'a>) -> Self {
        Context {
            sources,
            host,
            steps_left: Cell::new(Limit::Steps.max()),
            depth: Cell::new(0),
            events: RefCell::default(),
            templates: RefCell::default(),
            template_texts: RefCell::default(),
            rendered: RefCell::default(),
        }
    }

    /// For expressions that may call no function.
    pub fn for_constants(sources: &'a Sources) -> Self {
        let files = Files {
            sources,
            folder: Default::default(),
            is_here: false,
            absence_is_final: false,
            is_checkout: false,
        };
        Context::new(sources, Host::new(Flavor::OpenTofu, files, Vec::new()))
    }

    pub fn take_events(&self) -> Events {
        self.events.take()
    }

    pub fn reached(&self, limit: Limit, span: Span) {
        let limits = &mut self.events.borrow_mut().limits;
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
