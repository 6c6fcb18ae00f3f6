//! The results of shuffles, votes, matches and reductions within a warp.

use crate::instruction::{Exchange, Lanes, lanes};

/// The value and the predicate that `lane` gets when the lanes in `members` bring these operands.
#[inline]
pub(crate) fn result(exchange: Exchange, operands: &[Lanes; 3], lane: usize, members: u32) -> (u64, bool) {
    let [a, b, c] = operands;
    let select = |test: &dyn Fn(u64) -> bool| lanes(members).filter(|&other| test(a[other])).fold(0, |m, l| m | 1 << l);
    let ballot = || -> u32 { select(&|value| value & 1 != 0) };
    let values = lanes(members).map(|other| a[other]);
    let (this, step, clamp, segment) =
        (lane as i32, b[lane] as i32 & 31, c[lane] as i32 & 31, c[lane] as i32 >> 8 & 31);
    let bound = this & segment | clamp & !segment;
    let shuffle = |source: i32, is_valid: bool| (a[if is_valid { source as usize } else { lane }], is_valid);
    let value = match exchange {
        Exchange::Synchronize => 0,
        Exchange::ShuffleUp => return shuffle(this - step, this - step >= bound),
        Exchange::ShuffleDown => return shuffle(this + step, this + step <= bound),
        Exchange::ShuffleButterfly => return shuffle(this ^ step, this ^ step <= bound),
        Exchange::ShuffleIndex => {
            let source = this & segment | step & !segment;
            return shuffle(source, source <= bound);
        }
        Exchange::All => (ballot() == members).into(),
        Exchange::Any => (ballot() != 0).into(),
        Exchange::Uniform => [0, members].contains(&ballot()).into(),
        Exchange::Ballot => ballot().into(),
        Exchange::MatchAny(ty) => select(&|value| ty.rank(value) == ty.rank(a[lane])).into(),
        Exchange::MatchAll(ty) => {
            let is_uniform = select(&|value| ty.rank(value) == ty.rank(a[lane])) == members;
            return (if is_uniform { members.into() } else { 0 }, is_uniform);
        }
        Exchange::Sum => values.fold(0, u64::wrapping_add),
        Exchange::Minimum(ty) => values.min_by_key(|&value| ty.rank(value)).unwrap_or(0),
        Exchange::Maximum(ty) => values.max_by_key(|&value| ty.rank(value)).unwrap_or(0),
        Exchange::And => values.fold(u64::MAX, |x, y| x & y),
        Exchange::Or => values.fold(0, |x, y| x | y),
        Exchange::Xor => values.fold(0, |x, y| x ^ y),
    };
    (value, false)
}
