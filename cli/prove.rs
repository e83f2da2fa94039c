//! `walbuf prove`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde_json::json;
use walbuf_model::bugs::Bug;
use walbuf_model::engine::Sabotage;
use walbuf_model::engine::watchdog::watched;
use walbuf_model::parallel::map_in_order;
use walbuf_model::proof::{
    Answer, Code, Conformance, Coverage, OUTSIDE, Proof, Script, Solver, WitnessStep, ring_scenarios,
};
use walbuf_model::scenarios::Scenario;
use walbuf_model::sites::{self, Site};

use crate::Status;
use crate::args::Jobs;
use crate::check;
use crate::output::{self, Output};

/// The executions of each scenario that every proof is checked against.
const SAMPLE: Coverage = Coverage::Sampled(300);
const NOT_PROVED: &str = "\nNot proved. To search for a counterexample, run: walbuf check";

/// Prove the ring for any number of threads, slots and laps
///
/// An SMT solver proves exact-read, no-gap, ordered-marks and safe-reuse, with the orderings that the
/// shipped code is seen to use. Sampled executions of that code must be runs of the proof's actions,
/// and one of them must show that the proof is not vacuous. Whatever is left open gives exit status 3.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  walbuf prove\n  walbuf prove --solver cvc5\n  \
                        walbuf prove --break no-insert-fence\n  walbuf prove --conformance")]
pub struct Args {
    /// z3 or cvc5
    #[arg(long, value_name = "NAME", default_value = "z3")]
    solver: Solver,
    /// Switch a safeguard of the ring off, and show what stays open (see `walbuf bugs`)
    #[arg(long = "break", value_name = "NAME", value_parser = check::parse_bug)]
    bug: Option<&'static Bug>,
    /// Make one site Relaxed (see `walbuf audit`)
    #[arg(long, value_name = "SITE", value_parser = parse_site, conflicts_with = "bug")]
    weaken: Option<Site>,
    /// Only write the obligations to this folder, as one SMT-LIB file an action
    #[arg(long, value_name = "DIR", group = "without_solver")]
    emit: Option<PathBuf>,
    /// Only check conformance, on every ring execution of a default `walbuf check`
    #[arg(long, group = "without_solver", conflicts_with_all = ["bug", "weaken"])]
    conformance: bool,
    /// Only print the run that shows that the proof is not vacuous
    #[arg(long, group = "without_solver", conflicts_with_all = ["bug", "weaken"])]
    witness: bool,
    /// Leave an obligation open after this long
    #[arg(long, value_name = "TIME", default_value = "20s", value_parser = humantime::parse_duration)]
    timeout: Duration,
    #[arg(from_global)]
    json: bool,
    #[command(flatten)]
    jobs: Jobs,
}

impl Args {
    /// What is switched off, and the options of `walbuf check` that do the same.
    fn broken(&self) -> Option<(Sabotage, String)> {
        match (self.bug, self.weaken) {
            (Some(bug), _) => Some((bug.sabotage, format!("--break {}", bug.name))),
            (None, Some(site)) => Some((Sabotage::relax(&[site]), format!("--weaken {site}"))),
            (None, None) => None,
        }
    }
}

fn parse_site(name: &str) -> Result<Site, &'static str> {
    sites::find(name).ok_or("no such site; `walbuf audit --list` names them")
}

pub fn run(args: &Args, out: &mut Output) -> Result<Status> {
    crate::subject::ignore_engine_variables();
    let code = match watched(Code::survey) {
        Ok(code) => code,
        Err(violation) => {
            print_open("survey", &violation.message, out)?;
            out.text(NOT_PROVED)?;
            return Ok(Status::Inconclusive);
        }
    };
    let mut proof = Proof::new(&code);
    if let Some((sabotage, flags)) = args.broken() {
        let intact = std::mem::replace(&mut proof, Proof::new(&code.with(sabotage)));
        ensure!(
            intact.scripts() != proof.scripts(),
            "{flags} changes nothing that the proof covers; try `walbuf check {flags}`"
        );
    }
    let settled = if let Some(folder) = &args.emit {
        emit(&proof, folder, out)?;
        true
    } else if args.conformance {
        list_conformance(&proof, args, out)?
    } else if args.witness {
        list_witness(&proof, out)?
    } else {
        prove(&proof, args, out)?
    };
    Ok(if settled { Status::Fine } else { Status::Inconclusive })
}

