//! The evaluator: a finite state in which the proof's own terms get values.
//!
//! Every function is a table of numbers. Truths are 0 and 1, and threads and places are indices.

use std::cell::Cell;

use super::action::{Action, Effect};
use super::logic::{Bool, Expr, Node, Operator, Sort, Term, Variable};
use super::state::Symbol;

/// The most variables in scope at once.
const DEPTH: usize = 4;

/// How many values of each sort a run has. Quantifiers range over these.
#[derive(Clone, Copy, Debug)]
pub struct Universe {
    pub positions: usize,
    pub stamps: usize,
    pub threads: usize,
    pub places: usize,
    /// Tables hold this many more numbers, for terms such as the end of the last position's page.
    pub margin: usize,
}

impl Universe {
    fn range(&self, sort: Sort) -> usize {
        match sort {
            Sort::Bool => 2,
            Sort::Int => self.positions,
            Sort::Stamp => self.stamps,
            Sort::Thread => self.threads,
            Sort::Place => self.places,
        }
    }

    fn room(&self, sort: Sort) -> usize {
        self.range(sort) + if matches!(sort, Sort::Int | Sort::Stamp) { self.margin } else { 0 }
    }
}

struct Table {
    sizes: Vec<usize>,
    entries: Vec<i64>,
}

/// A value for every entry of every symbol. All start at 0.
pub struct World {
    universe: Universe,
    tables: Vec<Table>,
    strayed: Cell<bool>,
    /// The entries that the step in progress sets, kept here to spare an allocation.
    changes: Vec<(Symbol, usize, i64)>,
}

type Bindings = [i64; DEPTH];

impl World {
    pub fn new(universe: Universe) -> Self {
        let table = |symbol: &Symbol| {
            let sizes: Vec<usize> = symbol.signature().args.iter().map(|&sort| universe.room(sort)).collect();
            Table { entries: vec![0; sizes.iter().product()], sizes }
        };
        let tables = Symbol::ALL.iter().map(table).collect();
        Self { universe, tables, strayed: Cell::new(false), changes: Vec::new() }
    }

    /// Whether any entry outside the tables was asked for. No result counts after that.
    pub fn has_strayed(&self) -> bool {
        self.strayed.get()
    }

    pub fn get(&self, symbol: Symbol, args: &[i64]) -> i64 {
        self.tables[symbol as usize].entries[self.index(symbol, args.iter().copied())]
    }

    pub fn put(&mut self, symbol: Symbol, args: &[i64], value: i64) {
        let index = self.index(symbol, args.iter().copied());
        self.tables[symbol as usize].entries[index] = value;
    }

    pub fn value<S>(&self, term: Term<S>) -> i64 {
        self.evaluate(term.expr, &[0; DEPTH])
    }

    pub fn holds(&self, formula: Bool) -> bool {
        self.value(formula) != 0
    }

    /// Applies an action's effects, all read in the present state.
    pub fn apply(&mut self, action: &Action) {
        let mut changes = std::mem::take(&mut self.changes);
        for Effect { variables, when, symbol, args, value } in &action.effects {
            self.for_all(variables, [0; DEPTH], &mut |bindings| {
                if self.evaluate(when.expr, bindings) != 0 {
                    changes.push((
                        *symbol,
                        self.entry(*symbol, args, bindings),
                        self.evaluate(value, bindings),
                    ));
                }
                true
            });
        }
        for (symbol, index, value) in changes.drain(..) {
            self.tables[symbol as usize].entries[index] = value;
        }
        self.changes = changes;
    }

    fn index(&self, symbol: Symbol, args: impl Iterator<Item = i64>) -> usize {
        let mut index = 0;
        for (&size, arg) in self.tables[symbol as usize].sizes.iter().zip(args) {
            index *= size;
            if (0..size as i64).contains(&arg) {
                index += arg as usize;
            } else {
                self.strayed.set(true);
            }
        }
        index
    }

    fn entry(&self, symbol: Symbol, args: &[Expr], bindings: &Bindings) -> usize {
        self.index(symbol, args.iter().map(|arg| self.evaluate(arg, bindings)))
    }

    fn for_all(
        &self,
        variables: &[Variable],
        mut bindings: Bindings,
        test: &mut impl FnMut(&Bindings) -> bool,
    ) -> bool {
        let Some((first, rest)) = variables.split_first() else { return test(&bindings) };
        (0..self.universe.range(first.sort) as i64).all(|value| {
            bindings[first.depth] = value;
            self.for_all(rest, bindings, test)
        })
    }

    fn evaluate(&self, term: Expr, bindings: &Bindings) -> i64 {
        let number = |term| self.evaluate(term, bindings);
        let truth = |term| number(term) != 0;
        match *term {
            Node::Truth(truth) => truth.into(),
            Node::Number(number) => number,
            Node::Bound(variable) => bindings[variable.depth],
            Node::Apply(symbol, ref args) => {
                self.tables[symbol as usize].entries[self.entry(symbol, args, bindings)]
            }
            Node::Not(inner) => (!truth(inner)).into(),
            Node::Choose(test, yes, no) => number(if truth(test) { yes } else { no }),
            Node::Forall(ref variables, body) => {
                self.for_all(variables, *bindings, &mut |bindings| self.evaluate(body, bindings) != 0).into()
            }
            Node::Binary(operator, left, right) => match operator {
                Operator::And => (truth(left) && truth(right)).into(),
                Operator::Or => (truth(left) || truth(right)).into(),
                Operator::Implies => (!truth(left) || truth(right)).into(),
                Operator::Equal => (number(left) == number(right)).into(),
                Operator::Less => (number(left) < number(right)).into(),
                Operator::AtMost => (number(left) <= number(right)).into(),
                Operator::Plus => number(left) + number(right),
                Operator::Minus => number(left) - number(right),
                Operator::Max => number(left).max(number(right)),
            },
        }
    }
}
