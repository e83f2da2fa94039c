//! Traces must fit a mail, and say only what is so.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use crate::common::browser::document_after;
use crate::common::{run, walbuf};
use walbuf::checking::{Atomic, Role, Site, SiteDescription, SiteKind, Var, VarDescription};
use walbuf_model::counterexample::Replay;
use walbuf_model::engine::weak::{Driver, Order, Search, Weak, WeakAtomic, Word};
use walbuf_model::engine::{Engine, Plan, Sabotage, observer};
use walbuf_model::property::Property;
use walbuf_model::scenarios::{Depth, Scenario};
use walbuf_model::trace::Trace;

static WORD: VarDescription = VarDescription { name: "word[{}]", role: Role::Number };
static STORE: SiteDescription = SiteDescription::new("Store", SiteKind::Store, "Put");
static HIDDEN_STORE: SiteDescription = SiteDescription::new("HiddenStore", SiteKind::Store, "Put").hidden();
static LOAD: SiteDescription = SiteDescription::new("Load", SiteKind::Load, "Get");
static UPDATE: SiteDescription = SiteDescription::new("Update", SiteKind::Update, "Put");

fn flat(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn fail() {
    observer::violate(Property::ExactRead, "It fails.".into());
}

fn trace(plan: &'static (dyn Fn() -> Plan + Send + Sync)) -> String {
    first_failure(plan).to_string()
}

/// The trace of a plan's first failure, as if sampling had found it.
fn first_failure(plan: &'static (dyn Fn() -> Plan + Send + Sync)) -> Trace {
    let scenario = Scenario {
        name: "test",
        about: "A test.",
        outcomes: &[],
        depth: Depth::Sampled(1),
        plan,
        loom: None,
    };
    let schedule = Search::new(Driver::depth_first()).run(plan).schedule;
    let replay = Replay::run(Box::leak(Box::new(scenario)), Sabotage::None, schedule);
    Trace::new(&replay.with_sequential_search(Sabotage::None), None, "").unwrap()
}

/// What a script's `expression` gives, once Chromium has opened the trace's page.
fn in_browser(trace: &Trace, expression: &str) -> String {
    let dom = document_after(&trace.html(), &format!("document.title = {expression}"));
    dom[dom.find("<title>").unwrap() + "<title>".len()..dom.find("</title>").unwrap()].into()
}

fn words() -> [Arc<[WeakAtomic; 2]>; 2] {
    let words = Arc::new([0, 1].map(|index| WeakAtomic::new(Var::new(&WORD, index), 0)));
    [Arc::clone(&words), words]
}

#[test]
fn many_threads_and_many_steps_fit_in_80_columns() {
    const NAMES: [&str; 4] = ["background writer", "committer", "physical sender", "checkpointer"];
    let text = trace(&|| {
        let work = || {
            Weak::note("crash", || "power fails".into());
            for _ in 0..100 {
                Weak::note("AVeryLongFunctionNameSuchAsPostgreSQLHasMany", || {
                    "does something and more ".repeat(3)
                });
            }
        };
        NAMES.into_iter().fold(Plan::default(), |plan, name| plan.thread(name, work)).finish(|| {
            Weak::note("StartupXLOG", || "ends".into());
            fail();
        })
    });
    assert!(text.lines().all(|line| line.len() <= 80), "{text}");
    for name in NAMES.into_iter().chain(["afterwards"]) {
        assert!(text.contains(&format!("({name})")), "{text}");
        assert!(text.split("---").next().unwrap().contains(name), "{name} has no title: {text}");
    }
    assert_eq!(text.matches("power fails").count(), 4, "{text}");
    assert_eq!(text.matches("... 100 steps left out").count(), 3, "{text}");
    assert!(text.contains(">> 405"), "{text}");
}

/// The reader could just as well have run between the two stores.
#[test]
fn a_stale_read_names_hidden_stores_and_may_need_no_weak_memory() {
    let text = flat(&trace(&|| {
        let [ours, theirs] = words();
        let write = move || {
            ours[0].store(Site::new(&HIDDEN_STORE), 1, Relaxed);
            ours[0].store(Site::new(&STORE), 2, Relaxed);
        };
        Plan::default().thread("writer", write).thread("reader", move || {
            if theirs[0].load(Site::new(&LOAD), Relaxed) == 1 {
                fail();
            }
        })
    }));
    assert!(
        text.contains("reads an older store of the writer's, which is not shown, not the store of step 1"),
        "{text}"
    );
    assert!(text.contains("It needs no weak memory"), "{text}");
}

#[test]
fn a_sample_does_not_show_that_weak_memory_is_needed() {
    let text = flat(&trace(&|| {
        let [ours, theirs] = words();
        let write = move || {
            for word in ours.iter() {
                word.store(Site::new(&STORE), 1, Relaxed);
            }
        };
        Plan::default().thread("writer", write).thread("reader", move || {
            if [1, 0].map(|index| theirs[index].load(Site::new(&LOAD), Relaxed)) == [1, 0] {
                fail();
            }
        })
    }));
    assert!(text.contains("were only sampled") && !text.contains("It needs"), "{text}");
}

#[test]
fn a_trace_names_its_build_folds_copies_and_shows_the_file_that_is_kept_open() {
    let text = flat(&walbuf(&["check", "--break", "no-recheck-fence"]).exits(1).stdout);
    let build = format!("Checked: the Rust code of walbuf {}", env!("CARGO_PKG_VERSION"));
    for words in [&build, "A page has 16 bytes, or 2 words", "copies slot 0 words 0-1: zeros"] {
        assert_eq!(text.matches(words).count(), 1, "{words}: {text}");
    }
    let text = flat(&walbuf(&["check", "--break", "stale-segment-file"]).exits(1).stdout);
    assert!(text.contains("1 open: segment 1, for reading"), "{text}");
    assert!(text.contains("KEPT OPEN: the file that was segment 1 at step 1 It goes wrong"), "{text}");
}

#[test]
fn a_stale_read_between_two_hidden_stores_is_told_briefly() {
    let text = flat(&trace(&|| {
        let [ours, theirs] = words();
        let write = move || {
            ours[0].store(Site::new(&HIDDEN_STORE), 1, Relaxed);
            ours[0].store(Site::new(&HIDDEN_STORE), 2, Relaxed);
            ours[1].store(Site::new(&STORE), 1, Relaxed);
        };
        Plan::default().thread("writer", write).thread("reader", move || {
            if [1, 0].map(|index| theirs[index].load(Site::new(&LOAD), Relaxed)) == [1, 1] {
                fail();
            }
        })
    }));
    assert!(text.contains("sees word[0] = 1 STALE: misses a newer store, which is not shown"), "{text}");
}

/// The steps are those of a C backend that starts by taking a lock, and then has a weakened atomic operation.
#[test]
fn a_long_trace_keeps_the_step_that_says_which_barrier_is_gone() {
    let trace = first_failure(&|| {
        Plan::default().thread("backend", || {
            let word = Word::new(Var::new(&WORD, 0), 0);
            word.update(Site::new(&UPDATE), Order::RELAXED, Order::RELAXED, |_| Some(1));
            word.update(
                Site::new(&UPDATE),
                Order { actual: Relaxed, written: SeqCst },
                Order::RELAXED,
                |_| Some(2),
            );
            for _ in 0..100 {
                Weak::note("Put", || "goes on".into());
            }
            fail();
        })
    });
    let text = flat(&trace.to_string());
    assert!(text.contains("(NO barrier) ... 60 steps left out"), "{text}");
    assert_eq!(trace.html().matches(r#""is_weakened":true"#).count(), 1);
}

#[test]
fn two_threads_of_one_name_have_a_lane_each() {
    let text = trace(&|| {
        let work = || Weak::note("Put", || "inserts".into());
        Plan::default().thread("inserter", work).thread("inserter", work).finish(fail)
    });
    let columns: Vec<usize> = text.lines().filter_map(|line| line.find("inserts")).collect();
    assert!(columns.len() == 2 && columns[0] < columns[1], "{text}");
}

#[test]
fn a_shell_joins_the_lines_of_a_replay_command_whatever_its_path() {
    let mut trace = first_failure(&|| Plan::default().thread("only", fail));
    let schedule = "a0.1-".repeat(40);
    for path in ["/plain".repeat(30), "/my trees".repeat(20), "/it's --not an option\n".repeat(8)] {
        let quoted = shlex::try_quote(&path).unwrap();
        trace.command = format!("printf %s, --postgres {quoted} --replay {schedule}");
        let lines = trace.replay_lines();
        let ran = run(Command::new("sh").args(["-c", &lines]), b"").exits(0);
        assert_eq!(ran.stdout, format!("--postgres,{path},--replay,{schedule},"), "{lines}");
        assert!(quoted != path || lines.lines().all(|line| line.len() <= 80), "{lines}");
    }
}

#[test]
fn a_name_cannot_end_the_pages_script() {
    let trace = first_failure(&|| {
        Plan::default().thread("</script>", || Weak::note("Put", String::new)).finish(fail)
    });
    let page = trace.html();
    assert!(page.contains(r"\u003c/script>"), "{page}");
    assert_eq!(page.matches("</script>").count(), page.matches("<script").count());
}

/// Seven backends. The last fills in a page's header as PostgreSQL does, before it sets the slot's tag.
fn seven_backends() -> Plan {
    static PAGE: VarDescription = VarDescription { name: "word {}", role: Role::PageWord };
    let mut plan = Plan::default();
    for _ in 0..6 {
        plan = plan.thread("committer", || {
            for _ in 0..10 {
                Weak::note("WALInsertLockUpdateInsertingAt", || "sets logWriteResult = 0/300".into());
            }
        });
    }
    let word = WeakAtomic::new(Var::new(&PAGE, 0), 0);
    plan.thread("WAL writer", move || word.store(Site::new(&STORE), 1, Relaxed)).finish(fail)
}

#[test]
#[ignore = "needs Chromium"]
fn a_page_of_seven_lanes_opens_on_the_failure_with_readable_steps_and_the_slots_header() {
    let facts = r#"JSON.stringify({
        in_sight: cards.at(-1).getBoundingClientRect().bottom <= innerHeight,
        readable: cards.every((card) => card.offsetWidth >= 180 && card.scrollWidth <= card.clientWidth),
        word: document.querySelector(".word").textContent,
    })"#;
    let seen = in_browser(&first_failure(&seven_backends), facts);
    assert_eq!(seen, r#"{"in_sight":true,"readable":true,"word":"header"}"#);
}
