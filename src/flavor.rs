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
