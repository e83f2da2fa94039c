//! A server's data folder, made of the files and folders of the [simulated disk](crate::disk), which says what
//! a crash or a failed sync can lose.

use std::cell::OnceCell;
use std::ffi::c_int;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use crate::disk::{Change, Inode, SECTOR, SimNames};
use crate::engine::Digest;

/// The value of `errno` after a call that has failed.
pub type Errno = c_int;

/// The sector of a file outside pg_wal. PostgreSQL counts on it for pg_control.
const REAL_SECTOR: usize = 512;
pub const WAL_FOLDER: &str = "pg_wal";

/// A file or a folder.
#[derive(Clone, Hash)]
pub enum Node {
    File(Inode),
    Folder(SimNames),
}

#[derive(Clone)]
struct DigestedNode {
    node: Node,
    digest: OnceCell<Digest>,
}

/// Every node that there has been, by number. The first is the folder itself. Copies share the nodes that
/// neither has changed, as each execution gets one.
#[derive(Clone)]
pub struct DataFolder(Vec<Rc<DigestedNode>>);

impl Hash for DataFolder {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let digests = self.0.iter().map(|it| *it.digest.get_or_init(|| Digest::of(&it.node)));
        digests.fold(Digest::ZERO, Digest::then).hash(hasher);
    }
}

/// The folder that a path is in, and its last name.
fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

impl DataFolder {
    pub fn empty() -> Self {
        let mut folder = Self(Vec::new());
        folder.add(Node::Folder(SimNames::default()));
        folder
    }

    fn add(&mut self, node: Node) -> usize {
        self.0.push(Rc::new(DigestedNode { node, digest: OnceCell::new() }));
        self.0.len() - 1
    }

    pub fn node(&self, number: usize) -> &Node {
        &self.0[number].node
    }

    pub fn node_mut(&mut self, number: usize) -> &mut Node {
        let own = Rc::make_mut(&mut self.0[number]);
        own.digest.take();
        &mut own.node
    }

    pub fn file(&self, number: usize) -> Result<&Inode, Errno> {
        match self.node(number) {
            Node::File(file) => Ok(file),
            Node::Folder(_) => Err(libc::EISDIR),
        }
    }

    pub fn folder(&self, number: usize) -> Result<&SimNames, Errno> {
        match self.node(number) {
            Node::File(_) => Err(libc::ENOTDIR),
            Node::Folder(names) => Ok(names),
        }
    }

    /// The node at a path.
    pub fn find(&self, path: &str) -> Result<usize, Errno> {
        let mut names = path.split('/').filter(|name| !matches!(*name, "" | "."));
        names.try_fold(0, |folder, name| self.folder(folder)?.cache.get(name).copied().ok_or(libc::ENOENT))
    }

    /// The folder in which `path` is or would be.
    pub fn parent(&self, path: &str) -> Result<usize, Errno> {
        let parent = self.find(split(path).0)?;
        self.folder(parent).and(Ok(parent))
    }

    /// Makes an empty file, in a folder that exists.
    pub fn create_file(&mut self, path: &str) {
        let sector = if split(path).0.ends_with(WAL_FOLDER) { SECTOR } else { REAL_SECTOR };
        let inode = self.add(Node::File(Inode::new(sector)));
        self.change_name(path, Change { inode, from: None, to: Some(split(path).1.into()) });
    }

    /// The same for an empty folder.
    pub fn create_folder(&mut self, path: &str) {
        let inode = self.add(Node::Folder(SimNames::default()));
        self.change_name(path, Change { inode, from: None, to: Some(split(path).1.into()) });
    }

    /// What renaming `from` within its folder would change, or with no `to` removing it.
    pub fn renaming(&self, from: &str, to: Option<&str>) -> Result<Change, Errno> {
        let inode = self.find(from)?;
        Ok(Change { inode, from: Some(split(from).1.into()), to: to.map(|to| split(to).1.into()) })
    }

    /// Changes the folder that `path` is in.
    pub fn change_name(&mut self, path: &str, change: Change) {
        if let (Node::File(file), Some(name)) = (self.node_mut(change.inode), &change.to) {
            file.name.clone_from(name);
        }
        if let Ok(Node::Folder(names)) = self.parent(path).map(|parent| self.node_mut(parent)) {
            names.change(change);
        }
    }

    /// Has `change` act on a file. It does nothing to a folder.
    pub fn change_file(&mut self, number: usize, change: impl FnOnce(&mut Inode)) {
        if let Node::File(file) = self.node_mut(number) {
            change(file);
        }
    }

    pub fn sync(&mut self, number: usize) {
        match self.node_mut(number) {
            Node::File(file) => file.sync(),
            Node::Folder(names) => names.sync(),
        }
    }

    /// Lets the engine choose what a failed sync loses.
    pub fn fail_sync(&mut self, number: usize) {
        match self.node_mut(number) {
            Node::File(file) => file.fail_sync(),
            Node::Folder(names) => names.tear(),
        }
    }

    /// Lets the engine choose what is left of a node, and of all that it then holds.
    pub fn lose_power(&mut self, number: usize) {
        match self.node_mut(number) {
            Node::File(file) => file.lose_power(),
            Node::Folder(names) => {
                names.lose_power();
                for inner in names.cache.values().copied().collect::<Vec<_>>() {
                    self.lose_power(inner);
                }
            }
        }
    }
}
