//! Takes one recorded execution through the proof's actions, event by event.

use walbuf::checking::{Role, Site, SiteKind, Var, WORD};

use super::action::{Action, Name};
use super::encoding::{RingSizes, decode, position, positions, words};
use super::state::{Kind, Symbol};
use super::world::World;
use super::{Mismatch, Proof};
use crate::buffers::{Landmark, Sizes};
use crate::engine::weak::{Operation, Recording};
use crate::rig::EXECUTOR_SITES;

/// The sites that ring executions reach and the proof leaves out. They touch mutexes and a flag that
/// are none of the proof's, sleep, or wake: all that can only order more, or take executions away.
pub const OUTSIDE: &[Site] = &[
    Site::LockQueue,
    Site::AwaitInserter,
    Site::WakeScanners,
    Site::LockGroup,
    Site::AwaitLeader,
    Site::WakeFollowers,
    Site::WakeNextLeader,
    Site::LockWatch,
    Site::AwaitMark,
    Site::WakeWatchers,
    Site::AwaitNews,
    Site::WakeListener,
    Site::LockTasks,
    Site::AwaitCall,
    Site::WakeWriter,
    Site::AnnounceStop,
    Site::PeekStop,
    Site::CheckReserving,
    Site::StopReserving,
];

/// The sites at which taking a mutex is an action, each with its mutex.
const LOCKS: [(Site, Var); 3] = [
    (Site::ReadReserved, Var::Reservation),
    (Site::LockMapping, Var::Mapping),
    (Site::LockWriter, Var::Writer),
];

/// Looks at an action that is about to be applied, in the state before it. It may object.
pub type Watcher<'a> = &'a mut dyn FnMut(&Action, &World) -> Result<(), String>;

/// An access to an atomic word, as recorded.
#[derive(Clone, Copy)]
struct Seen {
    access: SiteKind,
    var: Var,
    stamp: u32,
    value: u64,
}

struct Run<'a> {
    proof: &'a Proof,
    sizes: RingSizes,
    world: World,
    watcher: Watcher<'a>,
    /// What the file write in progress has read from the ring.
    file_reads: Vec<Seen>,
    /// The thread that has taken the reservation lock to reserve, if no step has come since.
    reserving: Option<i64>,
}

/// Follows a recording of a ring, and returns its last state.
pub fn follow(proof: &Proof, recording: &Recording, watcher: Watcher<'_>) -> Result<World, Mismatch> {
    let sizes = RingSizes::new(
        &recording.attached::<Sizes>().and_then(|sizes| sizes.ring).expect("the recording is of a ring"),
    );
    let mut run =
        Run { proof, sizes, world: sizes.world(recording), watcher, file_reads: Vec::new(), reserving: None };
    run.world.apply(&proof.actions[&Name::Start]);
    for (index, event) in recording.events.iter().enumerate() {
        run.world.put(Symbol::me, &[], event.thread as i64);
        let mut result = run.event(&event.operation);
        if run.world.has_strayed() {
            result = result.and(Err("The step reaches beyond all that the execution has reserved.".into()));
        }
        result.map_err(|reason| Mismatch::new(proof, recording, index, reason))?;
    }
    Ok(run.world)
}

fn require(condition: bool, complaint: impl FnOnce() -> String) -> Result<(), String> {
    if condition { Ok(()) } else { Err(complaint()) }
}

