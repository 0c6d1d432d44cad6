//! Locals that need each other.
//!
//! ```hcl
//! locals {
//!   name = "${local.tags.team}-app"
//!   tags = { team = "web", name = local.name }
//! }
//! ```
//!
//! The engines order whole locals by their references, so they refuse this though `team` does not need `name`. A
//! reference counts even in an arm that is not taken.

use super::{Local, Module};
use crate::base::ids::{Id, Table};
use crate::base::source::Span;
use crate::base::words;
use crate::lang::diagnostic::{Code, Diagnostic, plain};

/// A reference from one local to another.
type Edge = (Id<Local>, Span);

/// For each local, the locals that it refers to.
pub(super) struct LocalGraph(Table<Local, Vec<Edge>>);

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    NotYet,
    /// It is on the search's path, at this position.
    OnPath(usize),
    Done,
}

impl LocalGraph {
    pub fn new(module: &Module) -> LocalGraph {
        LocalGraph(module.locals.table(|_| Vec::new()))
    }

    pub fn add(&mut self, from: Id<Local>, to: Id<Local>, reference: Span) {
        self.0[from].push((to, reference));
    }

    /// An error for each cycle that shares no local with an earlier one. This is a depth-first search with a stack of
    /// its own, since a chain of locals may be long.
    pub fn cycles(&self, module: &Module) -> Vec<Diagnostic> {
        let mut visits = module.locals.table(|_| Visit::NotYet);
        let mut found = Vec::new();
        for start in module.locals.ids() {
            // Each local on the path, and how many of its edges have been followed.
            let mut path: Vec<(Id<Local>, usize)> = Vec::new();
            if visits[start] == Visit::NotYet {
                visits[start] = Visit::OnPath(0);
                path.push((start, 0));
            }
            while let Some((local, followed)) = path.last_mut() {
                let Some(&(next, _)) = self.0[*local].get(*followed) else {
                    visits[*local] = Visit::Done;
                    path.pop();
                    continue;
                };
                *followed += 1;
                match visits[next] {
                    Visit::NotYet => {
                        visits[next] = Visit::OnPath(path.len());
                        path.push((next, 0));
                    }
                    Visit::OnPath(position) => {
                        let cycle = path.drain(position..).map(|(local, followed)| {
                            visits[local] = Visit::Done;
                            self.0[local][followed - 1]
                        });
                        found.push(describe(module, &cycle.collect::<Vec<_>>()));
                    }
                    Visit::Done => {}
                }
            }
        }
        found
    }
}

/// The last edge leads back to the local that has the first.
fn describe(module: &Module, cycle: &[Edge]) -> Diagnostic {
    let name = |&(local, _): &Edge| format!("local.{}", module.locals[local].name);
    let (closing, rest) = (&cycle[cycle.len() - 1], &cycle[..cycle.len() - 1]);
    let summary = if rest.is_empty() {
        plain!("`{}` refers to itself", name(closing))
    } else {
        plain!(
            "{} need each other",
            words::list(std::iter::once(closing).chain(rest).map(name))
        )
    };
    let diagnostic = Diagnostic::load_error(Code::REFERENCE_CYCLE, summary)
        .at(closing.1, "this closes the cycle")
        .help("move the part that is needed first into a local of its own");
    let steps = rest.iter().take(words::LISTED);
    steps.fold(diagnostic, |diagnostic, edge| {
        diagnostic.with(edge.1, plain!("needs `{}`", name(edge)))
    })
}
