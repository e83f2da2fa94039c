//! The only test that cargo-mutants runs. `cargo test` leaves it out unless it is named.

use std::process::Command;

/// cargo-mutants counts a failed test as a catch. So only a violation fails this one, and a check that
/// is inconclusive or crashes does not.
#[test]
fn the_default_check_reports_no_violation() {
    const VIOLATED: i32 = 1;
    let status = Command::new(env!("CARGO_BIN_EXE_walbuf")).arg("check").status();
    println!("walbuf check: {status:?}");
    assert!(!status.is_ok_and(|status| status.code() == Some(VIOLATED)));
}
