//! The work of `tfguard why`: the inputs that decide a value.
