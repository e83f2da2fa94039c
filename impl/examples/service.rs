//! A tokio service in which many tasks commit orders, and subscribers stream them as they become durable.
//!
//! ```text
//! cargo run --example service -- log
//! ```

use std::error::Error;
use std::sync::Arc;

use tokio::task::JoinSet;
use walbuf::{Content, LogicalReader, Wal};

const TILLS: usize = 100;
const ORDERS_PER_TILL: usize = 10;
const SUBSCRIBERS: usize = 3;

/// Tasks that commit at the same time share one write and one sync.
async fn till(wal: Arc<Wal>, number: usize) -> walbuf::Result<()> {
    for order in 0..ORDERS_PER_TILL {
        let text = format!("till {number} order {order}");
        let span = wal.append_async(Content::message("orders", text.as_bytes())).await?;
        wal.flush_async(span.end).await?;
        // The order is durable here, so this is where a client would get its answer.
    }
    Ok(())
}

/// A slow subscriber holds up nobody: once it is a ring behind, it is served from the files.
async fn subscriber(mut orders: LogicalReader, number: usize) -> walbuf::Result<()> {
    let mut count = 0;
    while let Some(_order) = orders.read_async().await? {
        count += 1;
    }
    println!("subscriber {number} got {count} orders, up to {}", orders.position());
    Ok(())
}

async fn serve(wal: Arc<Wal>) -> Result<(), Box<dyn Error>> {
    let mut subscribers = JoinSet::new();
    for number in 0..SUBSCRIBERS {
        subscribers.spawn(subscriber(wal.logical_reader(Some("orders"), wal.marks().flushed)?, number));
    }
    let mut tills = JoinSet::new();
    for number in 0..TILLS {
        tills.spawn(till(Arc::clone(&wal), number));
    }
    while let Some(ended) = tills.join_next().await {
        ended??;
    }
    println!("{} commits took {} syncs", TILLS * ORDERS_PER_TILL, wal.stats().syncs);

    // Closing waits for the disk, as opening and `remove_before` do. Each subscriber then reads to the end.
    tokio::task::spawn_blocking(move || wal.close()).await??;
    while let Some(ended) = subscribers.join_next().await {
        ended??;
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let wal = Wal::open(std::env::args().nth(1).ok_or("usage: service FOLDER")?)?;
    tokio::runtime::Builder::new_multi_thread().worker_threads(2).build()?.block_on(serve(Arc::new(wal)))
}
