//! A configuration in memory, written as one text. A line such as `-- net/main.tf --` starts another file, and
//! the first file is `main.tf`.

use crate::analysis::redact::Finding;
use crate::base::flavor::Flavor;
use crate::base::world::Overlay;
use crate::fuzzing::check_in_memory;
use crate::plan::config::Loader;
use crate::plan::inputs::AutomaticFiles;
use crate::plan::instances::{Evaluation, Goal};
use crate::preflight::{InputCompleteness, Job, Prepared};
use std::path::Path;
use std::sync::Arc;

pub struct Fixture {
    files: Vec<(String, String)>,
}

impl Fixture {
    pub fn new(text: &str) -> Fixture {
        let mut files = vec![("main.tf".to_owned(), String::new())];
        for line in text.trim().lines().map(str::trim) {
            match line
                .strip_prefix("-- ")
                .and_then(|it| it.strip_suffix(" --"))
            {
                Some(name) => files.push((name.to_owned(), String::new())),
                None => files.last_mut().unwrap().1 += &format!("{line}\n"),
            }
        }
        Fixture { files }
    }

    /// Each line that ends in this comment, as `file:line`.
    pub fn lines_marked(&self, comment: &str) -> Vec<String> {
        let mut places = Vec::new();
        for (name, text) in &self.files {
            let marked = text
                .lines()
                .zip(1..)
                .filter(|(line, _)| line.ends_with(comment));
            places.extend(marked.map(|(_, number)| format!("{name}:{number}")));
        }
        places
    }

    fn world(&self) -> Overlay {
        let mut world = Overlay::empty();
        for (name, text) in &self.files {
            world.write(Path::new(name), text.as_bytes());
        }
        world
    }

    pub fn errors(&self) -> Vec<Finding> {
        let mut findings = check_in_memory(self.world(), &[], &[]);
        findings.retain(Finding::is_error);
        findings
    }

    pub fn evaluated<T>(&self, work: impl for<'a> FnOnce(&'a Evaluation<'a>) -> T) -> T {
        let loader = Loader::new(Arc::new(self.world()));
        let complete = InputCompleteness::Complete {
            elsewhere: Vec::new(),
        };
        let files = AutomaticFiles::default();
        let job = Job::of_plan(
            loader.world(),
            Path::new(""),
            &[],
            files,
            complete,
            Arc::default(),
        );
        let prepared = Prepared::new(&loader, &job, Flavor::OpenTofu);
        work(&prepared.evaluate(Goal::Everything))
    }
}
