//! Declarations in the order of their files, by name.

use crate::diagnostic::{Code, Diagnostic};
use crate::source::{Span, Text};

pub struct Named<T> {
    items: Vec<(Text, Span, T)>,
    index: foldhash::HashMap<Text, usize>,
}

impl<T> Default for Named<T> {
    fn default() -> Self {
        Named {
            items: Vec::new(),
            index: Default::default(),
        }
    }
}

impl<T> std::ops::Index<usize> for Named<T> {
    type Output = T;

    fn index(&self, index: usize) -> &T {
        &self.items[index].2
    }
}

impl<T> Named<T> {
    pub fn position(&self, name: &str) -> Option<usize> {
        self.index.get(name).copied()
    }

    pub fn get(&self, name: &str) -> Option<&T> {
        self.position(name).map(|index| &self[index])
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> + Clone {
        self.items.iter().map(|(_, _, item)| item)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.items.iter().map(|(name, ..)| name.as_str())
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub(super) fn get_mut(&mut self, name: &str) -> Option<&mut T> {
        self.position(name).map(|index| &mut self.items[index].2)
    }

    pub(super) fn declare(
        &mut self,
        noun: &str,
        name: Text,
        span: Span,
        item: T,
    ) -> Option<Diagnostic> {
        if let Some(first) = self.position(&name) {
            let repeated = Diagnostic::load_error(
                Code::InvalidDeclaration,
                format!("{noun} `{name}` is declared twice"),
            );
            return Some(
                repeated
                    .at(span, "")
                    .with(self.items[first].1, "first declared here")
                    .help("remove or rename one"),
            );
        }
        self.index.insert(name.clone(), self.items.len());
        self.items.push((name, span, item));
        None
    }
}
