//! The built library, loaded into this process. Loading runs none of its code.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ops::Range;
use std::path::Path;
use std::{fs, slice};

use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSection, ObjectSymbol};

use super::interface::{Function, Host, RawScenario};
use super::places::Places;
use crate::postgres::build::assembly::{MARKS_SECTION, Mark};
use crate::postgres::build::link::TRAP_BYTES;
use crate::postgres::subsystems::{self, Finding, Subsystem, USERS_SUBSYSTEM};
use crate::scenarios::{Depth, Scenario};

/// A tree's code with the harness. It is never unloaded, so its strings are `'static`.
pub struct Library {
    /// Its scenarios, the user's included.
    pub scripts: Vec<Script>,
    pub(in crate::postgres) places: Places,
    /// Its variables, which each backend has a copy of.
    pub(super) data: Range<usize>,
    first_trap: usize,
    trap_names: Vec<&'static str>,
    pub(super) boot: unsafe extern "C-unwind" fn(*mut Host, Function),
    pub(super) run: unsafe extern "C-unwind" fn(c_int, Function),
    /// What the postmaster does, in order, and then the startup process, and then a `--harness` file.
    pub(super) boot_steps: Vec<Function>,
    pub(super) startup_steps: Vec<Function>,
    pub(super) users_startup: Function,
    /// What runs after each execution, and what runs in its place after a crash.
    pub(super) finish_steps: Vec<Function>,
    pub(super) recovery_steps: Vec<Function>,
    pub(in crate::postgres) probe: Function,
    pub(super) end_backend: Function,
}

/// A scenario as the harness's C defines it. `RawScenario` documents the fields.
pub struct Script {
    pub name: &'static str,
    pub subsystem: &'static str,
    pub about: &'static str,
    pub outcomes: Vec<&'static str>,
    /// The published finding that it shows in a stock tree.
    pub finding: Option<&'static Finding>,
    pub(super) setup: Option<Function>,
    pub(super) backends: Vec<(&'static str, Function)>,
    pub(in crate::postgres) buffers: usize,
    pub(super) power_fails: bool,
    pub(super) failed_calls: u32,
    preemptions: u32,
    stale_reads: Option<u32>,
    samples: Option<u64>,
}

/// # Safety
/// `text` is null, or a C string that outlives the result.
pub unsafe fn c_text<'a>(text: *const c_char) -> Option<&'a str> {
    if text.is_null() {
        return None;
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(text) }.to_str().ok()
}

/// The library's symbols.
struct Symbols(&'static libloading::Library);

impl Symbols {
    /// # Safety
    /// `T` is a pointer to what the harness defines under this name.
    unsafe fn get<T: Copy>(&self, name: &str) -> Result<T> {
        // SAFETY: the caller's promise.
        Ok(*unsafe { self.0.get::<T>(name) }.with_context(|| format!("the harness lacks {name}"))?)
    }

    fn address(&self, name: &str) -> Result<usize> {
        // SAFETY: anything has an address.
        Ok(unsafe { self.get::<*const c_void>(name) }? as usize)
    }

    /// The functions of these names, which the harness or a manifest has given as taking no argument.
    fn functions<'a>(&self, names: impl Iterator<Item = &'a str>) -> Result<Vec<Function>> {
        // SAFETY: as above.
        names.map(|name| unsafe { self.get(name) }).collect()
    }

    /// The scenarios of an array that ends with one that has no name.
    fn scripts(&self, array: &str, subsystem: &'static str) -> Result<Vec<Script>> {
        let first = self.address(array)? as *const RawScenario;
        // SAFETY: the manifests and walbuf.h name such arrays, and no element beyond the last is read.
        let all = (0..).map(|index| unsafe { &*first.add(index) });
        // SAFETY: the strings are constants of the library.
        all.take_while(|raw| !raw.name.is_null()).map(|raw| unsafe { Script::read(raw, subsystem) }).collect()
    }

    fn all_scripts(&self) -> Result<Vec<Script>> {
        let mut scripts = Vec::new();
        for subsystem in subsystems::all() {
            for array in &subsystem.scenarios {
                scripts.extend(self.scripts(array, subsystem.name)?);
            }
        }
        scripts.extend(self.scripts("walbuf_scenarios", USERS_SUBSYSTEM)?);
        Ok(scripts)
    }
}

/// The subsystems' functions for one purpose.
fn steps(step: fn(&Subsystem) -> &Option<String>) -> impl Iterator<Item = &'static str> {
    subsystems::all().iter().filter_map(move |subsystem| step(subsystem).as_deref())
}

