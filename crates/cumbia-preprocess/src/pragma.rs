//! `#pragma` and `_Pragma`. Unknown pragmas are ignored, as the standard asks.

use std::sync::Arc;

use cumbia_source::{Diagnostic, Symbol, Token, TokenKind, sym};

use crate::engine::Engine;
use crate::escape::destringize;
use crate::lexer;
use crate::macros::{Binding, Macro};
use crate::output::{Located, Pragma, WarningAction, WarningPragma};

/// nvcc's numbers for the warnings that cumbia has too.
const NVCC_WARNINGS: [(&str, &str); 5] = [
    ("2361", "narrowing"),
    ("20011", "wrong-side-call"),
    ("20014", "wrong-side-call"),
    ("20054", "shared-constructor"),
    ("20091", "device-variable-read"),
];

impl Engine<'_> {
    pub(crate) fn pragma_operator(&mut self) {
        let name = Located::synthetic(Token::new(TokenKind::Ident, sym::PRAGMA_OPERATOR));
        let Some(operand) = self.operand_of(name) else { return };
        let [Located { token: Token { kind: TokenKind::StringLit, text, .. }, .. }] = operand[..] else {
            return self.error("invalid-pragma", "`_Pragma` takes one string literal", name);
        };
        let mut tokens = lexer::lex(&destringize(text)).tokens;
        tokens.pop();
        self.pragma(&tokens.into_iter().map(Located::synthetic).collect::<Vec<_>>());
    }

    pub(crate) fn pragma(&mut self, tokens: &[Located]) {
        let words: Vec<&str> = tokens.iter().take(6).map(|located| located.token.text.as_str()).collect();
        let at = self.expander.invocation;
        match words[..] {
            ["once", ..] => self.close(&self.frame.file.clone()),
            ["unroll", ..] => self.unroll(&tokens[1..]),
            ["GCC", "unroll", ..] => self.unroll(&tokens[2..]),
            ["nounroll", ..] => self.unroll(&[Located::synthetic(Token::new(TokenKind::Number, sym::ONE))]),
            ["push_macro", "(", _, ")"] => self.push_macro(tokens[2]),
            ["pop_macro", "(", _, ")"] => self.pop_macro(tokens[2]),
            ["pack", ..] => self.pack(&tokens[1..]),
            ["nv_exec_check_disable" | "hd_warning_disable", ..] => self.output.push_pragma(Pragma::ExecCheckDisable),
            ["GCC", "visibility", "push", "(", _, ")"] => {
                self.output.push_pragma(Pragma::VisibilityPush(tokens[4].token.text))
            }
            ["GCC", "visibility", "pop"] => self.output.push_pragma(Pragma::VisibilityPop),
            ["GCC", "system_header", ..] => {
                let is_plain_header =
                    self.depth > 1 && self.frame.line_shift == 0 && self.frame.presumed_name.is_none();
                self.frame.turns_system = is_plain_header && !self.macros.is_recording();
            }
            ["GCC", "error", ..] => self.report(Diagnostic::error("pragma-message", message(&tokens[2..]), at)),
            ["GCC", "warning", ..] => self.report(Diagnostic::warning("pragma-message", message(&tokens[2..]), at)),
            ["message", ..] => {
                let expanded = self.expand_all(&tokens[1..]);
                self.warn(Diagnostic::warning("pragma-message", message(&expanded), at));
            }
            ["GCC" | "clang", "diagnostic", "push"] | ["nv_diagnostic", "push"] => {
                self.set_warnings(WarningAction::Push)
            }
            ["GCC" | "clang", "diagnostic", "pop"] | ["nv_diagnostic", "pop"] => self.set_warnings(WarningAction::Pop),
            ["GCC" | "clang", "diagnostic", level, ..] => {
                self.set_warning_level(level, message(&tokens[3..]).trim_start_matches("-W"));
            }
            [word, ..] if let Some(level) = word.strip_prefix("nv_diag_") => {
                for number in &tokens[1..] {
                    let known = NVCC_WARNINGS.iter().find(|known| known.0 == number.token.text.as_str());
                    known.into_iter().for_each(|known| self.set_warning_level(level, known.1));
                }
            }
            // FIXME: `GCC poison`, `weak` and `redefine_extname` have no effect.
            _ => {}
        }
    }

    fn set_warning_level(&mut self, level: &str, name: &str) {
        let prefixes: &[&str] = match level {
            "ignored" | "suppress" => &["-Wno-"],
            "warning" | "default" => &["-W", "-Wno-error="],
            "error" => &["-Werror="],
            _ => &[],
        };
        prefixes.iter().for_each(|prefix| self.set_warnings(WarningAction::Flag([prefix, name].concat())));
    }

    fn set_warnings(&mut self, action: WarningAction) {
        if !self.macros.is_recording() {
            let (at, token) = (self.expander.invocation, self.output.len() as u32);
            self.output.warning_pragmas.push(WarningPragma { action, at, token });
        }
    }

    /// Hands the pragma to the parser as tokens. Its operand is expanded as they are read.
    fn unroll(&mut self, operand: &[Located]) {
        self.expander.push(&[Located::synthetic(Token::of_kind(TokenKind::PragmaEnd))]);
        self.expander.push(operand);
        self.expander.push(&[Located::synthetic(Token::of_kind(TokenKind::PragmaUnroll))]);
    }

    /// The macro that a string literal names, the key of its saved definitions, and those definitions.
    fn saved_definitions(&mut self, literal: Located) -> (Symbol, Symbol, Vec<Binding>) {
        let name = Symbol::intern_bytes(&destringize(literal.token.text));
        let key = Symbol::intern(&format!("#saved {name}"));
        match self.macros.get(key).map(|known| &**known) {
            Some(Macro::Saved(saved)) => (name, key, saved.clone()),
            _ => (name, key, Vec::new()),
        }
    }

    fn push_macro(&mut self, literal: Located) {
        let (name, key, mut saved) = self.saved_definitions(literal);
        saved.push(self.macros.get(name).cloned());
        self.macros.set(key, Some(Arc::new(Macro::Saved(saved))));
    }

    fn pop_macro(&mut self, literal: Located) {
        let (name, key, mut saved) = self.saved_definitions(literal);
        if let Some(binding) = saved.pop() {
            self.macros.set(name, binding);
            self.macros.set(key, (!saved.is_empty()).then(|| Arc::new(Macro::Saved(saved))));
        }
    }

    fn pack(&mut self, operand: &[Located]) {
        let operand = self.expand_all(operand);
        let words: Vec<&str> = operand.iter().map(|located| located.token.text.as_str()).collect();
        match parse_pack(&words) {
            Some(pragmas) => pragmas.into_iter().for_each(|pragma| self.output.push_pragma(pragma)),
            None => {
                let warning =
                    Diagnostic::warning("invalid-pragma", "this `#pragma pack` is ignored", self.expander.invocation);
                self.warn(warning.help("write `pack(N)`, `pack(push, N)` or `pack(pop)`, where N is 1, 2, 4, 8 or 16"));
            }
        }
    }
}

