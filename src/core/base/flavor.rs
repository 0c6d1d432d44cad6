//! The two engines, whose rules differ here and there.

use super::builtin::Builtin;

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
        Flavor::ALL
            .into_iter()
            .find(|flavor| flavor.program() == program)
    }
}

/// Something that the older of the supported versions lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    /// `||` and `&&` ignore a failure on a side that does not decide.
    ShortCircuit,
    /// `element` counts a negative index from the end of a list.
    NegativeListIndex,
    /// The same for a tuple, which Terraform refused for two more versions.
    NegativeTupleIndex,
    Function(Builtin),
}

impl Feature {
    /// The feature that a function is, unless every supported version has the function.
    pub fn of_function(function: Builtin) -> Option<Feature> {
        use Builtin::{Convert, EphemeralAsNull, IsSensitive, TemplateString};
        matches!(
            function,
            Convert | EphemeralAsNull | IsSensitive | TemplateString
        )
        .then_some(Feature::Function(function))
    }

    /// The first minor version of 1.x that has it, from the engines' change logs.
    pub fn since(self, flavor: Flavor) -> u32 {
        let (tofu, terraform) = match self {
            Feature::ShortCircuit => (10, 12),
            Feature::NegativeListIndex => (10, 10),
            Feature::NegativeTupleIndex => (10, 12),
            // OpenTofu has no `convert`, and tfguard evaluates it for Terraform only.
            Feature::Function(Builtin::Convert) => (u32::MAX, 15),
            Feature::Function(Builtin::IsSensitive) => (7, 8),
            Feature::Function(Builtin::TemplateString) => (7, 9),
            Feature::Function(_) => (11, 10),
        };
        if flavor == Flavor::OpenTofu {
            tofu
        } else {
            terraform
        }
    }
}
