//! Links the binary at a fixed address. Relocating LLVM's 80,000 pointers would be a third of the start-up time.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg-bins=-no-pie");
}
