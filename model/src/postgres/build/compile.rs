//! Compiling each file, unless nothing that it was made from has changed.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use super::tools::output_of;
use super::{Build, Folder, Stamp, assembly, digest, harness};
use crate::parallel::map_in_order;

/// The tree's files that need nothing added. The harness includes the other checked files.
const PLAIN_FILES: [&str; 2] =
    ["src/backend/access/transam/xlogreader.c", "src/backend/access/transam/xlogutils.c"];
/// What they call, and is simpler to compile than to imitate.
const HELPER_FILES: [&str; 3] =
    ["src/backend/utils/init/globals.c", "src/common/stringinfo.c", "src/port/pg_crc32c_sb8.c"];

/// Frame pointers let the host find the line that called it, and unwind tables let it abandon a backend.
/// Without builtins, every copy is a call.
const FLAGS: &str = "-fPIC -fvisibility=hidden -fno-omit-frame-pointer -fasynchronous-unwind-tables \
    -fno-optimize-sibling-calls -fno-builtin -fno-common -fno-strict-aliasing -fwrapv -fno-stack-protector \
    -fcf-protection=none -U_FORTIFY_SOURCE -D_GNU_SOURCE -DUSE_ASSERT_CHECKING \
    -Werror=implicit-function-declaration";
const GCC_HOOKS: &str = "-O0 -fsanitize=thread --param=tsan-distinguish-volatile=1 \
    --param=tsan-instrument-func-entry-exit=0 -Wno-tsan";
const CLANG_HOOKS: &str = "-O0 -fsanitize=thread -mllvm -tsan-distinguish-volatile=1 \
    -mllvm -tsan-instrument-func-entry-exit=0 -mllvm -tsan-instrument-read-before-write=1";
const GCC_BLOCKS: &str = "-fsanitize-coverage=trace-pc";
const CLANG_BLOCKS: &str = "-fsanitize-coverage=trace-pc,no-prune";

/// How much the host learns of a file's code.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Watch {
    /// Nothing. This is the harness, which calls the host itself.
    Nothing,
    /// Its accesses and blocks, which count as those of the line that called it.
    Accesses,
    /// Its accesses, its blocks and its lines.
    Everything,
}

struct Unit {
    source: PathBuf,
    watch: Watch,
}

/// An object file that is up to date.
pub struct Object {
    pub path: PathBuf,
    /// A digest of all that it was made from.
    pub inputs: u64,
}

pub fn all(build: &Build, folder: &Folder) -> Result<Vec<Object>> {
    let mut units = Vec::new();
    for (file, _) in harness::FILES.iter().rev().filter(|(file, _)| file.ends_with(".c")) {
        let watch = if file.starts_with("tree/") { Watch::Everything } else { Watch::Nothing };
        units.push(Unit { source: folder.harness().join(file), watch });
    }
    units.extend(
        PLAIN_FILES.map(|file| Unit { source: folder.source().join(file), watch: Watch::Everything }),
    );
    units
        .extend(HELPER_FILES.map(|file| Unit { source: folder.source().join(file), watch: Watch::Accesses }));

    let mut objects = Vec::new();
    map_in_order(
        &units,
        build.jobs,
        |unit| unit.update(build, folder),
        |object| object.map(|object| objects.push(object)),
    )?;
    Ok(objects)
}

impl Unit {
    fn update(&self, build: &Build, folder: &Folder) -> Result<Object> {
        let path = folder.objects().join(self.source.file_name().expect("a file")).with_extension("o");
        let flags = self.flags(build, folder)?;
        let stamp = Stamp(path.with_extension("stamp"));
        let inputs = || digest((&flags, assembly::VERSION, included_files(&path.with_extension("d"))));
        let before = inputs();
        if stamp.matches(before) && path.exists() {
            return Ok(Object { path, inputs: before });
        }
        stamp.clear()?;
        self.compile(build, &flags, &path).map_err(|error| {
            let (link, tree) = (folder.source(), &build.tree.root);
            let complaints = format!("{error:#}").replace(&*link.to_string_lossy(), &tree.to_string_lossy());
            anyhow!(
                "{complaints}\nthe tree does not compile with the harness; correct it, and run this again"
            )
        })?;
        let inputs = inputs();
        stamp.set(inputs)?;
        Ok(Object { path, inputs })
    }

    fn flags(&self, build: &Build, folder: &Folder) -> Result<Vec<OsString>> {
        let (hooks, blocks) =
            if build.compiler.is_clang() { (CLANG_HOOKS, CLANG_BLOCKS) } else { (GCC_HOOKS, GCC_BLOCKS) };
        let users = std::env::var("WALBUF_CFLAGS").unwrap_or_default();
        let text = match self.watch {
            Watch::Nothing => format!("{users} {FLAGS} -O2"),
            Watch::Accesses => format!("{users} {FLAGS} {hooks} {blocks} -g0"),
            Watch::Everything => format!("{users} {FLAGS} {hooks} {blocks} -g1"),
        };
        let mut flags: Vec<OsString> = text.split_whitespace().map(OsString::from).collect();
        flags.extend(["-include".into(), folder.harness().join("include/prelude.h").into()]);
        for include in [
            folder.harness().join("include"),
            folder.configured().join("src/include"),
            folder.source().join("src/include"),
            folder.source().join("src/backend"),
        ] {
            flags.extend(["-I".into(), include.into()]);
        }
        if let Some(file) = build.user_file.filter(|_| self.source.ends_with("with_xlog.c")) {
            flags.push(format!("-DWALBUF_USER_FILE=\"{}\"", name_to_include(file)?).into());
        }
        Ok(flags)
    }

    fn compile(&self, build: &Build, flags: &[OsString], object: &Path) -> Result<()> {
        let mut compile = build.compiler.command();
        compile.args(flags).arg(&self.source).arg("-MMD").arg("-MF").arg(object.with_extension("d"));
        if self.watch == Watch::Nothing {
            output_of(compile.arg("-c").arg("-o").arg(object))?;
            return Ok(());
        }
        let code = output_of(compile.args(["-S", "-o", "-"]))?;
        let marked = object.with_extension("s");
        fs::write(&marked, assembly::mark(&code))?;
        output_of(build.compiler.command().arg("-c").arg(&marked).arg("-o").arg(object))?;
        Ok(())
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
