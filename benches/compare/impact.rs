//! Times `tfguard impact` for an edit to one value, beside `check` of the same runs.

use crate::timing::{Place, tfguard};
use crate::workloads;
use anyhow::Result;
use std::path::Path;

/// The objects are packed, as they are in a clone.
const COMMIT: &str = "git init -q && git add -A && git -c user.name=bench -c user.email=bench@example.test commit -qm base && git repack -adq";
const EDIT_EACH_FILE: &str = r#"find . -name '*.tfvars' -exec sed -i.old 's/"t1"/"other"/' {} + && find . -name '*.old' -delete"#;

type Workload = fn(&Path, usize) -> Result<()>;

pub fn compare(scratch: &Path) -> Result<()> {
    let rows: [(&str, Workload, usize); 3] = [
        ("entries", workloads::entries, 2000),
        ("module instances", workloads::instances, 2000),
        ("environments", workloads::variable_files, 200),
    ];
    println!("\n| workload | `check` | `impact` | times as long |\n| --- | --- | --- | --- |");
    for (name, write, count) in rows {
        let folder = scratch.join(format!("impact of {name}"));
        write(&folder, count)?;
        let place = Place::new(&folder);
        place.run(&format!(
            "{COMMIT} && {EDIT_EACH_FILE} && {}",
            tfguard("impact")
        ))?;
        let times = place.time_in_turns(&[&tfguard("check"), &tfguard("impact")])?;
        let (check, impact) = (times[0], times[1]);
        println!(
            "| {count} {name} | {check:.0} ms | {impact:.0} ms | {:.1} |",
            impact / check
        );
    }
    Ok(())
}
