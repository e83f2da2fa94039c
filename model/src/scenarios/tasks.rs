//! Async tasks and the two threads that serve them, appends that must not wait, and batches.

use walbuf::Mark;
use walbuf::checking::{Attempt, Geometry, Layout};

use super::{Depth, Scenario, UNBOUNDED, on_both_engines};
use crate::engine::observer::{reach, violate};
use crate::engine::weak::{Choice, Weak};
use crate::engine::{Engine, Plan};
use crate::property::Property;
use crate::rig::{RingRig, TaskRig, tiny};

pub const SCENARIOS: &[Scenario] = &[
    on_both_engines!(
        task_vs_flush, weak: UNBOUNDED, loom: 1,
        "task-vs-flush",
        "A task leaves its waker while a thread flushes, beside a future that is then dropped.",
        &["the task waits"]
    ),
    on_both_engines!(
        task_vs_close, weak: UNBOUNDED, loom: 2,
        "task-vs-close",
        "A task waits for a record that never comes, while the log is closed.",
        &["the task waits", "refused as closed"]
    ),
    on_both_engines!(
        async_commit, weak: 2, loom: 1,
        "async-commit",
        "A task commits twice through a background writer that has no timer.",
        &["the task waits"]
    ),
    on_both_engines!(
        failed_async_commit, weak: 2, loom: 1,
        "failed-async-commit",
        "The background writer's write fails while a task waits for its commit.",
        &["the task waits", "refused as poisoned"]
    ),
    on_both_engines!(
        async_append, weak: 2, loom: 1,
        "async-append",
        "A task finds the ring full, and waits for the background writer to make room.",
        &["the ring is full", "the task waits"]
    ),
    on_both_engines!(
        try_append_vs_evictor, weak: UNBOUNDED, loom: 2,
        "try-append-vs-evictor",
        "An append that must not wait meets an inserter that evicts.",
        &["it appends", "the ring is full", "every lock is taken"]
    ),
    on_both_engines!(
        poll_vs_inserter, weak: UNBOUNDED, loom: 2,
        "poll-vs-inserter",
        "A scan that must not wait raises the inserted mark for a reader, while a record is copied.",
        &["the scan passes the record", "the scan stops inside the record"]
    ),
    on_both_engines!(
        batch_vs_inserter, weak: UNBOUNDED, loom: 1,
        "batch-vs-inserter",
        "A batch that is longer than the ring crosses page headers, beside another inserter.",
        &[]
    ),
    Scenario {
        name: "two-commit-goals",
        about: "Two tasks ask the background writer for different commits, in either order.",
        outcomes: &["the task waits", "a second task asks"],
        depth: Depth::Complete(1),
        plan: &two_commit_goals,
        loom: None,
    },
    Scenario {
        name: "any-try-append",
        about: "An append of any length that must not wait meets a ring that is filled and written to any point.",
        outcomes: &["it appends", "the ring is full"],
        depth: Depth::Complete(0),
        plan: &any_try_append,
        loom: None,
    },
    Scenario {
        name: "any-writer-rounds",
        about: "The background writer goes on until it says that it is done, on a ring that is filled to any point.",
        outcomes: &["one round", "several rounds", "a write is larger than a batch"],
        depth: Depth::Complete(0),
        plan: &any_writer_rounds,
        loom: None,
    },
];

/// A ring with `records` words that are inserted and not written.
fn with_records<S: Engine>(geometry: Geometry, records: u64) -> TaskRig<S> {
    let rig = TaskRig::new(geometry);
    for _ in 0..records {
        rig.ring.append(8);
    }
    rig.ring.await_inserted(records * 8);
    rig
}

/// The other future keeps the listener from going idle, where a call would make up for a lost wake-up.
fn task_vs_flush<S: Engine>() -> Plan {
    with_records::<S>(tiny(1, 1), 1)
        .plan()
        .thread("task", |rig| {
            rig.beside_a_waiter(|| rig.await_mark(Mark::Flushed, 8));
            rig.ring.close();
        })
        .thread("committer", |rig| _ = rig.ring.flush(8))
        .finish(|rig| rig.ring.check_all())
}

fn task_vs_close<S: Engine>() -> Plan {
    with_records::<S>(tiny(1, 1), 0)
        .plan()
        .thread("task", |rig| rig.await_mark(Mark::Flushed, 8))
        .thread("closer", |rig| rig.ring.close())
        .finish(|rig| rig.ring.check_all())
}

fn async_commit<S: Engine>() -> Plan {
    with_records::<S>(tiny(1, 4), 1)
        .plan()
        .thread("task", |rig| {
            rig.flush(8);
            rig.ring.append(8);
            rig.flush(16);
            rig.close();
        })
        .thread("writer", TaskRig::serve)
        .finish(|rig| rig.ring.check_all())
}

/// The lower goal may be met by the time that it is asked for, so that no flush takes the higher one along.
fn two_commit_goals() -> Plan {
    with_records::<Weak>(tiny(1, 4), 1)
        .plan()
        .thread("higher", |rig| {
            _ = rig.ring.flush(8);
            rig.ring.append(8);
            rig.flush(16);
            rig.close();
        })
        .thread("lower", |rig| rig.ask_for_flush(8))
        .thread("writer", TaskRig::serve)
        .finish(|rig| rig.ring.check_all())
}

