//! Proves that the punctuation of an expression is wrong, and says where.
//!
//! The reader has already seen to it that operands and operators alternate and that brackets match. What remains of
//! HCL's grammar is the order of `?`, `:`, `,`, `=>`, `...` and `if` inside each kind of bracket. This checks that
//! order in one pass, and runs only on an expression that hcl-rs or the reader has refused.

use super::SyntaxError;
use super::reader::Read;
use crate::base::source::Span;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bracket {
    Group,
    Index,
    /// `[for`
    ListLoop,
    /// `{for`
    ObjectLoop,
}

impl Bracket {
    pub fn is_loop(self) -> bool {
        matches!(self, Bracket::ListLoop | Bracket::ObjectLoop)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    Open(Bracket),
    Close,
    Question,
    Colon,
    Comma,
    Arrow,
    Ellipsis,
    If,
    /// `=`, at which the reader stopped.
    Equals,
    /// Any other token at which the reader stopped.
    Other,
}

/// The part of a `for` that is being read: `for name in Collection : Key => Value if Filter`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Collection,
    Key,
    Value,
    Filter,
}

/// A bracket that is open.
struct Level {
    bracket: Bracket,
    opening: Span,
    part: Part,
    /// Each `?` that still lacks its `:`.
    questions: Vec<Span>,
}

type Wording = (&'static str, &'static str);

const LIST_LOOP: &str = "write `[for name in collection : value]`";
const OBJECT_LOOP: &str = "write `{for name in collection : key => value}`";

/// Refuses the first sign that is out of place. The signs are those inside brackets; the reader checks the rest.
pub fn check(signs: &[(Sign, Span)]) -> Read<()> {
    let mut levels: Vec<Level> = Vec::new();
    for &(sign, span) in signs {
        if let Sign::Open(bracket) = sign {
            levels.push(Level {
                bracket,
                opening: span,
                part: Part::Collection,
                questions: Vec::new(),
            });
        } else if let Some(level) = levels.last_mut() {
            level.take(sign, span)?;
        }
        if sign == Sign::Close {
            levels.pop();
        }
    }
    Ok(())
}

impl Level {
    fn take(&mut self, sign: Sign, span: Span) -> Read<()> {
        match (sign, self.questions.last()) {
            (Sign::Question, _) => self.questions.push(span),
            (Sign::Colon, Some(_)) => drop(self.questions.pop()),
            (Sign::Equals, _) => return Err(self.assignment(span)),
            (_, Some(&question)) => return Err(missing_colon(span, question)),
            _ if self.bracket.is_loop() => {
                self.part = self.next_part(sign).map_err(|(summary, help)| {
                    SyntaxError::new(span, summary, help)
                        .with(self.opening, "the `for` starts here")
                })?;
            }
            _ => {
                if let Some((summary, help)) = misplaced(self.bracket, sign) {
                    return Err(SyntaxError::new(span, summary, help));
                }
            }
        }
        Ok(())
    }

    fn assignment(&self, span: Span) -> Box<SyntaxError> {
        let help = match (self.bracket, self.part) {
            (Bracket::ObjectLoop, Part::Key) => "in a `for`, write `key => value`",

            _ => "to compare, write `==`; an object needs `{ }` around it",
        };
        stray_equals(span, help)
    }

    /// The part of the `for` that this sign leads to.
    fn next_part(&self, sign: Sign) -> Result<Part, Wording> {
        let is_object = self.bracket == Bracket::ObjectLoop;
        let shape = if is_object { OBJECT_LOOP } else { LIST_LOOP };
        match (self.part, sign) {
            (Part::Collection, Sign::Colon) if is_object => Ok(Part::Key),
            (Part::Collection, Sign::Colon) => Ok(Part::Value),
            (Part::Collection, Sign::If) => Err((
                "this `if` comes before the result of its `for`",
                "move `if` and its condition to the end, before the closing bracket",
            )),
            (Part::Collection, _) => Err(("this `for` has no `:` after its collection", shape)),
            (Part::Key, Sign::Arrow) => Ok(Part::Value),
            (Part::Key, _) => Err((
                "a `for` in `{ }` needs `key => value`",
                "write `{for name in collection : key => value}`; for a list, use `[ ]`",
            )),
            (Part::Value, Sign::If) => Ok(Part::Filter),
            (Part::Value, Sign::Ellipsis) if is_object => Ok(Part::Value),
            (Part::Value, Sign::Ellipsis) => Err((
                "a `for` in `[ ]` cannot group its results with `...`",
                "delete `...`; to join lists, put the `for` inside `flatten()`",
            )),
            (Part::Value, Sign::Arrow) if !is_object => Err((
                "a `for` in `[ ]` makes a list, which has no keys",
                "for a map, put `{ }` in place of `[ ]`; for a list, delete the key and `=>`",
            )),
            (part, Sign::Close) => Ok(part),
            (_, Sign::Comma) => Err((
                "a `for` has one result, and takes no comma after it",
                "delete this comma; to give several values, put them in a `[ ]` or `{ }` of their own",
            )),
            (Part::Filter, Sign::If) => Err((
                "a `for` takes only one `if`",
                "join the conditions with `&&`",
            )),
            (Part::Filter, _) => Err((
                "a `for` ends after the condition of its `if`",
                "put `if` and its condition last, before the closing bracket",
            )),
            (Part::Value, _) => Err(("expected `if` or the end of the `for`", shape)),
        }
    }
}

/// What is wrong with a sign in a bracket that holds no `for`.
fn misplaced(bracket: Bracket, sign: Sign) -> Option<Wording> {
    Some(match (bracket, sign) {
        (_, Sign::Close) => return None,

        (Bracket::Index, Sign::Colon) => (
            "an index cannot be a range",
            "for part of a list, call `slice(list, start, end)`; for part of a string, `substr()`",
        ),
        (_, Sign::Colon) => MISPLACED_COLON,
        (Bracket::Index, Sign::Comma) => (
            "an index takes one key, and no comma",
            "write `[a][b]` for a nested element; if this is a list of its own, put a comma before its `[`",
        ),
        (_, Sign::Comma) => (
            "parentheses hold one value, and no comma",
            "a list takes `[ ]`; a call needs the function's name before its `(`",
        ),
        (_, Sign::Ellipsis) => MISPLACED_ELLIPSIS,
        (Bracket::Index, _) => (
            "expected an operator or `]`",
            "an index holds one key; text needs double quotes around it",
        ),
        _ => (
            "expected an operator or `)`",
            "parentheses hold one value; text needs double quotes around it",
        ),
    })
}

pub fn missing_colon(at: Span, question: Span) -> Box<SyntaxError> {
    let help = "write `condition ? this : that`; for no value, write `null`";
    SyntaxError::new(at, "this conditional has no `:`", help).with(question, "its `?` is here")
}

pub fn stray_equals(at: Span, help: &'static str) -> Box<SyntaxError> {
    SyntaxError::new(at, "`=` is not an operator", help)
}

pub const MISPLACED_COLON: Wording = (
    "this `:` belongs to no conditional",
    "a conditional is `condition ? this : that`; an object needs `{ }` around it",
);

pub const MISPLACED_ELLIPSIS: Wording = (
    "`...` is out of place",
    "it can only end a call, as in `max(list...)`, or follow the value of a `for` in `{ }`; `concat()` joins lists",
);
