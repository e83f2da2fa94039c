//! What a checker knows of a site, a variable and a hook. The production back end ignores all of it.
//!
//! Each is a handle to a description, so any module can declare its own with the macros below, and a
//! checker can make more at run time.

#![cfg_attr(not(feature = "checking"), allow(dead_code))]

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::ptr;

/// One place in the source that touches shared memory, fences, locks or waits.
///
/// Two sites are the same if their descriptions have the same address.
#[derive(Clone, Copy)]
pub struct Site(&'static SiteDescription);

/// What happens at a [`Site`], and how a trace shows it.
#[derive(Clone, Copy, Debug)]
pub struct SiteDescription {
    /// Its name. Commands and traces write `RecheckFence` as `recheck-fence`.
    pub name: &'static str,
    /// What it does, in one sentence.
    pub about: &'static str,
    /// The kind of access.
    pub kind: SiteKind,
    /// The PostgreSQL function that takes this step.
    pub function: &'static str,
    /// The file and the line, for a site that is not in this crate.
    pub source: Option<(&'static str, u32)>,
    /// What it does to a page's words, if it touches them.
    pub page: Option<PageUse>,
    /// A trace's words for it, in place of the usual ones for its kind. They may hold `{var}`,
    /// `{value}` and `{assignment}`, which is both.
    pub says: Option<&'static str>,
    /// Which traces show it.
    pub shown: Shown,
}

/// The kinds of access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SiteKind {
    /// An atomic load.
    Load,
    /// An atomic store.
    Store,
    /// A read-modify-write.
    Update,
    /// A fence.
    Fence,
    /// Takes a mutex.
    Lock,
    /// Sleeps on a condition variable.
    Wait,
    /// Wakes sleepers.
    Wake,
}

/// What a site does to the words of a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PageUse {
    /// Zeroes them, to reuse the slot.
    Zero,
    /// Stores the log's bytes.
    Fill,
    /// Copies them out for a reader.
    Copy,
}

/// Which traces show a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shown {
    /// None, as it tells a reader nothing.
    Never,
    /// Those that show every step.
    InFull,
    /// Brief ones too.
    Always,
}

impl SiteDescription {
    /// A site that is shown in the usual words for its kind.
    pub const fn new(name: &'static str, kind: SiteKind, function: &'static str) -> Self {
        Self { name, about: "", kind, function, source: None, page: None, says: None, shown: Shown::InFull }
    }

    /// Says what it does.
    pub const fn about(self, about: &'static str) -> Self {
        Self { about: about.trim_ascii(), ..self }
    }

    /// Gives its place in the source.
    pub const fn at(self, file: &'static str, line: u32) -> Self {
        Self { source: Some((file, line)), ..self }
    }

    /// Says what it does to a page.
    pub const fn page(self, page: PageUse) -> Self {
        Self { page: Some(page), ..self }
    }

    /// Gives a trace's words for it.
    pub const fn says(self, template: &'static str) -> Self {
        Self { says: Some(template), ..self }
    }

    /// Leaves it out of traces.
    pub const fn hidden(self) -> Self {
        Self { shown: Shown::Never, ..self }
    }

    /// Keeps it even in a brief trace.
    pub const fn key(self) -> Self {
        Self { shown: Shown::Always, ..self }
    }
}

impl Site {
    /// The site with this description.
    pub const fn new(description: &'static SiteDescription) -> Self {
        Self(description)
    }
}

impl Deref for Site {
    type Target = SiteDescription;

    #[inline]
    fn deref(&self) -> &SiteDescription {
        self.0
    }
}

impl PartialEq for Site {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.0, other.0)
    }
}

impl Eq for Site {}

impl Hash for Site {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        ptr::hash(self.0, state);
    }
}

impl Ord for Site {
    fn cmp(&self, other: &Self) -> Ordering {
        let key = |site: &Self| (site.0.source, site.0.name, ptr::from_ref(site.0));
        key(self).cmp(&key(other))
    }
}

impl PartialOrd for Site {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Debug for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut name = String::new();
        for letter in self.name.chars() {
            if letter.is_ascii_uppercase() && !name.is_empty() {
                name.push('-');
            }
            name.push(letter.to_ascii_lowercase());
        }
        f.pad(&name)
    }
}

