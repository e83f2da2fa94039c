//! A follower that tails the log while four threads commit, and lets go of what it has seen.
//!
//! ```text
//! cargo run --example follower -- log
//! ```

use std::error::Error;
use std::thread;

use walbuf::Wal;

fn main() -> Result<(), Box<dyn Error>> {
    let wal = &Wal::open(std::env::args().nth(1).ok_or("usage: follower FOLDER")?)?;
    let from = wal.marks().flushed;
    // The pin keeps `remove_before` from overtaking the follower.
    let (mut orders, pin) = (wal.logical_reader(Some("orders"), from)?, wal.pin(from)?);

    let follower = thread::spawn(move || {
        while let Some(order) = orders.read()? {
            println!("{} {}", order.span.start, order.payload.escape_ascii());
            pin.advance(order.span.end);
        }
        Ok::<_, walbuf::Error>(())
    });

    thread::scope(|threads| {
        let commit = |till, order| {
            wal.flush(wal.append_message("orders", format!("till {till} order {order}").as_bytes())?.end)
        };
        let tills =
            [1, 2, 3, 4].map(|till| threads.spawn(move || (1..=3).try_for_each(|order| commit(till, order))));
        tills.into_iter().try_for_each(|till| till.join().expect("a till does not panic"))
    })?;
    wal.remove_before(wal.marks().flushed)?;

    // The follower reads on to the end, and then gets `None`.
    wal.close()?;
    follower.join().expect("the follower does not panic")?;
    let reads = wal.stats().reads;
    println!("{} pages from the ring, {} file reads", reads.buffer_hits, reads.file_reads);
    Ok(())
}
