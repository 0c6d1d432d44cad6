//! The job summary of GitHub Actions, which lists every finding. A step keeps only ten annotations of each kind.

use super::{Report, Repository, human};
use crate::base::words;

/// GitHub drops the whole summary of a step if it is larger.
pub const MAX_SIZE: usize = 1 << 20;

/// Room for the heading, the fences and the closing sentence.
const FRAME_SIZE: usize = 1024;

/// Markdown of at most `room` bytes: a line for each finding, then their full text if that fits too.
pub fn render(report: &Report, repository: &Repository, room: usize) -> String {
    let lines = report.short(repository);
    let details = anstream::adapter::strip_str(&human::render(report)).to_string();
    // Text in a fenced block stays text, provided that the fence is longer than any run of backticks in it.
    let runs = [&lines, &details]
        .into_iter()
        .flat_map(|text| text.split(|c| c != '`'));
    let fence = "`".repeat(runs.map(str::len).max().unwrap_or(0).max(2) + 1);
    let Some(mut room) = room.checked_sub(FRAME_SIZE + 4 * fence.len()) else {
        return String::new();
    };

    let mut summary = format!("\n### tfguard: {}\n\n{fence}text\n", report.tally());
    let mut left_out = report.findings.len();
    for line in lines.split_inclusive('\n') {
        let Some(rest) = room.checked_sub(line.len()) else {
            break;
        };
        summary += line;
        (room, left_out) = (rest, left_out - 1);
    }
    summary += &format!("{fence}\n\n");
    if left_out > 0 {
        summary += &format!(
            "The step's log has {}.\n",
            words::count(left_out, "more finding")
        );
    } else if details.len() <= room {
        summary += &format!(
            "<details><summary>Details</summary>\n\n{fence}text\n{details}\n{fence}\n\n</details>\n"
        );
    }
    summary
}
