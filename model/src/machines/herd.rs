//! Running herd7, the memory-model simulator of herdtools7.

use std::io::Write;
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};

use super::{Machine, Possibility};

/// Names the program, in place of the `herd7` on the search path.
const VARIABLE: &str = "WALBUF_HERD7";
/// The processor time that it may spend on one test.
const TIMEOUT_SECONDS: &str = "10";

/// A herd7 that runs.
#[derive(Clone, Serialize, Deserialize)]
pub struct Herd {
    program: String,
    /// Such as `7.58`.
    pub version: String,
}

impl Herd {
    /// Finds it, or says what to install.
    pub fn find() -> Result<Self, String> {
        let program = std::env::var(VARIABLE).unwrap_or("herd7".into());
        let problem = match Command::new(&program).arg("-version").output() {
            Ok(output) if output.status.success() => {
                let text = String::from_utf8_lossy(&output.stdout);
                let version = text.split([',', '\n']).next().unwrap_or_default().escape_debug().to_string();
                return Ok(Self { program, version });
            }
            Ok(output) => output.status.to_string(),
            Err(error) => error.to_string(),
        };
        Err(format!(
            "--machines needs herd7, and `{program}` does not run ({problem}). Install herdtools7, with `opam \
             install herdtools7` or from your distribution, or set {VARIABLE} to its herd7. --litmus writes the \
             tests without it"
        ))
    }

    /// Whether the machine's model allows the outcome that a test asks for. An error says why there is no answer.
    pub(super) fn judge(&self, machine: Machine, test: &str) -> Result<Possibility, String> {
        let cannot_run = |error: std::io::Error| format!("herd7 could not be run: {error}");
        let mut file = tempfile::Builder::new().suffix(".litmus").tempfile().map_err(cannot_run)?;
        file.write_all(test.as_bytes()).map_err(cannot_run)?;
        let mut command = Command::new(&self.program);
        command.args(["-timeout", TIMEOUT_SECONDS, "-speedcheck", "true"]);
        if machine == Machine::C11 {
            command.args(["-model", "rc11.cat"]);
        } else {
            // Every processor is coherent, and herd7 is much quicker if it builds no execution that is not.
            command.args(["-optace", "true"]);
        }
        let output = command.arg(file.path()).stdin(Stdio::null()).output().map_err(cannot_run)?;

        // The line reads `Observation NAME Sometimes 1 17`.
        let stdout = String::from_utf8_lossy(&output.stdout);
        let observation = stdout.lines().find(|line| line.starts_with("Observation "));
        let complaint = String::from_utf8_lossy(&output.stderr);
        match (observation.and_then(|line| line.split(' ').nth(2)), complaint.lines().next()) {
            (Some("Sometimes" | "Always"), _) => Ok(Possibility::Allowed),
            (Some("Never"), _) if output.status.success() => Ok(Possibility::Forbidden),
            (_, Some(complaint)) => Err(format!("herd7 says: {}", complaint.escape_debug())),
            (_, None) => {
                Err(format!("herd7 gave no answer in the {TIMEOUT_SECONDS} s that it has for a test"))
            }
        }
    }
}
