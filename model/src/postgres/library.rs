//! The built library, loaded into this process. Loading runs none of its code.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{mem, slice};

use anyhow::{Context, Result, bail, ensure};

use super::abi::{Function, Host, Mark, RawScenario, TRAP_BYTES};
use super::places::Places;

/// A tree's code with the harness. It is never unloaded, so its strings are `'static`.
pub struct Library {
    /// Its scenarios, the user's included.
    pub scripts: Vec<Script>,
    pub(super) places: Places,
    /// Its variables, which each backend has a copy of.
    pub(super) data: Range<usize>,
    first_trap: usize,
    trap_names: Vec<&'static str>,
    pub(super) boot: unsafe extern "C-unwind" fn(*mut Host, c_int),
    pub(super) run: unsafe extern "C-unwind" fn(c_int, Function),
    pub(super) flush_all: Function,
    pub(super) probe: Function,
    pub(super) end_backend: Function,
}

/// A scenario as the harness's C defines it. walbuf.h documents the fields.
#[allow(missing_docs)]
pub struct Script {
    pub name: &'static str,
    pub about: &'static str,
    pub outcomes: Vec<&'static str>,
    pub(super) setup: Option<Function>,
    pub(super) backends: Vec<(&'static str, Function)>,
    pub(super) buffers: usize,
    pub(super) preemptions: u32,
    pub(super) stale_reads: Option<u32>,
    pub(super) samples: Option<u64>,
}

/// # Safety
/// `text` is null, or a C string that outlives the result.
pub(super) unsafe fn c_text<'a>(text: *const c_char) -> Option<&'a str> {
    if text.is_null() {
        return None;
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(text) }.to_str().ok()
}

impl Library {
    /// Loads what [`Build::run`](super::Build::run) has made.
    pub fn load(path: &Path) -> Result<&'static Self> {
        let name = CString::new(path.as_os_str().as_bytes())?;
        // SAFETY: the build has taken the library's constructors out, so this only maps it.
        let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL) };
        if handle.is_null() {
            // SAFETY: after a failure, dlerror gives a C string.
            bail!("cannot load {}", unsafe { c_text(libc::dlerror()) }.unwrap_or("the library"));
        }
        // SAFETY: the build makes the library from the harness and the traps that this program holds.
        let library = unsafe { Self::read(handle) }?;
        let traps = library.trap_names.len() * TRAP_BYTES;
        // SAFETY: these pages hold the traps and nothing else.
        let failed = unsafe { libc::mprotect(library.first_trap as *mut c_void, traps, libc::PROT_NONE) };
        ensure!(failed == 0, "cannot set the library's traps: {}", std::io::Error::last_os_error());
        Ok(Box::leak(Box::new(library)))
    }

    /// # Safety
    /// `handle` is a library of the harness, whose symbols have the types that are given them here.
    unsafe fn read(handle: *mut c_void) -> Result<Self> {
        let symbol = |name: &CStr| {
            // SAFETY: the handle is open.
            let address = unsafe { libc::dlsym(handle, name.as_ptr()) };
            (!address.is_null()).then_some(address).with_context(|| format!("the library lacks {name:?}"))
        };
        let first_trap = symbol(c"walbuf_first_trap")?;
        // SAFETY: the caller's promise.
        unsafe {
            let (base, writable) = segments(first_trap)?;
            let trap_names = c_text(symbol(c"walbuf_trap_names")?.cast()).unwrap_or_default();
            let trap_names: Vec<&str> = trap_names.split_whitespace().collect();
            ensure!(
                first_trap as usize + trap_names.len() * TRAP_BYTES == writable.end,
                "the linker has put variables after the traps; use GNU ld"
            );
            let [first_mark, marks_end] = *symbol(c"walbuf_mark_bounds")?.cast::<[*const Mark; 2]>();
            let marks = slice::from_raw_parts(first_mark, marks_end.offset_from_unsigned(first_mark));
            let script =
                function::<extern "C" fn(usize) -> Option<&'static RawScenario>>(symbol(c"walbuf_scenario")?);
            Ok(Self {
                scripts: (0..)
                    .map_while(|number| script(number))
                    .map(|raw| Script::read(raw))
                    .collect::<Result<_>>()?,
                places: Places::read(base..writable.start, marks),
                data: writable.start..first_trap as usize,
                first_trap: first_trap as usize,
                trap_names,
                boot: function(symbol(c"walbuf_boot")?),
                run: function(symbol(c"walbuf_run")?),
                flush_all: function(symbol(c"walbuf_flush_all")?),
                probe: function(symbol(c"walbuf_probe")?),
                end_backend: function(symbol(c"walbuf_end_backend")?),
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

/// # Safety
/// `F` is the type of a pointer to the function at `address`.
unsafe fn function<F>(address: *mut c_void) -> F {
    // SAFETY: the caller's promise.
    unsafe { mem::transmute_copy(&address) }
}

/// The start of the library that holds `address`, and its one writable segment.
///
/// # Safety
/// `address` lies in a loaded library.
unsafe fn segments(address: *const c_void) -> Result<(usize, Range<usize>)> {
    // SAFETY: dladdr fills in `found`, and a library begins with its ELF header and program headers.
    let (base, headers) = unsafe {
        let mut found: libc::Dl_info = mem::zeroed();
        ensure!(libc::dladdr(address, &raw mut found) != 0, "the library is not where its symbols are");
        let elf = &*found.dli_fbase.cast::<libc::Elf64_Ehdr>();
        let headers = found.dli_fbase.byte_add(elf.e_phoff as usize).cast::<libc::Elf64_Phdr>();
        (found.dli_fbase as usize, slice::from_raw_parts(headers, elf.e_phnum.into()))
    };
    let is_writable =
        |header: &&libc::Elf64_Phdr| header.p_type == libc::PT_LOAD && header.p_flags & libc::PF_W != 0;
    let writable: Vec<_> = headers.iter().filter(is_writable).collect();
    let [segment] = writable[..] else { bail!("the linker has made several writable segments; use GNU ld") };
    let start = base + segment.p_vaddr as usize;
    Ok((base, start..start + segment.p_memsz as usize))
}

impl Script {
    /// # Safety
    /// Each string of `raw` is null or one of the library's.
    unsafe fn read(raw: &RawScenario) -> Result<Self> {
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
            about,
            outcomes,
            setup: raw.setup,
            backends,
            buffers,
            preemptions: count(raw.preemptions)?,
            stale_reads: Some(count(raw.stale_reads)?).filter(|&limit| limit > 0),
            samples: Some(count(raw.samples)?.into()).filter(|&samples| samples > 0),
        })
    }
}
