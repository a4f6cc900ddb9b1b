//! Links the programs for a fixed address on Linux.
//!
//! Git starts the merge driver once for each file. A position-independent program first has to adjust its tables of
//! pointers, which takes longer than merging a small file does.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |name: &str| std::env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    if target("OS") == "linux" && target("ENV") == "gnu" && !target("FEATURE").contains("crt-static") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
