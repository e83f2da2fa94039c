//! The rig's own checks, on misbehaviour that no `--break` produces.

use walbuf::checking::{Geometry, Layout, Output, Std, Wait};

use super::file::FlatFile;
use super::read::{check_wait_free, measure};
use super::{RingRig, tiny};
use crate::engine::weak::{Bounds, Driver, Search, Weak};
use crate::engine::{Findings, Plan, observer};
use crate::property::Property;
use crate::rig::{LogRig, LogSizes};

fn search(plan: fn() -> Plan) -> Findings {
    let bounds = Bounds { preemptions: 2, ..Bounds::NONE };
    Search { bounds, ..Search::new(Driver::depth_first()) }.run(plan).findings
}

/// Writes the log's first bytes up to each of `ends`, syncs where told, and acknowledges them all.
fn acknowledge(geometry: Geometry, ends: [(u64, bool); 2]) -> Option<Property> {
    let rig = RingRig::<Std>::new(geometry);
    let log = rig.expected.lock().spec.append(16, false).payload;
    let mut file = FlatFile::<Std>::new(rig.file.clone(), geometry);
    for (end, syncs) in ends {
        let at = geometry.layout.page_start(end - 1);
        let mut page = log[at as usize..end as usize].to_vec();
        page.resize(geometry.layout.page as usize, 0);
        file.open(at).unwrap();
        file.write(at, &[], &page).unwrap();
        if syncs {
            file.sync().unwrap();
        }
    }
    rig.check_durable("A flush returns", 16);
    observer::take_violation().map(|violation| violation.property)
}

#[test]
fn a_second_commit_on_a_page_needs_a_sync_of_its_own() {
    assert_eq!(acknowledge(tiny(1, 2), [(8, true), (16, true)]), None);
    assert_eq!(acknowledge(tiny(1, 2), [(8, true), (16, false)]), Some(Property::Durable));
}

#[test]
fn a_sync_covers_only_the_open_segment() {
    let geometry = Geometry { layout: Layout { segment: 8, ..tiny(1, 1).layout }, ..tiny(1, 1) };
    assert_eq!(acknowledge(geometry, [(8, true), (16, true)]), None);
    assert_eq!(acknowledge(geometry, [(8, false), (16, true)]), Some(Property::Durable));
}

/// Nothing is replaced here. One reader's words must not count as the other's, and a read that
/// straddles two words needs both.
#[test]
fn no_copy_counts_as_rejected_unless_it_was() {
    let found = search(|| {
        let rig = RingRig::<Weak>::new(tiny(1, 2));
        rig.commit(16);
        rig.plan()
            .thread("reader A", |rig| _ = rig.read(0, 16, 16))
            .thread("reader B", |rig| _ = rig.read(4, 8, 16))
            .finish(RingRig::check_all)
    });
    assert_eq!(found.violation, None);
    assert_eq!(found.outcomes, [vec!["hit"]].into());
}

#[test]
fn a_read_may_neither_lock_nor_retry() {
    fn complaint(call: fn(&RingRig<Weak>)) -> Option<String> {
        let plan = move || {
            let rig = RingRig::<Weak>::new(tiny(1, 1));
            rig.commit(8);
            // Bound, first check, word, fence and second check.
            let reader = move |rig: &_| check_wait_free("A read", measure::<Weak, _>(|| call(rig)).1, 5);
            rig.plan().thread("reader", reader).finish(|_| ())
        };
        let violation = Search::new(Driver::depth_first()).run(plan).findings.violation?;
        assert_eq!(violation.property, Property::Progress);
        Some(violation.message)
    }
    fn read(rig: &RingRig<Weak>) {
        rig.ring.read(0, &mut [0; 8]);
    }
    assert_eq!(complaint(read), None);
    assert!(complaint(|rig| _ = rig.ring.reserved()).unwrap().contains("takes a lock"));
    let twice = complaint(|rig| {
        read(rig);
        read(rig);
    });
    assert!(twice.unwrap().contains("takes 10 steps"));
}

/// The whole path of `Reader::try_read`, from the decoder down to the ring.
#[test]
fn a_caught_up_reader_polls_without_a_lock() {
    let found = search(|| {
        let sizes = LogSizes { page: 128, segment_pages: 2, slots: 2, locks: 1 };
        let process = LogRig::new(sizes).open().unwrap();
        process.commit(40);
        let mut reader = process.reader(0);
        reader.drain();
        let (has_more, cost) = measure::<Weak, _>(|| reader.read(Wait::No));
        assert!(reader.count() == 1 && !has_more && cost.steps > 0);
        check_wait_free("A poll", cost, 4);
        Plan::default()
    });
    assert_eq!(found.violation, None);
}
