//! What the harness calls about records and segment files. Each system call is one step.

use std::ffi::c_char;
use std::ops::Range;

use walbuf::checking::WORD;

use super::Inserting;
use super::files::RUBBISH;
use super::judge::PREAD;
use super::records::Records;
use crate::engine::weak::Weak;
use crate::postgres::host::calls::{Call, serve, serve_at_once};
use crate::postgres::host::cells::Class;
use crate::postgres::host::interface::{Frame, NameRole, PAGE, SEGMENT};
use crate::postgres::host::library::c_text;
use crate::postgres::host::server::{self, Phase, Server};
use crate::property::lsn;

pub extern "C-unwind" fn begin_record(
    frame: Frame,
    bytes: *const u8,
    length: usize,
    link: *const u64,
    is_switch: bool,
) -> usize {
    let bytes = std::ptr::slice_from_raw_parts(bytes, length);
    serve_at_once(frame, |server, _| {
        // SAFETY: the harness has allocated the record, and frees nothing.
        let number = unsafe { server.log.records.lock().begin(bytes, is_switch) };
        server.state().inserting = Some(Inserting { number, link, last_link: 0 });
        number
    })
}

pub extern "C-unwind" fn end_record(frame: Frame, number: usize, start: u64, end: u64) {
    serve_at_once(frame, |server, _| {
        server.state().inserting = None;
        server.log.records.lock().end(number, start..end);
    });
}

pub extern "C-unwind" fn unfinished_records(frame: Frame) -> usize {
    serve_at_once(frame, |server, _| server.log.records.look(Records::unfinished))
}

pub extern "C-unwind" fn expect(
    frame: Frame,
    who: *const c_char,
    start: u64,
    bytes: *const u8,
    length: usize,
) {
    // SAFETY: the harness passes a string constant, and its own copy of the bytes.
    let (who, bytes) = unsafe { (c_text(who), std::slice::from_raw_parts(bytes, length)) };
    serve_at_once(frame, |server, _| server.expect(who.unwrap_or("a read"), start, bytes));
}

pub extern "C-unwind" fn expect_durable(frame: Frame, upto: u64, when: *const c_char) {
    // SAFETY: the harness passes a string constant.
    let when = unsafe { c_text(when) }.unwrap_or_default();
    serve_at_once(frame, |server, _| server.expect_durable(upto, when));
}

pub extern "C-unwind" fn is_buffered(frame: Frame, position: u64) -> bool {
    serve_at_once(frame, |server, call| {
        let page_end = (position / PAGE + 1) * PAGE;
        let tags: Vec<_> = server.memory.names.all(NameRole::Tag).collect();
        call.phase == Phase::Concurrent
            && tags.into_iter().any(|tag| server.memory.live(tag).word.newest() == page_end)
    })
}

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
            let word = self.memory.live(cell.clone()).word.read_for_file_if_certain();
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