/// A shared variable, lock or queue, or one element of an array of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Var {
    /// What it is.
    pub description: &'static VarDescription,
    /// Its index in its array, or 0.
    pub index: usize,
}

/// What a [`Var`] is.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct VarDescription {
    /// PostgreSQL's name for it, or else a plain one. `{}` stands for the index.
    pub name: &'static str,
    /// What it holds.
    pub role: Role,
}

/// What a variable holds. This decides which properties watch it, and how a trace prints its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// A word of the ring's pages. Its index counts from the start of the ring.
    PageWord,
    /// The end of the page in the slot of its index, or 0.
    Tag,
    /// An insertion lock and its holder's progress.
    InsertLock,
    /// The `inserted` mark.
    Inserted,
    /// The `written` mark.
    Written,
    /// The `flushed` mark.
    Flushed,
    /// A data page's LSN. It stands for the page's bytes, which the checkers do not see.
    PageLsn,
    /// Any other position in the log.
    Position,
    /// Any other number.
    Number,
    /// A mutex or a condition variable.
    Lock,
}

impl Var {
    /// Element `index` of the variable with this description.
    pub const fn new(description: &'static VarDescription, index: usize) -> Self {
        Self { description, index }
    }

    /// What it holds.
    #[inline]
    pub const fn role(self) -> Role {
        self.description.role
    }
}

impl fmt::Display for Var {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.description.name.replace("{}", &self.index.to_string()))
    }
}

/// A safeguard that a checker can switch off through [`Sys::broken`](super::Sys::broken), by name.
///
/// Safeguards that are a single access or fence need no hook: the back end skips or weakens the site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Break(pub &'static str);

/// Declares constants of [`Site`], and a list of them. A row has a one-line doc comment, the name, the
/// kind, PostgreSQL's function, and any further methods of [`SiteDescription`].
macro_rules! sites {
    ($list:ident; $(
        #[doc = $about:literal]
        $site:ident: $kind:ident in $function:literal $(, $option:ident($($argument:expr)?))*;
    )*) => {
        #[allow(non_upper_case_globals)]
        impl $crate::sys::Site {
            $(
                #[doc = $about]
                pub const $site: Self = {
                    use $crate::sys::{SiteDescription, SiteKind};
                    static DESCRIPTION: SiteDescription =
                        SiteDescription::new(stringify!($site), SiteKind::$kind, $function)
                            .about($about)
                            $(.$option($($argument)?))*;
                    Self::new(&DESCRIPTION)
                };
            )*

            /// The sites of one table, in protocol order.
            #[cfg(feature = "checking")]
            pub const $list: &[Self] = &[$(Self::$site),*];
        }
    };
}

/// Declares constants of [`Var`], or functions of an index for the arrays. A row has the name, the
/// role, and what a trace calls it.
macro_rules! vars {
    () => {};
    ($(#[$meta:meta])* $var:ident: $role:ident, $name:literal; $($rest:tt)*) => {
        #[allow(non_upper_case_globals)]
        impl $crate::sys::Var {
            $(#[$meta])*
            pub const $var: Self =
                Self::new(&$crate::sys::VarDescription { name: $name, role: $crate::sys::Role::$role }, 0);
        }
        $crate::sys::vars! { $($rest)* }
    };
    ($(#[$meta:meta])* $var:ident($index:ident): $role:ident, $name:literal; $($rest:tt)*) => {
        #[allow(non_snake_case)]
        impl $crate::sys::Var {
            $(#[$meta])*
            pub const fn $var($index: usize) -> Self {
                Self::new(&$crate::sys::VarDescription { name: $name, role: $crate::sys::Role::$role }, $index)
            }
        }
        $crate::sys::vars! { $($rest)* }
    };
}

/// Declares constants of [`Break`].
macro_rules! breaks {
    ($($(#[$meta:meta])* $hook:ident,)*) => {
        #[allow(non_upper_case_globals)]
        impl $crate::sys::Break {
            $($(#[$meta])* pub const $hook: Self = Self(stringify!($hook));)*
        }
    };
}

pub(crate) use {breaks, sites, vars};
