//! The state that `#pragma pack` and `#pragma GCC visibility` give to the tokens after them.

use std::ops::Range;

use cumbia_preprocess::Pragma;
use cumbia_source::Symbol;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct PragmaState {
    pub(super) pack: Option<u32>,
    pub(super) visibility: Option<Symbol>,
}

/// The states within one source.
#[derive(Default, PartialEq, Eq)]
pub(super) struct PragmaStates {
    /// Each state with the first token that it applies to.
    changes: Vec<(u32, PragmaState)>,
    exec_check_disables: Vec<u32>,
}

impl PragmaStates {
    pub(super) fn at(&self, token: u32) -> PragmaState {
        let following = self.changes.partition_point(|&(start, _)| start <= token);
        following.checked_sub(1).map_or_else(PragmaState::default, |index| self.changes[index].1)
    }

    pub(super) fn disables_exec_check(&self, tokens: Range<u32>) -> bool {
        let first = self.exec_check_disables.partition_point(|&token| token < tokens.start);
        self.exec_check_disables.get(first).is_some_and(|token| tokens.contains(token))
    }
}

/// Runs a view's pragmas in order.
#[derive(Default)]
pub(super) struct PragmaStacks {
    pack: Option<u32>,
    saved_packs: Vec<(Option<Symbol>, Option<u32>)>,
    visibilities: Vec<Symbol>,
}

impl PragmaStacks {
    /// Makes the current state that of a source from `token` on.
    pub(super) fn record(&self, token: u32, states: &mut PragmaStates) {
        let state = PragmaState { pack: self.pack, visibility: self.visibilities.last().copied() };
        if states.changes.last().map(|last| last.1).unwrap_or_default() != state {
            states.changes.push((token, state));
        }
    }

    pub(super) fn run(&mut self, token: u32, pragma: Pragma, states: &mut PragmaStates) {
        match pragma {
            Pragma::Pack(pack) => self.pack = pack,
            Pragma::PackPush(label) => self.saved_packs.push((label, self.pack)),
            Pragma::PackPop(label) => {
                if let Some(index) = self.saved_packs.iter().rposition(|saved| label.is_none() || saved.0 == label) {
                    self.pack = self.saved_packs[index].1;
                    self.saved_packs.truncate(index);
                }
            }
            Pragma::VisibilityPush(visibility) => self.visibilities.push(visibility),
            Pragma::VisibilityPop => _ = self.visibilities.pop(),
            Pragma::ExecCheckDisable => return states.exec_check_disables.push(token),
        }
        self.record(token, states);
    }
}
