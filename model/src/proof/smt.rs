//! The obligations, as SMT-LIB.
//!
//! An action's script assumes the axioms, the invariant and the guards. It defines `f.next` for each
//! function `f` that the action changes, and asks for a counterexample to each goal in turn.

use itertools::Itertools;

use super::action::{Action, Effect, Name};
use super::logic::{Clause, Expr, Node, Operator, Sort, Variable};
use super::state::{Symbol, SymbolRole};
use super::triggers::triggers;

/// One thing to prove of one action.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obligation {
    /// `action/clause`.
    pub name: String,
    /// The clause in one sentence.
    pub about: &'static str,
    /// The SMT-LIB commands that ask for a counterexample to it.
    pub(super) question: String,
}

/// The obligations of one action.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Script {
    /// The action's name.
    pub action: String,
    /// In the order of the script's questions. Each is proved if its answer is `unsat`.
    pub obligations: Vec<Obligation>,
    /// The SMT-LIB commands that come before the questions.
    pub(super) assumptions: String,
}

impl Script {
    pub(super) fn new(axioms: &[Clause], invariant: &[Clause], action: &Action) -> Self {
        let starts = action.name == Name::Start;
        let mut lines = vec![
            format!("; {}: {}", action.name, action.about),
            "; Each obligation is proved if its answer is unsat.".into(),
            "(set-logic UFLIA)\n(declare-sort Thread 0)\n(declare-sort Place 0)".into(),
            "(define-fun larger ((a Int) (b Int)) Int (ite (<= a b) b a))".into(),
        ];
        lines.extend(Symbol::ALL.iter().map(|&symbol| declaration(symbol, starts)));
        let assumed = axioms.iter().chain(if starts { &[] } else { invariant });
        let assume = |about: &str, formula| format!("; {about}\n(assert {})", print(formula, Use::Assumed));
        lines.extend(assumed.map(|it| assume(&format!("{}: {}", it.name, it.about), it.formula.expr)));
        lines.extend(
            action.guards.iter().map(|(about, guard)| assume(&format!("guard: {about}"), guard.expr)),
        );
        let changed = |symbol| action.changes(symbol);
        lines.extend(Symbol::ALL.iter().filter(|&&it| changed(it)).map(|&it| next_state(it, action)));

        // A clause that mentions nothing that changes is, word for word, one of the assumptions.
        let touched = invariant.iter().filter(|clause| starts || clause.formula.expr.mentions(&changed));
        let duties = action.duties.iter().map(|duty| (duty, before(duty.formula.expr)));
        let mut obligations = Vec::new();
        for (clause, goal) in
            duties.chain(touched.map(|clause| (clause, print(clause.formula.expr, Use::After(action)))))
        {
            let name = format!("{}/{}", action.name, clause.name);
            let question =
                format!("(echo \"{name}\")\n(push 1)\n(assert (not {goal}))\n(check-sat)\n(pop 1)\n");
            obligations.push(Obligation { name, about: clause.about, question });
        }
        Self { action: action.name.to_string(), obligations, assumptions: lines.join("\n") + "\n" }
    }

    /// The script in SMT-LIB.
    pub fn text(&self) -> String {
        let mut text = self.assumptions.clone();
        for obligation in &self.obligations {
            text += &obligation.question;
        }
        text
    }
}

fn sort_name(sort: Sort) -> &'static str {
    match sort {
        Sort::Bool => "Bool",
        Sort::Int | Sort::Stamp => "Int",
        Sort::Thread => "Thread",
        Sort::Place => "Place",
    }
}

fn call(function: &str, args: impl IntoIterator<Item = String>) -> String {
    let args = args.into_iter().join(" ");
    if args.is_empty() { function.into() } else { format!("({function} {args})") }
}

fn parameter(index: usize) -> String {
    format!("a{index}")
}

fn definition(symbol: Symbol, suffix: &str, body: &str) -> String {
    let signature = symbol.signature();
    let parameters = signature.args.iter().enumerate();
    let parameters = parameters.map(|(index, &sort)| format!("({} {})", parameter(index), sort_name(sort)));
    let (name, result) = (signature.name, sort_name(signature.result));
    format!("(define-fun {name}{suffix} ({}) {result} {body})", parameters.format(" "))
}

