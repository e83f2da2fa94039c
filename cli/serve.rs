//! `walbuf serve`.

use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use walbuf::{Sender, SenderOptions};

use crate::output::{Output, warn};
use crate::{Status, append};

/// Append as `append` does, and stream the log to replication clients until a signal comes
///
/// It listens on a Unix socket alone, which only its owner can use. It goes on after the end of its
/// input, until SIGINT, SIGTERM or SIGHUP. Then it closes the log and lets its clients finish.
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
    /// How long clients get to take the rest of the log after a signal; a second signal ends the wait
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = humantime::parse_duration)]
    grace: Duration,
}

/// A second signal ends the wait for clients, but no sooner than this. `timeout` and shells often send
/// two at once, and clients that are not behind need no longer.
const SHORTEST_WAIT: Duration = Duration::from_secs(3);

/// What the main thread waits for.
enum Notice {
    Signal,
    AppendFailed(anyhow::Error),
    SenderStopped { cut_off: usize },
}

pub fn run(args: Args, json: bool) -> Result<Status> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP]).context("cannot catch signals")?;
    let wal = Arc::new(args.append.open()?);
    let mut options = SenderOptions::default();
    options.port = args.port;
    options.max_clients = args.max_clients;
    options.from_oldest = args.from_oldest;
    options.grace = args.grace;
    let sender = Sender::start(&wal, &args.socket_dir, options)?;
    warn(format_args!("listening at {}", sender.path().display()));

    // No thread is joined: a read of standard input cannot be interrupted.
    let (notify, notices) = mpsc::channel();
    let on_signal = notify.clone();
    thread::spawn(move || {
        for _ in signals.forever() {
            let _ = on_signal.send(Notice::Signal);
        }
    });
    let on_failure = notify.clone();
    let appended_to = Arc::clone(&wal);
    thread::spawn(move || {
        if let Err(error) = append::append_input(&args.append, &appended_to, &mut Output::new(json)) {
            let _ = on_failure.send(Notice::AppendFailed(error));
        }
    });

    let reason = notices.recv()?;
    let closed = wal.close();
    thread::spawn(move || notify.send(Notice::SenderStopped { cut_off: sender.finish() }));
    let finished = wait_for_clients(&notices, args.grace);
    if let Notice::AppendFailed(error) = reason {
        return Err(error);
    }
    closed?;
    finished?;
    Ok(Status::Fine)
}

fn wait_for_clients(notices: &mpsc::Receiver<Notice>, grace: Duration) -> Result<()> {
    let began = Instant::now();
    let mut is_impatient = false;
    loop {
        let notice = if is_impatient {
            notices.recv_timeout(SHORTEST_WAIT.saturating_sub(began.elapsed())).ok()
        } else {
            Some(notices.recv()?)
        };
        match notice {
            Some(Notice::SenderStopped { cut_off: 0 }) => return Ok(()),
            Some(Notice::SenderStopped { cut_off }) => bail!(
                "gave up on {cut_off} {} that had not taken all of the log (--grace is {}); serve it again to send the rest",
                if cut_off == 1 { "client" } else { "clients" },
                humantime::format_duration(grace)
            ),
            Some(Notice::Signal) => is_impatient = true,
            // The log is closed, so a line that came too late is refused.
            Some(Notice::AppendFailed(_)) => {}
            None => bail!("gave up at a second signal, so a client may lack the end of the log"),
        }
    }
}
