//! Panics inside an engine become violations, and print nothing.

use std::any::Any;
use std::cell::Cell;
use std::panic;
use std::sync::Once;

use crate::property::{Property, Violation};

thread_local!(static QUIET: Cell<bool> = const { Cell::new(false) });

/// Runs `work` with panic messages silenced on this thread.
pub fn quietly<T>(work: impl FnOnce() -> T) -> T {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        // shuttle installs a hook on its first run, which reports every later panic in the process,
        // loom's included. Let it do so now, and then put ours in its place.
        let original = panic::take_hook();
        shuttle::check_dfs(|| (), None);
        panic::set_hook(Box::new(move |info| {
            if !QUIET.get() {
                original(info);
            }
        }));
    });
    let was_quiet = QUIET.replace(true);
    let result = panic::catch_unwind(panic::AssertUnwindSafe(work));
    QUIET.set(was_quiet);
    result.unwrap_or_else(|payload| panic!("an engine failed: {}", message(&*payload)))
}

pub fn message(payload: &(dyn Any + Send)) -> &str {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    owned.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message")
}

pub fn as_violation(payload: &(dyn Any + Send)) -> Violation {
    Violation {
        property: Property::NoPanic,
        message: format!("A thread panics: {}", message(payload)),
        race: false,
    }
}
