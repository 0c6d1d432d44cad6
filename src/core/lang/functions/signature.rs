//! A function's signature: its parameters, its result, and how it treats opaque values and marks.

use super::{Args, CallResult, Flavor, Flow, Id};
use crate::lang::value::Type;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Param {
    /// Any value but null.
    Any,
    Nullable,
    String,
    Number,
    Strings,
    Bools,
    List,
    Set,
    MapOfStrings,
}

impl Param {
    pub fn ty(self) -> &'static Type {
        static COLLECTIONS: LazyLock<[Type; 5]> = LazyLock::new(|| {
            let strings = Type::list(Type::String);
            [
                strings.clone(),
                Type::list(Type::Bool),
                Type::list(Type::Any),
                Type::set(Type::Any),
                Type::map(strings),
            ]
        });
        match self {
            Param::Any | Param::Nullable => &Type::Any,
            Param::String => &Type::String,
            Param::Number => &Type::Number,
            Param::Strings => &COLLECTIONS[0],
            Param::Bools => &COLLECTIONS[1],
            Param::List => &COLLECTIONS[2],
            Param::Set => &COLLECTIONS[3],
            Param::MapOfStrings => &COLLECTIONS[4],
        }
    }
}

/// The kinds of value that a function takes, where no one type says it. It holds for the first argument, and for
/// every argument of `merge` and `concat`.
#[derive(Clone, Copy)]
pub(super) enum Takes {
    ListOrTuple,
    MapOrObject,
    CollectionOrString,
}

impl Takes {
    /// What the function needs, unless a value of this type is that.
    pub(super) fn unmet_by(self, ty: &Type) -> Option<&'static str> {
        match (self, ty) {
            (_, Type::Any) | (Takes::ListOrTuple, Type::List(_) | Type::Tuple(_)) => None,
            (Takes::ListOrTuple, Type::Set(_)) => Some("a list, which `tolist()` makes of a set"),
            (Takes::ListOrTuple, _) => Some("a list"),
            (Takes::MapOrObject, _) => (!ty.is_mapping()).then_some("a map or an object"),
            (Takes::CollectionOrString, Type::Bool | Type::Number) => Some("a list, map or string"),
            (Takes::CollectionOrString, _) => None,
        }
    }
}

/// The type of a function's result.
#[derive(Clone, Copy)]
pub(super) enum Gives {
    /// It depends on the arguments.
    Any,
    String,
    Number,
    Bool,
    Strings,
    Numbers,
    SetOfStrings,
    MapOfStrings,
    List,
    Set,
    Map,
}

/// How much of its arguments a function looks at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Inspects {
    /// An opaque part anywhere makes the whole result opaque.
    Everything,
    /// It only moves elements, which may be opaque.
    Structure,
    /// It picks an element, which may be opaque, or else gives its further argument untouched.
    OneElement,
    /// Only the outermost keys, length or mark.
    TopLevel,
}

/// What becomes of the marks of a function's arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Marks {
    /// The engine strips the arguments at every depth, and marks the result as a whole. This is what it does
    /// for any function that does not ask to see marks.
    Gathered,
    /// The same, for a function whose result is one of its parts, untouched. A likely secret stays on its part.
    GatheredOnPart,
    /// Elements keep their own, and the result gets those on the arguments themselves.
    Kept,
    /// The outermost one is removed, so the result is hidden but not sensitive.
    Removed,
    /// The same, and the result depends on whether there is one.
    Tested,
}

/// What the work of a call grows with.
#[derive(Clone, Copy)]
pub(super) enum Cost {
    Nothing,
    ResultLength,
    ResultSize,
    AllSizes,
    /// The result is decoded from the first argument.
    Decoding,
}

/// How supported versions of an engine differ on a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quirk {
    /// Some give an unknown result, with no error, if a further argument is a null of no type.
    NullMayBeUnknown,
    /// Some refuse a null that others take.
    NullMayBeRefused,
    /// Terraform 1.5 refuses an argument that is not sensitive.
    MayNeedMark,
    /// The oldest versions of these engines lack the function.
    NewIn(&'static [Flavor]),
}

pub struct Function {
    pub id: Id,
    pub name: &'static str,
    pub flow: Flow,
    gives: Gives,
    pub(super) params: &'static [Param],
    pub(super) variadic: Option<Param>,
    pub(super) takes: Option<Takes>,
    pub(super) inspects: Inspects,
    /// The result that it likely has when an argument is partly opaque, if its known parts decide that.
    pub(super) likely: Option<fn(&Args<'_>) -> Option<CallResult>>,
    pub(super) cost: Cost,
    pub(super) marks: Marks,
    pub(super) quirk: Option<Quirk>,
    only: Option<Flavor>,
    pub(super) run: fn(&Args<'_>) -> CallResult,
}

pub(super) const fn function(
    id: Id,
    params: &'static [Param],
    gives: Gives,
    run: fn(&Args<'_>) -> CallResult,
) -> Function {
    Function {
        id,
        name: id.name(),
        flow: Flow::Computed,
        gives,
        params,
        variadic: None,
        takes: None,
        likely: None,
        inspects: Inspects::Everything,
        cost: Cost::AllSizes,
        marks: Marks::Gathered,
        quirk: None,
        only: None,
        run,
    }
}

impl Function {
    pub(super) const fn variadic(self, param: Param) -> Function {
        Function {
            variadic: Some(param),
            ..self
        }
    }

    /// Such a function leaves the marks on elements where they are, unless [`Function::marks`] follows.
    pub(super) const fn inspects(self, inspects: Inspects) -> Function {
        Function {
            inspects,
            cost: Cost::ResultLength,
            marks: Marks::Kept,
            ..self
        }
    }

    pub(super) const fn moves(self) -> Function {
        self.inspects(Inspects::Structure)
    }

    pub(super) const fn takes(self, takes: Takes) -> Function {
        Function {
            takes: Some(takes),
            ..self
        }
    }

    pub(super) const fn likely(self, likely: fn(&Args<'_>) -> Option<CallResult>) -> Function {
        Function {
            likely: Some(likely),
            ..self
        }
    }

    pub(super) const fn flow(self, flow: Flow) -> Function {
        Function { flow, ..self }
    }

    pub(super) const fn costs(self, cost: Cost) -> Function {
        Function { cost, ..self }
    }

    pub(super) const fn marks(self, marks: Marks) -> Function {
        Function { marks, ..self }
    }

    pub(super) const fn quirk(self, quirk: Quirk) -> Function {
        Function {
            quirk: Some(quirk),
            ..self
        }
    }

    pub(super) const fn only(self, flavor: Flavor) -> Function {
        Function {
            only: Some(flavor),
            ..self
        }
    }

    pub fn exists_in(&self, flavor: Flavor) -> bool {
        self.only.is_none_or(|only| only == flavor)
    }

    /// The type of the result, with `any` for whatever depends on the arguments.
    pub fn result_type(&self) -> Type {
        match self.gives {
            Gives::Any => Type::Any,
            Gives::String => Type::String,
            Gives::Number => Type::Number,
            Gives::Bool => Type::Bool,
            Gives::Strings => Param::Strings.ty().clone(),
            Gives::Numbers => Type::list(Type::Number),
            Gives::SetOfStrings => Type::set(Type::String),
            Gives::MapOfStrings => Param::MapOfStrings.ty().clone(),
            Gives::List => Param::List.ty().clone(),
            Gives::Set => Param::Set.ty().clone(),
            Gives::Map => Type::map(Type::Any),
        }
    }

    pub fn param(&self, index: usize) -> Option<Param> {
        self.params.get(index).copied().or(self.variadic)
    }
}
