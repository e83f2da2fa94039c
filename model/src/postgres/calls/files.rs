//! The system calls on segment files. Each is one step.

use std::ops::Range;

use walbuf::checking::WORD;

use super::{Call, serve, serve_at_once};
use crate::engine::weak::Weak;
use crate::postgres::abi::{Frame, SEGMENT};
use crate::postgres::server::cells::Class;
use crate::postgres::server::files::RUBBISH;
use crate::postgres::server::judge::PREAD;
use crate::postgres::server::{self, Phase, Server};
use crate::property::lsn;

/// Takes a step, notes `text` in the trace, and does `work`.
fn system_call(frame: Frame, text: impl FnOnce() -> String, work: impl FnOnce(&mut Server, &Call)) {
    serve(frame, |call| {
        call.step();
        server::with(|server| {
            server.note(call.caller(server), text);
            work(server, call);
        });
    });
}

fn span(start: u64, length: usize) -> String {
    format!("{}..{}", lsn(start), lsn(start + length as u64))
}

pub extern "C-unwind" fn write(frame: Frame, position: u64, from: *const u8, length: usize) {
    let text = || format!("pwrite of {}", span(position, length));
    system_call(frame, text, |server, call| {
        let is_shared =
            (from as usize).wrapping_sub(server.host().shared as usize) < server.host().shared_modelled;
        if !is_shared {
            // SAFETY: the harness passes its own copy of any bytes that the engine does not hold.
            return server
                .log
                .files
                .lock()
                .write(position, unsafe { std::slice::from_raw_parts(from, length) });
        }
        let is_page =
            |bytes: &Range<usize>| bytes.clone().all(|at| server.memory.cells.class(at) == Class::Page);
        match server.memory.offsets(from as usize, length).filter(is_page) {
            Some(bytes) => server.write_pages(position, bytes),
            None => server
                .unsupported(call.caller(server), "a pwrite from shared memory other than the WAL buffers"),
        }
    });
}

impl Server {
    /// The kernel's copy. A word that could be read in two ways reaches the file as rubbish, which matters
    /// only below the written mark.
    fn write_pages(&mut self, position: u64, bytes: Range<usize>) {
        for cell in self.memory.cells.within(bytes.clone()).collect::<Vec<_>>() {
            let word = self.memory.live(cell.clone()).word.read_for_file();
            let word = word.map_or([RUBBISH; WORD], u64::to_le_bytes);
            let part = cell.start.max(bytes.start)..cell.end.min(bytes.end);
            let at = position + (part.start - bytes.start) as u64;
            self.log.files.lock().write(at, &word[part.start - cell.start..part.end - cell.start]);
            self.log.files.lock().note_source(cell.start, at);
        }
        Weak::end_file_write();
    }
}

/// Only a trace hears of this, so it is no step.
pub extern "C-unwind" fn open_to_read(frame: Frame, segment: u64) {
    serve_at_once(frame, |server, call| {
        if call.phase == Phase::Concurrent {
            server.note(call.caller(server), || format!("opens segment {segment}, for reading"));
            Weak::note_open(segment as usize, || format!("segment {segment}"));
        }
    });
}

pub extern "C-unwind" fn read(frame: Frame, position: u64, to: *mut u8, length: usize) {
    let text =
        || format!("{PREAD} of {} from the file of segment {}", span(position, length), position / SEGMENT);
    system_call(frame, text, |server, call| {
        // SAFETY: the harness passes a buffer of its own.
        let to = unsafe { std::slice::from_raw_parts_mut(to, length) };
        to.copy_from_slice(
            &server.log.files.look(|files| files.bytes[position as usize..][..length].to_vec()),
        );
        if call.phase == Phase::Concurrent {
            Weak::note_read_from((position / SEGMENT) as usize);
            server.state().file_reads.push(position..position + length as u64);
        }
    });
}

pub extern "C-unwind" fn sync(frame: Frame, segment: u64) {
    system_call(
        frame,
        || format!("sync of segment {segment}"),
        |server, _| server.log.files.lock().sync(segment),
    );
}

pub extern "C-unwind" fn recycle(frame: Frame, segment: u64) {
    let text = || format!("reuses the file of segment {segment}");
    system_call(frame, text, |server, _| server.log.files.lock().recycle(segment));
}
