//! The system calls on the [data folder](DataFolder), and the faults that each can meet. Each is one step, and
//! orders no memory.

use std::ffi::c_char;
use std::ops::Range;

use walbuf::checking::WORD;

use super::{Call, serve, serve_at_once};
use crate::disk::{Crash, label, timeline_and_segment};
use crate::engine::weak::{Choice, Weak};
use crate::postgres::host::data_folder::{DataFolder, Errno, Node};
use crate::postgres::host::interface::{Frame, Lookup, SEGMENT};
use crate::postgres::host::library::c_text;
use crate::postgres::host::server::{self, Phase, Server};
use crate::property::lsn;

/// The start of a trace's line for a read of a file.
pub const PREAD: &str = "pread";

/// What a call does, which decides the faults that it can meet.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    Looks,
    Opens,
    Changes,
    Writes,
    Syncs,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fault {
    None,
    /// Power fails before the call.
    Power,
    Error,
    Short,
}

impl Server {
    fn choose_fault(&self, effect: Effect) -> Fault {
        if self.phase != Phase::Concurrent || effect == Effect::Looks {
            return Fault::None;
        }
        let mut faults = vec![Fault::None];
        // Whatever a failure between two syncs can leave, one just before the second can leave too.
        if self.script.power_fails && effect == Effect::Syncs {
            faults.push(Fault::Power);
        }
        if self.script.failed_calls > 0 && self.failed_calls.look(|&count| count < self.script.failed_calls) {
            faults.push(Fault::Error);
            if effect == Effect::Writes {
                faults.push(Fault::Short);
            }
        }
        let fault = faults[Weak::choose(Choice::Fault, faults.len())];
        if matches!(fault, Fault::Error | Fault::Short) {
            self.failed_calls.update(|count| *count += 1);
        }
        fault
    }

    /// Adds a line to the trace. Start-up after a crash makes too many calls for that.
    fn note_call(&mut self, call: &Call, text: impl FnOnce(&DataFolder) -> String) {
        if Weak::is_recording() && self.crash.is_none() {
            let text = text(&self.disk.lock());
            self.note(call.caller(self), || text);
        }
    }
}

/// Takes a step and does `work`, which is told of the fault that it meets. Returns its number, or `-errno`.
fn system_call(
    frame: Frame,
    effect: Effect,
    work: impl FnOnce(&mut Server, &Call, Fault) -> Result<usize, Errno>,
) -> isize {
    serve(frame, |call| {
        call.step();
        let fault = server::with(|server| server.choose_fault(effect));
        if fault == Fault::Power {
            call.crash(Crash::Power);
        }
        server::with(|server| {
            if fault == Fault::Error {
                server.follow_failed_call(call);
            }
            work(server, call, fault).map_or_else(|errno| -(errno as isize), |number| number as isize)
        })
    })
}

/// # Safety
/// `path` is a C string that outlives the result.
unsafe fn path_at<'a>(path: *const c_char) -> &'a str {
    // SAFETY: the caller's promise.
    unsafe { c_text(path) }.unwrap_or("?")
}

fn label_of_path(path: &str) -> String {
    label(path.rsplit('/').next().unwrap_or_default())
}

fn label_of(disk: &DataFolder, number: usize) -> String {
    disk.file(number).map_or("the folder".into(), |file| label(&file.name))
}

/// Such as `0/140..0/180 in segment 1`.
fn place_in(disk: &DataFolder, file: usize, bytes: Range<usize>) -> String {
    let name = disk.file(file).map_or("", |file| &file.name);
    match timeline_and_segment(name) {
        Some((_, segment)) => {
            let [start, end] = [bytes.start, bytes.end].map(|offset| lsn(segment * SEGMENT + offset as u64));
            format!("{start}..{end} in {}", label(name))
        }
        None => format!("bytes {bytes:?} of {}", label(name)),
    }
}

pub extern "C-unwind" fn find(frame: Frame, path: *const c_char, lookup: Lookup) -> isize {
    // SAFETY: the harness passes its own copy.
    let path = unsafe { path_at(path) };
    let effect = if matches!(lookup, Lookup::Look | Lookup::Read) { Effect::Looks } else { Effect::Opens };
    system_call(frame, effect, |server, call, fault| {
        if fault == Fault::Error {
            server.note_call(call, |_| format!("open of {} FAILS", label_of_path(path)));
            return Err(libc::EIO);
        }
        match (server.disk.look(|disk| disk.find(path)), lookup) {
            (Ok(_), Lookup::CreateNew | Lookup::CreateFolder) => Err(libc::EEXIST),
            (Ok(file), Lookup::Read) => {
                if server.crash.is_none() && server.disk.look(|disk| disk.file(file).is_ok()) {
                    server.note_call(call, |_| format!("opens {}, for reading", label_of_path(path)));
                    Weak::note_open(file, || label_of_path(path));
                }
                Ok(file)
            }
            (Err(_), Lookup::Create | Lookup::CreateNew | Lookup::CreateFolder) => {
                server.disk.look(|disk| disk.parent(path))?;
                server.disk.update(|disk| match lookup {
                    Lookup::CreateFolder => disk.create_folder(path),
                    _ => disk.create_file(path),
                });
                server.note_call(call, |_| format!("creates {}", label_of_path(path)));
                server.disk.look(|disk| disk.find(path))
            }
            (found, _) => found,
        }
    })
}

