//! Decodes the text of a data file or of a rendered template, so that each leaf knows its place there.

use super::context::{DecodingOutcome, Rendered};
use super::{Actor, Decoding, Evaluator, Failure, Names};
use crate::base::source::{File, FileKind, Span, Text};
use crate::base::world::paths;
use crate::lang::functions::data::{DecodeError, Decoded, Format, Piece, TextMap};
use crate::lang::functions::{Fault, Flow, Function};
use crate::lang::syntax::{Expr, ExprKind};
use crate::lang::value::likely::is_secret_name;
use crate::lang::value::{Mark, Origin, Rank, Type, Value, convert};
use std::cell::Cell;
use std::path::Path;
use std::sync::{Arc, OnceLock};

/// What makes two decodings give the same value: the call, and the text with its origin and its mark.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct DecodingKey(Span, Origin, u8, SameText);

/// A text that is compared by its address first, since a file's text is shared and may be large.
struct SameText(Text);

impl PartialEq for SameText {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0.as_str(), other.0.as_str()) || self.0 == other.0
    }
}

impl Eq for SameText {}

impl std::hash::Hash for SameText {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        // The budget allows only a few hundred texts that are longer than this, so few can collide.
        const SAMPLE: usize = 64 << 10;
        self.0.len().hash(state);
        self.0.as_bytes()[..self.0.len().min(SAMPLE)].hash(state);
    }
}

/// What a text decodes to. That of a whole file stays with the file, for every run that reads it.
struct ParsedData {
    outcome: Result<Decoded, DecodeError>,
    extra_steps: usize,
    /// The value for a call that marks no more than what looks secret.
    with_likely_secrets: OnceLock<Value>,
}

impl ParsedData {
    fn new(format: Format, text: &str, map: &TextMap) -> ParsedData {
        let extra_steps = Cell::new(0);
        ParsedData {
            outcome: format.decode(text, map, &extra_steps),
            extra_steps: extra_steps.get(),
            with_likely_secrets: OnceLock::new(),
        }
    }
}

fn rank_of(file: &File) -> Rank {
    if file.is_installed {
        Rank::Configuration
    } else {
        Rank::Supplied
    }
}

