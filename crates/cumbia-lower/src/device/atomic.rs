//! The functions behind `atomicAdd` and its kin: `__`, a type's code, `Atomic`, the operation, and perhaps a scope.

use cumbia_ir::{AtomicOp, Ordering, Scope};

use crate::prelude::*;

impl Lowering<'_, '_> {
    pub(super) fn device_atomic(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        let (code, rest) = name.strip_prefix("__")?.split_once("Atomic")?;
        let (operation, scope) = match rest.split_once('_') {
            None => (rest, Scope::Device),
            Some((operation, "block")) => (operation, Scope::Block),
            Some((operation, "system")) => (operation, Scope::System),
            Some(_) => return None,
        };
        let kind = match code {
            "i" | "ll" | "ill" => 's',
            "u" | "us" | "ull" => 'u',
            "f" | "d" => 'f',
            _ => return None,
        };
        let (&pointer, operands) = arguments.split_first()?;
        let ty = self.b.type_of(*operands.first()?);
        let (op, instruction, kind) = match (operation, kind) {
            ("CAS", _) if operands.len() == 2 => (None, "cas", 'b'),
            _ if operands.len() != 1 => return None,
            ("Add", 'f') => (Some(AtomicOp::FloatAdd), "add", kind),
            ("Add", _) => (Some(AtomicOp::Add), "add", 'u'),
            ("Exch", _) => (Some(AtomicOp::Exchange), "exch", 'b'),
            ("Min", 's') => (Some(AtomicOp::SignedMin), "min", kind),
            ("Min", 'u') => (Some(AtomicOp::UnsignedMin), "min", kind),
            ("Max", 's') => (Some(AtomicOp::SignedMax), "max", kind),
            ("Max", 'u') => (Some(AtomicOp::UnsignedMax), "max", kind),
            ("Inc", _) => (Some(AtomicOp::WrappingIncrement), "inc", kind),
            ("Dec", _) => (Some(AtomicOp::WrappingDecrement), "dec", kind),
            ("And", _) => (Some(AtomicOp::And), "and", 'b'),
            ("Or", _) => (Some(AtomicOp::Or), "or", 'b'),
            ("Xor", _) => (Some(AtomicOp::Xor), "xor", 'b'),
            _ => return None,
        };
        // LLVM 22 drops the scope of an atomic update on NVPTX, so a scoped one is spelled out.
        if scope != Scope::Device && !self.cx.is_amd() {
            let scope = if scope == Scope::Block { "cta" } else { "sys" };
            let second = if op.is_none() { ", $3" } else { "" };
            let text = format!("atom.{scope}.{instruction}.{kind}{} $0, [$1], $2{second};", ty.bits());
            return self.instruction_with_results(&text, &[ty], arguments, ",~{memory}").pop();
        }
        Some(match op {
            Some(op) => self.atomic_update(op, pointer, operands[0], Ordering::Relaxed, scope),
            None => self.compare_exchange(pointer, operands[0], operands[1], Ordering::Relaxed, scope)[0],
        })
    }
}
