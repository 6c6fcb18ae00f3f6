//! GNU inline assembly, rewritten in LLVM's syntax: PTX on the device and x86-64 on the host.

use std::fmt::Write;

use cumbia_sema::{Asm, AsmOperand, Storage};

use crate::prelude::*;

impl Lowering<'_, '_> {
    pub(crate) fn assembly(&mut self, asm: &Asm) {
        let loc = self.cx.loc;
        if self.cx.is_amd() && (!asm.template.is_empty() || !asm.outputs.is_empty() || !asm.inputs.is_empty()) {
            return self.cx.unsupported("inline assembly for an AMD GPU");
        }
        let (mut constraints, mut arguments, mut results) = (Vec::new(), Vec::new(), Vec::new());
        // The inputs that `+` implies go last, so that the written operands keep their numbers.
        let mut implied = Vec::new();
        for (index, output) in asm.outputs.iter().enumerate() {
            let text = output.constraint.as_str();
            let Some((code, ty)) = self.constraint(output) else { return };
            let (place, is_read) = (self.place(&output.value), text.contains('+'));
            if code == "*m" {
                constraints.push("=*m".to_owned());
                arguments.push(place.pointer);
                implied.extend(is_read.then_some((code, place.pointer)));
                continue;
            }
            constraints.push(format!("={}{code}", if text.contains('&') { "&" } else { "" }));
            if is_read {
                let value = self.load(place);
                implied.push((index.to_string(), self.reinterpret(value, ty.clone(), self.cx.is_signed(place.ty))));
            }
            results.push((place, ty));
        }
        for input in &asm.inputs {
            let Some((code, ty)) = self.constraint(input) else { return };
            let value = if code == "*m" { self.place(&input.value).pointer } else { self.scalar(&input.value) };
            if self.cx.is_device && code == "n" && self.b.as_int(value).is_none() {
                return self
                    .cx
                    .error("asm-constraint", "an operand with the constraint 'n' must be an integer constant");
            }
            let tied = code.parse::<usize>().ok().and_then(|output| results.get(output));
            arguments.push(self.reinterpret(
                value,
                tied.map_or(ty, |result| result.1.clone()),
                self.cx.is_signed(input.value.ty),
            ));
            constraints.push(code);
        }
        for (code, value) in implied {
            constraints.push(code);
            arguments.push(value);
        }
        constraints
            .extend(asm.clobbers.iter().map(|clobber| format!("~{{{}}}", clobber.as_str().trim_start_matches('%'))));
        if !self.cx.is_device {
            constraints.extend(["~{dirflag}", "~{fpsr}", "~{flags}"].map(String::from));
        }

        self.at(loc);
        let text = match template(asm, self.cx.is_device) {
            Ok(text) => text,
            Err(message) => return self.cx.error("asm-template", message),
        };
        let ty = match &results[..] {
            [] => ir::Type::Void,
            [(_, only)] => only.clone(),
            several => ir::Type::tuple(several.iter().map(|result| result.1.clone())),
        };
        let has_side_effects = asm.is_volatile || asm.outputs.is_empty();
        let value = self.b.assembly(&text, &constraints.join(","), has_side_effects, ty, &arguments);
        for (index, &(place, _)) in (0..).zip(&results) {
            let part = if results.len() == 1 { value } else { self.b.extract(value, index) };
            let part = self.reinterpret(part, self.cx.scalar_type(place.ty), false);
            self.store(place, part);
        }
    }

