//! A set of spans.

use super::Span;

/// Sorted, and none touches another.
#[derive(Default)]
pub struct Spans(Vec<Span>);

impl Spans {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn new(mut spans: Vec<Span>) -> Spans {
        spans.retain(|span| span.start < span.end);
        spans.sort_unstable();
        spans.dedup_by(|next, kept| {
            let touches = next.file == kept.file && next.start <= kept.end;
            if touches {
                kept.end = kept.end.max(next.end);
            }
            touches
        });
        Spans(spans)
    }

    pub fn all(&self) -> &[Span] {
        &self.0
    }

    pub fn extend(&mut self, mut more: Vec<Span>) {
        more.append(&mut self.0);
        *self = Spans::new(more);
    }

    pub fn overlapping(&self, span: Span) -> &[Span] {
        let first = self
            .0
            .partition_point(|own| (own.file, own.end) <= (span.file, span.start));
        let count =
            self.0[first..].partition_point(|own| own.file == span.file && own.start < span.end);
        &self.0[first..first + count]
    }
}
