//! Traces must fit a mail, and say only what is so.

mod common;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use common::walbuf;
use walbuf::checking::{Atomic, Role, Site, SiteDescription, SiteKind, Var, VarDescription};
use walbuf_model::counterexample::Replay;
use walbuf_model::engine::weak::{Driver, Search, Weak, WeakAtomic};
use walbuf_model::engine::{Engine, Plan, Sabotage, observer};
use walbuf_model::property::Property;
use walbuf_model::scenarios::{Depth, Scenario};
use walbuf_model::trace::Trace;

static WORD: VarDescription = VarDescription { name: "word[{}]", role: Role::Number };
static STORE: SiteDescription = SiteDescription::new("Store", SiteKind::Store, "Put");
static HIDDEN_STORE: SiteDescription = SiteDescription::new("HiddenStore", SiteKind::Store, "Put").hidden();
static LOAD: SiteDescription = SiteDescription::new("Load", SiteKind::Load, "Get");

fn flat(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn fail() {
    observer::violate(Property::ExactRead, "It fails.".into());
}

/// The trace of a plan's first failure, as if sampling had found it.
fn trace(plan: &'static (dyn Fn() -> Plan + Send + Sync)) -> String {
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
    Trace::new(&replay.with_sequential_search(Sabotage::None), None, "").unwrap().to_string()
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
        NAMES.into_iter().fold(Plan::new(None), |plan, name| plan.thread(name, work)).finish(|| {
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
        Plan::new(None).thread("writer", write).thread("reader", move || {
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
        Plan::new(None).thread("writer", write).thread("reader", move || {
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