impl Library {
    /// Loads what a build has made.
    pub fn load(path: &Path) -> Result<&'static Self> {
        // SAFETY: the build has taken the library's constructors out, so this only maps it.
        let symbols = Symbols(Box::leak(Box::new(unsafe { libloading::Library::new(path) }?)));
        // SAFETY: the build makes the library from the harness and the traps that this program holds.
        let library = unsafe { Self::read(&symbols, &object::File::parse(&*fs::read(path)?)?) }?;
        let traps = library.trap_names.len() * TRAP_BYTES;
        // SAFETY: these pages hold the traps and nothing else.
        let failed = unsafe { libc::mprotect(library.first_trap as *mut c_void, traps, libc::PROT_NONE) };
        ensure!(failed == 0, "cannot set the library's traps: {}", std::io::Error::last_os_error());
        Ok(Box::leak(Box::new(library)))
    }

    /// # Safety
    /// `file` is a library of the harness, and `symbols` are its own.
    unsafe fn read(symbols: &Symbols, file: &object::File) -> Result<Self> {
        let first_trap = symbols.address("walbuf_first_trap")?;
        let in_file = file.symbol_by_name("walbuf_first_trap").context("the library has no traps")?;
        let base = first_trap - in_file.address() as usize;
        let section = |name| {
            let section = file.section_by_name(name).with_context(|| format!("the library lacks {name}"))?;
            let start = base + section.address() as usize;
            anyhow::Ok(start..start + section.size() as usize)
        };
        let (data, zeros, marks) = (section(".data")?, section(".bss")?, section(MARKS_SECTION)?);
        ensure!(
            data.end <= zeros.start && zeros.end <= first_trap,
            "the linker has put variables after the traps; use GNU ld"
        );
        let boot_steps = steps(|subsystem| &subsystem.settings)
            .chain(["walbuf_settings", "walbuf_start_server"])
            .chain(steps(|subsystem| &subsystem.start));
        // SAFETY: the caller's promise.
        unsafe {
            let marks = slice::from_raw_parts(marks.start as *const Mark, marks.len() / size_of::<Mark>());
            let trap_names = c_text(symbols.get("walbuf_trap_names")?).unwrap_or_default();
            Ok(Self {
                scripts: symbols.all_scripts()?,
                places: Places::read(base..section(".text")?.end, marks),
                data: data.start..zeros.end,
                first_trap,
                trap_names: trap_names.split_whitespace().collect(),
                boot: symbols.get("walbuf_boot")?,
                run: symbols.get("walbuf_run")?,
                boot_steps: symbols.functions(boot_steps)?,
                startup_steps: symbols.functions(steps(|subsystem| &subsystem.startup))?,
                users_startup: symbols.get("walbuf_startup")?,
                recovery_steps: symbols.functions(steps(|subsystem| &subsystem.recovery))?,
                finish_steps: symbols.functions(steps(|subsystem| &subsystem.finish))?,
                probe: symbols.get("walbuf_probe")?,
                end_backend: symbols.get("walbuf_end_backend")?,
            })
        }
    }

    /// The scenario of this name.
    pub fn script(&self, name: &str) -> Option<&Script> {
        self.scripts.iter().find(|script| script.name == name)
    }

    /// The symbol that nothing defines, if `address` is its trap.
    pub(super) fn trap_at(&self, address: usize) -> Option<&'static str> {
        self.trap_names.get(address.checked_sub(self.first_trap)? / TRAP_BYTES).copied()
    }
}

impl Script {
    /// The scenario that the engine runs. Its plan works only where this script's server has started.
    pub fn scenario(&'static self) -> &'static Scenario {
        let depth = match (self.samples, self.stale_reads) {
            (Some(samples), _) => Depth::Sampled(samples),
            (None, Some(stale_reads)) => Depth::Limited { preemptions: self.preemptions, stale_reads },
            (None, None) => Depth::Complete(self.preemptions),
        };
        let (name, about, outcomes) = (self.name, self.about, self.outcomes.as_slice());
        Box::leak(Box::new(Scenario { name, about, outcomes, depth, plan: &super::server::plan, loom: None }))
    }

    /// # Safety
    /// Each string of `raw` is null or one of the library's.
    unsafe fn read(raw: &RawScenario, subsystem: &'static str) -> Result<Self> {
        // SAFETY: the caller's promise.
        let text = |text| unsafe { c_text::<'static>(text) };
        let name = text(raw.name).unwrap_or_default();
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
        ensure!(
            name.starts_with(char::is_alphabetic) && name.chars().all(is_plain),
            "a scenario's name is made of letters, digits and hyphens, and {name:?} is not"
        );
        let backends = raw.backends.iter().map_while(|backend| Some((text(backend.name)?, backend.run?)));
        let backends: Vec<_> = backends.collect();
        ensure!(!backends.is_empty(), "the scenario {name} needs a backend with a name and a function");
        let about = text(raw.about).unwrap_or_default();
        let outcomes: Vec<_> = raw.outcomes.iter().map_while(|&outcome| text(outcome)).collect();
        let is_printable = |text: &str| text.chars().all(|letter| letter.is_ascii_graphic() || letter == ' ');
        let texts =
            [vec![about], outcomes.clone(), backends.iter().map(|&(name, _)| name).collect()].concat();
        ensure!(
            texts.into_iter().all(is_printable),
            "the scenario {name} has text that is not printable ASCII"
        );
        let count =
            |number: c_int| u32::try_from(number).with_context(|| format!("{name} has a negative number"));
        let buffers = if raw.buffers == 0 { 2 } else { count(raw.buffers)? as usize };
        ensure!((2..=16).contains(&buffers), "the scenario {name} needs 2 to 16 buffers");
        Ok(Self {
            name,
            subsystem,
            about,
            outcomes,
            finding: subsystems::finding_in(name),
            setup: raw.setup,
            backends,
            buffers,
            power_fails: raw.power_fails,
            failed_calls: count(raw.failed_calls)?,
            preemptions: count(raw.preemptions)?,
            stale_reads: Some(count(raw.stale_reads)?).filter(|&limit| limit > 0),
            samples: Some(count(raw.samples)?.into()).filter(|&samples| samples > 0),
        })
    }
}
