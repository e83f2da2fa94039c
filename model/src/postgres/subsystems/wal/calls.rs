//! What the harness calls about records. None of it is a step.

use std::ffi::c_char;

use super::Inserting;
use super::records::Records;
use super::segments::Hold;
use crate::postgres::host::calls::serve_at_once;
use crate::postgres::host::interface::{Frame, NameRole, PAGE};
use crate::postgres::host::library::c_text;
use crate::postgres::host::server::Phase;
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

pub extern "C-unwind" fn last_record_before(frame: Frame, position: u64, info: u8) -> u64 {
    serve_at_once(frame, |server, _| {
        server.log.records.look(|it| it.last_before(position, info)).unwrap_or(0)
    })
}

pub extern "C-unwind" fn hold_wal(frame: Frame, holder: *const c_char, from: u64) {
    // SAFETY: the harness passes a string constant.
    let holder = unsafe { c_text(holder) }.unwrap_or_default();
    serve_at_once(frame, |server, call| {
        server.note(call.caller(server), || format!("{holder} holds the WAL from {}", lsn(from)));
        server.log.hold.update(|hold| *hold = Some(Hold { holder, from }));
        server.expect_wal_kept();
    });
}

pub extern "C-unwind" fn end_timeline(frame: Frame, end: u64) {
    serve_at_once(frame, |server, _| {
        server.log.records.lock().end_timeline(end);
        server.host().end_of_timeline = end;
    });
}