pub extern "C-unwind" fn is_folder(frame: Frame, number: usize) -> bool {
    serve_at_once(frame, |server, _| server.disk.look(|disk| disk.folder(number).is_ok()))
}

pub extern "C-unwind" fn length(frame: Frame, file: usize) -> usize {
    serve_at_once(frame, |server, _| server.disk.look(|disk| disk.file(file).map_or(0, |it| it.cache.len())))
}

pub extern "C-unwind" fn read(
    frame: Frame,
    number: usize,
    offset: usize,
    to: *mut u8,
    length: usize,
) -> isize {
    system_call(frame, Effect::Looks, |server, call, _| {
        let part = |bytes: &[u8]| bytes.iter().skip(offset).take(length).copied().collect::<Vec<u8>>();
        let (bytes, is_file) = server.disk.look(|disk| match disk.node(number) {
            Node::File(file) => (part(&file.cache), true),
            Node::Folder(names) => {
                let listing: String = names.cache.keys().flat_map(|name| [name, "\0"]).collect();
                (part(listing.as_bytes()), false)
            }
        });
        // SAFETY: the harness passes a buffer of its own, with room for `length` bytes.
        unsafe { to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        let offsets = offset..offset + bytes.len();
        if is_file && call.phase == Phase::Concurrent {
            server.note_call(call, |disk| format!("{PREAD} of {}", place_in(disk, number, offsets.clone())));
            Weak::note_read_from(number);
            server.state().file_reads.push(offsets);
        }
        Ok(bytes.len())
    })
}

pub extern "C-unwind" fn write(
    frame: Frame,
    file: usize,
    offset: usize,
    from: *const u8,
    length: usize,
) -> isize {
    let effect = if length > WORD { Effect::Writes } else { Effect::Changes };
    system_call(frame, effect, |server, call, fault| {
        let length = if fault == Fault::Short { (length / 2).next_multiple_of(WORD) } else { length };
        server.note_call(call, |disk| {
            let place = place_in(disk, file, offset..offset + length);
            match fault {
                Fault::Error => format!("pwrite of {place} FAILS"),
                Fault::Short => format!("pwrite of {place}, which is SHORT"),
                _ => format!("pwrite of {place}"),
            }
        });
        if fault == Fault::Error {
            return Err(libc::ENOSPC);
        }
        let host = server.host();
        let bytes = if (from as usize).wrapping_sub(host.shared as usize) < host.shared_modelled {
            server.read_pages_for(call, from as usize..from as usize + length, file, offset)
        } else {
            // SAFETY: the harness passes its own copy of any bytes that the engine does not hold.
            unsafe { std::slice::from_raw_parts(from, length) }.to_vec()
        };
        server.disk.update(|disk| disk.change_file(file, |file| file.write(offset, &bytes)));
        server.expect_wal_kept();
        Ok(length)
    })
}

pub extern "C-unwind" fn set_length(frame: Frame, file: usize, length: usize) -> isize {
    system_call(frame, Effect::Changes, |server, call, fault| {
        server
            .note_result(call, fault, |disk| format!("ftruncate of {} to {length}", label_of(disk, file)))?;
        server.disk.update(|disk| disk.change_file(file, |file| file.set_len(length)));
        server.expect_wal_kept();
        Ok(0)
    })
}

pub extern "C-unwind" fn sync(frame: Frame, number: usize) -> isize {
    system_call(frame, Effect::Syncs, |server, call, fault| {
        let result = server.note_result(call, fault, |disk| format!("sync of {}", label_of(disk, number)));
        match result {
            Ok(()) => server.disk.update(|disk| disk.sync(number)),
            Err(_) => server.disk.lock().fail_sync(number),
        }
        result.and(Ok(0))
    })
}

pub extern "C-unwind" fn rename(frame: Frame, from: *const c_char, to: *const c_char) -> isize {
    // SAFETY: the harness passes its own copies, and NULL for no new name.
    let (from, to) = unsafe { (path_at(from), c_text(to)) };
    system_call(frame, Effect::Changes, |server, call, fault| {
        let change = server.disk.look(|disk| disk.renaming(from, to))?;
        if to.is_some_and(|to| server.disk.look(|disk| disk.parent(to) != disk.parent(from))) {
            server.unsupported(call.caller(server), "a rename from one folder to another");
        }
        server.note_result(call, fault, |_| change.describe())?;
        server.disk.update(|disk| disk.change_name(from, change.clone()));
        server.follow_rename(call, change.to);
        server.expect_wal_kept();
        Ok(0)
    })
}

impl Server {
    /// Notes a call, which fails if `fault` says so.
    fn note_result(
        &mut self,
        call: &Call,
        fault: Fault,
        text: impl FnOnce(&DataFolder) -> String,
    ) -> Result<(), Errno> {
        if fault == Fault::Error {
            self.note_call(call, |disk| text(disk) + " FAILS");
            return Err(libc::EIO);
        }
        self.note_call(call, text);
        Ok(())
    }
}
