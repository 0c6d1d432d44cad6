//! Blames each failure, and finds the reasons why it may be no proof.
//!
//! A job is evaluated with all that is likely: its defaults, the files as they are, and the likely values of what is
//! opaque. A failure is certain only if it remains once each of those is opaque. That takes another evaluation, which
//! a run with no failure never pays for.

use super::Prepared;
use crate::analysis::blame::Blame;
use crate::base::ids::Id;
use crate::base::source::Span;
use crate::lang::diagnostic::{Diagnostic, Doubt};
use crate::plan::config::{Variable, Writes};
use crate::plan::instances::{Block, Evaluation, Goal, Setup, evaluate};
use foldhash::HashSet;
use std::cell::LazyCell;

/// The places that still fail once something is opaque, and the doubt about the others.
struct Certain {
    places: HashSet<Span>,
    otherwise: Doubt,
}

/// Where the failures are that remain without likely values. `None` if all of them do.
#[derive(Default)]
pub struct Proved(Option<HashSet<Span>>);

/// Evaluates everything with likely values. If that uses one and then fails, it evaluates again without them.
pub fn evaluate_with_likely_values<'a>(
    setup: Setup<'a>,
    is_opaque: impl Fn(Id<Variable>) -> bool,
) -> (Evaluation<'a>, Proved) {
    let likely = evaluate(
        Setup {
            uses_likely_values: true,
            ..setup
        },
        Goal::Everything,
        &is_opaque,
    );
    let failing = failing_places(&likely);
    let is_cut_short = likely.events.expressions.has_reached_a_limit();
    if !likely.has_assumed || (failing.is_empty() && !is_cut_short) {
        return (likely, Proved::default());
    }
    let certain = evaluate(setup, Goal::Everything, &is_opaque);
    let proved = failing_places(&certain);
    // A likely failure, or a limit, can hide a certain one behind it. The errors matter more than the predictions.
    let is_whole = !is_cut_short || certain.events.expressions.has_reached_a_limit();
    if proved.is_subset(&failing) && is_whole {
        (likely, Proved(Some(proved)))
    } else {
        (certain, Proved::default())
    }
}

pub fn blame_with_doubts(
    prepared: &Prepared<'_>,
    evaluation: &Evaluation<'_>,
    proved: &Proved,
) -> Vec<Diagnostic> {
    let certainties = |uses_likely_values| {
        let setup = Setup {
            uses_likely_values,
            ..prepared.likely_setup()
        };
        LazyCell::new(move || {
            [
                with_other_inputs(prepared, setup),
                with_other_files(prepared, setup, evaluation),
                in_another_folder(prepared, setup, evaluation),
            ]
        })
    };
    let (of_proved, of_likely) = (certainties(false), certainties(true));
    let tolerates_outputs = LazyCell::new(|| {
        !evaluation.setup.is_partial
            && prepared
                .loader
                .world()
                .setting("TF_WARN_OUTPUT_ERRORS")
                .is_some()
    });
    let with_doubts = |mut diagnostic: Diagnostic, place: Span, block: Block| {
        let is_proved = proved
            .0
            .as_ref()
            .is_none_or(|proved| proved.contains(&place));
        let certainties = if is_proved { &of_proved } else { &of_likely };
        match block {
            Block::Provider => diagnostic = diagnostic.doubted(Doubt::UnusedProvider),
            Block::Output if *tolerates_outputs => {
                diagnostic = diagnostic.doubted(Doubt::ToleratedOutput)
            }
            Block::Output | Block::Other => {}
        }
        let uncertain = certainties
            .iter()
            .flatten()
            .filter(|certain| !certain.places.contains(&place));
        let doubts = uncertain
            .map(|certain| certain.otherwise)
            .chain((!is_proved).then_some(Doubt::FailsLater));
        doubts.fold(diagnostic, Diagnostic::doubted)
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
        let diagnostic = blame.exposure(output);
        let header = diagnostic.span();
        diagnostics.push(with_doubts(diagnostic, header, Block::Output));
    }
    // The evaluator meets most of these too, and one message for each is enough.
    let Setup {
        tree,
        schemas,
        sources,
        ..
    } = evaluation.setup;
    for problem in tree
        .modules()
        .flat_map(|module| schemas.misnamed_attributes(module, sources))
    {
        diagnostics.retain(|known| known.span() != problem.span());
        diagnostics.push(problem);
    }
    diagnostics
}

/// With partial inputs, defaults and placeholders may be replaced.
fn with_other_inputs(prepared: &Prepared<'_>, setup: Setup<'_>) -> Option<Certain> {
    if !setup.is_partial {
        return None;
    }
    let evaluation = evaluate(setup, Goal::Everything, |id| prepared.may_change(id));
    Some(Certain {
        places: failing_places(&evaluation),
        otherwise: Doubt::OtherInputs,
    })
}

/// Why the engine may read other files than those on disk, such as a command that the plan runs again.
pub fn doubt_about_files(prepared: &Prepared<'_>) -> Option<Doubt> {
    let by_the_module =
        (prepared.tree.writes() == Writes::Anything).then_some(Doubt::RewrittenFile);
    by_the_module.or(prepared.job.rewritten_files)
}

fn with_other_files(
    prepared: &Prepared<'_>,
    setup: Setup<'_>,
    first: &Evaluation<'_>,
) -> Option<Certain> {
    let otherwise = doubt_about_files(prepared)?;
    let setup = Setup {
        distrusts_files: true,
        ..setup
    };
    let evaluation = evaluate(setup, Goal::Everything, |id| first.opaque_variables[id]);
    Some(Certain {
        places: failing_places(&evaluation),
        otherwise,
    })
}

/// With partial inputs, it is often a guess that `path.root` and `path.cwd` are the module's own folder.
fn in_another_folder(
    prepared: &Prepared<'_>,
    setup: Setup<'_>,
    first: &Evaluation<'_>,
) -> Option<Certain> {
    const MAY_DIFFER: &str =
        "this depends on the folder in which the engine is run, so it is only a warning";
    let Setup {
        is_root,
        starts_in_folder,
        ..
    } = prepared.setup();
    let is_guess = (is_root, starts_in_folder) != (setup.is_root, setup.starts_in_folder);
    if !setup.is_partial || !is_guess {
        return None;
    }
    let setup = Setup {
        is_root,
        starts_in_folder,
        ..setup
    };
    let evaluation = evaluate(setup, Goal::Everything, |id| first.opaque_variables[id]);
    Some(Certain {
        places: failing_places(&evaluation),
        otherwise: Doubt::GuessedRun(MAY_DIFFER),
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
