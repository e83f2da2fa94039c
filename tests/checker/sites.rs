//! Sites and variables, as the library declares them and as another subject makes them at run time.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use walbuf::checking::{Atomic, Role, Site, SiteDescription, SiteKind, Sys, Var, VarDescription};
use walbuf_model::check::{Campaign, Job, Method, Verdict};
use walbuf_model::counterexample::shrink;
use walbuf_model::engine::weak::{Driver, Search, Weak, WeakAtomic};
use walbuf_model::engine::{Plan, Sabotage, observer};
use walbuf_model::property::Property;
use walbuf_model::scenarios::{Depth, Scenario};
use walbuf_model::trace::Trace;

/// The audit calls a site unknown if nothing comes to it.
#[test]
fn some_scenario_reaches_every_declared_site() {
    let unreached: Vec<_> = crate::audits::PLAIN.iter().filter(|row| row["verdict"] == "unknown").collect();
    assert!(unreached.is_empty(), "each needs a call, and a scenario that comes to it: {unreached:?}");
}

#[test]
fn a_call_must_be_of_its_sites_kind() {
    let found = Search::new(Driver::depth_first()).run(|| {
        WeakAtomic::new(Var::Inserted, 0).store(Site::ReadBound, 8, Release);
        Plan::default()
    });
    let message = found.findings.violation.unwrap().message;
    assert!(
        message.contains("read-bound is declared as another kind") && message.contains(file!()),
        "{message}"
    );
}

fn site_in_c(line: u32, kind: SiteKind, function: &'static str) -> Site {
    let description = SiteDescription::new(format!("mail.c:{line}").leak(), kind, function);
    Site::new(Box::leak(Box::new(description.at("mail.c", line))))
}

#[test]
fn a_subject_made_at_run_time_is_searched_weakened_shrunk_and_traced() {
    static BOX: VarDescription = VarDescription { name: "mailbox[{}]", role: Role::Number };
    let send = [(1, SiteKind::Store), (2, SiteKind::Fence), (3, SiteKind::Store)];
    let send = send.map(|(line, kind)| site_in_c(line, kind, "Send"));
    let receive = [(7, SiteKind::Load), (8, SiteKind::Fence), (9, SiteKind::Load)];
    let receive = receive.map(|(line, kind)| site_in_c(line, kind, "Receive"));
    let plan = move || {
        let words = Arc::new([0, 1].map(|index| WeakAtomic::new(Var::new(&BOX, index), 0)));
        let same_words = Arc::clone(&words);
        let sender = move || {
            words[0].store(send[0], 1, Relaxed);
            Weak::fence(send[1], Release);
            words[1].store(send[2], 1, Relaxed);
        };
        let receiver = move || {
            let flag = same_words[1].load(receive[0], Relaxed);
            Weak::fence(receive[1], Acquire);
            if same_words[0].load(receive[2], Relaxed) < flag {
                observer::violate(Property::ExactRead, "The flag came before the data.".into());
            }
        };
        Plan::default().thread("sender", sender).thread("receiver", receiver)
    };
    let scenario = Box::leak(Box::new(Scenario {
        name: "mail",
        about: "Message passing.",
        outcomes: &[],
        depth: Depth::Complete(2),
        plan: Box::leak(Box::new(plan)),
        loom: None,
    }));
    let job = Job { scenario, method: Method::DepthFirst(2) };
    assert_eq!(Campaign::default().run_job(job, None).verdict(), Verdict::Holds);

    let sabotage = Sabotage::relax(&[send[1]]);
    let report = Campaign { sabotage, ..Campaign::default() }.run_job(job, None);
    let trace = Trace::new(&shrink(&report, sabotage).unwrap(), None, "").unwrap();
    let text = trace.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
    for line in [
        "Send: 1 sets mailbox[0] = 1 [mail.c:1] 2 NO write barrier [mail.c:2]",
        "5 read barrier (acquire) [mail.c:8]",
        "sees mailbox[0] = 0 [mail.c:9] STALE",
    ] {
        assert!(text.contains(line), "{trace}");
    }
    assert!(trace.html().contains("mail.c:9"));
}
