//! Adds the related places to a diagnostic: the other supplied causes, the route, and the workspace.
//!
//! For `name = var.legacy ? local.old : "${var.team}-${var.app}"`, with `var.team` as the place to edit, the
//! labels are `var.app` ("takes part too") and `var.legacy` ("chooses it"). `local.old` is not among them.

use super::Blame;
use super::editability::Form;
use super::failure_trace::{FailureTrace, is_empty, is_written};
use super::place::Place;
use crate::analysis::trace::{Cause, CauseKind, Hop, HopKind, Influence};
use crate::base::source::{FileKind, Span};
use crate::lang::diagnostic::{Diagnostic, Label, plain, say};
use crate::lang::expr::Failure;
use crate::lang::functions::Fault;
use crate::lang::value::{Origin, Type};
use crate::plan::instances::{Instance, Site};

/// How many causes beside the place to edit get a label. The rest are counted.
const MAX_OTHER_CAUSES: usize = 6;

const LOOKED_UP: &str = "it is looked up in this";

impl<'e> Blame<'e> {
    pub(super) fn add_labels(
        &self,
        mut diagnostic: Diagnostic,
        place: &Place<'_>,
        trace: &FailureTrace<'e>,
        site: &Site<'_>,
    ) -> Diagnostic {
        let failure = &trace.failure;
        if !matches!(place, Place::Shape(_) | Place::Mark(_)) {
            diagnostic = self.add_other_causes(diagnostic, trace);
        }
        let mut route = Vec::new();
        for hop in place.trail(trace).iter().flat_map(|trail| trail.route()) {
            self.add_hop(hop, failure, &mut route);
        }
        if let Some((instance, id)) = site.boundary {
            let instance = &self.evaluation.instances[instance];
            let variable = &self.evaluation.module(instance).variables[id];
            let call = self.evaluation.setup.tree.call_of(instance.node);
            let argument = call.and_then(|call| call.argument(&variable.name));
            route.extend(argument.and_then(|argument| self.passed(instance, argument.value.span)));
            route.push(Label::minor(variable.header, "declared here"));
            // The caller labels the type that refuses the value.
            route.retain(|label| label.span != failure.at);
        }
        let diagnostic = diagnostic
            .with_labels(route)
            .with_labels(self.insertion(failure.culprit.origin));
        self.name_the_workspace(diagnostic, failure)
    }

    fn add_hop(&self, hop: &Hop, failure: &Failure, route: &mut Vec<Label>) {
        let instance = &self.evaluation.instances[hop.instance];
        let module = self.evaluation.module(instance);
        let call = self.evaluation.setup.tree.call_of(instance.node);
        let label = match &hop.kind {
            HopKind::Variable(id, _) => {
                let variable = &module.variables[*id];
                if call.is_none() && variable.constraint.ty == Type::Any {
                    let remark = match variable.has_type() {
                        true => "`any` lets it through unchecked",
                        false => "has no type, so any kind of value gets in",
                    };
                    let type_would_help = hop.is_direct && is_about_type(failure);
                    route.push(Label {
                        is_minor: !type_would_help,
                        ..Label::new(variable.constraint.span, remark)
                    });
                }
                Some(Label::minor(hop.span, "declared here"))
            }
            HopKind::Argument(_) => self.passed(instance, hop.span),
            HopKind::Local(id) => Some(Label::new(
                hop.span,
                plain!("through `local.{}`", module.locals[*id].name),
            )),
            HopKind::Output(..) => call.map(|call| {
                Label::new(hop.span, plain!("returned by `module.{}` here", call.name))
            }),
            HopKind::Instances(address) => Some(Label::new(
                hop.span,
                plain!("decides the instances of `{address}`"),
            )),
            HopKind::Attribute(address) => {
                Some(Label::new(hop.span, plain!("through `{address}`")))
            }
            HopKind::Entry => Some(Label::minor(hop.span, "put under this key")),
            HopKind::Decoding => Some(Label::minor(hop.span, "read here")),
            HopKind::Brackets(_) | HopKind::Sensitive | HopKind::Nonsensitive => None,
        };
        route.extend(label);
    }

    fn passed(&self, child: &Instance, argument: Span) -> Option<Label> {
        let call = self.evaluation.setup.tree.call_of(child.node)?;
        Some(Label::new(
            argument,
            plain!("passed to `module.{}` here", call.name),
        ))
    }

