//! Compiling each file, unless nothing that it was made from has changed.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, anyhow, ensure};
use itertools::Itertools;
use object::{Object as _, ObjectSymbol};

use super::folder::{Folder, OUR_FAULT, Stamp};
use super::{Build, assembly};
use crate::cache::digest;
use crate::parallel::map_in_order;
use crate::postgres::subsystems::{self, HARNESS};
use crate::programs::output_of;

/// A file of the harness with such a name includes the tree's file that the rest of the name says.
const WRAPPER_PREFIX: &str = "with_";
/// The wrapper that includes a `--harness` file.
const USERS_WRAPPER: &str = "with_xlog.c";

/// Frame pointers let the host find the line that called it, and unwind tables let it abandon a backend.
/// Without builtins, every copy is a call.
const FLAGS: &str = "-fPIC -fvisibility=hidden -fno-omit-frame-pointer -fasynchronous-unwind-tables \
    -fno-optimize-sibling-calls -fno-builtin -fno-common -fno-strict-aliasing -fwrapv -fno-stack-protector \
    -fcf-protection=none -U_FORTIFY_SOURCE -D_GNU_SOURCE -DUSE_ASSERT_CHECKING \
    -Werror=implicit-function-declaration";
const GCC_HOOKS: &str = "-O0 -g1 -fsanitize=thread -fsanitize-coverage=trace-pc \
    --param=tsan-distinguish-volatile=1 --param=tsan-instrument-func-entry-exit=0 -Wno-tsan";
const CLANG_HOOKS: &str = "-O0 -g1 -fsanitize=thread -fsanitize-coverage=trace-pc,no-prune \
    -mllvm -tsan-distinguish-volatile=1 -mllvm -tsan-instrument-func-entry-exit=0 \
    -mllvm -tsan-instrument-read-before-write=1";

/// One run of the compiler.
pub struct Unit {
    source: PathBuf,
    /// The tree's file that it is or includes, from the top of the tree.
    tree_file: Option<String>,
    /// Whether the compiler adds the hooks. The rest of the harness calls the host by itself.
    has_hooks: bool,
}

/// An object file that is up to date.
pub struct Object {
    pub path: PathBuf,
    /// A digest of all that it was made from.
    pub inputs: u64,
    /// The names that it gives to other objects, and those that it must get from them.
    pub defined: BTreeSet<String>,
    pub needed: Vec<String>,
}

/// Brings each unit's object up to date.
pub fn all(build: &Build, folder: &Folder, units: &[Unit]) -> Vec<Result<Object>> {
    let mut objects = Vec::new();
    let keep = |object| {
        objects.push(object);
        Ok::<(), Infallible>(())
    };
    let Ok(()) = map_in_order(units, build.jobs, |unit| unit.update(build, folder), keep);
    objects
}

impl Unit {
    /// A file of the tree, with nothing around it.
    pub fn added(folder: &Folder, file: &str) -> Self {
        Self { source: folder.source().join(file), tree_file: Some(file.into()), has_hooks: true }
    }

    /// The harness and the checked files. A `--harness` file comes first, so that its definitions stand.
    pub fn always_compiled(folder: &Folder) -> Vec<Self> {
        let mut units = Vec::new();
        for file in HARNESS.find("**/*.c").expect("a valid pattern").map(|file| file.path()) {
            let wrapped = file.file_name().and_then(|name| name.to_str()?.strip_prefix(WRAPPER_PREFIX));
            let is_wrapped = |checked: &&str| wrapped.is_some_and(|name| Path::new(checked).ends_with(name));
            let tree_file = subsystems::checked_files().find(is_wrapped).map(String::from);
            units.push(Self { source: folder.harness().join(file), tree_file, has_hooks: wrapped.is_some() });
        }
        for file in subsystems::checked_files() {
            if units.iter().all(|unit| unit.tree_file.as_deref() != Some(file)) {
                units.push(Self::added(folder, file));
            }
        }
        units.sort_by_key(|unit| !unit.source.ends_with(USERS_WRAPPER));
        units
    }

    pub fn update(&self, build: &Build, folder: &Folder) -> Result<Object> {
        let name =
            self.source.strip_prefix(&folder.root)?.iter().map(|part| part.to_string_lossy()).join("-");
        let path = folder.objects().join(name).with_extension("o");
        let flags = self.flags(build, folder, build.user_file.as_deref())?;
        let stamp = Stamp(path.with_extension("stamp"));
        let read_inputs = || digest((&flags, assembly::VERSION, included_files(&path.with_extension("d"))));
        let mut inputs = read_inputs();
        if !stamp.matches(inputs) || !path.exists() {
            stamp.clear()?;
            self.compile(build, &flags, &path).map_err(|error| in_trees_terms(&error, build, folder))?;
            inputs = read_inputs();
            stamp.set(inputs)?;
        }
        Object::read(path, inputs)
    }

