//! The host: what loads the library, runs its code as several backends, and serves its hooks.
//!
//! | File | Holds |
//! |---|---|
//! | `interface` | The types that C shares with us. The harness's interface.h is made from it. |
//! | `library`, `places`, `faults` | The loaded library: its scenarios, its lines and its crashes. |
//! | `server`, `backends`, `endings` | Booting, running an execution, and ending one that goes wrong. |
//! | `memory`, `cells`, `races`, `names`, `sites` | Shared memory, and what the engine and traces are told of it. |
//! | `time_outs`, `finding` | Lost wake-ups, and the published findings among them. |
//! | `calls` | What the harness calls, in the engine's terms. |

mod backends;
pub mod calls;
pub mod cells;
mod crashes;
pub(super) mod data_folder;
mod endings;
mod faults;
mod finding;
pub mod interface;
pub mod library;
pub mod memory;
mod names;
pub mod places;
mod races;
pub mod server;
pub mod sites;
mod time_outs;
