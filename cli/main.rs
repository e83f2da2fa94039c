//! The `walbuf` command.

mod append;
mod args;
mod audit;
mod bench;
mod check;
mod dump;
mod escape;
mod output;
mod print;
mod prove;
mod repair;
mod replay;
mod review;
mod serve;
mod subject;
mod summarize;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use walbuf_model::check::Verdict;
use walbuf_model::postgres;
use walbuf_model::tree_options::CHILD_COMMAND;

/// PostgreSQL's WAL buffers in Rust, and the checks that they are right.
#[derive(Parser)]
#[command(name = "walbuf", version, max_term_width = 100, after_help = EXIT_STATUS)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON object a line
    #[arg(long, global = true)]
    json: bool,
}

const EXIT_STATUS: &str =
    "Exit status: 0 fine, 1 a property is violated, 2 bad usage, input or I/O, 3 inconclusive.";

#[derive(Subcommand)]
enum Command {
    Review(review::Args),
    Check(check::Args),
    /// List the bugs that `check --break` can switch on
    Bugs,
    Audit(audit::Args),
    Prove(prove::Args),
    Append(append::Args),
    Dump(dump::Args),
    Repair(repair::Args),
    Replay(replay::Args),
    Summarize(summarize::Args),
    Serve(serve::Args),
    #[command(subcommand)]
    Bench(bench::Bench),
    /// One search of `check --postgres`, in a process of its own
    #[command(hide = true, name = CHILD_COMMAND)]
    SearchPostgres {
        order: String,
    },
}

/// How a command ended, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Fine,
    Inconclusive,
    Violated,
}

impl From<Verdict> for Status {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Holds => Self::Fine,
            Verdict::Inconclusive | Verdict::Unsupported => Self::Inconclusive,
            Verdict::Violated => Self::Violated,
        }
    }
}

fn main() -> ExitCode {
    let Cli { command, json } = Cli::parse();
    let mut out = output::Output::new(json);
    let result = match command {
        Command::Review(args) => review::run(&args, &mut out),
        Command::Check(args) => check::run(&args, &mut out),
        Command::Bugs => check::list_bugs(&mut out),
        Command::Audit(args) => audit::run(&args, &mut out),
        Command::Prove(args) => prove::run(&args, &mut out),
        Command::Append(args) => append::run(&args, &mut out),
        Command::Dump(args) => dump::run(&args, &mut out),
        Command::Repair(args) => repair::run(&args, &mut out),
        Command::Replay(args) => replay::run(&args, &mut out),
        Command::Summarize(args) => summarize::run(&args, &mut out),
        Command::Serve(args) => serve::run(args, json),
        Command::SearchPostgres { order } => {
            postgres::serve(&order).and_then(|reply| out.text(reply)).map(|()| Status::Fine)
        }
        Command::Bench(bench) => bench::run(&bench, &mut out),
    };
    // What was printed before a failure still goes out, and before the message.
    let flushed = out.flush();
    match result.and_then(|status| flushed.map(|()| status)) {
        Ok(Status::Fine) => ExitCode::SUCCESS,
        Ok(Status::Violated) => ExitCode::from(1),
        Ok(Status::Inconclusive) => ExitCode::from(3),
        Err(error) => {
            output::warn(format_args!("error: {error:#}"));
            ExitCode::from(2)
        }
    }
}
