//! The async calls: on a stalled disk, and polled by hand. tests/crowd.rs has them at scale.

#[cfg(target_os = "linux")]
mod stalled;
mod wakers;

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

/// Only a test that has failed waits this long.
const PATIENCE: Duration = Duration::from_secs(30);

/// Polls futures by hand, and so sees each wake-up, and each that is missing.
struct Task {
    signal: Arc<Signal>,
    woken: Receiver<()>,
}

struct Signal(Sender<()>);

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        let _ = self.0.send(());
    }
}

impl Task {
    fn new() -> Self {
        let (signal, woken) = mpsc::channel();
        Self { signal: Arc::new(Signal(signal)), woken }
    }

    fn poll<F: Future + ?Sized>(&self, future: Pin<&mut F>) -> Poll<F::Output> {
        future.poll(&mut Context::from_waker(&Waker::from(Arc::clone(&self.signal))))
    }

    /// How many copies of its waker the library holds.
    fn wakers_held(&self) -> usize {
        Arc::strong_count(&self.signal) - 1
    }

    /// Finishes a future that has returned `Pending`. It is polled again only after a wake-up.
    fn resume<F: Future + ?Sized>(&self, mut future: Pin<&mut F>) -> F::Output {
        loop {
            self.woken.recv_timeout(PATIENCE).expect("the task is woken");
            if let Poll::Ready(output) = self.poll(future.as_mut()) {
                return output;
            }
        }
    }
}

fn block_on<F: Future>(future: F) -> F::Output {
    let (task, mut future) = (Task::new(), pin!(future));
    match task.poll(future.as_mut()) {
        Poll::Ready(output) => output,
        Poll::Pending => task.resume(future),
    }
}
