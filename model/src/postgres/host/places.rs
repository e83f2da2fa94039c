//! From addresses in the library's code to files, lines and functions.

use std::fmt;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::interface::Frame;
use super::library::c_text;
use crate::postgres::barriers::BarrierKind;
use crate::postgres::build::assembly::{Mark, MarkKind};

/// The length of a call instruction.
const CALL_BYTES: usize = 5;
/// The inner steps of this file's functions count as one step of their caller.
const LOCK_FILE: &str = "lwlock.c";

/// A line of C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    /// The file's name, without its folders.
    pub file: &'static str,
    /// The line, from 1.
    pub line: u32,
    /// The function.
    pub function: &'static str,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}:{}", self.file, self.line))
    }
}

/// A place's number. 0 stands for the harness's own code, which has no places.
pub type PlaceId = usize;

/// Who has called the host. Lines in headers count as their callers', so an atomic operation is at the line
/// that names it.
#[derive(Clone, Copy, Default)]
pub struct Caller {
    /// The innermost line.
    pub inner: PlaceId,
    /// The innermost line outside lwlock.c.
    pub outer: PlaceId,
}

impl Caller {
    pub fn is_in_lock(self) -> bool {
        self.inner != self.outer
    }
}

/// A run of code with no branch in it.
pub struct Block {
    /// Its index into the host's `coverage`.
    pub counter: usize,
    /// The lines that have code in it, in order. There is at least one.
    pub lines: Vec<Place>,
}

pub struct Places {
    code: Range<usize>,
    /// The place of each byte of the code.
    ids: Vec<u32>,
    places: Vec<Place>,
    in_lock_file: Vec<bool>,
    pub blocks: Vec<Block>,
    /// The barriers.
    pub fences: Vec<(Place, BarrierKind)>,
    /// The places that ask for shared memory.
    pub requests: Vec<PlaceId>,
}

impl Places {
    /// # Safety
    /// `marks` is the table of the library whose code lies in `code`.
    pub unsafe fn read(code: Range<usize>, marks: &'static [Mark]) -> Self {
        let target = |field: &i32| std::ptr::from_ref(field).addr().wrapping_add_signed(*field as isize);
        let mut names = FxHashMap::default();
        let mut name = |field| {
            // SAFETY: the build has put a string of the library at each of these offsets.
            let read = |&address: &usize| unsafe { c_text(address as *const _) }.unwrap_or("?");
            *names.entry(target(field)).or_insert_with_key(read)
        };
        let mut places = vec![Place { file: "", line: 0, function: "the scenario" }];
        let mut known = FxHashMap::default();
        let mut ids = vec![0; code.len()];
        let (mut blocks, mut fences, mut requests) = (Vec::<Block>::new(), Vec::new(), Vec::new());
        // Code before a function's first block belongs to none.
        let mut is_in_block = false;
        for pair in marks.windows(2) {
            let (mark, next) = (&pair[0], &pair[1]);
            if mark.kind == MarkKind::End {
                is_in_block = false;
                continue;
            }
            let place = Place { file: name(&mark.file), line: mark.line, function: name(&mark.function) };
            let bytes = target(&mark.code) - code.start..target(&next.code) - code.start;
            if mark.kind == MarkKind::Block {
                blocks.push(Block { counter: (bytes.start + CALL_BYTES) / 4, lines: vec![place] });
                is_in_block = true;
            } else if is_in_block && !bytes.is_empty() {
                blocks.last_mut().expect("a block has begun").lines.push(place);
            }
            if place.file.ends_with(".h") {
                continue;
            }
            let id = *known.entry((place.function.as_ptr(), place.file.as_ptr(), place.line)).or_insert_with(
                || {
                    places.push(place);
                    places.len() - 1
                },
            );
            ids[bytes].fill(id as u32);
            match mark.kind {
                MarkKind::ReadBarrier => fences.push((place, BarrierKind::Read)),
                MarkKind::WriteBarrier => fences.push((place, BarrierKind::Write)),
                MarkKind::FullBarrier => fences.push((place, BarrierKind::Full)),
                MarkKind::Request => requests.push(id),
                MarkKind::Line | MarkKind::Block | MarkKind::End => {}
            }
        }
        let in_lock_file = places.iter().map(|place| place.file == LOCK_FILE).collect();
        Self { code, ids, places, in_lock_file, blocks, fences, requests }
    }

    pub fn get(&self, id: PlaceId) -> Place {
        self.places[id]
    }

    pub fn count(&self) -> usize {
        self.places.len()
    }

    pub fn code(&self) -> Range<usize> {
        self.code.clone()
    }

    /// The caller, from the addresses that calls will return to, the innermost first.
    pub fn caller(&self, returns: impl Iterator<Item = usize>) -> Caller {
        let mut caller = Caller::default();
        for address in returns.filter(|address| self.code.contains(&(address - 1))) {
            let id = self.ids[address - 1 - self.code.start] as PlaceId;
            if caller.inner == 0 {
                caller.inner = id;
            }
            if id != 0 && !self.in_lock_file[id] {
                caller.outer = id;
                break;
            }
        }
        caller
    }

    /// The return addresses of `frame` and of its callers, as far as they lie in the library.
    ///
    /// # Safety
    /// `frame` is a live frame of the library's code, all of which keeps frame pointers.
    pub unsafe fn returns(&self, mut frame: Frame) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            // SAFETY: a frame whose return address is in the library points to another such frame.
            let (outer, address) = unsafe { (*frame as Frame, *frame.add(1)) };
            frame = outer;
            self.code.contains(&address).then_some(address)
        })
        .fuse()
    }
}
