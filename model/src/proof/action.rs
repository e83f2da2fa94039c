//! What an action is: guards, effects and duties.

use std::sync::atomic::Ordering;

use walbuf::checking::{Site, SiteKind};

use super::logic::{
    Binder, Bool, Clause, Expr, Int, Node, Place, Sorted, Stamp, Term, Variable, bind, clause,
};
use super::state::{Symbol, SymbolRole};

/// The name of an action. Most are one site of the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Name {
    Start,
    #[strum(transparent)]
    At(Site),
    SkipWord,
    UnlockMapping,
    WriteFromRing,
    WriteStaged,
    WritePadding,
    Sync,
    UnlockWriter,
    BeginRead,
    ReadFile,
    EndRead,
}

/// For all values of `variables` for which `when` holds, `symbol(args)` becomes `value`.
pub struct Effect {
    pub variables: Vec<Variable>,
    pub when: Bool,
    pub symbol: Symbol,
    pub args: &'static [Expr],
    pub value: Expr,
}

/// What a recording must show of an action's access to an atomic word.
#[derive(Clone, Copy)]
pub struct Footprint {
    pub access: SiteKind,
    pub place: Place,
    pub stamp: Stamp,
    pub value: Int,
}

/// One indivisible step of the thread [`me`](super::state::me).
///
/// Every term is read in the state before the step. Of two effects on one entry, the later wins.
pub struct Action {
    pub name: Name,
    /// What happens, in one sentence.
    pub about: &'static str,
    /// The ordering that the code has at the action's site.
    pub ordering: Ordering,
    /// What the code makes sure of before it takes the step. Conformance checks these.
    pub guards: Vec<(&'static str, Bool)>,
    /// What must then be true as well. The solver proves these.
    pub duties: Vec<Clause>,
    pub effects: Vec<Effect>,
    pub footprint: Option<Footprint>,
}

impl Action {
    pub fn new(name: Name, about: &'static str, ordering: Ordering) -> Self {
        Self {
            name,
            about,
            ordering,
            guards: Vec::new(),
            duties: Vec::new(),
            effects: Vec::new(),
            footprint: None,
        }
    }

    pub fn guard(&mut self, about: &'static str, formula: Bool) {
        self.guards.push((about, formula));
    }

    pub fn duty(&mut self, name: &'static str, about: &'static str, formula: Bool) {
        self.duties.push(clause(name, about, formula));
    }

    pub fn set<S: Sorted>(&mut self, entry: Term<S>, value: impl Into<Term<S>>) {
        self.set_if(true.into(), entry, value);
    }

    pub fn set_if<S: Sorted>(&mut self, when: Bool, entry: Term<S>, value: impl Into<Term<S>>) {
        self.add_effect(Vec::new(), (when, entry, value.into()));
    }

    /// Sets an entry for each value of a variable, which must be one of the entry's arguments.
    pub fn set_each<B: Binder, S: Sorted>(&mut self, effect: impl FnOnce(B) -> (Term<S>, Term<S>)) {
        let (variables, (entry, value)) = bind(effect);
        self.add_effect(variables, (true.into(), entry, value));
    }

    /// Sets the entries of the positions `start..end`.
    pub fn set_range<S: Sorted>(&mut self, start: Int, end: Int, entry: fn(Int) -> Term<S>, value: Term<S>) {
        let (variables, effect) = bind(|p: Int| (p.within(start, end), entry(p), value));
        self.add_effect(variables, effect);
    }

    fn add_effect<S>(&mut self, variables: Vec<Variable>, (when, entry, value): (Bool, Term<S>, Term<S>)) {
        let Node::Apply(symbol, args) = entry.expr else {
            panic!("{} sets something that is no entry", self.name)
        };
        assert_eq!(symbol.signature().role, SymbolRole::State, "{} sets {symbol:?}", self.name);
        self.effects.push(Effect { variables, when, symbol: *symbol, args, value: value.expr });
    }

    pub fn changes(&self, symbol: Symbol) -> bool {
        self.effects.iter().any(|effect| effect.symbol == symbol)
    }
}