fn parse_pack(words: &[&str]) -> Option<Vec<Pragma>> {
    let alignment = |word: &str| match word.parse() {
        Ok(0) => Some(Pragma::Pack(None)),
        Ok(bytes @ (1 | 2 | 4 | 8 | 16)) => Some(Pragma::Pack(Some(bytes))),
        _ => None,
    };
    let is_label = |word: &str| !word.starts_with(|c: char| c.is_ascii_digit());
    Some(match *words {
        ["(", ")"] => vec![Pragma::Pack(None)],
        ["(", "push", ")"] => vec![Pragma::PackPush(None)],
        ["(", "pop", ")"] => vec![Pragma::PackPop(None)],
        ["(", bytes, ")"] => vec![alignment(bytes)?],
        ["(", "push", ",", label, ")"] if is_label(label) => vec![Pragma::PackPush(Some(Symbol::intern(label)))],
        ["(", "pop", ",", label, ")"] if is_label(label) => vec![Pragma::PackPop(Some(Symbol::intern(label)))],
        ["(", "push", ",", bytes, ")"] => vec![Pragma::PackPush(None), alignment(bytes)?],
        ["(", "push", ",", label, ",", bytes, ")"] => {
            vec![Pragma::PackPush(Some(Symbol::intern(label))), alignment(bytes)?]
        }
        _ => return None,
    })
}

/// The contents of the string literals among `tokens`.
fn message(tokens: &[Located]) -> String {
    let strings = tokens.iter().filter(|located| located.token.kind == TokenKind::StringLit);
    String::from_utf8_lossy(&strings.flat_map(|string| destringize(string.token.text)).collect::<Vec<u8>>()).into()
}
