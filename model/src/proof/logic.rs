//! The language of the proof: first-order formulas over integers, built by ordinary Rust.
//!
//! A formula has two readers. [`smt`](super::smt) prints it for a solver, and
//! [`world`](super::world) evaluates it on a recorded run.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::{Add, BitAnd, BitOr, Not, Sub};

use super::state::Symbol;

/// What a term stands for. A quantifier over `Int` or `Stamp` ranges from 0 upwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Bool,
    Int,
    Stamp,
    Thread,
    Place,
}

/// A Rust type that marks the terms of one sort.
pub trait Sorted: Copy {
    const SORT: Sort;
}

/// A sort with order and addition.
pub trait Numeric: Sorted {}

macro_rules! sorts {
    ($($(#[$doc:meta])* $sort:ident: $marker:ident;)*) => {$(
        #[derive(Clone, Copy)]
        pub enum $marker {}
        impl Sorted for $marker {
            const SORT: Sort = Sort::$sort;
        }
        $(#[$doc])*
        pub type $sort = Term<$marker>;
    )*};
}

sorts! {
    /// A formula.
    Bool: BoolSort;
    /// A position in the log, counted in words, or the value of a word.
    Int: IntSort;
    /// A store's place in the modification order of its word. The first value has stamp 0.
    Stamp: StampSort;
    /// One of any number of threads.
    Thread: ThreadSort;
    /// An atomic word or a mutex.
    Place: PlaceSort;
}

impl Numeric for IntSort {}
impl Numeric for StampSort {}

/// A bound variable, numbered by how many others are in scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable {
    pub depth: usize,
    pub sort: Sort,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    And,
    Or,
    Implies,
    Equal,
    Less,
    AtMost,
    Plus,
    Minus,
    Max,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Node {
    Truth(bool),
    Number(i64),
    Bound(Variable),
    Apply(Symbol, Vec<Expr>),
    Not(Expr),
    Binary(Operator, Expr, Expr),
    Choose(Expr, Expr, Expr),
    Forall(Vec<Variable>, Expr),
}

/// A term of any sort. Nodes are never freed, so that terms are `Copy` and formulas need no clones.
pub type Expr = &'static Node;

impl Node {
    /// The terms directly below this one.
    pub fn parts(&self) -> Vec<Expr> {
        match *self {
            Self::Truth(_) | Self::Number(_) | Self::Bound(_) => Vec::new(),
            Self::Apply(_, ref args) => args.clone(),
            Self::Not(inner) | Self::Forall(_, inner) => vec![inner],
            Self::Binary(_, left, right) => vec![left, right],
            Self::Choose(test, yes, no) => vec![test, yes, no],
        }
    }

    /// Whether the term applies a symbol that `wanted` accepts.
    pub fn mentions(&self, wanted: &impl Fn(Symbol) -> bool) -> bool {
        matches!(*self, Self::Apply(symbol, _) if wanted(symbol))
            || self.parts().into_iter().any(|part| part.mentions(wanted))
    }
}

/// A term of the sort that `S` marks.
#[derive(Clone, Copy)]
pub struct Term<S> {
    pub expr: Expr,
    sort: PhantomData<S>,
}

/// The sort of a term's type.
pub trait HasSort {
    const SORT: Sort;
}

impl<S: Sorted> HasSort for Term<S> {
    const SORT: Sort = S::SORT;
}

impl<S: Sorted> Term<S> {
    pub fn new(node: Node) -> Self {
        Self { expr: Box::leak(Box::new(node)), sort: PhantomData }
    }

    fn join<R: Sorted>(self, operator: Operator, other: impl Into<Self>) -> Term<R> {
        Term::new(Node::Binary(operator, self.expr, other.into().expr))
    }

    pub fn is(self, other: impl Into<Self>) -> Bool {
        self.join(Operator::Equal, other)
    }
}

impl<S: Numeric> Term<S> {
    pub fn lt(self, other: impl Into<Self>) -> Bool {
        self.join(Operator::Less, other)
    }

    pub fn le(self, other: impl Into<Self>) -> Bool {
        self.join(Operator::AtMost, other)
    }

    pub fn gt(self, other: impl Into<Self>) -> Bool {
        other.into().lt(self)
    }

    pub fn ge(self, other: impl Into<Self>) -> Bool {
        other.into().le(self)
    }

    /// `start <= self < end`.
    pub fn within(self, start: Self, end: Self) -> Bool {
        start.le(self) & self.lt(end)
    }

    pub fn max(self, other: impl Into<Self>) -> Self {
        self.join(Operator::Max, other)
    }
}

impl Bool {
    pub fn implies(self, other: Self) -> Self {
        self.join(Operator::Implies, other)
    }

    /// `yes` if this holds, and else `no`.
    pub fn choose<S: Sorted>(self, yes: impl Into<Term<S>>, no: impl Into<Term<S>>) -> Term<S> {
        Term::new(Node::Choose(self.expr, yes.into().expr, no.into().expr))
    }
}

impl From<bool> for Bool {
    fn from(truth: bool) -> Self {
        Self::new(Node::Truth(truth))
    }
}

impl<S: Numeric> From<i64> for Term<S> {
    fn from(number: i64) -> Self {
        Self::new(Node::Number(number))
    }
}

impl Not for Bool {
    type Output = Self;

    fn not(self) -> Self {
        Self::new(Node::Not(self.expr))
    }
}

impl BitAnd for Bool {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.join(Operator::And, other)
    }
}

impl BitOr for Bool {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.join(Operator::Or, other)
    }
}

