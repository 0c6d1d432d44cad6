//! Asks the providers that `init` installed what they make of each resource's arguments.