/// Before the start, numbers are 0 and truths false. Threads and places are left arbitrary.
fn declaration(symbol: Symbol, starts: bool) -> String {
    let signature = symbol.signature();
    match (starts && signature.role == SymbolRole::State, signature.result) {
        (true, Sort::Bool) => definition(symbol, "", "false"),
        (true, Sort::Int | Sort::Stamp) => definition(symbol, "", "0"),
        (_, result) => {
            let args = signature.args.iter().map(|&sort| sort_name(sort)).join(" ");
            format!("(declare-fun {} ({args}) {})", signature.name, sort_name(result))
        }
    }
}

fn next_state(symbol: Symbol, action: &Action) -> String {
    let mut value = call(symbol.signature().name, (0..symbol.signature().args.len()).map(parameter));
    for effect in action.effects.iter().filter(|effect| effect.symbol == symbol) {
        value = overlay(effect, &value);
    }
    definition(symbol, ".next", &value)
}

/// The effect's value for the entries that it sets, and `otherwise` for the rest.
fn overlay(effect: &Effect, otherwise: &str) -> String {
    let (mut bindings, mut tests) = (Vec::new(), Vec::new());
    if *effect.when.expr != Node::Truth(true) {
        tests.push(before(effect.when.expr));
    }
    for (index, arg) in effect.args.iter().enumerate() {
        match arg {
            Node::Bound(bound) => bindings.push(format!("({} {})", variable(*bound), parameter(index))),
            _ => tests.push(format!("(= {} {})", parameter(index), before(arg))),
        }
    }
    let value = before(effect.value);
    let choice = match tests.as_slice() {
        [] => value,
        [test] => format!("(ite {test} {value} {otherwise})"),
        _ => format!("(ite {} {value} {otherwise})", call("and", tests)),
    };
    if bindings.is_empty() { choice } else { format!("(let ({}) {choice})", bindings.join(" ")) }
}

fn variable(Variable { depth, sort }: Variable) -> String {
    let letter = match sort {
        Sort::Bool => 'b',
        Sort::Int => 'p',
        Sort::Stamp => 'k',
        Sort::Thread => 't',
        Sort::Place => 'x',
    };
    format!("{letter}{depth}")
}

/// A term in the state before the step.
fn before(term: Expr) -> String {
    print(term, Use::Before)
}

#[derive(Clone, Copy)]
enum Use<'a> {
    Before,
    /// Before the step, and with triggers.
    Assumed,
    After(&'a Action),
}

fn print(term: Expr, used: Use<'_>) -> String {
    let apply = |function: &str, args: &[Expr]| call(function, args.iter().map(|arg| print(arg, used)));
    match *term {
        Node::Truth(truth) => truth.to_string(),
        Node::Number(number) if number < 0 => format!("(- {})", number.unsigned_abs()),
        Node::Number(number) => number.to_string(),
        Node::Bound(bound) => variable(bound),
        Node::Apply(symbol, ref args) if matches!(used, Use::After(action) if action.changes(symbol)) => {
            apply(&format!("{}.next", symbol.signature().name), args)
        }
        Node::Apply(symbol, ref args) => apply(symbol.signature().name, args),
        Node::Not(inner) => apply("not", &[inner]),
        Node::Binary(operator, left, right) => apply(operator_name(operator), &[left, right]),
        Node::Choose(test, yes, no) => apply("ite", &[test, yes, no]),
        Node::Forall(ref variables, body) => quantifier(variables, body, used),
    }
}

fn quantifier(variables: &[Variable], body: Expr, used: Use<'_>) -> String {
    let mut text = print(body, used);
    for &number in variables.iter().filter(|it| matches!(it.sort, Sort::Int | Sort::Stamp)) {
        text = format!("(=> (<= 0 {}) {text})", variable(number));
    }
    let sets = if matches!(used, Use::Assumed) { triggers(variables, body) } else { Vec::new() };
    if !sets.is_empty() {
        let patterns =
            sets.iter().map(|set| format!(":pattern ({})", set.iter().map(|it| before(it)).join(" ")));
        text = format!("(! {text} {})", patterns.format(" "));
    }
    let list = variables.iter().map(|&it| format!("({} {})", variable(it), sort_name(it.sort)));
    format!("(forall ({}) {text})", list.format(" "))
}

fn operator_name(operator: Operator) -> &'static str {
    match operator {
        Operator::And => "and",
        Operator::Or => "or",
        Operator::Implies => "=>",
        Operator::Equal => "=",
        Operator::Less => "<",
        Operator::AtMost => "<=",
        Operator::Plus => "+",
        Operator::Minus => "-",
        Operator::Max => "larger",
    }
}
