//! The `wmma` instructions.
//!
//! PTX leaves open which lane holds which element of a fragment. Here the lanes hold a matrix in order, row by row,
//! and start again if the fragment has room for more.

use super::Decoder;
use crate::instruction::{Address, Collective, Exchange, Lanes, Operation, Source, Special, binary, ternary};
use crate::number::{Rounding, Type};
use crate::scope::SINK;
use crate::syntax::{Opcode, Operand};

#[derive(Clone, Copy)]
struct Fragment {
    rows: u64,
    columns: u64,
    element: Type,
    /// Applied to an element's bits before it is used. `tf32` ignores the low ones.
    kept: u64,
    per_register: u64,
    per_lane: u64,
}

impl Fragment {
    fn new([m, n, k]: [u64; 3], matrix: &str, element: &str, registers: usize) -> Option<Fragment> {
        let narrow = |bits: u32, sign| Type { bits, mask: (1 << bits) - 1, sign, format: None };
        let (element, kept) = match element {
            "tf32" => (Type::parse("f32")?, !0x1fff),
            "b1" => (narrow(1, 0), u64::MAX),
            "u4" => (narrow(4, 0), u64::MAX),
            "s4" => (narrow(4, 8), u64::MAX),
            _ => (Type::parse(element)?, u64::MAX),
        };
        let (rows, columns) = match matrix {
            "a" => (m, k),
            "b" => (k, n),
            _ => (m, n),
        };
        let per_register = u64::from((32 / element.bits).max(1));
        let per_lane = per_register * registers as u64;
        (per_lane * 32 >= rows * columns).then_some(Fragment { rows, columns, element, kept, per_register, per_lane })
    }

    /// The distance in bits from the start of a matrix in memory to one of a lane's elements.
    fn offset(self, lane: u64, index: u64, stride: u64, is_row_major: bool) -> u64 {
        let position = ((lane & 31) * self.per_lane + index) % (self.rows * self.columns);
        let (row, column) = (position / self.columns, position % self.columns);
        let (major, minor) = if is_row_major { (row, column) } else { (column, row) };
        (major * u64::from(stride as u32) + minor) * u64::from(self.element.bits)
    }

    /// Which register holds the element at a position, in which lane, and at which bit.
    fn locate(self, position: u64) -> (usize, usize, u64) {
        let (lane, index) = (position / self.per_lane, position % self.per_lane);
        ((index / self.per_register) as usize, lane as usize, index % self.per_register * u64::from(self.element.bits))
    }

    /// Integers are exact too, being no wider than 32 bits.
    fn values(self, registers: &[&Lanes]) -> Vec<f64> {
        let value = |position| {
            let (register, lane, shift) = self.locate(position);
            let bits = registers[register][lane] >> shift & self.element.mask & self.kept;
            self.element.format.map_or(self.element.value(bits) as f64, |format| format.decode(bits))
        };
        (0..self.rows * self.columns).map(value).collect()
    }
}

