//! `unread-attribute`: nothing reads a key, and the module reads a similar one that is not set.

use super::{LINTS, Lint, LintContext, Warnings};
use crate::analysis::blame::InputPart;
use crate::base::source::Span;
use crate::base::words;
use crate::lang::diagnostic::{Code, Datum, Diagnostic, Fix, Message, Safety, plain, quote, say};
use crate::lang::expr::Miss;
use crate::lang::functions::Lookalike;
use crate::lang::value::{Entry, Rank, Role, Value};
use crate::plan::instances::changes::Change;
use crate::plan::instances::unused_keys;
use foldhash::{HashMap, HashSet};

#[linkme::distributed_slice(LINTS)]
static LINT: Lint = Lint::new(CODE, check);

const CODE: Code = Code::new("unread-attribute", PAGE);

const PAGE: &str = r#"
Nothing reads a key, and the module reads a similar name that is not set, or the same name at another depth.

Under `any`, no type catches a misspelt key. `try()`, `lookup()` or a `merge()` over defaults then gives the default, and
the plan succeeds. There is no warning if the object goes whole to a resource, an output or a module that is not on
disk, or if code that has no instance today would use the key.

```hcl
# main.tf
variable "node" { type = any }
output "size" { value = try(var.node.instance_type, "small") }
```

```hcl
# terraform.tfvars
node = { instnace_type = "large" }
```

Fix: spell the key as the module does.

```hcl
# terraform.tfvars
node = { instance_type = "large" }
```
"#;

/// No more pairs of names than this are compared, so that a large table stays cheap.
const MAX_COMPARISONS: usize = 500_000;

/// A key that may be the one that was looked for.
struct Suspect<'e> {
    /// The mapping that has it.
    parent: &'e Value,
    entry: &'e Entry,
    wanted: Value,
    looked_at: Span,
    mistake: KeyMistake,
}

enum KeyMistake {
    Spelling,
    /// It belongs inside the attribute with this key.
    TooHigh(Value),
    /// It belongs beside the attribute with this key.
    TooLow(Value),
}

struct Search<'e> {
    reads: &'e HashSet<Span>,
    comparisons_left: usize,
    suspects: Vec<Suspect<'e>>,
}

fn check(context: &LintContext<'_>, warnings: &mut Warnings<'_>) {
    let events = &context.evaluation.events.expressions;
    let mut search = Search {
        reads: &events.reads,
        comparisons_left: MAX_COMPARISONS,
        suspects: Vec::new(),
    };
    // A miss that nothing catches is an error, and has its own message.
    let mistakes = context.evaluation.failures.mistakes.iter();
    let failing: HashSet<Span> = mistakes
        .flat_map(|mistake| mistake.also_at.iter().chain([&mistake.failure.at]))
        .copied()
        .collect();
    let misses: Vec<&Miss> = events
        .misses
        .iter()
        .filter(|miss| !failing.contains(&miss.at))
        .collect();
    for miss in &misses {
        search.beside(&miss.mapping, &miss.key, miss.at);
        search.at_other_depth(miss);
    }
    for (defaults, over) in &events.merges {
        let kept = defaults
            .entries()
            .iter()
            .filter(|entry| entry.origin.rank < Rank::Supplied && over.get(&entry.key).is_none());
        for entry in kept.filter(|entry| events.reads.contains(&entry.origin.span)) {
            search.beside(over, &defaults.key_of(entry), entry.origin.span);
        }
    }
    search.above(context, &misses);

    // `dropped-attribute` reports a key that a type discards.
    let dropped = context
        .changes
        .iter()
        .filter_map(|changed| match changed.change {
            Change::Dropped { entry, .. } => Some(entry.origin.span),
            _ => None,
        });
    let dropped: HashSet<Span> = dropped.collect();
    let keys = search
        .suspects
        .iter()
        .map(|suspect| suspect.entry.origin.span);
    let unused = unused_keys(
        context.evaluation,
        keys.filter(|key| !dropped.contains(key)).collect(),
    );
    // A typo is a likelier explanation than a wrong depth.
    search
        .suspects
        .sort_by_key(|suspect| !matches!(suspect.mistake, KeyMistake::Spelling));
    for suspect in search
        .suspects
        .iter()
        .filter(|suspect| unused.contains(&suspect.entry.origin.span))
    {
        warnings.add_to_group(suspect.looked_at, suspect.entry.origin.span, || {
            suspect.warning(context)
        });
    }
}

