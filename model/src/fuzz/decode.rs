//! Decoding segments and records from hostile bytes.
//!
//! Random bytes would all fail the first page header or checksum. So the input is also framed: as
//! records with arbitrary bodies and right checksums, on valid pages, of which some bytes are then
//! overwritten.

use std::io;
use std::path::Path;
use std::sync::atomic::AtomicU64;

use arbitrary::Unstructured;
use walbuf::checking::{Access, Catalog, Disk, Scan, Selection, Std};

const PAGE: usize = 128;
const SEGMENT: usize = 4 * PAGE;
const MAGICS: [u16; 4] = [0xD106, 0xD110, 0xD118, 0xD122];

/// Lists and reads every record of the folders that `bytes` make. Errors are fine; panics are not.
pub fn decode(bytes: &[u8]) {
    scan(bytes.to_vec(), 0);
    if let Ok((log, from)) = framed(&mut Unstructured::new(bytes)) {
        scan(log, from);
    }
}

fn framed(input: &mut Unstructured<'_>) -> arbitrary::Result<(Vec<u8>, u64)> {
    let (magic, from): (u16, u16) = (*input.choose(&MAGICS)?, input.arbitrary()?);
    let damage: Vec<(u16, u8)> =
        (0..input.int_in_range(0..=3)?).map(|_| input.arbitrary()).collect::<Result<_, _>>()?;
    let (mut log, mut prev) = (Vec::new(), 0_u64);
    while !input.is_empty() {
        let (info, rmgr, len): (u8, u8, u8) = input.arbitrary()?;
        let body = input.bytes(input.len().min(len.into()))?;
        let mut record =
            [&(24 + body.len() as u64).to_le_bytes()[..], &prev.to_le_bytes(), &[info, rmgr % 22, 0, 0]]
                .concat();
        record.extend(crc32c::crc32c_append(crc32c::crc32c(body), &record).to_le_bytes());
        record.extend(body);
        for (done, &byte) in record.iter().enumerate() {
            open_page(&mut log, magic, if done == 0 { 0 } else { record.len() - done });
            if done == 0 {
                prev = (SEGMENT + log.len()) as u64;
            }
            log.push(byte);
        }
        let is_switch = rmgr % 22 == 0 && info >> 4 == 4;
        log.resize(log.len().next_multiple_of(if is_switch { SEGMENT } else { 8 }), 0);
    }
    log.resize(log.len().next_multiple_of(PAGE).max(1), 0);
    for (at, byte) in damage {
        let at = usize::from(at) % log.len();
        log[at] = byte;
    }
    let from = usize::from(from) % log.len();
    Ok((log, from as u64))
}

fn open_page(log: &mut Vec<u8>, magic: u16, owed: usize) {
    if !log.len().is_multiple_of(PAGE) {
        return;
    }
    let (address, long) = (SEGMENT + log.len(), log.len().is_multiple_of(SEGMENT));
    let continues_flag = if owed > 0 { 1 } else { 0 };
    let long_flag = if long { 2 } else { 0 };
    let timeline = 1;
    let first_word = u64::from(magic) | (continues_flag | long_flag) << 16 | timeline << 32;
    let words = [first_word, address as u64, owed as u64, 7, SEGMENT as u64 | (PAGE as u64) << 32];
    log.extend(words[..if long { 5 } else { 3 }].iter().flat_map(|word| word.to_le_bytes()));
}

fn scan(log: Vec<u8>, from: u64) {
    let (size, disk) = (log.len(), BytesAsFolder(log));
    let Ok(Some(catalog)) = Catalog::scan(&disk, PAGE as u64, &Selection::default()) else { return };
    let mut scan = Scan::new(&catalog, catalog.identity.layout.segment + from..u64::MAX);
    let (mut end, mut summary) = (0, walbuf::Summary::new(1, walbuf::Lsn(0)));
    while let Ok(Some(span)) = scan.advance(&disk, &catalog) {
        let record = scan.record();
        assert!(span.start.0 >= end && span.end.0 > span.start.0, "records come in order");
        end = span.end.0;
        assert!(summary.add(&record).is_err() || summary.end == span.end.into());
        let in_blocks: usize = record
            .blocks()
            .map(|block| block.data.len() + block.image.map_or(0, |image| image.bytes.len()))
            .sum();
        assert!(in_blocks + record.main_data.len() <= record.body().len(), "a record's parts lie inside it");
        assert!(record.bytes().len() <= size, "no record is larger than the input");
        assert!(record.message().is_none_or(|message| message.payload.len() < record.main_data.len()));
    }
}

/// A read-only folder: the bytes, cut into segments from number 1 on.
struct BytesAsFolder(Vec<u8>);

fn refused<T>() -> io::Result<T> {
    Err(io::ErrorKind::ReadOnlyFilesystem.into())
}

impl Disk for BytesAsFolder {
    type Sys = Std;
    type File = usize;

    fn folder(&self) -> &Path {
        Path::new("input")
    }

    fn list(&self) -> io::Result<Vec<String>> {
        Ok((1..=self.0.len().div_ceil(SEGMENT)).map(|number| format!("00000001{number:016X}")).collect())
    }

    fn open(&self, name: &str, _: Access) -> io::Result<usize> {
        usize::from_str_radix(&name[8..], 16).map_err(io::Error::other)
    }

    fn read(&self, file: &mut usize, offset: u64, dst: &mut [u8]) -> io::Result<usize> {
        let segment = self.0.chunks(SEGMENT).nth(*file - 1).unwrap_or_default();
        io::Read::read(&mut segment.get(offset as usize..).unwrap_or_default(), dst)
    }

    fn write(&self, _: &usize, _: u64, _: &[AtomicU64], _: &[u8]) -> io::Result<usize> {
        refused()
    }

    fn set_len(&self, _: &usize, _: u64) -> io::Result<()> {
        refused()
    }

    fn sync(&self, _: &usize) -> io::Result<()> {
        refused()
    }

    fn rename(&self, _: &str, _: &str) -> io::Result<()> {
        refused()
    }

    fn remove(&self, _: &str) -> io::Result<()> {
        refused()
    }

    fn sync_folder(&self) -> io::Result<()> {
        refused()
    }
}
