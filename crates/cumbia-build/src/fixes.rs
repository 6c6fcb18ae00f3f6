//! Applies the fixes that diagnostics offer.

use cumbia_source::{Diagnostic, FileId, Fix};

/// The text of `file` with its fixes applied, and how many those are. Of two that touch, only the first is applied.
pub(crate) fn apply(text: &[u8], file: FileId, diagnostics: &[Diagnostic]) -> (Vec<u8>, usize) {
    let all = diagnostics.iter().flat_map(|diagnostic| &diagnostic.fixes);
    let mut fixes: Vec<&Fix> = all.filter(|fix| fix.range().file == file).collect();
    fixes.sort_by_key(|fix| fix.range().start);
    let (mut result, mut done, mut count) = (Vec::new(), 0, 0);
    for fix in fixes {
        let range = fix.range().range();
        if (count == 0 || range.start > done) && range.end <= text.len() {
            result.extend_from_slice(&text[done..range.start]);
            result.extend_from_slice(fix.text.as_bytes());
            (done, count) = (range.end, count + 1);
        }
    }
    result.extend_from_slice(&text[done..]);
    (result, count)
}