impl<'e> Search<'e> {
    fn is_unread(&self, entry: &Entry) -> bool {
        entry.origin.role == Role::Written && !self.reads.contains(&entry.origin.span)
    }

    /// Looks for a misspelling among a mapping's own keys.
    fn beside(&mut self, parent: &'e Value, wanted: &Value, looked_at: Span) {
        let (Some(name), Some(left)) = (
            wanted.as_str(),
            self.comparisons_left.checked_sub(parent.child_count()),
        ) else {
            return;
        };
        self.comparisons_left = left;
        let is_computed =
            wanted.origin.rank > Rank::Configuration || wanted.origin.role != Role::Written;
        for entry in parent.entries() {
            if self.is_unread(entry) && is_typo(&entry.key, name, is_computed) {
                self.suspects.push(Suspect {
                    parent,
                    entry,
                    wanted: wanted.clone(),
                    looked_at,
                    mistake: KeyMistake::Spelling,
                });
            }
        }
    }

    /// Adds as a suspect the key of this name in `parent`, if it has one.
    fn suspect(
        &mut self,
        parent: &'e Value,
        name: &str,
        looked_at: Span,
        mistake: impl FnOnce() -> KeyMistake,
    ) {
        if let Some(entry) = parent
            .as_mapping()
            .and_then(|mapping| mapping.entry(name))
            .filter(|entry| self.is_unread(entry) && is_non_empty(&entry.value))
        {
            self.suspects.push(Suspect {
                parent,
                entry,
                wanted: parent.key_of(entry),
                looked_at,
                mistake: mistake(),
            });
        }
    }

    fn at_other_depth(&mut self, miss: &'e Miss) {
        const MAX_ATTRIBUTES: usize = 50;
        let parent = &miss.mapping;
        let Some(name) = literal_name(miss).filter(|_| parent.child_count() <= MAX_ATTRIBUTES)
        else {
            return;
        };
        // `x.backup.days` finds no `backup`, and `x` has `days` itself.
        if let Some(then) = &miss.then {
            self.suspect(parent, then, miss.at, || {
                KeyMistake::TooHigh(miss.key.clone())
            });
        }
        // Only objects that are read count. In any other, no key at all is read, so the name is there by chance.
        for outer in parent
            .entries()
            .iter()
            .filter(|outer| self.reads.contains(&outer.origin.span))
        {
            self.suspect(&outer.value, name, miss.at, || {
                KeyMistake::TooLow(parent.key_of(outer))
            });
        }
    }

    /// Looks in the mapping around each one that missed a key. A value does not know its parent, so this starts
    /// from the inputs.
    fn above(&mut self, context: &LintContext<'e>, misses: &[&'e Miss]) {
        let mut by_mapping: HashMap<Span, Vec<&Miss>> = HashMap::default();
        for miss in misses
            .iter()
            .filter(|miss| miss.mapping.origin.is_supplied_as_written())
        {
            by_mapping
                .entry(miss.mapping.origin.span)
                .or_default()
                .push(miss);
        }
        if by_mapping.is_empty() {
            return;
        }
        let decoded = context
            .evaluation
            .events
            .expressions
            .decodings
            .iter()
            .map(|decoding| &decoding.value);
        let mut pending: Vec<&Value> = context
            .supplied_variables()
            .map(|supplied| supplied.value)
            .chain(decoded)
            .collect();
        while let Some(parent) = pending.pop() {
            for inner in parent.entries() {
                for miss in by_mapping
                    .get(&inner.value.origin.span)
                    .into_iter()
                    .flatten()
                {
                    if let Some(name) = literal_name(miss).filter(|name| inner.key != *name) {
                        self.suspect(parent, name, miss.at, || {
                            KeyMistake::TooHigh(parent.key_of(inner))
                        });
                    }
                }
            }
            pending.extend(parent.children().filter(|child| child.is_collection()));
        }
    }
}

