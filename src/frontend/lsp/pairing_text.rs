//! The part of a file's text that decides which runs a repository has.
//!
//! ```hcl
//! module "net" {          # the header counts
//!   source = "../net"     # and so does the source
//!   size   = 3            # but no other argument
//! }
//! ```
//!
//! An edit that leaves this part alone needs no new survey. It is a shortcut for the usual cases, so saving a file
//! surveys the repository again whatever was edited.

use crate::base::world::paths::name_of;
use crate::lang::syntax::scanner::{Lexeme, Token};
use crate::lang::syntax::tokens::{Strings, Tokens};
use crate::plan::config::is_configuration;
use crate::plan::inputs::is_variable_file;
use std::path::Path;

/// How much of a statement counts.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kept {
    Nothing,
    Name,
    /// Its tokens up to the first bracket.
    Header,
    Everything,
}

/// Tells from a statement's depth and first word how much of it counts.
type Rule = fn(usize, &[u8]) -> Kept;

pub fn is_same(path: &Path, before: &[u8], after: &[u8]) -> bool {
    let name = name_of(path);
    let is_json = name.ends_with(".json");
    let rule: Rule = match is_json {
        true if is_variable_file(name) => |depth, _| {
            if depth == 1 {
                Kept::Name
            } else {
                Kept::Nothing
            }
        },
        false if is_variable_file(name) => |depth, _| {
            if depth == 0 {
                Kept::Name
            } else {
                Kept::Nothing
            }
        },
        false if is_configuration(name) => |depth, word| match (depth, word) {
            (0, _) | (1, b"source" | b"version" | b"backend" | b"cloud") => Kept::Header,
            (1, b"default") => Kept::Name,
            _ => Kept::Nothing,
        },
        false if name.ends_with("test.hcl") || name.ends_with(".stack.hcl") => {
            |depth, word| match (depth, word) {
                (0 | 1, b"variables" | b"values" | b"assert") => Kept::Name,
                (0, b"run" | b"unit" | b"stack") => Kept::Header,
                (0 | 1, _) => Kept::Everything,
                _ => Kept::Nothing,
            }
        }
        false if name.ends_with(".hcl") => |depth, word| match (depth, word) {
            (0, b"inputs") => Kept::Name,
            (0, _) => Kept::Everything,
            _ => Kept::Nothing,
        },
        _ => return before == after,
    };
    let strings = if is_json {
        Strings::Plain
    } else {
        Strings::Templates
    };
    kept_tokens(before, strings, rule) == kept_tokens(after, strings, rule)
}

fn kept_tokens(text: &[u8], strings: Strings, rule: Rule) -> Vec<&[u8]> {
    let mut tokens = Tokens::new(text, strings);
    let mut kept = Vec::new();
    let mut depth: usize = 0;
    // What counts of the current statement. `None` before its first word.
    let mut statement = None;
    let mut statement_depth = 0;
    loop {
        let Lexeme { token, start, end } = tokens.take();
        match token {
            Token::End => return kept,
            Token::Open(_) => depth += 1,
            Token::Close(_) => depth = depth.saturating_sub(1),
            _ => {}
        }
        let word = &text[start..end];
        let is_separator = matches!(token, Token::Newline | Token::Comma | Token::Open(_));
        match statement {
            Some(Kept::Everything) if depth > statement_depth || token != Token::Newline => {
                kept.push(word)
            }
            _ if is_separator => statement = None,
            _ if matches!(token, Token::Close(_)) => {}
            Some(Kept::Header) => kept.push(word),
            Some(_) => {}
            None => {
                statement = Some(rule(depth, word));
                statement_depth = depth;
                kept.extend(Some(word).filter(|_| statement != Some(Kept::Nothing)));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_headers_and_sources_count() {
        let call =
            "module \"m\" {\n source = \"./a\"\n size = 1\n}\nvariable \"v\" { default = 1 }\n";
        let unit = "terraform {\n source = \"./a\"\n}\ninputs = {\n size = 1\n}\n";
        for (name, text, old, new, expected) in [
            ("a.tfvars", "v = { k = 1 }\n", "k = 1", "j = [2]", true),
            ("a.tfvars", "v = { k = 1 }\n", "v =", "w =", false),
            (
                "a.tfvars.json",
                r#"{"v": {"k": 1}, "w": 2}"#,
                "k",
                "j",
                true,
            ),
            (
                "a.tfvars.json",
                r#"{"v": {"k": 1}, "w": 2}"#,
                "w",
                "x",
                false,
            ),
            ("main.tf", call, "size = 1", "tier = [2] # new", true),
            ("main.tf", call, "default = 1", "default = 2", true),
            ("main.tf", call, "default = 1", "", false),
            ("main.tf", call, "./a", "./b", false),
            ("main.tf", call, "\"v\"", "\"w\"", false),
            ("terragrunt.hcl", unit, "size = 1", "tier = 2", true),
            ("terragrunt.hcl", unit, "./a", "./b", false),
            (".tfguard.toml", "version = 1", "1", "2", false),
        ] {
            let edited = text.replace(old, new);
            let actual = is_same(Path::new(name), text.as_bytes(), edited.as_bytes());
            assert_eq!(actual, expected, "{edited}");
        }
    }
}
