//! The built-in functions. Signatures are data; arity, nulls, opaque values, marks and origins are handled here once.

mod cidr;
mod collections;
mod conversion;
mod digests;
mod encodings;
mod fault;
mod files;
mod format;
pub mod go_regex;
mod numeric;
mod patterns;
mod sequences;
mod sets;
mod strings;
mod time;
mod yaml_decode;
mod yaml_encode;

pub use fault::{Fault, Objection};
pub use files::{Files, read_template};

use crate::source::Span;
use crate::value::{Form, Mark, Number, Origin, Rank, Type, Value, convert};
use std::cell::Cell;
use std::sync::LazyLock;

/// Which engine's rules apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flavor {
    OpenTofu,
    Terraform,
}

impl Flavor {
    pub const ALL: [Flavor; 2] = [Flavor::OpenTofu, Flavor::Terraform];

    /// The name of the engine's program.
    pub fn program(self) -> &'static str {
        match self {
            Flavor::OpenTofu => "tofu",
            Flavor::Terraform => "terraform",
        }
    }

    pub fn named(program: &str) -> Option<Flavor> {
        Flavor::ALL.into_iter().find(|flavor| flavor.program() == program)
    }
}

/// What functions may see beyond their arguments.
pub struct Host {
    pub root_files: Vec<Span>,
    pub flavor: Flavor,
    pub files: Files,
    /// Work, in evaluation steps, that the size of a call's arguments does not show.
    pub unbilled: Cell<usize>,
    patterns: patterns::Cache,
}

impl Host {
    /// Whether a missing key is the key's fault: it is, unless the user would sooner edit the collection.
    pub fn blames_key(&self, key: &Value, collection: &Value) -> bool {
        let readiness = |Origin { span, rank, .. }: Origin| {
            (rank == Rank::Supplied, self.root_files.iter().any(|file| file.contains(span)), rank)
        };
        readiness(key.origin) >= readiness(collection.origin)
    }

