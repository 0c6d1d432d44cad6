//! Cargo's build script. It links the program so that it starts sooner on Linux, however it is built.

#![allow(
    clippy::disallowed_methods,
    reason = "cargo speaks to a build script through its environment"
)]

fn main() {
    println!("cargo::rerun-if-changed=packaging/link.rs");
    let target = |name: &str| std::env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    let is_static = target("FEATURE").contains("crt-static");
    if target("OS") == "linux" && target("ENV") == "gnu" && !is_static {
        // At a fixed address, the loader has no pointers to patch, and so no pages of tables to copy.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // With the unwinder inside, libc is the only library to load.
        println!("cargo::rustc-link-lib=static:+whole-archive,-bundle=gcc_eh");
    }
}