impl Run<'_> {
    fn event(&mut self, event: &Operation) -> Result<(), String> {
        if let Operation::Load { site, ordering, .. }
        | Operation::Store { site, ordering, .. }
        | Operation::Fence { site, ordering, .. } = *event
        {
            if OUTSIDE.contains(&site) {
                return Ok(());
            }
            // A compare-and-set that fails changes nothing, and its thread only tries again.
            if matches!(event, Operation::Load { .. }) && [Site::TakeLock, Site::MarkSleeper].contains(&site)
            {
                return Ok(());
            }
            let expected = self.proof.action(Name::At(site))?.ordering;
            require(ordering == expected, || format!("The proof has {site} as {expected:?}."))?;
        }
        match *event {
            Operation::Create { var, .. } if var == Var::Stopped => Ok(()),
            Operation::Create { var, value } => self.create(var, value),
            Operation::Load { site, var, value, timestamp, .. } => {
                self.access(site, Seen { access: SiteKind::Load, var, stamp: timestamp, value }, None)
            }
            Operation::Store { overtaken_by: Some(_), var, .. } => {
                Err(format!("The proof has no two unordered stores to {var}."))
            }
            Operation::Store { site, var, value, timestamp, replaced, .. } => {
                let access = if replaced.is_some() { SiteKind::Update } else { SiteKind::Store };
                self.access(site, Seen { access, var, stamp: timestamp, value }, replaced)
            }
            Operation::FileRead { var, value, timestamp } => {
                self.file_reads.push(Seen { access: SiteKind::Load, var, stamp: timestamp, value });
                Ok(())
            }
            Operation::Fence { site, .. } => {
                self.take(Name::At(site), None)?;
                self.skip_zeros(site)
            }
            Operation::Skipped { site, .. } => self.take(Name::At(site), None),
            // The step itself is the landmark that follows.
            Operation::Lock { site, var } if site == Site::Reserve && var == Var::Reservation => {
                self.reserving = Some(self.world.get(Symbol::me, &[]));
                Ok(())
            }
            Operation::Lock { site, var } if LOCKS.contains(&(site, var)) => self.take(Name::At(site), None),
            Operation::Unlock { var } if var == Var::Mapping => self.take(Name::UnlockMapping, None),
            Operation::Unlock { var } if var == Var::Writer => self.take(Name::UnlockWriter, None),
            Operation::Lock { site, .. } | Operation::Sleep { site, .. } | Operation::Notify { site, .. } => {
                let is_outside = OUTSIDE.contains(&site) || EXECUTOR_SITES.contains(&site);
                require(is_outside, || format!("The proof has no such step at {site}."))
            }
            Operation::Landmark(_) => self.landmark(event.landmark().expect("a ring has its own landmarks")),
            Operation::Unlock { .. }
            | Operation::Stuck { .. }
            | Operation::Note { .. }
            | Operation::Opens { .. }
            | Operation::ReadsFrom { .. } => Ok(()),
            Operation::FileWriteEnds | Operation::Post { .. } | Operation::Await { .. } => {
                unreachable!("only C takes this step")
            }
        }
    }

    fn create(&self, var: Var, value: u64) -> Result<(), String> {
        let first = self.sizes.place(var).map(|place| self.world.get(Symbol::value, &[place, 0]));
        require(first.is_some() && first == decode(var, value), || {
            "The proof starts with no such word.".into()
        })
    }

    /// Makes the choices that the access shows, and takes its site's action.
    fn access(&mut self, site: Site, seen: Seen, replaced: Option<u64>) -> Result<(), String> {
        let operand = match seen.var.role() {
            Role::PageWord => {
                let mark = Kind::Written as i64;
                let written = self.world.get(Symbol::value, &[mark, self.world.get(Symbol::latest, &[mark])]);
                self.sizes.position_of_word(seen.var.index, written)
            }
            // A maximum that changes nothing hides its operand, and any such operand does the same.
            Role::Inserted if replaced == Some(seen.value) => 0,
            _ => decode(seen.var, seen.value).unwrap_or(0),
        };
        self.world.put(Symbol::chosen_position, &[], operand);
        self.world.put(Symbol::chosen_stamp, &[], seen.stamp.into());
        self.world.put(Symbol::chosen_lock, &[], self.sizes.place(seen.var).unwrap_or(0));
        self.take(Name::At(site), Some(seen))
    }

    /// A segment switch leaves no event for the words that it passes over, after finding their page.
    fn skip_zeros(&mut self, fence: Site) -> Result<(), String> {
        let skip = self.proof.action(Name::SkipWord)?;
        while fence == Site::InsertFence && skip.guards.iter().all(|&(_, guard)| self.world.holds(guard)) {
            self.take(Name::SkipWord, None)?;
        }
        Ok(())
    }

    fn landmark(&mut self, landmark: &Landmark) -> Result<(), String> {
        match *landmark {
            Landmark::Reserved { at, len } => {
                let locked = self.reserving == Some(self.world.get(Symbol::me, &[]));
                require(locked, || "The reservation is not one step under its lock.".into())?;
                self.take_on(Name::At(Site::Reserve), at, len)
            }
            Landmark::Wrote { at, ref bytes } => self.write(at, bytes),
            Landmark::Synced => self.take(Name::Sync, None),
            Landmark::Asks { at, len } => self.take_on(Name::BeginRead, at, len),
            Landmark::ReadFile { at, len } => {
                for p in positions(at, len) {
                    self.world.put(Symbol::chosen_position, &[], p);
                    self.take(Name::ReadFile, None)?;
                }
                Ok(())
            }
            Landmark::Returns { at, ref bytes } => {
                self.take_on(Name::EndRead, at, bytes.len())?;
                let me = self.world.get(Symbol::me, &[]);
                let byte = |at| {
                    self.world.get(Symbol::buffer, &[me, position(at)]).to_ne_bytes()[at as usize % WORD]
                };
                let same = (at..).zip(bytes).all(|(at, &returned)| byte(at) == returned);
                require(same, || "The read returns other bytes than the proof's reader holds.".into())
            }
        }
    }

    /// A file write: first the words that it read from the ring, then staged words and padding.
    fn write(&mut self, at: u64, bytes: &[u8]) -> Result<(), String> {
        let mut from_ring = std::mem::take(&mut self.file_reads).into_iter();
        for (p, word) in (position(at)..).zip(words(bytes)) {
            self.world.put(Symbol::chosen_position, &[], p);
            match from_ring.next() {
                Some(seen) => self.take(Name::WriteFromRing, Some(seen)),
                None if self.world.get(Symbol::is_staged, &[p]) != 0 => self.take(Name::WriteStaged, None),
                None => self.take(Name::WritePadding, None),
            }?;
            require(self.world.get(Symbol::file, &[p]) == word, || {
                format!("The proof's file gets another word {p}.")
            })?;
        }
        Ok(())
    }

    /// Takes an action whose choices are the words of a range of bytes.
    fn take_on(&mut self, name: Name, at: u64, len: usize) -> Result<(), String> {
        let range = positions(at, len);
        self.world.put(Symbol::chosen_position, &[], range.start);
        self.world.put(Symbol::chosen_end, &[], range.end);
        self.take(name, None)
    }

    /// Checks an action's guards, and that it makes just the access that was seen. Then applies it.
    fn take(&mut self, name: Name, seen: Option<Seen>) -> Result<(), String> {
        let (action, world) = (self.proof.action(name)?, &self.world);
        for (about, guard) in &action.guards {
            require(world.holds(*guard), || format!("This guard of {name} is false: \"{about}\""))?;
        }
        let expected = action.footprint.map(|it| {
            (it.access, Some(world.value(it.place)), world.value(it.stamp), Some(world.value(it.value)))
        });
        let found =
            seen.map(|it| (it.access, self.sizes.place(it.var), it.stamp.into(), decode(it.var, it.value)));
        require(expected == found, || {
            format!("The proof's {name} has another word, value or kind of access.")
        })?;
        (self.watcher)(action, world)?;
        self.world.apply(action);
        self.reserving = None;
        Ok(())
    }
}
