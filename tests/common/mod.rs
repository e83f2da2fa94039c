//! What the integration tests share.

// Each test program uses its own part of this.
#![allow(dead_code)]

pub mod browser;
pub mod cluster;
pub mod hooked;
pub mod logs;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use walbuf::Lsn;

/// A path inside the repository.
pub fn repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A path as an argument.
pub fn arg(path: &impl AsRef<Path>) -> &str {
    path.as_ref().to_str().unwrap()
}

/// A program that has ended.
#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    /// Asserts the exit status.
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(
            self.status,
            status,
            "{}\n{}",
            self.stdout.chars().take(4000).collect::<String>(),
            self.stderr
        );
        self
    }

    /// Asserts exit status 2, and a message with all of `words`.
    #[track_caller]
    pub fn refuses(self, words: &[&str]) -> Self {
        assert!(
            words.iter().all(|word| self.stderr.contains(word)),
            "{words:?} are not all in: {}",
            self.stderr
        );
        self.exits(2)
    }

    /// The output of `--json`.
    pub fn rows(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// Runs a program to its end, with `input` on its standard input.
pub fn run(command: &mut Command, input: &[u8]) -> Ran {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|threads| {
        // A program that refuses to start reads none of it.
        threads.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran {
        status: output.status.code().unwrap_or(-1),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

/// The `walbuf` command, not yet started.
pub fn command(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_walbuf"));
    command.args(args);
    if !args.contains(&"--machines") {
        without_herd(&mut command);
    }
    command
}

/// A check asks herd7 whenever it finds one, and most tests must give the same with it and without.
pub fn without_herd(command: &mut Command) -> &mut Command {
    command.env("WALBUF_HERD7", "")
}

/// Runs `walbuf` with no input.
pub fn walbuf(args: &[&str]) -> Ran {
    run(&mut command(args), b"")
}

/// One of PostgreSQL's programs in version `major`: from the folder in `WALBUF_PG<major>_BIN`, from
/// Debian's folder for that version, or from PATH.
pub fn postgres(program: &str, major: u32) -> Command {
    let variable = format!("WALBUF_PG{major}_BIN");
    let folders = std::env::var_os(&variable).map(PathBuf::from).into_iter();
    let folders = folders.chain([format!("/usr/lib/postgresql/{major}/bin").into(), PathBuf::new()]);
    let is_right = |path: &PathBuf| {
        let version = Command::new(path).arg("--version").output();
        version.is_ok_and(|version| {
            String::from_utf8_lossy(&version.stdout).contains(&format!("(PostgreSQL) {major}."))
        })
    };
    let path = folders.map(|folder| folder.join(program)).find(is_right);
    let mut command = Command::new(
        path.unwrap_or_else(|| panic!("no {program} of PostgreSQL {major}: set {variable} to its folder")),
    );
    command.env("LC_ALL", "C");
    command
}

/// The lines that `pg_waldump` of the log's own version prints for all of a folder.
pub fn pg_waldump(folder: &Path, options: &[&str]) -> Vec<String> {
    let info = walbuf::Folder::open(folder).unwrap().info();
    let mut command = postgres("pg_waldump", info.version.into());
    // With no end given, it goes on until it fails, which it does at the end of any WAL.
    let ran =
        run(command.args(["-p", arg(&folder), "-s", &info.oldest.to_string()]).args(options), b"").exits(1);
    ran.stdout.lines().map(String::from).collect()
}

/// The start of the record on a line of `pg_waldump`.
pub fn lsn_of(line: &str) -> Lsn {
    line.split_once("lsn: ").unwrap().1.split_once(',').unwrap().0.parse().unwrap()
}
