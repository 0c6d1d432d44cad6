//! The inputs that decide a value: for an address, for a line, or for an error of the engine.
//!
//! A question names subjects, which are instances of blocks with some of their expressions (`address`, `line`,
//! `suspects`). Each expression is traced backwards, for only the part that matters (`trace`). A value's own
//! origin will not do for that, as it is one place, and many may decide.

mod address;
mod answer;
mod calls;
mod demand;
mod engine_output;
mod frames;
mod line;
mod loops;
mod mentions;
mod moves;
mod names;
mod rounds;
mod subjects;
mod suspects;
mod trace;
mod trail;
mod variables;

pub use address::parse as parse_address;
pub use answer::{Answer, Cause};
pub use engine_output::{EngineError, errors_in};
pub use trail::Role;

use crate::analysis::redact::Secrets;
use crate::base::source::{File, Span};
use crate::base::words;
use crate::base::world::paths;
use crate::plan::instances::Evaluation;
use answer::Draft;
use frames::Frames;
use mentions::Mentions;
use std::path::Path;
use std::sync::Arc;
use subjects::Subject;
use trace::Tracer;

/// How many addresses are offered in place of one that does not exist.
const NEAREST: usize = 3;

/// The answers, or why there are none.
pub type Reply = Result<Vec<Answer>, String>;

/// One of the engine's errors, and what decides it.
pub struct Explained {
    /// As much of its summary as is sure to quote no value.
    pub title: String,
    pub reply: Reply,
}

pub struct Why<'a> {
    frames: Frames<'a>,
    secrets: Secrets<'a>,
}

impl<'a> Why<'a> {
    pub fn new(evaluation: &'a Evaluation<'a>) -> Self {
        Why {
            frames: Frames::new(evaluation),
            secrets: Secrets::of(evaluation),
        }
    }

    pub fn secrets(&self) -> &Secrets<'a> {
        &self.secrets
    }

    pub fn address(&self, address: &str) -> Reply {
        Ok(self.answer(&self.at_address(address)?))
    }

    /// The path starts at the root module's folder, as in the engine's errors, or else at the working folder.
    pub fn line(&self, path: &Path, number: usize) -> Reply {
        let (mut subjects, line) = self.on_line(path, number)?;
        for subject in &mut subjects {
            line::narrow(&self.frames, subject, line);
        }
        Ok(self.answer(&subjects))
    }

    pub fn errors(&self, errors: &[&EngineError]) -> Vec<Explained> {
        let mut tracer = Tracer::new(&self.frames, &self.secrets);
        let mut drafts = Vec::new();
        let mut counts = Vec::new();
        for error in errors {
            let mentions = Mentions::of(error);
            counts.push(self.of_error(error).map(|subjects| {
                drafts.extend(
                    subjects
                        .iter()
                        .map(|it| answer::draft(&mut tracer, it, &mentions)),
                );
                subjects.len()
            }));
        }
        let mut answers = self.disclose(drafts).into_iter();
        let explained = |(error, count): (&&EngineError, Result<usize, String>)| {
            let instances = self.frames.evaluation.instances.iter();
            let inputs = instances.flat_map(|it| it.variables.iter().chain(it.locals.iter()));
            Explained {
                title: mentions::title(error, inputs.filter_map(|memo| memo.get())),
                reply: count.map(|count| answers.by_ref().take(count).collect()),
            }
        };
        errors.iter().zip(counts).map(explained).collect()
    }

    fn answer(&self, subjects: &[Subject<'a>]) -> Vec<Answer> {
        let mut tracer = Tracer::new(&self.frames, &self.secrets);
        let draft = |subject| answer::draft(&mut tracer, subject, &Mentions::default());
        self.disclose(subjects.iter().map(draft).collect())
    }

    fn disclose(&self, drafts: Vec<Draft>) -> Vec<Answer> {
        answer::disclose(drafts, &self.secrets, self.frames.evaluation.setup.sources)
    }

    fn of_error(&self, error: &EngineError) -> Result<Vec<Subject<'a>>, String> {
        let address = error
            .address
            .as_deref()
            .filter(|it| !it.contains("provider[\""));
        let mut subjects = match (address, &error.place) {
            (Some(address), place) => {
                let whole = self.at_address(address)?;
                let line = place
                    .as_ref()
                    .and_then(|(file, number)| self.span_of(Path::new(file), *number).ok());
                let on_line =
                    |subject: &Subject<'a>| line::on_line(subject.clone(), line.as_ref()?.1);
                let narrowed: Vec<Subject<'a>> = whole.iter().filter_map(on_line).collect();
                match place {
                    _ if !narrowed.is_empty() => narrowed,
                    // The line may be that of the `count` or the `for_each`.
                    Some((file, number)) => self
                        .on_line(Path::new(file), *number)
                        .map_or(whole, |found| found.0),
                    None => whole,
                }
            }
            (None, Some((file, number))) => self.on_line(Path::new(file), *number)?.0,
            (None, None) => return Err("it names no resource and no line".to_owned()),
        };
        self.frames.keep_suspects(&mut subjects, error);
        Ok(subjects)
    }

    fn at_address(&self, address: &str) -> Result<Vec<Subject<'a>>, String> {
        let path = address::parse(address).ok_or_else(|| {
            format!("`{address}` is neither an address, such as `aws_subnet.a[\"x\"].cidr_block`, nor FILE:LINE")
        })?;
        self.frames.at_address(&path).map_err(|miss| {
            let mut candidates: Vec<String> = miss
                .candidates
                .iter()
                .map(|it| self.secrets.text(it))
                .collect();
            // What follows the wrong step would make the longest candidate look the nearest.
            let distance = |candidate: &String| {
                let start: String = address.chars().take(candidate.chars().count()).collect();
                let whole = strsim::osa_distance(address, candidate);
                (strsim::osa_distance(&start, candidate).min(whole), whole)
            };
            candidates.sort_by_cached_key(distance);
            candidates.dedup();
            candidates.truncate(NEAREST);
            match candidates.len() {
                0 => format!("there is no `{address}`"),
                1 => format!(
                    "there is no `{address}`; the nearest is {}",
                    words::list(&candidates)
                ),
                _ => format!(
                    "there is no `{address}`; the nearest are {}",
                    words::list(&candidates)
                ),
            }
        })
    }

    fn span_of(&self, path: &Path, number: usize) -> Result<(Arc<File>, Span), String> {
        let name = paths::display(path);
        let from_module = self.frames.evaluation.setup.folder.join(path);
        let file = self
            .frames
            .file_at(&from_module)
            .or_else(|| self.frames.file_at(path));
        let file = file.ok_or_else(|| {
            format!("`{name}` is not among the files of this module and its inputs")
        })?;
        if !(1..=file.line_count()).contains(&number) {
            return Err(format!("`{name}` has no line {number}"));
        }
        let line = file.span(file.line(number));
        Ok((file, line))
    }

    fn on_line(&self, path: &Path, number: usize) -> Result<(Vec<Subject<'a>>, Span), String> {
        let (file, line) = self.span_of(path, number)?;
        let subjects = self.frames.on_line(&file, line);
        if subjects.is_empty() {
            return Err(format!(
                "no instance has an expression on line {number} of `{}`",
                file.name
            ));
        }
        Ok((subjects, line))
    }
}