    pub fn new(flavor: Flavor, files: Files) -> Host {
        Host { root_files: Vec::new(), flavor, files, unbilled: Cell::new(0), patterns: patterns::Cache::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Param {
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
            [strings.clone(), Type::list(Type::Bool), Type::list(Type::Any), Type::set(Type::Any), Type::map(strings)]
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

/// How much of its arguments a function looks at.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    /// Everything: an opaque or secret part anywhere decides the whole result.
    Contents,
    /// It only moves elements, which keep their own marks and may be opaque.
    Moves,
    /// Only the outermost keys or length.
    Outline,
}

type Outcome = Result<Value, Objection>;

pub struct Function {
    pub name: &'static str,
    params: &'static [Param],
    variadic: Option<Param>,
    reach: Reach,
    only: Option<Flavor>,
    run: fn(&Args<'_>) -> Outcome,
}

const fn function(name: &'static str, params: &'static [Param], run: fn(&Args<'_>) -> Outcome) -> Function {
    Function { name, params, variadic: None, reach: Reach::Contents, only: None, run }
}

const FAMILIES: [&[Function]; 13] = [
    cidr::ALL,
    collections::ALL,
    conversion::ALL,
    digests::ALL,
    encodings::ALL,
    files::ALL,
    format::ALL,
    numeric::ALL,
    patterns::ALL,
    sequences::ALL,
    sets::ALL,
    strings::ALL,
    time::ALL,
];

pub fn find(name: &str) -> Option<&'static Function> {
    static BY_NAME: LazyLock<foldhash::HashMap<&str, &Function>> =
        LazyLock::new(|| FAMILIES.into_iter().flatten().map(|function| (function.name, function)).collect());
    BY_NAME.get(name).copied()
}

impl Function {
    const fn variadic(mut self, param: Param) -> Function {
        self.variadic = Some(param);
        self
    }

    const fn moves(mut self) -> Function {
        self.reach = Reach::Moves;
        self
    }

    const fn outline(mut self) -> Function {
        self.reach = Reach::Outline;
        self
    }

    const fn only(mut self, flavor: Flavor) -> Function {
        self.only = Some(flavor);
        self
    }

    pub fn exists_in(&self, flavor: Flavor) -> bool {
        self.only.is_none_or(|only| only == flavor)
    }

    pub fn param(&self, index: usize) -> Option<Param> {
        self.params.get(index).copied().or(self.variadic)
    }

    /// The work of a call, in evaluation steps.
    pub fn cost(&self, values: &[Value], result: &Value) -> usize {
        match (self.name, self.reach) {
            ("lookup" | "element" | "length" | "coalesce", _) => 1,
            (_, Reach::Contents) => (values.iter().map(Value::weight).sum::<usize>() + result.weight()) / 2,
            ("tolist" | "tomap" | "chunklist", _) => result.weight(),
            _ => 2 * result.child_count(),
        }
    }

    pub fn call(&self, values: &mut [Value], host: &Host) -> Result<Value, Vec<Objection>> {
        let outcome = self.prepare(values, host).and_then(|runs| match runs {
            true => (self.run)(&Args { values, host }).map_err(|objection| vec![objection]),
            false => Ok(Value::OPAQUE),
        });
        match outcome {
            Ok(result) if result.is_opaque() => Ok(Value::OPAQUE),
            Ok(result) if result.origin == Origin::NONE => Ok(self.marked(result.at(origin_of(values)), values)),
            Ok(result) => Ok(self.marked(result, values)),
            Err(mut objections) => {
                for objection in &mut objections {
                    objection.secret = values.iter().any(Value::has_secret);
                }
                Err(objections)
            }
        }
    }

    /// Converts and checks the arguments, and tells whether enough of them is known to run the function.
    fn prepare(&self, values: &mut [Value], host: &Host) -> Result<bool, Vec<Objection>> {
        if values.len() < self.params.len() || (values.len() > self.params.len() && self.variadic.is_none()) {
            let arity = Fault::Arity { wanted: self.params.len(), or_more: self.variadic.is_some() };
            return Err(vec![Objection::new(None, Value::from(values.len()), arity)]);
        }
        let mut objections = Vec::new();
        for (index, value) in values.iter_mut().enumerate() {
            match self.param(index).map(Param::ty) {
                None | Some(Type::Any) => {}
                Some(Type::String) if value.as_text().is_some() => {}
                Some(ty) => match convert(value, ty) {
                    Ok(converted) => *value = converted,
                    Err(mismatches) => objections.extend(mismatches.into_iter().map(|m| Objection::mismatch(index, m))),
                },
            }
        }
        if !objections.is_empty() {
            return Err(objections);
        }
        // The engine stops looking at the first argument of unknown type.
        for (index, value) in values.iter().enumerate().take_while(|(_, value)| value.is_known()) {
            if let Some(param) = self.param(index).filter(|param| *param != Param::Nullable && value.is_null()) {
                // Where any type is declared, the function itself knows best what it needs.
                let own = (param == Param::Any).then(|| (self.run)(&Args { values, host }).err()).flatten();
                let own = own.filter(|own| {
                    own.argument == Some(index) && matches!(*own.fault, Fault::Needs { detail: None, .. })
                });
                return Err(vec![own.unwrap_or_else(|| {
                    Objection::new(Some(index), value.clone(), Fault::NotNull(param.ty().clone()))
                })]);
            }
        }
        Ok(values.iter().enumerate().all(|(index, value)| match self.reach {
            _ if self.name == "lookup" => index == 2 || value.is_wholly_known(),
            Reach::Contents => value.is_wholly_known(),
            // Where opaque elements hide a collection's type, the type of the result is hidden too.
            Reach::Moves => {
                value.is_known() && !(value.has_opaque() && value.ty_of_elements().is_some_and(Type::has_any))
            }
            Reach::Outline => value.is_known(),
        }))
    }

    fn marked(&self, result: Value, values: &[Value]) -> Value {
        let marks = values.iter().enumerate().map(|(index, value)| match self.reach {
            _ if self.name == "lookup" && index == 2 => Mark::Plain,
            _ if matches!(self.name, "nonsensitive" | "issensitive") || value.is_null() => value.mark.only_secret(),
            Reach::Contents => value.deep_mark(),
            Reach::Moves | Reach::Outline => value.mark,
        });
        result.marked(marks.max().unwrap_or(Mark::Plain))
    }
}

/// The origin of a result: that of a supplied argument, or else of something supplied inside one.
fn origin_of(values: &[Value]) -> Origin {
    let outermost = Origin::combined(values.iter().map(|value| value.origin));
    if outermost.rank == Rank::Supplied { outermost } else { Origin::combined(values.iter().map(Value::deep_origin)) }
}

/// Arguments that already have their parameters' types.
struct Args<'a> {
    values: &'a [Value],
    host: &'a Host,
}

impl std::ops::Index<usize> for Args<'_> {
    type Output = Value;

    fn index(&self, index: usize) -> &Value {
        &self.values[index]
    }
}

impl Args<'_> {
    fn str(&self, index: usize) -> &str {
        self[index].as_str().unwrap_or_default()
    }

    fn number(&self, index: usize) -> &Number {
        static ZERO: Number = Number::counted(0);
        self[index].as_number().unwrap_or(&ZERO)
    }

    fn whole(&self, index: usize) -> Result<i64, Objection> {
        self.number(index).as_i64().ok_or_else(|| self.needs(index, "a whole number"))
    }

    /// The items of a list or a tuple.
    fn indexed(&self, index: usize) -> Result<&[Value], Objection> {
        match self[index].as_sequence() {
            Some(sequence) if sequence.form != Form::Set => Ok(&sequence.items),
            Some(_) => Err(self.needs(index, "a list, which `tolist()` makes of a set")),
            None => Err(self.needs(index, "a list")),
        }
    }

    /// The items of a list, a tuple or a set.
    fn items(&self, index: usize) -> Result<&[Value], Objection> {
        self[index].as_sequence().map(|sequence| &sequence.items[..]).ok_or_else(|| self.needs(index, "a list or set"))
    }

    fn origin(&self) -> Origin {
        origin_of(self.values)
    }

    fn strings<'s>(&self, parts: impl IntoIterator<Item = &'s str>) -> Value {
        let origin = self.origin();
        Value::list(Type::String, parts.into_iter().map(|part| Value::string(part).at(origin)).collect())
    }

    fn convert(&self, index: usize, value: &Value, to: &Type) -> Outcome {
        convert(value, to).map_err(|mut mismatches| Objection::mismatch(index, mismatches.swap_remove(0)))
    }

    fn needs(&self, index: usize, what: &'static str) -> Objection {
        self.part_needs(index, &self[index], what)
    }

    fn part_needs(&self, index: usize, part: &Value, what: &'static str) -> Objection {
        let is_part = !std::ptr::eq(part, &self[index]);
        Objection { is_part, ..Objection::new(Some(index), part.clone(), Fault::Needs { what, detail: None }) }
    }
}
