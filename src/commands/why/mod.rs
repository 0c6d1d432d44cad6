//! `tfguard why`: the inputs that decide a value, for an address, for a line, or for an error of the engine.
//!
//! ```text
//! Error: creating EC2 Subnet: InvalidSubnet.Range: The CIDR '10.9.0.0/24' is invalid.
//!   with aws_subnet.a["x"],
//! ```
//!
//! gives `var.subnets["x"].cidr` first, because the message quotes its value, and then the subnet's other inputs.
//!
//! | Step | Files |
//! | --- | --- |
//! | Find the blocks and expressions that are asked about | `address`, `line`, `engine_output`, `suspects` |
//! | Trace them, and rank the causes by what an error mentions | `ranking`, `mentions` |
//! | Turn the causes into text that shows no secret | `answer`, `title` |

mod address;
mod answer;
mod engine_output;
mod line;
mod mentions;
mod ranking;
mod suspects;
#[cfg(test)]
mod tests;
mod title;

pub use address::parse as parse_address;
pub use answer::{Answer, Source};
pub use engine_output::{EngineError, errors_in};

use crate::analysis::redact::Secrets;
use crate::analysis::trace::{BlockInstance, Frames, Tracer};
use crate::base::source::{File, Span};
use crate::base::words;
use crate::base::world::paths;
use crate::plan::instances::Evaluation;
use std::path::Path;
use std::sync::Arc;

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

/// One instance of a block, with only the expressions that are asked about.
#[derive(Clone)]
struct Question<'a> {
    block: BlockInstance<'a>,
    /// If the address names something that only the engine knows, the words that say so.
    remark: Option<&'static str>,
}

impl<'a> From<BlockInstance<'a>> for Question<'a> {
    fn from(block: BlockInstance<'a>) -> Self {
        Question {
            block,
            remark: None,
        }
    }
}

pub struct Why<'a> {
    frames: Frames<'a>,
    secrets: Secrets<'a>,
}

impl<'a> Why<'a> {
    pub fn new(evaluation: &'a Evaluation<'a>, secrets: Secrets<'a>) -> Self {
        Why {
            frames: Frames::new(evaluation),
            secrets,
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
        let (mut questions, line) = self.on_line(path, number)?;
        for question in &mut questions {
            line::narrow(self, &mut question.block, line);
        }
        Ok(self.answer(&questions))
    }

    pub fn errors(&self, errors: &[&EngineError]) -> Vec<Explained> {
        let mut tracer = Tracer::new(&self.frames, Some(&self.secrets));
        let mut drafts = Vec::new();
        let mut counts = Vec::new();
        for error in errors {
            counts.push(self.of_error(error).map(|questions| {
                let draft = |question| self.draft(&mut tracer, question, Some(error));
                drafts.extend(questions.iter().map(draft));
                questions.len()
            }));
        }
        let mut answers = self.redact(drafts).into_iter();
        let explained = |(error, count): (&&EngineError, Result<usize, String>)| {
            let instances = self.frames.evaluation.instances.iter();
            let inputs = instances.flat_map(|it| it.variables.iter().chain(it.locals.iter()));
            Explained {
                title: title::of(error, inputs.filter_map(|memo| memo.get())),
                reply: count.map(|count| answers.by_ref().take(count).collect()),
            }
        };
        errors.iter().zip(counts).map(explained).collect()
    }

    fn answer(&self, questions: &[Question<'a>]) -> Vec<Answer> {
        let mut tracer = Tracer::new(&self.frames, Some(&self.secrets));
        let draft = |question| self.draft(&mut tracer, question, None);
        self.redact(questions.iter().map(draft).collect())
    }

    fn of_error(&self, error: &EngineError) -> Result<Vec<Question<'a>>, String> {
        let address = error
            .address
            .as_deref()
            .filter(|it| !it.contains("provider[\""));
        let place = error
            .place
            .as_ref()
            .map(|(file, number)| (Path::new(file), *number));
        let mut questions = match (address, place) {
            (Some(address), Some((file, number))) => {
                self.narrow_to_line(self.at_address(address)?, file, number)
            }
            (Some(address), None) => self.at_address(address)?,
            (None, Some((file, number))) => self.on_line(file, number)?.0,
            (None, None) => return Err("it names no resource and no line".to_owned()),
        };
        self.keep_suspects(&mut questions, error);
        Ok(questions)
    }

    /// Keeps the expressions on the line that an error names along with an address.
    fn narrow_to_line(
        &self,
        whole: Vec<Question<'a>>,
        file: &Path,
        number: usize,
    ) -> Vec<Question<'a>> {
        let Ok((_, line)) = self.span_of(file, number) else {
            return whole;
        };
        let on_line = |question: &Question<'a>| line::on_line(question.block.clone(), line);
        let narrowed: Vec<_> = whole
            .iter()
            .filter_map(on_line)
            .map(Question::from)
            .collect();
        if !narrowed.is_empty() {
            return narrowed;
        }
        // The line may be that of the `count` or the `for_each`, which belongs to no instance.
        self.on_line(file, number).map_or(whole, |found| found.0)
    }

    fn at_address(&self, address: &str) -> Result<Vec<Question<'a>>, String> {
        let path = address::parse(address).ok_or_else(|| {
            format!("`{address}` is neither an address, such as `aws_subnet.a[\"x\"].cidr_block`, nor FILE:LINE")
        })?;
        self.find_address(&path).map_err(|miss| {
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
        let file = self.file_at(&from_module).or_else(|| self.file_at(path));
        let file = file.ok_or_else(|| {
            format!("`{name}` is not among the files of this module and its inputs")
        })?;
        if !(1..=file.line_count()).contains(&number) {
            return Err(format!("`{name}` has no line {number}"));
        }
        let line = file.span(file.line(number));
        Ok((file, line))
    }

    fn on_line(&self, path: &Path, number: usize) -> Result<(Vec<Question<'a>>, Span), String> {
        let (file, line) = self.span_of(path, number)?;
        let blocks = self.blocks_on(&file, line);
        if blocks.is_empty() {
            return Err(format!(
                "no instance has an expression on line {number} of `{}`",
                file.name
            ));
        }
        Ok((blocks.into_iter().map(Question::from).collect(), line))
    }
}