    fn flags(&self, build: &Build, folder: &Folder, user_file: Option<&Path>) -> Result<Vec<OsString>> {
        let own = match (self.has_hooks, build.compiler.is_clang()) {
            (false, _) => "-O2",
            (true, false) => GCC_HOOKS,
            (true, true) => CLANG_HOOKS,
        };
        let mut flags: Vec<OsString> = own.split_whitespace().map(OsString::from).collect();
        flags.extend(["-include".into(), folder.harness().join("host/prelude.h").into()]);
        for include in ["include", "host", "host/replaced", "excerpts"] {
            flags.extend(["-I".into(), folder.harness().join(include).into()]);
        }
        flags.extend(trees_flags(folder));
        if let Some(file) = user_file.filter(|_| self.source.ends_with(USERS_WRAPPER)) {
            flags.push(format!("-DWALBUF_USER_FILE=\"{}\"", name_to_include(file)?).into());
        }
        Ok(flags)
    }

    fn compile(&self, build: &Build, flags: &[OsString], object: &Path) -> Result<()> {
        let mut compile = build.compiler.command();
        compile.args(flags).arg(&self.source).arg("-MMD").arg("-MF").arg(object.with_extension("d"));
        if !self.has_hooks {
            output_of(compile.arg("-c").arg("-o").arg(object))?;
            return Ok(());
        }
        let code = output_of(compile.args(["-S", "-o", "-"]))?;
        let marked = object.with_extension("s");
        fs::write(&marked, assembly::mark(&code))?;
        output_of(build.compiler.command().arg("-c").arg(&marked).arg("-o").arg(object))?;
        Ok(fs::remove_file(marked)?)
    }

    /// Says whose fault it is that this unit does not compile: the tree's, the `--harness` file's, or ours.
    pub fn blame(&self, error: Error, build: &Build, folder: &Folder) -> Error {
        let parse = |flags: Vec<OsString>, source: &Path| {
            output_of(build.compiler.command().args(flags).arg("-fsyntax-only").arg(source))
        };
        // The harness's own files include the headers that the checked files do.
        for file in self.tree_file.iter().cloned().chain(subsystems::checked_files().map(String::from)) {
            if let Err(error) = parse(trees_flags(folder), &folder.source().join(file)) {
                let complaints = in_trees_terms(&error, build, folder);
                return anyhow!(
                    "{complaints}\nthe tree does not compile, even without the harness; correct it"
                );
            }
        }
        match (&build.user_file, self.flags(build, folder, None).and_then(|flags| parse(flags, &self.source)))
        {
            (Some(file), Ok(_)) => anyhow!("{error}\n{} does not compile; correct it", file.display()),
            _ => anyhow!("{error}\nthe tree compiles, but {OUR_FAULT}"),
        }
    }
}

/// The options with which a file of the tree compiles by itself.
fn trees_flags(folder: &Folder) -> Vec<OsString> {
    let users = std::env::var("WALBUF_CFLAGS").unwrap_or_default();
    let mut flags: Vec<OsString> =
        format!("{FLAGS} {users}").split_whitespace().map(OsString::from).collect();
    for root in [folder.configured(), folder.source()] {
        flags.extend(["-I".into(), root.join("src/include").into()]);
    }
    flags.extend(["-I".into(), folder.source().join("src/backend").into()]);
    flags
}

/// A compiler's complaints, with the tree's own path in place of our link to it.
fn in_trees_terms(error: &Error, build: &Build, folder: &Folder) -> Error {
    let (link, tree) = (folder.source(), &build.tree.root);
    Error::msg(format!("{error:#}").replace(&*link.to_string_lossy(), &tree.to_string_lossy()))
}

impl Object {
    fn read(path: PathBuf, inputs: u64) -> Result<Self> {
        let bytes = fs::read(&path)?;
        let (mut defined, mut needed) = (BTreeSet::new(), Vec::new());
        for symbol in object::File::parse(&*bytes)?.symbols().filter(ObjectSymbol::is_global) {
            if !symbol.is_undefined() {
                defined.insert(symbol.name()?.into());
            } else if !symbol.is_weak() {
                needed.push(symbol.name()?.into());
            }
        }
        Ok(Self { path, inputs, defined, needed })
    }
}

/// The user's file as `#include` takes it.
pub fn name_to_include(file: &Path) -> Result<String> {
    let file = file.canonicalize().with_context(|| format!("cannot open {}", file.display()))?;
    let name = file.to_str().filter(|name| !name.contains(['"', '\\', '\n']));
    let name = name.with_context(|| format!("C cannot include {}; rename it", file.display()))?;
    ensure!(file.is_file(), "{name} is not a file");
    Ok(name.into())
}

/// The contents of each file that a compiler's `-MMD` has listed, or `None` where one cannot be read.
fn included_files(list: &Path) -> Vec<Option<Vec<u8>>> {
    let rule = fs::read_to_string(list).unwrap_or_default();
    let rule = rule.replace("\\\n", " ").replace("\\ ", "\0").replace("\\#", "#").replace("$$", "$");
    let files = rule.split_once(": ").map_or("", |(_, files)| files);
    files.split_whitespace().map(|file| fs::read(file.replace('\0', " ")).ok()).collect()
}