impl<'a> Decoder<'a, '_, '_> {
    pub(super) fn matrix(&mut self, text: &'a str, opcode: &mut Opcode<'a>, operands: &[Operand<'a>]) -> Option<()> {
        let words: Vec<_> = text.split('.').collect();
        let shape = |word: &&str| {
            let sizes = word
                .strip_prefix('m')?
                .split(['n', 'k'])
                .map(|size| size.parse().ok().filter(|size| (1..=128).contains(size)));
            <[u64; 3]>::try_from(sizes.collect::<Option<Vec<_>>>()?).ok()
        };
        let sizes = words.iter().find_map(shape)?;
        let is_type = |word: &&str| Type::parse(word).is_some() || ["tf32", "b1", "u4", "s4"].contains(word);
        let types: Vec<_> = words.iter().copied().filter(is_type).collect();

        let (members, sources) = (self.scopes.constant(u32::MAX.into()), [Source::ZERO; 3]);
        let exchange = Exchange::Synchronize;
        self.emit(Operation::Collective(Collective { exchange, value: SINK, predicate: SINK, sources, members }));
        match (&words[1..], operands) {
            (&["load", matrix, ..], [registers, address, stride])
            | (&["store", matrix, ..], [address, registers, stride]) => {
                let fragment = Fragment::new(sizes, matrix, types.first()?, registers.items().len())?;
                let (address, stride) = (self.address(opcode, address)?, self.source(stride, Type::B64)?);
                self.move_fragment(fragment, registers.items(), address, stride, &words)?;
            }
            (["mma", ..], [_, _, _, _]) => {
                let types = if let [d, c] = types[..] { [d, "f16", "f16", c] } else { types.try_into().ok()? };
                self.multiply(sizes, types, operands, &words)?;
            }
            _ => return None,
        }
        opcode.modifiers.clear();
        Some(())
    }

    /// Becomes a checked access for each element.
    fn move_fragment(
        &mut self,
        fragment: Fragment,
        registers: &[Operand<'a>],
        start: Address,
        stride: Source,
        words: &[&str],
    ) -> Option<()> {
        let (lane, is_row_major) = (self.read(Special::Lane), words.contains(&"row"));
        let Type { bits, mask, .. } = fragment.element;
        let ty = Type::parse(&format!("b{}", bits.max(8)))?;
        let [address, element, packed] = [(); 3].map(|()| self.scopes.register());
        for index in 0..fragment.per_lane {
            let offset = move |lane, stride| fragment.offset(lane, index, stride, is_row_major);
            self.compute(
                address,
                &[start.base, lane, stride],
                ternary(move |base, lane, stride| base.wrapping_add(offset(lane, stride) / 8)),
            );
            let (address, (register, _, shift)) =
                (Address { base: Source::Register(address), ..start }, fragment.locate(index));
            if words[1] == "store" {
                let source = self.source(&registers[register], Type::B64)?;
                self.compute(element, &[source], binary(move |value, _| value >> shift));
                self.emit(Operation::Store { values: vec![Source::Register(element)], address, ty });
                continue;
            }
            self.emit(Operation::Load { results: vec![element], address, ty, is_poll: false });
            let place = ternary(move |byte, lane, stride| (byte >> (offset(lane, stride) % 8) & mask) << shift);
            self.compute(packed, &[Source::Register(element), lane, stride], place);
            let result = self.result(&registers[register])?;
            let earlier = if shift == 0 { Source::ZERO } else { Source::Register(result) };
            self.compute(result, &[earlier, Source::Register(packed)], binary(|earlier, part| earlier | part));
        }
        Some(())
    }

    fn multiply(&mut self, sizes: [u64; 3], types: [&str; 4], operands: &[Operand<'a>], words: &[&str]) -> Option<()> {
        let counts: [usize; 4] = std::array::from_fn(|index| operands[index].items().len());
        let fragment = |index: usize| Fragment::new(sizes, ["d", "a", "b", "c"][index], types[index], counts[index]);
        let [d, a, b, c] = [fragment(0)?, fragment(1)?, fragment(2)?, fragment(3)?];
        let (is_xor, saturates) = (words.contains(&"xor"), words.contains(&"satfinite"));
        let results = operands[0].items().iter().map(|result| self.result(result)).collect::<Option<_>>()?;
        let inputs = operands[1..].iter().flat_map(Operand::items);
        let sources = inputs.map(|input| self.source(input, c.element)).collect::<Option<_>>()?;
        let combination = Box::new(move |inputs: &[&Lanes], outputs: &mut [Lanes]| {
            let (left, rest) = inputs.split_at(counts[1]);
            let (right, addend) = rest.split_at(counts[2]);
            let (left, right, [_, n, k]) = (a.values(left), b.values(right), sizes.map(|size| size as usize));
            for (position, start) in c.values(addend).into_iter().enumerate() {
                let pairs = (0..k).map(|step| (left[position / n * k + step], right[step * n + position % n]));
                let sum = pairs.fold(start, |sum, (x, y)| if is_xor { sum + (x - y).abs() } else { x.mul_add(y, sum) });
                let bits = match d.element.format {
                    Some(format) => format.encode(sum, Rounding::Nearest),
                    None if saturates => d.element.saturate(sum as i128),
                    None => sum as i64 as u64,
                };
                let (register, lane, shift) = d.locate(position as u64);
                outputs[register][lane] |= (bits & d.element.mask) << shift;
            }
        });
        self.emit(Operation::Combine { results, sources, combination });
        Some(())
    }
}
