//! `walbuf serve`.

use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::thread;

use anyhow::{Context, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use walbuf::{Sender, SenderOptions};

use crate::output::{Output, warn};
use crate::{Status, append};

/// Append as `append` does, and stream the log to replication clients until a signal comes
///
/// It listens on a Unix socket alone, which only its owner can use. It goes on after the end of its
/// input, until SIGINT, SIGTERM or SIGHUP.
#[derive(clap::Args)]
#[group(id = "serve")]
#[command(after_help = "Example:\n  seq 100000 | walbuf serve log --socket-dir \"$PWD\" --from-oldest &\n  \
                        pg_receivewal --host \"$PWD\" --directory archive")]
pub struct Args {
    #[command(flatten)]
    append: append::Args,
    /// The folder for the socket, which clients give as their host
    #[arg(long, value_name = "DIR")]
    socket_dir: PathBuf,
    /// The number in the socket's name
    #[arg(long, default_value_t = SenderOptions::default().port)]
    port: u16,
    /// The most clients at once
    #[arg(long, value_name = "N", default_value_t = SenderOptions::default().max_clients)]
    max_clients: usize,
    /// Start a pg_receivewal with an empty folder at the oldest segment, not the newest
    #[arg(long)]
    from_oldest: bool,
}

pub fn run(args: Args, json: bool) -> Result<Status> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP]).context("cannot catch signals")?;
    let wal = Arc::new(args.append.open()?);
    let mut options = SenderOptions::default();
    (options.port, options.max_clients, options.from_oldest) =
        (args.port, args.max_clients, args.from_oldest);
    let sender = Sender::start(&wal, &args.socket_dir, options)?;
    warn(format_args!("listening at {}", sender.path().display()));

    // Neither thread is joined: a read of standard input cannot be interrupted.
    let (signalled, ended) = mpsc::channel();
    let (failed, own) = (signalled.clone(), Arc::clone(&wal));
    thread::spawn(move || signals.forever().next().map(|_| signalled.send(Ok(Status::Fine))));
    thread::spawn(move || {
        append::append_input(&args.append, &own, &mut Output::new(json))
            .map_err(|error| failed.send(Err(error)))
    });
    let status = ended.recv()?;
    let closed = wal.close();
    drop(sender);
    status.and_then(|status| Ok(closed.map(|()| status)?))
}
