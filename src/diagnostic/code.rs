use std::fmt;

macro_rules! codes {
    (errors { $($error:ident $error_name:literal)* } warnings { $($warning:ident $warning_name:literal)* }) => {
        /// The names are part of the interface: none is ever renamed or reused.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code { $($error,)* $($warning,)* }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$error,)* $(Code::$warning,)*];

            pub fn name(self) -> &'static str {
                match self { $(Code::$error => $error_name,)* $(Code::$warning => $warning_name,)* }
            }
        }
    };
}

codes! {
    errors {
        SyntaxError "syntax-error"
        UnreadableFile "unreadable-file"
        MalformedFlag "malformed-flag"
        NotAConstant "not-a-constant"
        InvalidDeclaration "invalid-declaration"
        UndeclaredReference "undeclared-reference"
        MissingValue "missing-value"
        WrongType "wrong-type"
        MissingAttribute "missing-attribute"
        NullValue "null-value"
        ValidationFailed "validation-failed"
        ConditionFailed "condition-failed"
        WrongArgument "wrong-argument"
        WrongOperand "wrong-operand"
        MissingKey "missing-key"
        RepeatedKey "repeated-key"
        InconsistentTypes "inconsistent-types"
        InvalidInstances "invalid-instances"
        UnknownModuleArgument "unknown-module-argument"
        MissingModuleArgument "missing-module-argument"
        SensitiveOutput "sensitive-output"
    }
    warnings {
        DroppedAttribute "dropped-attribute"
        UndeclaredVariable "undeclared-variable"
        DuplicateKey "duplicate-key"
        DuplicateSetElement "duplicate-set-element"
        LossyConversion "lossy-conversion"
        LiteralQuotes "literal-quotes"
        UnparsedValue "unparsed-value"
        IgnoredEnvironment "ignored-environment"
        AlwaysUnequal "always-unequal"
        ImplicitConversion "implicit-conversion"
        AmbiguousEngine "ambiguous-engine"
        NotChecked "not-checked"
        InternalError "internal-error"
    }
}

impl Code {
    /// What the code means, with a wrong example and its fix. Its first line is a summary.
    pub fn page(self) -> &'static str {
        let mut pages = include_str!("pages.md").split("\n## ");
        pages
            .find_map(|page| page.strip_prefix(self.name())?.strip_prefix(['\r', '\n']))
            .unwrap_or_default()
            .trim()
    }

    /// The code with this name, or a message that offers the nearest one.
    pub fn parse(name: &str) -> Result<Code, String> {
        let names = Code::ALL.iter().map(|code| code.name());
        let found = Code::ALL.iter().copied().find(|code| code.name() == name);
        found.ok_or_else(|| super::words::unknown("code", name, names))
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
