//! Write-out, under the write lock. A file write is one step for each word, so a reader of the file
//! may see any part of it.

use walbuf::checking::Site;

use super::Actions;
use crate::proof::action::{Action, Name};
use crate::proof::logic::{Int, ascending};
use crate::proof::memory::{holding, newest};
use crate::proof::state::*;

pub fn add(ring: &mut Actions<'_>) {
    let p = chosen_position();

    ring.at(Site::LockWriter, "A thread takes the write lock.", |step| {
        step.lock(write_lock());
        step.set(write_bound(), 0);
    });

    ring.at(Site::WriteBound, "The writer loads `inserted`.", |step| {
        be_writer(step);
        let bound = step.load(inserted());
        step.set(write_bound(), bound);
    });

    ring.at(Site::Stage, "The writer copies a word of the unfinished page.", |step| {
        be_writer(step);
        step.guard("The word lies below the writer's bound.", p.lt(write_bound()));
        still_to_write(step, p);
        let loaded = step.load_page_word(word(p));
        step.set(staging(p), loaded);
        step.set(is_staged(p), true);
    });

    ring.named(Name::WriteFromRing, "The file gets a word straight from the ring.", |step| {
        be_writer(step);
        step.guard("Its whole page lies below the writer's bound.", page_end(p).le(write_bound()));
        still_to_write(step, p);
        let (read, stamp) = step.read_for_file(word(p));
        step.set(file_read_stamp(p), stamp);
        send(step, p, read);
    });

    ring.named(Name::WriteStaged, "The file gets a word from the staging copy.", |step| {
        be_writer(step);
        step.guard("The word was staged for this write.", p.ge(0) & is_staged(p));
        send(step, p, staging(p));
    });

    ring.named(Name::WritePadding, "The file gets a zero that rounds a write up.", |step| {
        be_writer(step);
        step.guard("It lies beyond the log's words in the file.", p.ge(sent()));
        step.set(file(p), 0);
    });

    ring.at(Site::PublishWritten, "The writer raises `written`.", |step| {
        be_writer(step);
        step.guard("The file has all words below the new value.", p.le(sent()));
        step.guard(
            "It lies from the old one to the bound.",
            ascending([newest(written()), p, write_bound()]),
        );
        step.store(written(), p);
        step.set_each(|q| (is_staged(q), false.into()));
    });

    ring.named(Name::Sync, "The writer syncs the file.", |step| {
        be_writer(step);
        step.set(synced(), sent());
    });

    ring.at(Site::PublishFlushed, "The writer raises `flushed` to `written`.", |step| {
        be_writer(step);
        step.guard("It has synced since the last write.", newest(written()).le(synced()));
        step.store(flushed(), newest(written()));
    });

    ring.named(Name::UnlockWriter, "The writer leaves.", |step| step.unlock(write_lock()));
}

fn be_writer(step: &mut Action) {
    step.guard("It holds the write lock.", holding(write_lock()));
}

/// A write may repeat words below `written`, but only in the page that holds that mark.
fn still_to_write(step: &mut Action, p: Int) {
    step.guard("Its page is not wholly written.", p.ge(0) & page_end(p).gt(newest(written())));
}

fn send(step: &mut Action, p: Int, content: Int) {
    step.guard("The write leaves no hole in the file.", p.le(sent()));
    step.set(file(p), content);
    step.set(sent(), sent().max(p + 1));
}
