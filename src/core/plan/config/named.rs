//! A module's declarations of one kind, in the order of their files, and by name.

use crate::base::ids::{Id, Table};
use crate::base::source::{Span, Text};
use crate::lang::diagnostic::{Code, Diagnostic, plain};

pub struct Named<T> {
    declarations: Table<T, Declaration<T>>,
    by_name: foldhash::HashMap<Text, Id<T>>,
}

struct Declaration<T> {
    name: Text,
    header: Span,
    item: T,
}

impl<T> Default for Named<T> {
    fn default() -> Self {
        Named {
            declarations: Table::default(),
            by_name: Default::default(),
        }
    }
}

impl<T> std::ops::Index<Id<T>> for Named<T> {
    type Output = T;

    fn index(&self, id: Id<T>) -> &T {
        &self.declarations[id].item
    }
}

impl<T> Named<T> {
    pub fn id(&self, name: &str) -> Option<Id<T>> {
        self.by_name.get(name).copied()
    }

    pub fn get(&self, name: &str) -> Option<&T> {
        self.id(name).map(|id| &self[id])
    }

    pub fn has(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    pub fn ids(&self) -> impl Iterator<Item = Id<T>> + Clone + use<T> {
        self.declarations.ids()
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> + Clone {
        self.declarations
            .iter()
            .map(|declaration| &declaration.item)
    }

    pub fn with_ids(&self) -> impl Iterator<Item = (Id<T>, &T)> + Clone {
        self.ids().zip(self.iter())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.declarations
            .iter()
            .map(|declaration| declaration.name.as_str())
    }

    pub fn len(&self) -> usize {
        self.declarations.len()
    }

    /// Something for each declaration.
    pub fn table<V>(&self, make: impl FnMut(&T) -> V) -> Table<T, V> {
        self.iter().map(make).collect()
    }

    pub(super) fn reserve(&mut self, more: usize) {
        self.declarations.reserve(more);
        self.by_name.reserve(more);
    }

    pub(super) fn get_mut(&mut self, name: &str) -> Option<&mut T> {
        self.id(name).map(|id| &mut self.declarations[id].item)
    }

    /// Adds a declaration, or says that its name is taken.
    pub(super) fn declare(
        &mut self,
        noun: &str,
        name: Text,
        header: Span,
        item: T,
    ) -> Option<Diagnostic> {
        if let Some(first) = self.id(&name) {
            let summary = plain!("{noun} `{name}` is declared twice");
            let repeated = Diagnostic::load_error(Code::INVALID_DECLARATION, summary)
                .at(header, "")
                .with(self.declarations[first].header, "first declared here");
            return Some(repeated.help("remove or rename one"));
        }
        let id = self.declarations.push(Declaration {
            name: name.clone(),
            header,
            item,
        });
        self.by_name.insert(name, id);
        None
    }
}
