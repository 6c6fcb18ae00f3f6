//! Templates: their arguments, packs, deduction, and specializations.

mod args;
mod constraints;
mod declare;
mod deduce;
mod deduce_call;
mod definition;
mod guides;
mod instantiate;
mod ordering;
mod packs;
mod term;

pub(crate) use args::Written;