fn failed_async_commit<S: Engine>() -> Plan {
    let rig = with_records::<S>(tiny(1, 1), 1);
    rig.ring.fail_writes();
    rig.plan()
        .thread("task", |rig| {
            rig.flush(8);
            rig.close();
        })
        .thread("writer", TaskRig::serve)
        .finish(|rig| rig.ring.check_all())
}

fn async_append<S: Engine>() -> Plan {
    with_records::<S>(tiny(2, 1), 2)
        .plan()
        .thread("task", |rig| {
            rig.append(8);
            if rig.ring.ring.stats().forced_evictions > 0 {
                violate(Property::Progress, "A task writes pages on its own thread.".into());
            }
            rig.close();
        })
        .thread("writer", TaskRig::serve)
        .finish(|rig| rig.ring.check_all())
}

/// One page is free, and the inserter needs another too.
fn try_append_vs_evictor<S: Engine>() -> Plan {
    let rig = RingRig::<S>::new(tiny(2, 1));
    rig.append(8);
    rig.plan()
        .thread("inserter", |rig| _ = rig.append(16))
        .thread("task", |rig| match rig.try_append(8) {
            Ok(Attempt::Made(_)) => reach("it appends"),
            Ok(Attempt::Full { .. }) => reach("the ring is full"),
            Ok(Attempt::Busy) => reach("every lock is taken"),
            Err(error) => violate(Property::NoGap, format!("An append fails for no reason: {error}.")),
        })
        .finish(RingRig::check_all)
}

fn poll_vs_inserter<S: Engine>() -> Plan {
    RingRig::<S>::new(tiny(2, 1))
        .plan()
        .thread("inserter", |rig| _ = rig.append(16))
        .thread("task", |rig| {
            if let Err(error) = rig.ring.poll_insertions() {
                violate(Property::NoGap, format!("A scan fails for no reason: {error}."));
            }
            match rig.read_below(Mark::Inserted) {
                0 => {}
                16 => reach("the scan passes the record"),
                _ => reach("the scan stops inside the record"),
            }
        })
        .finish(|rig| {
            if rig.ring.poll_insertions().is_err() || rig.ring.mark(Mark::Inserted) < rig.end() {
                violate(Property::NoGap, "A scan leaves out a record that is wholly copied.".into());
            }
            rig.check_all();
        })
}

/// Pages of a header and two words. Alone, the batch has a record that ends at a page's edge, and one
/// that crosses it.
fn batch_vs_inserter<S: Engine>() -> Plan {
    let geometry = tiny(2, 4);
    let layout = Layout { short_header: 16, long_header: 16, ..geometry.layout };
    RingRig::<S>::new(Geometry { layout, locks: 2, ..geometry })
        .plan()
        .thread("batcher", |rig| _ = rig.append_batch(&[13, 3, 11]))
        .thread("inserter", |rig| _ = rig.commit(8))
        .finish(RingRig::check_all_and_close)
}

/// A refusal must name a position that is not written yet, and writing up to there must end it.
/// Otherwise the task that waits for that position would spin, or wait for ever.
fn any_try_append() -> Plan {
    let layout = Layout { page: 32, segment: 64, short_header: 8, long_header: 16 };
    let geometry = Geometry { layout, ..tiny(1 + up_to(3) as usize, 4) };
    let rig = RingRig::<Weak>::new(geometry);
    rig.commit(8 * up_to(5));
    rig.append(8 * up_to(12));
    let len = up_to(geometry.longest_without_write().div_ceil(8)) * 8;
    rig.plan().finish(move |rig| {
        let mut attempt = rig.try_append(len);
        if let Ok(Attempt::Full { needs_written }) = attempt {
            reach("the ring is full");
            if needs_written > rig.ring.mark(Mark::Written) && rig.ring.write_behind(needs_written).is_ok() {
                attempt = rig.try_append(len);
            }
        }
        match attempt {
            Ok(Attempt::Made(_)) => reach("it appends"),
            _ => violate(
                Property::Progress,
                "An append is refused after all that it asked for is written.".into(),
            ),
        }
        rig.check_all();
    })
}

/// A writer that says that it is done goes to sleep, and one that never says so keeps a processor busy.
fn any_writer_rounds() -> Plan {
    const PAGE: u64 = 16;
    let geometry = tiny(up_to(4) as usize, PAGE / 8);
    let layout = Layout { segment: PAGE * up_to(4), ..geometry.layout };
    let batch = up_to(2);
    let rig = RingRig::<Weak>::new(Geometry { layout, batch, ..geometry });
    rig.commit(8 * up_to(4));
    rig.append(8 * up_to(8));
    rig.plan().finish(move |rig| {
        let before = rig.ring.stats();
        let mut rounds = 1;
        while rig.write_next() {
            rounds += 1;
            if rounds > rig.end().div_ceil(PAGE) {
                return violate(Property::Progress, "The background writer never comes to rest.".into());
            }
        }
        if rig.ring.mark(Mark::Written) < layout.page_start(rig.end()) {
            violate(Property::Progress, "The background writer rests while a full page is unwritten.".into());
        }
        reach(if rounds == 1 { "one round" } else { "several rounds" });
        let after = rig.ring.stats();
        if after.written_bytes - before.written_bytes > (after.writes - before.writes) * batch * PAGE {
            reach("a write is larger than a batch");
        }
        rig.check_all();
    })
}

/// Any number from 1 to `most`. The search tries each.
fn up_to(most: u64) -> u64 {
    1 + Weak::choose(Choice::Other, most as usize) as u64
}