    /// The operand's constraint in LLVM's spelling, and the type in which it is passed.
    fn constraint(&mut self, operand: &AsmOperand) -> Option<(String, ir::Type)> {
        self.at(operand.value.loc);
        let letters = operand.constraint.as_str().trim_start_matches(['=', '+', '&', '%']);
        let own = match self.cx.scalar_type(operand.value.ty) {
            ir::Type::BOOL => ir::Type::I8,
            ty => ty,
        };
        let (code, ty) = match (letters, self.cx.is_device) {
            ("m" | "o" | "V", _) => return Some(("*m".to_owned(), ir::Type::PTR)),
            _ if self.cx.is_aggregate(operand.value.ty) && letters.contains('m') => {
                return Some(("*m".to_owned(), ir::Type::PTR));
            }
            _ if self.cx.is_aggregate(operand.value.ty) => ("", own),
            _ if letters.parse::<usize>().is_ok() => (letters, own),
            ("n" | "i", _) => (letters, own),
            ("h", true) => (letters, ir::Type::I16),
            ("r", true) => (letters, ir::Type::I32),
            ("l", true) if own == ir::Type::PTR => (letters, own),
            ("l", true) => (letters, ir::Type::I64),
            ("q", true) => (letters, ir::Type::Int(128)),
            ("f", true) if own == ir::Type::F32 => (letters, own),
            ("d", true) if own == ir::Type::F64 => (letters, own),
            ("a", false) => ("{ax}", own),
            ("b", false) => ("{bx}", own),
            ("c", false) => ("{cx}", own),
            ("d", false) => ("{dx}", own),
            ("S", false) => ("{si}", own),
            ("D", false) => ("{di}", own),
            ("x" | "q" | "Q" | "R" | "I" | "J" | "K" | "N" | "e", false) => (letters, own),
            (_, false) if letters.contains(['r', 'g', 'X']) => ("r", own),
            _ => ("", own),
        };
        if code.is_empty() || ty.bits() < self.cx.scalar_type(operand.value.ty).bits() {
            let name = self.cx.checker.type_name(operand.value.ty);
            self.cx.error(
                "asm-constraint",
                format!("the constraint '{}' does not take an operand of type '{name}'", operand.constraint),
            );
            return None;
        }
        let register = self.named_register(&operand.value).filter(|_| code == "r" && !self.cx.is_device);
        Some((register.map_or(code.to_owned(), |name| format!("{{{name}}}")), ty))
    }

    /// The register that a local variable asks to be in, which it need only be as an operand of `asm`.
    fn named_register(&self, operand: &Expr) -> Option<&'static str> {
        match &operand.kind {
            ExprKind::Load(object) => self.named_register(object),
            &ExprKind::Variable(variable) if self.cx.checker[variable].storage == Storage::Automatic => {
                Some(self.cx.checker[variable].attrs.asm_label?.as_str().trim_start_matches(['%', '#']))
            }
            _ => None,
        }
    }
}

fn template(asm: &Asm, is_device: bool) -> Result<String, String> {
    let source = String::from_utf8_lossy(&asm.template);
    if !asm.is_extended {
        let text = source.replace('$', "$$");
        return Ok(if is_device { text.replace("%%", "%") } else { text });
    }
    let operands: Vec<_> = asm.outputs.iter().chain(&asm.inputs).collect();
    let mut text = String::with_capacity(source.len());
    let mut rest = &*source;
    while let Some(character) = rest.chars().next() {
        rest = &rest[character.len_utf8()..];
        match character {
            '$' => text.push_str("$$"),
            // These choose between the dialects of x86 assembly.
            '{' if !is_device => text.push_str("$("),
            '|' if !is_device => text.push_str("$|"),
            '}' if !is_device => text.push_str("$)"),
            '%' if rest.starts_with(['%', '{', '|', '}', '=']) => {
                text.push_str(if rest.starts_with('=') { "${:uid}" } else { &rest[..1] });
                rest = &rest[1..];
            }
            '%' => {
                let has_modifier = !is_device && rest.starts_with(|c: char| c.is_ascii_alphabetic());
                let (modifier, reference) = rest.split_at(usize::from(has_modifier));
                let digits = reference.find(|c: char| !c.is_ascii_digit()).unwrap_or(reference.len());
                let (index, after) = match reference.strip_prefix('[').and_then(|named| named.split_once(']')) {
                    Some((name, after)) => (
                        operands.iter().position(|operand| operand.name.is_some_and(|own| own.as_str() == name)),
                        after,
                    ),
                    // nvcc lets a special register such as `%laneid` be written with one sign.
                    None if digits == 0 && is_device => {
                        text.push('%');
                        continue;
                    }
                    None => (reference[..digits].parse().ok(), &reference[digits..]),
                };
                let Some(index) = index.filter(|&index| index < operands.len()) else {
                    return Err(format!("'%{}' names no operand of this 'asm'", &rest[..rest.len() - after.len()]));
                };
                _ = write!(text, "${{{index}{}{modifier}}}", if has_modifier { ":" } else { "" });
                rest = after;
            }
            _ => text.push(character),
        }
    }
    Ok(text)
}