/// The name that was looked for, if the code spells it out.
fn literal_name(miss: &Miss) -> Option<&str> {
    miss.key.as_str().filter(|_| {
        miss.key.origin.rank == Rank::Configuration && miss.key.origin.role == Role::Written
    })
}

/// Whether `written` is a typo of `wanted`, and not a related name, as `dev1` is to `dev2`.
fn is_typo(written: &str, wanted: &str, is_computed: bool) -> bool {
    if words::nearest(wanted, [written]).is_none() {
        return !is_computed && Lookalike::of(written, wanted).is_some();
    }
    let digits = |name: &str| name.matches(char::is_numeric).collect::<String>();
    if digits(written) != digits(wanted) {
        return false;
    }
    // The keys of a table, such as `us-east` and `us-west`, differ by letters that are replaced or added at the end.
    let sorted = |name: &str| {
        let mut letters: Vec<char> = name
            .to_lowercase()
            .chars()
            .filter(|c| c.is_alphanumeric())
            .collect();
        letters.sort_unstable();
        letters
    };
    let is_one_letter_off = written.len().abs_diff(wanted.len()) == 1
        && strsim::levenshtein(written, wanted) == 1
        && !written.starts_with(wanted)
        && !wanted.starts_with(written);
    !is_computed || (wanted.len() >= 6 && (is_one_letter_off || sorted(written) == sorted(wanted)))
}

impl Suspect<'_> {
    fn warning(&self, context: &LintContext<'_>) -> Diagnostic {
        let span = self.entry.origin.span;
        let key = self.parent.key_of(self.entry);
        let name = InputPart::at(context.evaluation, self.entry.origin)
            .map_or_else(|| quote::key(&key, "this key"), |place| place.name());
        let wanted = quote::key(&self.wanted, "a key like it");
        let (finding, help) = match &self.mistake {
            KeyMistake::Spelling => (
                say!("reads {}, which is not set", &wanted),
                self.spelling_help(),
            ),
            KeyMistake::TooHigh(inner) => {
                let inner = quote::key(inner, "another attribute");
                (
                    say!("looks for it inside {}", &inner),
                    say!("move it into {}", inner),
                )
            }
            KeyMistake::TooLow(outer) => {
                let outer = quote::key(outer, "the attribute around it");
                (
                    say!("looks for it beside {}", &outer),
                    say!("move it out of {}", outer),
                )
            }
        };
        let is_spelt = matches!(self.mistake, KeyMistake::Spelling)
            && self.wanted.origin.rank == Rank::Configuration;
        let fix = Fix::rename(
            Safety::Unsafe,
            context.sources(),
            span,
            &self.entry.key,
            self.wanted.as_str(),
        );
        Diagnostic::warning(
            CODE,
            say!(
                "nothing reads {}, while the configuration {}",
                name,
                finding
            ),
        )
        .at(span, "never read")
        .with(self.looked_at, "so the default applies here")
        .help(help)
        .fix_if(fix.filter(|_| is_spelt))
    }

    fn spelling_help(&self) -> Message {
        let wanted = self.wanted.as_str().unwrap_or_default();
        if let Some((cause, help)) =
            Lookalike::of(&self.entry.key, wanted).map(Lookalike::explanation)
        {
            return plain!("{cause}; {help}");
        }
        Message::quotation(
            vec![Datum::Shape(self.wanted.clone())],
            plain!("did you mean `{wanted}`?"),
            "",
        )
    }
}

/// Nothing is lost where null or an empty collection goes unread.
fn is_non_empty(value: &Value) -> bool {
    !value.is_null() && (!value.is_collection() || value.child_count() > 0)
}
