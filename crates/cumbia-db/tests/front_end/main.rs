//! Tests of the front end through the database: source text in, and diagnostics, query results or IR out.

mod constants;
mod diagnostics;
mod docs;
mod emission;
mod incremental;
mod machines;
mod mangling;
mod random_edits;
mod real_programs;
mod rules;
mod support;
