//! Compiles `cumbia-ptx` and `cumbia-cudart` into the shared library that this crate embeds.
//!
//! The library is optimised in every profile. Neither crate has outside dependencies, so `rustc` is called directly.

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let compile = |package: &str, arguments: &[&str]| {
        println!("cargo::rerun-if-changed=../{package}/src");
        let status = Command::new(env::var_os("RUSTC").expect("cargo sets RUSTC"))
            .arg(format!("../{package}/src/lib.rs"))
            .args(["--crate-name", &package.replace('-', "_"), "--edition=2024", "--cap-lints=allow"])
            .args(["--target", &env::var("TARGET").expect("cargo sets TARGET")])
            .args(["-Copt-level=3", "-Cpanic=abort", "-Ctarget-cpu=x86-64-v3", "-Ccodegen-units=4"])
            .args(arguments)
            .args(["-L".as_ref(), out.as_os_str(), "--out-dir".as_ref(), out.as_os_str()])
            .status();
        assert!(status.expect("rustc starts").success(), "cannot compile {package}");
    };
    compile("cumbia-ptx", &["--crate-type=rlib"]);
    // Programs ask for each symbol in the version `libcudart.so.13`. GNU ld can name a version after the soname.
    let link = "-Clink-arg=-Wl,-soname,libcudart.so.13,--default-symver,-z,nodelete";
    compile(
        "cumbia-cudart",
        &["--crate-type=cdylib", "--extern=cumbia_ptx", "-Cstrip=debuginfo", "-Clinker-features=-lld", link],
    );
    let library = std::fs::read(out.join("libcumbia_cudart.so")).expect("rustc wrote the library");
    println!("cargo::rustc-env=LIBRARY_HASH={}", &blake3::hash(&library).to_hex()[..16]);
}
