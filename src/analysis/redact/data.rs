//! What a report shows of a line in a data file: its keys, and the leaf at fault.

use crate::base::source::{File, Span};
use crate::lang::expr::Decoding;
use crate::lang::value::likely::looks_secret;
use crate::lang::value::{Mark, Value};

/// The parts of `line` to leave out: all but its keys, its punctuation and the leaves at fault. It is worked out from
/// what to keep, because comments and replaced values are not in the decoded value.
pub fn unneeded(file: &File, decodings: &[Decoding], line: Span, at_fault: &[Span]) -> Vec<Span> {
    let mut kept = Vec::new();
    for decoding in decodings {
        keep(&decoding.value, line, at_fault, &mut kept);
        kept.extend(
            decoding
                .repeats
                .iter()
                .map(|(replaced, _)| replaced.origin.span)
                .filter(|key| at_fault.contains(key)),
        );
    }
    kept.retain(|span| span.overlaps(line));
    kept.sort_unstable();
    kept.push(line.after());

    let mut unneeded = Vec::new();
    let mut start = line.start;
    for span in kept {
        let gap = file.range(Span {
            start,
            end: span.start.max(start),
            ..line
        });
        let is_sign = |byte: &&u8| b" \t{}[],:-".contains(byte);
        let lead = file.bytes[gap.clone()].iter().take_while(is_sign).count();
        let tail = file.bytes[gap.start + lead..gap.end]
            .iter()
            .rev()
            .take_while(is_sign)
            .count();
        unneeded.push(file.span(gap.start + lead..gap.end - tail));
        start = start.max(span.end);
    }
    unneeded
}

fn keep(value: &Value, line: Span, at_fault: &[Span], kept: &mut Vec<Span>) {
    if value.mark > Mark::Plain {
        return;
    }
    if value.child_count() == 0 && at_fault.contains(&value.origin.span) {
        kept.push(value.origin.span);
    }
    kept.extend(
        value
            .entries()
            .iter()
            .filter(|entry| entry.origin.span.overlaps(line) && !looks_secret(&entry.key))
            .map(|entry| entry.origin.span),
    );
    // A CSV header lies outside every row, and is found through the keys of the first.
    for (index, child) in value.children().enumerate() {
        if child.origin.span.overlaps(line) || (index == 0 && value.as_sequence().is_some()) {
            keep(child, line, at_fault, kept);
        }
    }
}
