//! The operands of inline assembly. Its text is the back end's concern.

use crate::prelude::*;

impl Checker {
    pub(super) fn asm_statement(&mut self, asm: &ast::Asm) -> Checked<Asm> {
        self.check_asm_for_machine(asm);
        let outputs = asm.outputs.iter().map(|output| self.asm_output(output)).collect::<Checked<_>>()?;
        let inputs = asm.inputs.iter().map(|input| self.asm_input(input)).collect::<Checked<_>>()?;
        let ast::Asm { is_volatile, is_extended, .. } = *asm;
        Ok(Asm {
            is_volatile,
            is_extended,
            template: asm.template.clone(),
            outputs,
            inputs,
            clobbers: asm.clobbers.iter().map(|clobber| clobber.0).collect(),
        })
    }

    fn asm_output(&mut self, output: &ast::AsmOperand) -> Checked<AsmOperand> {
        let value = self.typed_expr(&output.value)?;
        if !value.is_lvalue() {
            bail!(self, value.loc, "not-assignable", "an output of `asm` must be an lvalue");
        }
        Ok(AsmOperand { name: output.name, constraint: output.constraint, value })
    }

    fn asm_input(&mut self, input: &ast::AsmOperand) -> Checked<AsmOperand> {
        let value = self.typed_expr(&input.value)?;
        let value = match input.constraint.as_str() {
            "m" => value.materialized(),
            "n" | "i" => {
                let value = self.rvalue(value)?;
                Expr { kind: ExprKind::Constant(self.constant_value(&value)?), ..value }
            }
            _ => self.rvalue(value)?,
        };
        Ok(AsmOperand { name: input.name, constraint: input.constraint, value })
    }
}