fn prove(proof: &Proof, args: &Args, out: &mut Output) -> Result<bool> {
    let solver = args.solver;
    let version = solver.version().with_context(|| {
        format!(
            "cannot run {solver}; install it (`apt install {solver}` on Debian), or write the obligations \
             out with `--emit DIR`"
        )
    })?;
    // A proof of other code is worth nothing, so the tie comes first. Broken code fails its own searches.
    if args.broken().is_none() && !tie_to_code(proof, args, out)? {
        out.text("\nNot proved: the proof is not about this code. To search for a counterexample, run: walbuf check")?;
        return Ok(false);
    }
    let (started, scripts) = (Instant::now(), proof.scripts());
    let total: usize = scripts.iter().map(|script| script.obligations.len()).sum();
    let open = discharge(&scripts, args, out)?;
    out.text(format_args!(
        "\n{} of {total} obligations proved in {:.1} s by {version}: {} clauses, the start and {} actions.",
        total - open,
        started.elapsed().as_secs_f64(),
        proof.clauses().len(),
        scripts.len() - 1
    ))?;
    if let Some((_, flags)) = args.broken() {
        if open > 0 {
            out.text(format_args!(
                "An open obligation is no counterexample. For one, run: walbuf check {flags}"
            ))?;
        }
        return Ok(open == 0);
    }
    out.text(if open == 0 {
        "\nProved for any number of threads, slots and laps: exact-read, no-gap, ordered-marks, safe-reuse."
    } else {
        NOT_PROVED
    })?;
    Ok(open == 0)
}

/// Runs the solver on every script, and returns how many obligations stay open.
fn discharge(scripts: &[Script], args: &Args, out: &mut Output) -> Result<usize> {
    out.text(format_args!("{:18} {:>6} {:>5}", "action", "proved", "open"))?;
    let counterexample = args.broken().map(|(_, flags)| format!("walbuf check {flags}"));
    let (bar, mut open) = (output::progress(scripts.len(), "actions"), 0);
    let mut print = |script: &Script, answers: Vec<Answer>| {
        let proved = answers.iter().filter(|&answer| *answer == Answer::Proved).count();
        open += answers.len() - proved;
        out.text(format_args!("{:18} {proved:6} {:5}", script.action, answers.len() - proved))?;
        for (obligation, answer) in script.obligations.iter().zip(answers) {
            let (name, about) = (&obligation.name, obligation.about);
            match answer {
                Answer::Proved if !args.json => Ok(()),
                Answer::Proved => out.row(|| json!({ "obligation": name, "verdict": "proved", "about": about }), || name),
                Answer::Open(said) => out.row(
                    || json!({ "obligation": name, "verdict": "open", "about": about, "answer": said, "counterexample": counterexample }),
                    || format!("  open: {name} ({})\n        {about}", output::escape(said.as_bytes())),
                ),
            }?;
        }
        out.flush()
    };
    let mut due = scripts.iter();
    let solve = |script: &Script| args.solver.discharge(script, args.timeout);
    map_in_order(scripts, args.jobs.count(), solve, |answers| {
        let answers = answers.with_context(|| format!("cannot run {}", args.solver))?;
        bar.inc(1);
        bar.suspend(|| print(due.next().expect("a script for each result"), answers))
    })?;
    Ok(open)
}

