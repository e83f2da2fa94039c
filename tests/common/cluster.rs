//! A real PostgreSQL server, on a socket in a folder of its own.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::{Ran, arg, postgres, run};

/// A server refuses to run as root, so root runs it as this user and group.
const NOBODY: u32 = 65_534;

/// A server's data directory `data`, with its `archive` and socket beside it.
pub struct Cluster {
    /// In the system's folder, as a socket's path must be short and another user must reach it.
    pub home: TempDir,
    is_root: bool,
    pub major: u32,
}

impl Cluster {
    pub fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let is_root = home.path().metadata().unwrap().uid() == 0;
        if is_root {
            std::os::unix::fs::chown(&home, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let mut cluster = Self { home, is_root, major: 18 };
        // An installation in root's home may be out of that user's reach.
        if cluster.as_owner(&mut postgres("initdb", 18)).arg("--version").output().is_err() {
            cluster.major = 15;
        }
        cluster
            .program("initdb", &["--no-sync", "-A", "trust", "-U", "me", "--wal-segsize=1", "data"])
            .exits(0);
        cluster.shell("mkdir archive");
        cluster.configure(&format!(
            "listen_addresses = ''\nunix_socket_directories = '{}'\nport = 5432\nfsync = off\nautovacuum = off",
            arg(&cluster.home)
        ));
        cluster
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    fn as_owner<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        if self.is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.current_dir(&self.home)
    }

    pub fn program(&self, name: &str, args: &[&str]) -> Ran {
        run(self.as_owner(&mut postgres(name, self.major)).args(args), b"")
    }

    pub fn shell(&self, script: &str) {
        run(self.as_owner(&mut Command::new("sh")).args(["-ec", script]), b"").exits(0);
    }

    pub fn configure(&self, settings: &str) {
        let path = self.path("data/postgresql.conf");
        fs::write(&path, fs::read_to_string(&path).unwrap() + settings + "\n").unwrap();
    }

    pub fn sql(&self, script: &str) -> Vec<String> {
        let mut psql = postgres("psql", self.major);
        psql.args([
            "-XAtq",
            "-v",
            "ON_ERROR_STOP=1",
            "-h",
            arg(&self.home),
            "-p",
            "5432",
            "-U",
            "me",
            "postgres",
        ]);
        run(&mut psql, script.as_bytes()).exits(0).stdout.lines().map(String::from).collect()
    }

    /// Starts the server, and waits for the end of any recovery.
    pub fn start(&self) {
        let started = self.program("pg_ctl", &["start", "-w", "-D", "data", "-l", "log"]);
        assert!(started.status == 0, "{}", fs::read_to_string(self.path("log")).unwrap());
        let deadline = Instant::now() + Duration::from_secs(120);
        while self.sql("select pg_is_in_recovery()") != ["f"] {
            assert!(Instant::now() < deadline, "{}", fs::read_to_string(self.path("log")).unwrap());
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// A clean stop also archives the last segment.
    pub fn stop(&self) {
        self.program("pg_ctl", &["stop", "-w", "-D", "data", "-m", "fast"]).exits(0);
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.program("pg_ctl", &["stop", "-w", "-D", "data", "-m", "immediate"]);
    }
}
