//! The top-level modules of each crate import each other one way only.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// For each module, the others that it names.
type Imports = BTreeMap<String, BTreeSet<String>>;

/// The source files under `folder`, by their paths from `root`.
fn sources(root: &Path, folder: &Path) -> Vec<(PathBuf, String)> {
    let mut found = Vec::new();
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            found.extend(sources(root, &path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            found.push((path.strip_prefix(root).unwrap().into(), std::fs::read_to_string(&path).unwrap()));
        }
    }
    found
}

/// Tokens without the colons, so that the parts of a path are neighbours.
fn without_colons(tokens: TokenStream) -> Vec<TokenTree> {
    tokens.into_iter().filter(|token| !is(token, ":")).collect()
}

fn is(token: &TokenTree, text: &str) -> bool {
    !matches!(token, TokenTree::Group(_)) && token.to_string() == text
}

/// The name that goes on with a path, or the first names of a group in braces.
fn next_names(token: &TokenTree) -> Vec<String> {
    match token {
        TokenTree::Ident(name) => vec![name.to_string()],
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
            let tokens = without_colons(group.stream());
            tokens
                .split(|token| is(token, ","))
                .filter_map(|path| path.first())
                .flat_map(next_names)
                .collect()
        }
        _ => Vec::new(),
    }
}

/// What code that is `depth` modules deep names in the crate's root, through `crate` or enough `super`s.
fn root_names(tokens: TokenStream, depth: usize) -> Vec<String> {
    let tokens = without_colons(tokens);
    let mut names = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let before = &tokens[..index];
        let supers = before.iter().rev().take_while(|token| is(token, "super")).count();
        if supers == depth || before.last().is_some_and(|token| is(token, "crate")) {
            names.extend(next_names(token));
        }
        if let TokenTree::Group(group) = token {
            let is_module = index >= 2 && is(&tokens[index - 2], "mod");
            names.extend(root_names(group.stream(), if is_module { depth + 1 } else { depth }));
        }
    }
    names
}

/// The module of each name that `lib.rs` passes on, as in `pub use error::{Error, Result}`.
fn reexports(lib: &str) -> BTreeMap<String, String> {
    let mut homes = BTreeMap::new();
    for statement in without_colons(lib.parse().unwrap()).split(|token| is(token, ";")) {
        if let Some(start) = statement.iter().position(|token| is(token, "use")) {
            for name in next_names(statement.last().unwrap()) {
                homes.insert(name, statement[start + 1].to_string());
            }
        }
    }
    homes
}

fn is_root(path: &Path) -> bool {
    path == Path::new("lib.rs") || path == Path::new("main.rs")
}

fn imports(files: &[(PathBuf, String)]) -> Imports {
    let (_, lib) = files.iter().find(|(path, _)| is_root(path)).unwrap();
    let homes = reexports(lib);
    let mut imports = Imports::new();
    for (path, source) in files.iter().filter(|(path, _)| !is_root(path)) {
        let module_path =
            if path.ends_with("mod.rs") { path.parent().unwrap().into() } else { path.with_extension("") };
        let module = module_path.iter().next().unwrap().to_str().unwrap();
        let names = root_names(source.parse().unwrap(), module_path.iter().count());
        let used = names.into_iter().map(|name| homes.get(&name).cloned().unwrap_or(name));
        imports.entry(module.into()).or_default().extend(used.filter(|used| used != module));
    }
    imports
}

/// The imports that are left once every module at the top or the bottom has been taken away.
fn cycles(mut imports: Imports) -> Imports {
    loop {
        let before = imports.clone();
        for used in imports.values_mut() {
            used.retain(|module| before.contains_key(module));
        }
        imports.retain(|module, used| !used.is_empty() && before.values().any(|used| used.contains(module)));
        if imports == before {
            return imports;
        }
    }
}

#[test]
fn no_crate_has_an_import_cycle() {
    for (folder, upper, lower) in
        [("impl/src", "ring", "error"), ("model/src", "scenarios", "rig"), ("cli", "check", "print")]
    {
        let root = crate::common::repo(folder);
        let imports = imports(&sources(&root, &root));
        assert!(imports[upper].contains(lower), "{folder} was not understood: {imports:?}");
        assert_eq!(cycles(imports), Imports::new(), "{folder}");
    }
}

#[test]
fn the_engine_and_the_driver_know_no_subject() {
    let root = crate::common::repo("model/src");
    let imports = imports(&sources(&root, &root));
    assert_eq!(imports["engine"], ["property".into()].into());
    assert!(
        imports["checker"].is_disjoint(&["postgres", "rust_code", "bugs", "sites"].map(String::from).into())
    );
}

#[test]
fn a_cycle_is_found_in_every_form_of_import() {
    let has_cycle = |path: &str, source: &str| {
        let files = [
            ("lib.rs", "mod low; mod high; pub use high::{Other, Top};"),
            ("high.rs", "use crate::low;"),
            (path, source),
        ];
        !cycles(imports(&files.map(|(path, source)| (path.into(), source.into())))).is_empty()
    };
    assert!(has_cycle("low.rs", "use crate::high::Top;"));
    assert!(has_cycle("low.rs", "use crate::{low::Own, high::{Other, Top}};"));
    assert!(has_cycle("low.rs", "fn make() { crate::Top::new(); }"));
    assert!(has_cycle("low/mod.rs", "use super::high;"));
    assert!(has_cycle("low/part.rs", "use super::super::Top;"));
    assert!(!has_cycle("low/part.rs", "use super::Top;"));
    assert!(!has_cycle("low.rs", "/// See [`crate::Top`].\nmod tests { use super::Top; }"));
}