/// Checks conformance on a sample, and the witness. Only a failure is a row, as neither is a proof.
fn tie_to_code(proof: &Proof, args: &Args, out: &mut Output) -> Result<bool> {
    let mut executions = 0;
    let mut complaints = Vec::new();
    let mut reasons = BTreeSet::new();
    conform(proof, SAMPLE, args, |scenario, found| {
        executions += found.executions;
        if let Some(why) = found.complaint() {
            // A new step shows in many scenarios, and is told once.
            let reason = found.mismatch.map_or(why.clone(), |mismatch| mismatch.reason);
            if reasons.insert(reason) {
                complaints.push((scenario.name, why));
            }
        }
        Ok(())
    })?;
    for (scenario, why) in &complaints {
        print_open(&format!("conformance/{scenario}"), why, out)?;
    }
    if !complaints.is_empty() {
        return Ok(false);
    }
    out.text(format_args!(
        "Conformance: {executions} sampled executions of the code are runs of the proof's actions."
    ))?;
    out.text(outside())?;
    match proof.witness() {
        Ok(witness) => {
            out.text(format_args!(
                "Not vacuous: a run of {} steps takes every action, with the axioms and the invariant true throughout.\n",
                witness.steps.len()
            ))?;
            Ok(true)
        }
        Err(why) => {
            print_open("witness", &why, out)?;
            Ok(false)
        }
    }
}

fn print_open(name: &str, why: &str, out: &mut Output) -> Result<()> {
    out.row(
        || json!({ "obligation": name, "verdict": "open", "about": why }),
        || format!("open: {name}: {why}"),
    )
}

fn conform(
    proof: &Proof,
    coverage: Coverage,
    args: &Args,
    mut each: impl FnMut(&Scenario, Conformance) -> Result<()>,
) -> Result<()> {
    let scenarios = ring_scenarios();
    let bar = output::progress(scenarios.len(), "scenarios");
    let follow = |&scenario: &&'static Scenario| {
        let proof = proof.clone();
        let found = watched(move || proof.conform(scenario, coverage))
            .unwrap_or_else(|violation| Conformance { violation: Some(violation), ..Conformance::default() });
        (scenario, found)
    };
    map_in_order(&scenarios, args.jobs.count(), follow, |(scenario, found)| {
        bar.inc(1);
        bar.suspend(|| each(scenario, found))
    })
}

fn outside() -> String {
    format!("Sites outside the proof: {}.", OUTSIDE.iter().format(", "))
}

fn list_conformance(proof: &Proof, args: &Args, out: &mut Output) -> Result<bool> {
    out.text(format_args!("{:26} {:>10} {:>10} verdict", "scenario", "executions", "steps"))?;
    let mut settled = true;
    conform(proof, Coverage::Checked, args, |Scenario { name, .. }, found| {
        let (why, Conformance { executions, steps, .. }) = (found.complaint(), found);
        let verdict = if why.is_some() { "open" } else { "conforms" };
        settled &= why.is_none();
        out.row(
            || json!({ "scenario": name, "verdict": verdict, "executions": executions, "steps": steps, "about": why }),
            || format!("{name:26} {executions:10} {steps:10} {verdict}"),
        )?;
        if let Some(why) = &why {
            out.text(format_args!("  {why}"))?;
        }
        out.flush()
    })?;
    out.text(format_args!("\n{}", outside()))?;
    Ok(settled)
}

fn list_witness(proof: &Proof, out: &mut Output) -> Result<bool> {
    let witness = match proof.witness() {
        Ok(witness) => witness,
        Err(why) => {
            print_open("witness", &why, out)?;
            return Ok(false);
        }
    };
    for (number, WitnessStep { thread, action, outcome }) in (1..).zip(&witness.steps) {
        out.row(
            || json!({ "step": number, "thread": thread, "action": action, "outcome": outcome }),
            || match outcome {
                Some(outcome) => format!("{number:4} {thread:10} {action}: {outcome}"),
                None => format!("{number:4} {thread:10} {action}"),
            },
        )?;
    }
    let evaluations = witness.evaluations;
    out.text(format_args!(
        "\nEvery action is taken, and all {evaluations} evaluations of a clause are true."
    ))?;
    Ok(true)
}

fn emit(proof: &Proof, folder: &Path, out: &mut Output) -> Result<()> {
    std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    for script in proof.scripts() {
        let file = folder.join(format!("{}.smt2", script.action));
        std::fs::write(&file, script.text()).with_context(|| format!("cannot write {}", file.display()))?;
        let (file, count) = (file.to_string_lossy(), script.obligations.len());
        out.row(
            || json!({ "file": file, "obligations": count }),
            || format!("{}: {count} obligations", output::escape(file.as_bytes())),
        )?;
    }
    Ok(())
}
