//! The names inside one function, and the registers, constants and frame slots that they stand for.

use std::collections::HashMap;

use crate::instruction::{Function, Register, Source};
use crate::memory::PARAMETER_WINDOW;
use crate::module::Slot;
use crate::syntax::{Cursor, Result};

/// Takes the results that nobody reads.
pub(crate) const SINK: Register = 0;
/// The carry flag of extended-precision arithmetic.
pub(crate) const CARRY: Register = 1;

#[derive(Clone, Copy)]
pub(crate) enum Binding {
    Register(Register),
    /// `%r<9>`, whose members get registers as they are used.
    Family,
    /// A variable whose address is known when the module is loaded.
    Address(u64),
    Shared(usize),
    /// A local variable, or a parameter of a call.
    Frame(Slot),
    Function(usize),
}

pub(crate) struct Scopes<'a> {
    pub(crate) function: Function,
    pub(crate) is_kernel: bool,
    pub(crate) current: usize,
    /// For each scope, its parent and how much of the frame was in use when it opened.
    parents: Vec<(usize, u64)>,
    bindings: HashMap<(usize, &'a str), Binding>,
    constants: HashMap<u64, usize>,
    frame_used: u64,
}

impl<'a> Scopes<'a> {
    pub(crate) fn new(is_kernel: bool) -> Scopes<'a> {
        let function = Function { register_count: CARRY + 1, frame_alignment: 16, ..Function::default() };
        let (bindings, constants) = Default::default();
        let mut scopes =
            Scopes { function, is_kernel, current: 0, parents: vec![(0, 0)], bindings, constants, frame_used: 0 };
        scopes.constant(0);
        scopes.bind("_", Binding::Register(SINK));
        scopes
    }

    pub(crate) fn open(&mut self) {
        self.parents.push((self.current, self.frame_used));
        self.current = self.parents.len() - 1;
    }

    pub(crate) fn close(&mut self) {
        (self.current, self.frame_used) = self.parents[self.current];
    }

    /// `scope` and those around it, innermost first.
    pub(crate) fn enclosing(&self, scope: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(scope), |&scope| (scope != 0).then(|| self.parents[scope].0))
    }

    pub(crate) fn bind(&mut self, name: &'a str, binding: Binding) {
        self.bindings.insert((self.current, name), binding);
    }

    pub(crate) fn lookup(&mut self, name: &'a str) -> Option<Binding> {
        let family = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let (scope, binding) = self.enclosing(self.current).find_map(|scope| {
            let member = || self.bindings.get(&(scope, family)).filter(|found| matches!(found, Binding::Family));
            Some((scope, *self.bindings.get(&(scope, name)).or_else(member)?))
        })?;
        if !matches!(binding, Binding::Family) {
            return Some(binding);
        }
        let binding = Binding::Register(self.register());
        self.bindings.insert((scope, name), binding);
        Some(binding)
    }

    pub(crate) fn register(&mut self) -> Register {
        self.function.register_count += 1;
        self.function.register_count - 1
    }

    pub(crate) fn constant(&mut self, value: u64) -> Source {
        let pool = &mut self.function.constants;
        Source::Constant(*self.constants.entry(value).or_insert_with(|| {
            pool.push([value; 32]);
            pool.len() - 1
        }))
    }

    pub(crate) fn declare_registers(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        while cursor.peek().starts_with('.') {
            cursor.bump()?;
        }
        loop {
            let name = cursor.bump()?;
            let binding = match cursor.eat("<") {
                true => cursor.skip_past(">").map(|()| Binding::Family)?,
                false => Binding::Register(self.register()),
            };
            self.bind(name, binding);
            if !cursor.eat(",") {
                return cursor.expect(";");
            }
        }
    }

    pub(crate) fn declare_in_frame(&mut self, cursor: &mut Cursor<'a>) -> Result<(&'a str, Slot)> {
        let specifiers = cursor.specifiers()?;
        let (name, size) = cursor.declarator(specifiers)?;
        let slot = Slot { offset: self.frame_used.next_multiple_of(specifiers.alignment), size };
        self.frame_used = slot.offset + size;
        self.function.frame_size = self.function.frame_size.max(self.frame_used);
        self.function.frame_alignment = self.function.frame_alignment.max(specifiers.alignment);
        self.bind(name, Binding::Frame(slot));
        Ok((name, slot))
    }

    /// An optional list in parentheses. A device function's parameters start its frame; a kernel's are laid out in
    /// the same way, but in a window that all threads share.
    pub(crate) fn parameters(&mut self, cursor: &mut Cursor<'a>) -> Result<Vec<Slot>> {
        let mut slots = Vec::new();
        if cursor.eat("(") {
            while !cursor.eat(")") {
                cursor.expect(".param")?;
                let (name, slot) = self.declare_in_frame(cursor)?;
                if self.is_kernel {
                    self.bind(name, Binding::Address(PARAMETER_WINDOW + slot.offset));
                }
                slots.push(slot);
                cursor.eat(",");
            }
        }
        if self.is_kernel {
            (self.frame_used, self.function.frame_size) = (0, 0);
        }
        Ok(slots)
    }
}