impl Evaluator<'_> {
    /// `None` if the text comes from no file, so that the plain function must do.
    pub(super) fn decode(
        &mut self,
        function: &Function,
        text: &Value,
        subject: Span,
        at: Span,
    ) -> Option<Value> {
        let Flow::Decoded(format) = function.flow else {
            return None;
        };
        let key = DecodingKey(
            at,
            text.origin,
            text.mark as u8,
            SameText(text.as_text()?.clone()),
        );
        let known = self.context.decoded.borrow().get(&key).cloned();
        let outcome = match known {
            Some(outcome) => outcome,
            None => {
                let (file, map) = self.places_of(text, at)?;
                let outcome = self.decode_anew(format, text, file, &map, subject, at);
                self.context
                    .decoded
                    .borrow_mut()
                    .insert(key, outcome.clone());
                outcome
            }
        };
        Some(outcome.unwrap_or_else(|refusal| {
            let (place, fault) = *refusal;
            self.record(Failure::new(
                Actor::Function(function.name),
                at,
                subject,
                place,
                fault,
            ))
        }))
    }

    /// What calls a file's content secret, if anything: its name, its folder, or the reference to its text.
    fn secret_name(&self, file: &File, subject: Span) -> Option<String> {
        let path: &Path = file.name.as_ref();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let folder = paths::name_of(paths::folder_of(path));
        let written = self
            .context
            .sources
            .file(subject)
            .map(|code| code.text(subject).to_string());
        let reference = written.filter(|written| !written.contains('('));
        let mut names = stem.split('.').chain([folder]).chain(reference.as_deref());
        names.find(|name| is_secret_name(name)).map(str::to_owned)
    }

    fn decode_anew(
        &self,
        format: Format,
        text: &Value,
        file: Arc<File>,
        map: &TextMap,
        subject: Span,
        at: Span,
    ) -> DecodingOutcome {
        let content = text.as_str().unwrap_or_default();
        if !self.context.spend(Format::steps_to_read(content), at) {
            return Ok(Value::OPAQUE);
        }
        let parse = || ParsedData::new(format, content, map);
        let parsed = if file.kind == FileKind::Data && file.bytes == content.as_bytes() {
            file.parse_once(format.grammar(), parse)
        } else {
            Arc::new(parse())
        };
        if !self.context.spend(parsed.extra_steps, at) {
            return Ok(Value::OPAQUE);
        }
        let decoded = match &parsed.outcome {
            Ok(decoded) => decoded,
            Err(DecodeError::Unsure) => return Ok(Value::OPAQUE),
            Err(DecodeError::Past(limit)) => return Ok(self.past(*limit, at)),
            Err(DecodeError::Invalid(byte, cause)) => {
                // Past the last line break there is no line to show.
                let byte = content.trim_end().len().min(*byte);
                let place = Value::OPAQUE.at(map.place(byte..byte));
                return Err(Box::new((
                    place,
                    Fault::Undecodable {
                        format,
                        cause: cause.clone(),
                        line: None,
                    },
                )));
            }
        };
        if !self
            .context
            .spend(Format::steps_to_keep(content, &decoded.value), at)
        {
            return Ok(Value::OPAQUE);
        }
        let secret_parts = match self.names {
            Names::Scope(scope) => scope.secret_parts(at),
            _ => &[],
        };
        // A text as a whole is a likely secret, and is never quoted. Its leaves are judged one by one.
        let inherited = if text.mark == Mark::Likely {
            Mark::Plain
        } else {
            text.mark
        };
        let name = self.secret_name(&file, subject).unwrap_or_default();
        let mark = || {
            decoded
                .value
                .clone()
                .with_secret_parts(secret_parts)
                .with_likely_secrets(&name)
        };
        let value = if secret_parts.is_empty() && name.is_empty() {
            parsed.with_likely_secrets.get_or_init(mark).clone()
        } else {
            mark()
        };
        let value = value.marked(inherited);
        let insertions = map
            .pieces()
            .iter()
            .filter_map(|piece| Some((piece.inserted?.0.span, piece.span)))
            .collect();
        let decoding = Decoding {
            call: at,
            file,
            format,
            value: value.clone(),
            repeats: decoded.repeats.clone(),
            insertions,
        };
        self.context.events.borrow_mut().decodings.push(decoding);
        Ok(value)
    }

    /// The file that a text came from, and where in it each byte stands.
    fn places_of(&self, text: &Value, at: Span) -> Option<(Arc<File>, TextMap)> {
        let content = text.as_text()?;
        let rendered = self.context.rendered_texts.borrow().get(content).cloned();
        if let Some(Rendered {
            file,
            template,
            given,
        }) = rendered
        {
            let mut inner =
                Evaluator::with_names(self.context, Names::Given(&given), Rank::Configuration);
            let mut list = PieceList {
                file: &file,
                pieces: Vec::new(),
                length: 0,
            };
            inner.collect_pieces(template.as_ref().as_ref().ok()?, &mut list);
            let map = TextMap::new(list.pieces, rank_of(&file));
            return (list.length == content.len()).then_some((file, map));
        }
        // It may be a part of the file, such as one of several documents.
        let file = self
            .context
            .sources
            .file(text.origin.span)
            .filter(|file| file.kind == FileKind::Data)?;
        let piece = match self.position_in(&file, content, at) {
            Some(start) => Piece {
                start: 0,
                span: file.span(start..start + content.len()),
                inserted: None,
            },
            None => return Some((file.clone(), by_lines(&file, content)?)),
        };
        let map = TextMap::new(vec![piece], rank_of(&file));
        Some((file, map))
    }

    /// Where a text stands in a file. The parts of a file are mostly decoded in order, so the search starts where
    /// the last one ended.
    fn position_in(&self, file: &File, part: &str, at: Span) -> Option<usize> {
        const BYTES_PER_STEP: usize = 256;
        if file.bytes == part.as_bytes() {
            return Some(0);
        }
        let mut ends = self.context.decoded_up_to.borrow_mut();
        let last_end = ends.entry(file.whole()).or_default();
        let search = |start: usize| {
            let rest = &file.bytes[start..];
            let found = memchr::memmem::find(rest, part.as_bytes());
            self.context
                .spend(found.unwrap_or(rest.len()) / BYTES_PER_STEP, at);
            Some(start + found?)
        };
        let start = search(*last_end).or_else(|| search(0))?;
        *last_end = start + part.len();
        Some(start)
    }

    /// Renders a template again, and notes where each piece of the result comes from.
    fn collect_pieces(&mut self, expr: &Expr, list: &mut PieceList<'_>) {
        let is_directive = list.file.text(expr.span).starts_with("%{");
        match &expr.kind {
            _ if expr.as_text().is_some() => list.literal(expr),
            ExprKind::Template(parts) => parts
                .iter()
                .for_each(|part| self.collect_pieces(part, list)),
            ExprKind::Conditional(parts) if is_directive => {
                let choice = convert(&self.eval(&parts[0]), &Type::Bool)
                    .ok()
                    .and_then(|choice| choice.as_bool());
                self.collect_pieces(&parts[if choice == Some(true) { 1 } else { 2 }], list);
            }
            ExprKind::Repeated(inner) if let ExprKind::For(each) = &inner.kind => {
                for (key, value) in self.eval(&each.collection).pairs() {
                    let key_name = each.key_name.clone().unwrap_or_default();
                    self.binding(key_name, key, |this| {
                        this.binding(each.value_name.clone(), value, |this| {
                            this.collect_pieces(&each.value, list)
                        });
                    });
                }
            }
            _ => {
                let value = self.eval(expr);
                let text = convert(&value, &Type::String).unwrap_or(Value::OPAQUE);
                list.add(
                    text.as_str().unwrap_or_default(),
                    expr.span,
                    Some((value.origin, value.mark)),
                );
            }
        }
    }
}

/// For a text that is its file with some characters changed, as by `replace` or by Unicode normalisation.
fn by_lines(file: &File, content: &str) -> Option<TextMap> {
    let mut pieces = Vec::new();
    let mut start = 0;
    for (index, line) in content.split('\n').enumerate() {
        if index >= file.line_count() {
            return None;
        }
        pieces.push(Piece {
            start,
            span: file.span(file.line(index + 1)),
            inserted: None,
        });
        start += line.len() + 1;
    }
    (pieces.len() == file.line_count()).then(|| TextMap::new(pieces, rank_of(file)))
}

struct PieceList<'f> {
    file: &'f File,
    pieces: Vec<Piece>,
    length: usize,
}

impl PieceList<'_> {
    fn add(&mut self, text: &str, span: Span, inserted: Option<(Origin, Mark)>) {
        if !text.is_empty() {
            self.pieces.push(Piece {
                start: self.length,
                span,
                inserted,
            });
            self.length += text.len();
        }
    }

    /// `~` strips spaces from a literal, so its text may start later than its span.
    fn literal(&mut self, expr: &Expr) {
        let text = expr.as_text().map_or("", Text::as_str);
        let stripped = self.file.text(expr.span).find(text).unwrap_or(0);
        self.add(
            text,
            Span {
                start: expr.span.start + stripped as u32,
                ..expr.span
            },
            None,
        );
    }
}
