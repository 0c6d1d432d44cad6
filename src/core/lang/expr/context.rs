//! What all evaluations of one pre-flight share: the budget of work, and a record of what happened.

use super::call_cache::CallCache;
use super::data::DecodingKey;
use super::{Events, KeyTracker};
use crate::base::flavor::{Feature, Flavor};
use crate::base::source::{File, Limit, Sources, Span, Text};
use crate::lang::functions::{Fault, Files, Host, Listable};
use crate::lang::syntax::{Expr, SyntaxError};
use crate::lang::value::Value;
use std::cell::{Cell, RefCell};
use std::sync::Arc;

pub(super) type Template = Arc<Result<Expr, Box<SyntaxError>>>;

/// How a text came out of a template file.
#[derive(Clone)]
pub(super) struct Rendered {
    pub file: Arc<File>,
    pub template: Template,
    pub given: Value,
}

/// A decoded value, or the place in the file that is refused, and why.
pub(super) type DecodingOutcome = Result<Value, Box<(Value, Fault)>>;

pub struct Context<'a> {
    pub sources: &'a Sources,
    pub host: Host<'a>,
    steps_left: Cell<usize>,
    depth: Cell<usize>,
    pub(super) events: RefCell<Events>,

    /// The texts that `templatestring` was given.
    pub(super) template_texts: RefCell<foldhash::HashMap<Text, Arc<File>>>,
    /// By the text that each gave, in case it is decoded later.
    pub(super) rendered_texts: RefCell<foldhash::HashMap<Text, Rendered>>,
    pub(super) decoded: RefCell<foldhash::HashMap<DecodingKey, DecodingOutcome>>,
    /// For each data file, where the last part of it that was decoded ends.
    pub(super) decoded_up_to: RefCell<foldhash::HashMap<Span, usize>>,
    /// By address, the tuples that a conditional gave in place of an opaque arm, which may have made them sets.
    possible_sets: RefCell<foldhash::HashMap<usize, Value>>,
    pub(super) call_cache: RefCell<CallCache>,
    pub key_tracker: Option<RefCell<KeyTracker>>,
    /// The calls and templates that `events` has a rendering for.
    pub(super) rendered: RefCell<foldhash::HashSet<(Span, Span)>>,
}

/// All that a context has gathered, from which other evaluations of the same inputs can go on.
pub struct SavedContext {
    steps_left: usize,
    pub has_assumed: bool,
    events: Events,
    template_texts: foldhash::HashMap<Text, Arc<File>>,
    rendered_texts: foldhash::HashMap<Text, Rendered>,
    possible_sets: foldhash::HashMap<usize, Value>,
}

impl<'a> Context<'a> {
    pub fn new(sources: &'a Sources, host: Host<'a>) -> Self {
        Context {
            sources,
            host,
            steps_left: Cell::new(Limit::Steps.max()),
            depth: Cell::new(0),
            events: RefCell::default(),

            template_texts: RefCell::default(),
            rendered: RefCell::default(),
            rendered_texts: RefCell::default(),
            decoded: RefCell::default(),
            decoded_up_to: RefCell::default(),
            possible_sets: RefCell::default(),
            call_cache: RefCell::default(),
            key_tracker: None,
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
            listable: Listable::Nothing,
            is_distrusted: false,
            is_in_folder: false,
            generated: None,
        };
        Context::new(sources, Host::new(Flavor::OpenTofu, files, Vec::new()))
    }

    pub fn take_events(&self) -> Events {
        let mut events = self.events.take();
        events.file_reads = self.host.file_reads.take();
        events
    }

    pub fn save(&self) -> SavedContext {
        SavedContext {
            steps_left: self.steps_left.get(),
            has_assumed: self.host.has_assumed(),
            events: self.take_events(),
            template_texts: self.template_texts.take(),
            rendered_texts: self.rendered_texts.take(),
            possible_sets: self.possible_sets.take(),
        }
    }

    /// For a context that has evaluated nothing yet.
    pub fn restore(&self, saved: &SavedContext) {
        self.steps_left.set(saved.steps_left);
        if saved.has_assumed {
            self.host.assume();
        }
        self.events.replace(saved.events.clone());
        self.host
            .file_reads
            .replace(saved.events.file_reads.clone());
        self.template_texts.replace(saved.template_texts.clone());
        self.rendered_texts.replace(saved.rendered_texts.clone());
        self.possible_sets.replace(saved.possible_sets.clone());
    }

    pub(super) fn note_possible_set(&self, tuple: &Value) {
        self.possible_sets
            .borrow_mut()
            .insert(tuple.address(), tuple.clone());
    }

    /// Whether a tuple may be a set in the engine, as the `[]` of `false ? local.opaque_set : []` is.
    pub fn may_be_a_set(&self, tuple: &Value) -> bool {
        self.possible_sets.borrow().contains_key(&tuple.address())
    }

    pub fn tracks_keys(&self) -> bool {
        self.key_tracker.is_some()
    }

    /// Tells the watch something, if there is one.
    pub fn track(&self, work: impl FnOnce(&mut KeyTracker)) {
        if let Some(tracker) = &self.key_tracker {
            work(&mut tracker.borrow_mut());
        }
    }

    #[cold]
    pub fn reached(&self, limit: Limit, span: Span) {
        self.events.borrow_mut().reached(limit, span);
    }

    /// Notes that a feature is used here, and tells whether the engine has it.
    pub(super) fn has(&self, feature: Feature, at: Span) -> bool {
        self.events.borrow_mut().used(feature, at);
        !self.host.lacks.contains(&feature)
    }

    /// Takes steps from the budget, and tells whether there were enough.
    #[inline]
    pub fn spend(&self, steps: usize, span: Span) -> bool {
        let left = self.steps_left.get().checked_sub(steps);
        self.steps_left.set(left.unwrap_or(0));
        if left.is_none() {
            self.reached(Limit::Steps, span);
        }
        left.is_some()
    }

    /// Starts one step, one level deeper. If that is allowed, [`Self::leave`] must follow.
    #[inline]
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
