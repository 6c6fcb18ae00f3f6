//! What only one machine has: the registers and constraints of `asm`, and some builtins.
//!
//! Under clang's rules a view checks the other side's functions too, so a fault of this kind is only noted. The
//! database reports it if the function is compiled for this view's machine.

use cumbia_rules::CudaTarget;
use cumbia_source::Diagnostic;
use cumbia_target::Target;

use crate::prelude::*;

/// The modifiers, and the letters that mean the same on every machine.
const COMMON_CONSTRAINTS: &str = "=+&%,#?!*<>rmoVgXinEF";
const INPUT_CONSTRAINTS: &str = "0123456789IJKLMNOPsp";
const X86_REGISTERS: &str = "ax bx cx dx si di bp sp eax ebx ecx edx esi edi ebp esp rax rbx rcx rdx rsi rdi rbp rsp \
    al bl cl dl ah bh ch dh sil dil bpl spl st flags fpcr fpsr dirflag frame argp";
const AMD_REGISTERS: &str = "exec exec_lo exec_hi vcc vcc_lo vcc_hi scc m0 flat_scratch";

fn is_register(target: Target, name: &str) -> bool {
    let name = name.trim_start_matches(['%', '#']);
    let is_among = |names: &str| names.split(' ').any(|known| known == name);
    let is_numbered = |prefix, suffix, numbers: std::ops::Range<u32>| {
        let number = name.strip_prefix(prefix).and_then(|rest: &str| rest.strip_suffix(suffix)?.parse().ok());
        number.is_some_and(|number| numbers.contains(&number))
    };
    match target.gpu() {
        Some(gpu) if gpu.is_amd() => {
            is_among(AMD_REGISTERS)
                || is_numbered("s", "", 0..128)
                || ["v", "a"].iter().any(|&bank| is_numbered(bank, "", 0..256))
        }
        // PTX's registers are virtual, and clang gives a name to one.
        Some(_) => name == "r0",
        None => {
            is_among(X86_REGISTERS)
                || is_numbered("st(", ")", 0..8)
                || ["", "d", "w", "b"].iter().any(|&width| is_numbered("r", width, 8..32))
                || ["mm", "k", "tmm"].iter().any(|&bank| is_numbered(bank, "", 0..8))
                || ["xmm", "ymm", "zmm"].iter().any(|&bank| is_numbered(bank, "", 0..32))
        }
    }
}

fn is_constraint(target: Target, text: &str, is_output: bool) -> bool {
    // A bracket opens an operand's name, a brace a register's, and `@` a condition's.
    let (own, openers) = match target.gpu() {
        Some(gpu) if gpu.is_amd() => ("vsaABCD", "[{"),
        Some(_) => ("chlqfd", "["),
        None => ("abcdSDAqQRlftuxvykYzeZCGW", "[@"),
    };
    let mut letters = text.chars().take_while(|&letter| !openers.contains(letter));
    text.starts_with(['=', '+']) == is_output
        && letters.all(|letter| {
            own.contains(letter)
                || COMMON_CONSTRAINTS.contains(letter)
                || (!is_output && INPUT_CONSTRAINTS.contains(letter))
        })
}

fn unknown_register(name: Symbol, loc: Loc) -> Diagnostic<Loc> {
    Diagnostic::error("asm-register", format!("unknown register name '{name}' in asm"), loc)
}

impl Checker {
    /// Why a function cannot be compiled for this view's machine. Only clang's rules keep this list.
    pub fn machine_errors(&mut self, function: FunctionId) -> Vec<Diagnostic<Loc>> {
        self.body(function);
        self[function].state.notes.machine_errors.clone()
    }

    fn note_machine_error(&mut self, error: Diagnostic<Loc>) {
        if !self.options.rules.is_clang || self.is_quiet() || self.env.is_unevaluated {
            return;
        }
        match self.owner() {
            Owner::Function(function) if self.options.is_cuda => self[function].state.notes.machine_errors.push(error),
            _ => _ = self.emit(error),
        }
    }

    pub(crate) fn check_asm_for_machine(&mut self, asm: &ast::Asm) {
        let target = self.target();
        let operands = asm.outputs.iter().map(|output| (output, "output"));
        let mut operands = operands.chain(asm.inputs.iter().map(|input| (input, "input")));
        let is_clobber = |name: &str| matches!(name, "memory" | "cc" | "unwind") || is_register(target, name);
        if let Some((operand, role)) =
            operands.find(|(operand, role)| !is_constraint(target, operand.constraint.as_str(), *role == "output"))
        {
            let message = format!("invalid {role} constraint '{}' in asm", operand.constraint);
            self.note_machine_error(Diagnostic::error("asm-constraint", message, operand.value.loc));
        } else if let Some(&(name, loc)) = asm.clobbers.iter().find(|clobber| !is_clobber(clobber.0.as_str())) {
            self.note_machine_error(unknown_register(name, loc));
        }
    }

    /// Checks a variable that is declared `register`. Its `asm` label, if it has one, names the register.
    pub(crate) fn check_register_variable(&mut self, variable: &Variable) -> Checked<()> {
        let (loc, rules) = (variable.loc, self.options.rules);
        let Some(name) = variable.attrs.asm_label else {
            if rules.is_clang
                && self.options.opencl.is_none()
                && self.standard() >= Standard::Cxx17
                && !self.is_system(loc)
            {
                error!(self, loc, "misplaced", "ISO C++17 does not allow 'register' storage class specifier");
            }
            return Ok(());
        };
        let is_local = variable.storage == Storage::Automatic;
        if !is_local && !rules.is_syntax_only {
            return Err(self.unsupported(loc, "a global variable in a named register is"));
        }
        if is_register(self.target(), name.as_str()) {
            return Ok(());
        }
        let is_on_device = match self.caller_target() {
            _ if !is_local => variable.attrs.has(AttrFlags::DEVICE_MEMORY),
            CudaTarget::HostDevice => self.target().is_device(),
            owner => owner != CudaTarget::Host,
        };
        if is_local && rules.is_clang {
            self.note_machine_error(unknown_register(name, loc));
        } else if is_on_device == self.target().is_device() {
            self.emit(unknown_register(name, loc));
        }
        Ok(())
    }

    pub(crate) fn check_builtin_side(&mut self, name: Symbol, loc: Loc) {
        let (prefix, callee) =
            if self.target().is_device() { ("__builtin_ia32_", "__host__") } else { ("__nvvm_", "__device__") };
        if name.as_str().starts_with(prefix) {
            let message = format!("reference to {callee} function '{name}' in {} function", self.caller_target());
            self.note_machine_error(Diagnostic::error("wrong-side", message, loc));
        }
    }
}
