//! The two engines, whose rules differ here and there.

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
    /// `element` counts a negative index from the end.
    NegativeElement,
    Function(&'static str),
}

impl Feature {
    /// The feature that a function is, unless every supported version has the function.
    pub fn of_function(name: &'static str) -> Option<Feature> {
        matches!(name, "issensitive" | "templatestring" | "ephemeralasnull")
            .then_some(Feature::Function(name))
    }

    /// The first minor version of 1.x that has it, from the engines' change logs.
    pub fn since(self, flavor: Flavor) -> u32 {
        let (tofu, terraform) = match self {
            Feature::ShortCircuit => (10, 12),
            Feature::NegativeElement => (10, 10),
            Feature::Function("issensitive") => (7, 8),
            Feature::Function("templatestring") => (7, 9),
            Feature::Function(_) => (11, 10),
        };
        if flavor == Flavor::OpenTofu {
            tofu
        } else {
            terraform
        }
    }
}
