//! The harness is embedded as a whole folder, so a file that is added there must cause a build too.

fn main() {
    println!("cargo::rerun-if-changed=harness");
}
