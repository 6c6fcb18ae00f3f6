//! The builtins behind `nvcuda::wmma`, such as `__hmma_m16n16k16_ld_a`, as `wmma` instructions.
//!
//! A name gives a family, a shape and an operation. A fragment is passed by address, and is as many registers as it
//! takes to spread its matrix over a warp.

use super::braced;
use crate::prelude::*;

const LAYOUTS: [&str; 2] = ["row", "col"];

/// The registers of a fragment.
struct Fragment {
    ty: ir::Type,
    count: u32,
}

impl Fragment {
    /// `matrix` is `a`, `b` or an accumulator's name, and `element` a type of PTX.
    fn new([m, n, k]: [u32; 3], matrix: &str, element: &str) -> Option<Fragment> {
        let bits: u32 = element.trim_start_matches(char::is_alphabetic).parse().ok()?;
        let per_thread = match matrix {
            // These are held more than once.
            "a" | "b" if element == "f16" => 16,
            "a" => m * k / 32,
            "b" => k * n / 32,
            _ => m * n / 32,
        };
        let ty = match element {
            "f32" => ir::Type::F32,
            "f64" => ir::Type::F64,
            _ => ir::Type::I32,
        };
        Some(Fragment { count: per_thread * bits / ty.bits(), ty })
    }
}

impl Lowering<'_, '_> {
    pub(super) fn matrix_function(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        let words: Vec<_> = name.strip_prefix("__")?.split('_').collect();
        let (operand, accumulator, oldest, shape, operation) = match words[..] {
            ["hmma", shape, ref rest @ ..] => ("f16", "f32", 70, shape, rest),
            ["imma", shape, ref rest @ ..] => ("s8", "s32", 72, shape, rest),
            ["bmma", shape, ref rest @ ..] => ("b1", "s32", 75, shape, rest),
            ["dmma", shape, ref rest @ ..] => ("f64", "f64", 80, shape, rest),
            ["mma", operand @ ("bf16" | "tf32"), shape, ref rest @ ..] => (operand, "f32", 80, shape, rest),
            ["mma", shape, ref rest @ ..] => ("tf32", "f32", 80, shape, rest),
            _ => return None,
        };
        let sizes = shape.split(['m', 'n', 'k']).skip(1).map(|size| size.parse().ok().filter(|&size| size <= 128));
        let sizes: [u32; 3] = sizes.collect::<Option<Vec<_>>>()?.try_into().ok()?;
        let number = |this: &Self, value| this.b.as_int(value).map(|number| number as usize);

        match (operation, arguments) {
            (&["ld", matrix, ref element @ ..], &[target, source, stride, layout]) => {
                let element = element.first().copied().unwrap_or(if matrix == "c" { accumulator } else { operand });
                let (fragment, layout) = (Fragment::new(sizes, matrix, element)?, LAYOUTS.get(number(self, layout)?)?);
                let (registers, next) = (braced(0..fragment.count), fragment.count);
                let text = format!(
                    "wmma.load.{matrix}.sync.aligned.{layout}.{shape}.{element} {registers}, [${next}], ${};",
                    next + 1
                );
                self.matrix_instruction(&text, Some((target, fragment)), &[source, stride], ",~{memory}");
            }
            (&["st", "c", element], &[target, source, stride, layout]) => {
                let element = if element == "i32" { "s32" } else { element };
                let (fragment, layout) = (Fragment::new(sizes, "d", element)?, LAYOUTS.get(number(self, layout)?)?);
                let text = format!(
                    "wmma.store.d.sync.aligned.{layout}.{shape}.{element} [$0], {}, $1;",
                    braced(2..2 + fragment.count)
                );
                let inputs = [vec![target, stride], self.load_fragment(source, &fragment)].concat();
                self.matrix_instruction(&text, None, &inputs, ",~{memory}");
            }
            (&["mma", ref bit_operation @ .., types], &[d, a, b, c, layouts, ref saturates @ ..]) => {
                let elements = match operand {
                    "f16" => [types.get(..3)?, operand, operand, types.get(3..)?],
                    "s8" => [accumulator, types, types, accumulator],
                    _ => [accumulator, operand, operand, accumulator],
                };
                let fragments = ["d", "a", "b", "c"]
                    .into_iter()
                    .zip(elements)
                    .map(|(matrix, element)| Fragment::new(sizes, matrix, element));
                let mut fragments = fragments.collect::<Option<Vec<_>>>()?;
                let layouts = number(self, layouts)?;
                let layouts = [*LAYOUTS.get(layouts / 2)?, LAYOUTS[layouts % 2]].join(".");
                let types = if operand == "f16" { [elements[0], elements[3]].join(".") } else { elements.join(".") };
                let saturation =
                    if saturates.iter().any(|&flag| number(self, flag) != Some(0)) { ".satfinite" } else { "" };
                let bit_operation = String::from_iter(bit_operation.iter().map(|word| format!(".{word}")));

                let (mut lists, mut next, mut inputs) = (Vec::new(), 0, Vec::new());
                for fragment in &fragments {
                    lists.push(braced(next..next + fragment.count));
                    next += fragment.count;
                }
                for (source, fragment) in [a, b, c].into_iter().zip(&fragments[1..]) {
                    inputs.extend(self.load_fragment(source, fragment));
                }
                let text = format!(
                    "wmma.mma{bit_operation}.sync.aligned.{layouts}.{shape}.{types}{saturation} {};",
                    lists.join(", ")
                );
                self.matrix_instruction(&text, Some((d, fragments.swap_remove(0))), &inputs, "");
            }
            _ => return None,
        }
        self.require_architecture(name, oldest);
        Some(self.nothing())
    }

    fn load_fragment(&mut self, source: Value, fragment: &Fragment) -> Vec<Value> {
        let size = fragment.ty.size() as i64;
        (0..fragment.count).map(|index| self.load_at(fragment.ty.clone(), source, i64::from(index) * size)).collect()
    }

    fn matrix_instruction(&mut self, text: &str, output: Option<(Value, Fragment)>, inputs: &[Value], clobbers: &str) {
        let types =
            output.as_ref().map_or(Vec::new(), |(_, fragment)| vec![fragment.ty.clone(); fragment.count as usize]);
        let results = self.instruction_with_results(text, &types, inputs, clobbers);
        let Some((target, fragment)) = output else { return };
        for (index, value) in (0..).zip(results) {
            let register = self.b.offset(target, index * fragment.ty.size() as i64);
            self.b.store(register, value);
        }
    }
}