impl<S: Numeric> Add<i64> for Term<S> {
    type Output = Self;

    fn add(self, other: i64) -> Self {
        self.join(Operator::Plus, other)
    }
}

impl Sub for Int {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.join(Operator::Minus, other)
    }
}

/// Each term is at most the next.
pub fn ascending<S: Numeric, const N: usize>(terms: [Term<S>; N]) -> Bool {
    all(terms.windows(2).map(|pair| pair[0].le(pair[1])))
}

/// The conjunction of the formulas.
pub fn all(formulas: impl IntoIterator<Item = Bool>) -> Bool {
    formulas.into_iter().reduce(BitAnd::bitand).unwrap_or_else(|| true.into())
}

/// A term or a pair of terms that a quantifier can bind.
pub trait Binder {
    /// Makes the variables, from `depth` on, and adds them to `variables`.
    fn declare(depth: usize, variables: &mut Vec<Variable>) -> Self;
}

impl<S: Sorted> Binder for Term<S> {
    fn declare(depth: usize, variables: &mut Vec<Variable>) -> Self {
        let variable = Variable { depth: depth + variables.len(), sort: S::SORT };
        variables.push(variable);
        Self::new(Node::Bound(variable))
    }
}

impl<A: Binder, B: Binder> Binder for (A, B) {
    fn declare(depth: usize, variables: &mut Vec<Variable>) -> Self {
        (A::declare(depth, variables), B::declare(depth, variables))
    }
}

/// Runs `body` on new variables, and returns them beside its result.
pub fn bind<B: Binder, T>(body: impl FnOnce(B) -> T) -> (Vec<Variable>, T) {
    thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });
    let (depth, mut variables) = (DEPTH.get(), Vec::new());
    let bound = B::declare(depth, &mut variables);
    DEPTH.set(depth + variables.len());
    let result = body(bound);
    DEPTH.set(depth);
    (variables, result)
}

/// `body` holds for every value of its argument.
pub fn forall<B: Binder>(body: impl FnOnce(B) -> Bool) -> Bool {
    let (variables, body) = bind(body);
    Bool::new(Node::Forall(variables, body.expr))
}

/// A formula with a name, and one sentence that says the same.
#[derive(Clone, Copy)]
pub struct Clause {
    pub name: &'static str,
    pub about: &'static str,
    pub formula: Bool,
}

pub fn clause(name: &'static str, about: &'static str, formula: Bool) -> Clause {
    Clause { name, about, formula }
}
