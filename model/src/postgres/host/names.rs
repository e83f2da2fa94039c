//! The names of the variables in shared memory.

use std::ops::Range;

use walbuf::checking::{Role, Var, VarDescription, WORD};

use crate::postgres::host::interface::NameRole;

struct Name {
    bytes: Range<usize>,
    role: NameRole,
    text: String,
}

/// What the harness has named while booting. A smaller range names a part of a larger one.
#[derive(Default)]
pub struct Names(Vec<Name>);

pub fn new_var(name: String, role: Role) -> Var {
    Var::new(Box::leak(Box::new(VarDescription { name: name.leak(), role })), 0)
}

impl Names {
    pub fn add(&mut self, bytes: Range<usize>, role: NameRole, text: &str) {
        self.0.push(Name { bytes, role, text: text.trim_start_matches("XLogCtl->").into() });
    }

    /// The variables of one role, in the order in which they were named.
    pub fn all(&self, role: NameRole) -> impl Iterator<Item = Range<usize>> {
        self.0.iter().filter(move |name| name.role == role).map(|name| name.bytes.clone())
    }

    fn find(&self, offset: usize) -> Option<&Name> {
        self.0.iter().filter(|name| name.bytes.contains(&offset)).min_by_key(|name| name.bytes.len())
    }

    /// The name of the smallest named thing that holds this offset.
    pub fn around(&self, offset: usize) -> &str {
        self.find(offset).map_or("something that has no name", |name| &name.text)
    }

    pub fn role(&self, offset: usize) -> NameRole {
        self.find(offset).map_or(NameRole::Number, |name| name.role)
    }

    /// A cell as the engine's variable. One that has no name of its own is told by its offset.
    pub fn var(&self, cell: Range<usize>) -> Var {
        let Some(name) = self.find(cell.start) else {
            return new_var(format!("shared memory+{}", cell.start), Role::Number);
        };
        let inside = cell.start - name.bytes.start;
        match name.role {
            NameRole::Pages => Var::Word(inside / WORD),
            _ if cell != name.bytes => new_var(format!("{}+{inside}", name.text), Role::Number),
            NameRole::Tag => Var::Tag(self.all(NameRole::Tag).take_while(|tag| *tag != cell).count()),
            NameRole::Inserted => Var::Inserted,
            NameRole::Written => Var::Written,
            NameRole::Flushed => Var::Flushed,
            NameRole::Position => new_var(name.text.clone(), Role::Position),
            NameRole::Number | NameRole::LockState => new_var(name.text.clone(), Role::Number),
        }
    }
}