    /// Labels each supplied value that goes into the culprit or conflicts with it, and each switch that chose it.
    fn add_other_causes(&self, mut diagnostic: Diagnostic, trace: &FailureTrace<'e>) -> Diagnostic {
        let failure = &trace.failure;
        if !failure.calls.is_empty() {
            return diagnostic;
        }
        let of_culprit = trace.culprit.causes.iter();
        let of_culprit =
            of_culprit.filter_map(|cause| Some((cause, self.part_in_culprit(cause, trace)?)));
        let of_others = trace.other_operands.iter().filter(|cause| {
            cause.trail.influence == Influence::Value && self.editability(cause).is_supplied()
        });
        let conflict = match failure.fault {
            Fault::MissingKey { .. } if failure.culprit.is_collection() => {
                "decides what is looked up"
            }
            Fault::MissingKey { .. } => LOOKED_UP,
            _ => "takes part too",
        };
        let (mut shown, mut left_out) = (0, foldhash::HashSet::default());
        for (cause, part) in of_culprit.chain(of_others.map(|cause| (cause, conflict))) {
            let overlaps = |label: &Label| label.span.overlaps(cause.span());
            if !is_written(cause)
                || cause.trail.is_secret
                || diagnostic.labels().filter(|it| !it.is_minor).any(overlaps)
            {
                continue;
            }
            if shown == MAX_OTHER_CAUSES {
                left_out.insert(cause.span());
                continue;
            }
            shown += 1;
            diagnostic
                .related
                .retain(|label| label.span != cause.span());
            let remark = match part {
                LOOKED_UP => part.into(),
                _ => say!("{} {}", self.cause_name(cause), part),
            };
            diagnostic = diagnostic.with_label(Label {
                is_unquoted: self.is_guarded(cause),
                ..Label::new(cause.span(), remark)
            });
        }
        match left_out.len() {
            0 => diagnostic,
            count => diagnostic.note(plain!(
                "{count} more inputs take part; `tfguard why` lists them all"
            )),
        }
    }

    /// How a cause takes part, unless that is not worth a label.
    fn part_in_culprit(&self, cause: &Cause, trace: &FailureTrace<'e>) -> Option<&'static str> {
        let editability = self.editability(cause);
        let is_root_default = editability.form == Form::Default && editability.depth.0 == 0;
        let (culprit, trail) = (&trace.failure.culprit, &cause.trail);
        // The many inputs that fill a collection say little about its shape.
        let is_one_value = !culprit.is_collection() || is_empty(culprit);
        match trail.influence {
            _ if cause.kind == CauseKind::Absent => None,
            Influence::Value
                if editability.is_supplied()
                    || (is_root_default && is_empty(culprit) && is_empty(&cause.value)) =>
            {
                is_one_value.then_some("takes part too")
            }
            Influence::Condition
                if editability.is_supplied()
                    || (is_root_default
                        && trail.selects_directly
                        && cause.value.as_bool().is_some()) =>
            {
                (is_one_value || trail.selects_directly).then_some("chooses it")
            }
            // A key explains how the user's input led to a value that the module has built in.
            Influence::Key if editability.is_supplied() && cause.kind != CauseKind::Key => {
                let is_built_in = trace
                    .origin_cause()
                    .is_none_or(|origin| !self.editability(origin).is_supplied());
                (is_built_in
                    && is_one_value
                    && trail.selects_directly
                    && !cause.value.is_collection())
                .then_some("picks it")
            }
            _ => None,
        }
    }

    /// Of the environment, a flag or a data file, only the value at fault is ever quoted.
    fn is_guarded(&self, cause: &Cause) -> bool {
        let file = self.evaluation.setup.sources.file(cause.span());
        let is_plain_file =
            file.is_some_and(|file| file.kind == FileKind::Values || file.name.ends_with(".tf"));
        !is_plain_file && cause.value.as_bool().is_none()
    }

    /// Where a template put the value into the text that was then decoded.
    fn insertion(&self, origin: Origin) -> Option<Label> {
        let decodings = self.evaluation.events.expressions.decodings.iter();
        let mut insertions = decodings.flat_map(|decoding| &decoding.insertions);
        let (_, at) = insertions.find(|(written, _)| *written == origin.span)?;
        Some(Label::new(*at, "put into the template here"))
    }

    fn name_the_workspace(&self, diagnostic: Diagnostic, failure: &Failure) -> Diagnostic {
        let key = match &failure.fault {
            Fault::MissingKey { key, .. } => key,
            _ => &failure.culprit,
        };
        let reads = &self.evaluation.events.workspace_reads;
        let is_read_in = |span: Span| reads.iter().any(|read| span.contains(*read));
        // A template that reads the workspace is its own origin.
        let is_cause =
            is_read_in(failure.subject) || (!key.is_collection() && is_read_in(key.origin.span));
        match self.evaluation.setup.workspace.filter(|_| is_cause) {
            Some(name) => diagnostic
                .note(plain!("`terraform.workspace` is `{name}`"))
                .help_if((!self.evaluation.setup.is_partial).then_some("if that is not the one you mean, choose another with `workspace select`, or `TF_WORKSPACE`")),
            None => diagnostic,
        }
    }
}

/// Whether a `type` on a variable could have stopped the value.
fn is_about_type(failure: &Failure) -> bool {
    match failure.fault {
        Fault::Mismatch(_) | Fault::Arms { .. } | Fault::Clash { .. } => true,
        Fault::MissingKey { .. } => failure.culprit.is_collection(),
        _ => failure.is_about_kind(),
    }
}
