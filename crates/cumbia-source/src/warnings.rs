//! The list of diagnostic codes, and what the `-W` flags make of each warning.

use crate::{Diagnostic, Severity};

/// A row of `codes.txt`.
#[derive(Clone, Copy, Debug)]
pub struct Code {
    pub name: &'static str,
    /// `error`, `warning`, or `off` for a warning that must be asked for.
    pub default: &'static str,
    groups: &'static str,
    pub meaning: &'static str,
    pub section: &'static str,
}

impl Code {
    pub fn all() -> impl Iterator<Item = Code> {
        let mut section = "";
        include_str!("codes.txt").lines().filter_map(move |line| {
            section = line.strip_prefix("= ").unwrap_or(section);
            let mut cells = line.splitn(4, " | ");
            Some(Code {
                name: cells.next()?,
                default: cells.next()?,
                groups: cells.next()?,
                meaning: cells.next()?,
                section,
            })
        })
    }

    /// The names that select it after `-W`: its own, and its groups'.
    pub fn flags(self) -> impl Iterator<Item = &'static str> {
        std::iter::once(self.name).chain(self.groups.split(' ').filter(|&group| group != "-"))
    }
}

/// Which warnings are shown, and which are errors. Of two flags that bear on one warning, the later wins.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Warnings {
    is_silent: bool,
    are_errors: bool,
    shown: Vec<(&'static str, bool)>,
    fatal: Vec<(&'static str, bool)>,
}

impl Warnings {
    /// Takes `-w`, `-pedantic` or a flag that starts with `-W`. Tells whether it means anything to cumbia.
    pub fn apply_flag(&mut self, flag: &str) -> bool {
        match flag {
            "-w" => self.is_silent = true,
            "-Werror" | "-Wno-error" => self.are_errors = flag == "-Werror",
            "-pedantic" => return self.apply_flag("-Wpedantic"),
            "-pedantic-errors" => return self.apply_flag("-Werror=pedantic"),
            "-Wextra" => return self.apply_flag("-Wall"),
            _ => return flag.strip_prefix("-W").is_some_and(|rest| self.apply_named(rest)),
        }
        true
    }

    fn apply_named(&mut self, flag: &str) -> bool {
        let (is_on, flag) = flag.strip_prefix("no-").map_or((true, flag), |rest| (false, rest));
        let (is_about_errors, name) = flag.strip_prefix("error=").map_or((false, flag), |rest| (true, rest));
        let codes = Code::all().filter(|code| name == "everything" || code.flags().any(|flag| flag == name));
        let codes: Vec<_> = codes.filter(|code| code.default != "error").map(|code| (code.name, is_on)).collect();
        if is_about_errors {
            self.fatal.extend(&codes);
        }
        if is_on || !is_about_errors {
            self.shown.extend(&codes);
        }
        !codes.is_empty()
    }

    /// What the diagnostic is under these flags. An error stays as it is.
    pub fn filter<L>(&self, diagnostic: Diagnostic<L>) -> Option<Diagnostic<L>> {
        if diagnostic.is_error() {
            return Some(diagnostic);
        }
        let last = |settings: &[(&str, bool)]| {
            settings.iter().rfind(|setting| setting.0 == diagnostic.code).map(|setting| setting.1)
        };
        let is_on_by_default = || !Code::all().any(|code| code.name == diagnostic.code && code.default == "off");
        if self.is_silent || !last(&self.shown).unwrap_or_else(is_on_by_default) {
            return None;
        }
        let severity = if last(&self.fatal).unwrap_or(self.are_errors) { Severity::Error } else { Severity::Warning };
        Some(Diagnostic { severity, ..diagnostic })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn severity(flags: &str, code: &'static str) -> Option<Severity> {
        let mut warnings = Warnings::default();
        flags.split_whitespace().for_each(|flag| assert!(warnings.apply_flag(flag), "{flag}"));
        warnings.filter(Diagnostic::warning(code, "", ())).map(|diagnostic| diagnostic.severity)
    }

    #[test]
    fn flags_select_by_code_or_group_and_the_last_wins() {
        let [warning, error] = [Severity::Warning, Severity::Error].map(Some);
        for (flags, code, expected) in [
            ("", "kernel-inline", warning),
            ("-Wall", "kernel-static-member", None),
            ("-pedantic", "kernel-static-member", warning),
            ("-Wcuda-compat -Wno-kernel-static-member", "kernel-static-member", None),
            ("-Wno-cuda-compat", "kernel-inline", None),
            ("-Wno-cuda-compat -Wkernel-inline", "kernel-inline", warning),
            ("-Werror", "kernel-inline", error),
            ("-Werror", "nvcc-compat", None),
            ("-Werror=nvcc-compat", "nvcc-compat", error),
            ("-Werror -Wno-error=cuda-compat", "kernel-inline", warning),
            ("-Wno-error=nvcc-compat", "nvcc-compat", None),
            ("-Weverything", "nvcc-compat", warning),
            ("-w -Werror", "kernel-inline", None),
        ] {
            assert_eq!(severity(flags, code), expected, "{flags}");
        }
    }

    #[test]
    fn an_error_cannot_be_turned_off() {
        assert!(!Warnings::default().apply_flag("-Wno-wrong-side"));
    }
}
