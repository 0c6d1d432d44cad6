//! The real providers, and stand-ins that misbehave.
