//! What the engine would do: read a configuration and its inputs, and evaluate every instance.

pub mod config;

pub mod inputs;

pub mod engine;

pub mod instances;
