//! Blames each failure, and finds the reasons why it may be no proof.
//!
//! Where some input may yet change, a failure is certain only if it remains with that input opaque. That takes a
//! second evaluation, which a run with no failure never pays for.

use super::Prepared;
use crate::analysis::blame::Blame;
use crate::base::source::Span;
use crate::lang::diagnostic::{Diagnostic, Doubt};
use crate::plan::config::Writes;
use crate::plan::instances::{Block, Evaluation, Goal, Setup, evaluate};
use foldhash::HashSet;
use std::cell::LazyCell;

/// The places that still fail once something is opaque, and the doubt about the others.
struct Certain {
    places: HashSet<Span>,
    otherwise: Doubt,
}

pub fn blame_with_doubts(prepared: &Prepared<'_>, evaluation: &Evaluation<'_>) -> Vec<Diagnostic> {
    let certainties = LazyCell::new(|| {
        [
            with_other_inputs(prepared),
            with_other_files(prepared, evaluation),
        ]
    });
    let tolerates_outputs = LazyCell::new(|| {
        !evaluation.setup.is_partial
            && prepared
                .loader
                .world()
                .setting("TF_WARN_OUTPUT_ERRORS")
                .is_some()
    });
    let with_doubts = |mut told: Diagnostic, place: Span, block: Block| {
        match block {
            Block::Provider => told = told.doubted(Doubt::UnusedProvider),
            Block::Output if *tolerates_outputs => told = told.doubted(Doubt::ToleratedOutput),
            Block::Output | Block::Other => {}
        }
        let uncertain = certainties
            .iter()
            .flatten()
            .filter(|certain| !certain.places.contains(&place));
        uncertain.fold(told, |told, certain| told.doubted(certain.otherwise))
    };

    let blame = Blame::new(evaluation);
    let mut diagnostics = Vec::new();
    for mistake in &evaluation.failures.mistakes {
        diagnostics.push(with_doubts(
            blame.mistake(mistake),
            mistake.culprit_span(),
            mistake.site.block,
        ));
    }
    for &problem in &evaluation.events.latent_problems {
        diagnostics.push(with_doubts(problem.clone(), problem.span(), Block::Other));
    }
    for &output in &evaluation.events.exposures {
        let told = blame.exposure(output);
        let header = told.span();
        diagnostics.push(with_doubts(told, header, Block::Output));
    }
    diagnostics
}

/// With partial inputs, defaults and placeholders may be replaced.
fn with_other_inputs(prepared: &Prepared<'_>) -> Option<Certain> {
    if !prepared.setup().is_partial {
        return None;
    }
    let evaluation = evaluate(prepared.setup(), Goal::Everything, |id| {
        prepared.may_change(id)
    });
    Some(Certain {
        places: failing_places(&evaluation),
        otherwise: Doubt::OtherInputs,
    })
}

/// What is on disk now may be left from an earlier run of a command that the plan runs again.
fn with_other_files(prepared: &Prepared<'_>, first: &Evaluation<'_>) -> Option<Certain> {
    let by_the_module =
        (prepared.tree.writes() == Writes::Anything).then_some(Doubt::RewrittenFile);
    let otherwise = by_the_module.or(prepared.job.rewritten_files)?;
    let setup = Setup {
        distrusts_files: true,
        ..prepared.setup()
    };
    let evaluation = evaluate(setup, Goal::Everything, |id| first.opaque_variables[id]);
    Some(Certain {
        places: failing_places(&evaluation),
        otherwise,
    })
}

fn failing_places(evaluation: &Evaluation<'_>) -> HashSet<Span> {
    let outputs = &evaluation.setup.tree.root().outputs;
    let mut places = evaluation.failures.culprits();
    places.extend(
        evaluation
            .events
            .latent_problems
            .iter()
            .map(|problem| problem.span()),
    );
    places.extend(
        evaluation
            .events
            .exposures
            .iter()
            .map(|&output| outputs[output].header),
    );
    places
}
