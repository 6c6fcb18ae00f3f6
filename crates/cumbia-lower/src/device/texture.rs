//! `__nv_tex_surf_handler`, which is behind every texture and surface function.
//!
//! Its arguments are a name such as `__itex2DLayeredLod`, the address of the result or of the value to write, the
//! object, the coordinates, and then whatever else the name calls for.

use cumbia_sema::Conversion;

use super::braced;
use crate::prelude::*;

/// For each geometry in a name: PTX's name for it, how many coordinates it has, and whether a layer
/// follows them. A name is listed before those that start it.
const TEXTURES: [(&str, &str, usize, bool); 9] = [
    ("1DLayered", "a1d", 1, true),
    ("2DLayered", "a2d", 2, true),
    ("CubemapLayered", "acube", 3, true),
    ("1Dfetch", "1d", 1, false),
    ("2Dgather", "2d", 2, false),
    ("1D", "1d", 1, false),
    ("2D", "2d", 2, false),
    ("3D", "3d", 3, false),
    ("Cubemap", "cube", 3, false),
];
/// A cubemap's faces are the layers of a surface.
const SURFACES: [(&str, &str, usize, bool); 7] = [
    ("1DLayered", "a1d", 1, true),
    ("2DLayered", "a2d", 2, true),
    ("CubemapLayered", "a2d", 2, true),
    ("Cubemap", "a2d", 2, true),
    ("1D", "1d", 1, false),
    ("2D", "2d", 2, false),
    ("3D", "3d", 3, false),
];
/// In the order of `cudaSurfaceBoundaryMode`.
const BOUNDARY_MODES: [&str; 3] = ["zero", "clamp", "trap"];
const COMPONENTS: [&str; 4] = ["r", "g", "b", "a"];

/// One texture or surface operation.
struct Access<'a> {
    geometry: &'static str,
    /// What follows the geometry in the name.
    variant: &'a str,
    dimensions: usize,
    /// The components of the value.
    parts: Vec<Place>,
    /// The object, then the coordinates in PTX's order.
    address: Vec<Value>,
    rest: &'a [Value],
}

impl Lowering<'_, '_> {
    pub(crate) fn texture_function(&mut self, args: &[Expr], values: &[Value]) -> Option<Value> {
        let ExprKind::Convert(Conversion::Decay, name) = &args.first()?.kind else { return None };
        let ExprKind::String(name) = &name.kind else { return None };
        let name = str::from_utf8(name).ok()?;
        let (is_texture, name) = name
            .strip_prefix("__itex")
            .map(|name| (true, name))
            .or(name.strip_prefix("__isurf").map(|name| (false, name)))?;
        let geometries = if is_texture { &TEXTURES[..] } else { &SURFACES };
        let &(word, geometry, dimensions, is_layered) = geometries.iter().find(|entry| name.starts_with(entry.0))?;
        let (&[_, pointer, object], others) = values.split_first_chunk()?;
        let (coordinates, rest) = others.split_at_checked(dimensions + usize::from(is_layered))?;
        let coordinates = [&coordinates[dimensions..], &coordinates[..dimensions]].concat();

        let ty = self.cx.checker.pointee(args[1].ty)?;
        let whole = self.place_at(pointer, ty);
        let members = self.cx.checker.as_class(ty).map_or(vec![(ty, 0)], |class| self.cx.members(class));
        if !matches!(members.len(), 1 | 2 | 4) || members.iter().any(|member| !member.0.is_arithmetic()) {
            return None;
        }
        let parts = members.into_iter().map(|(ty, offset)| self.subobject(whole, offset, ty)).collect();
        let address = [vec![object], padded(coordinates)].concat();
        let access = Access { geometry, variant: &name[word.len()..], dimensions, parts, address, rest };
        match (is_texture, word) {
            (false, _) => {
                self.for_each_choice(*rest.first()?, &BOUNDARY_MODES, |this, mode| this.access_surface(&access, mode))
            }
            (true, "2Dgather") => self
                .for_each_choice(*rest.first()?, &COMPONENTS, |this, component| this.fetch(&access, Some(component))),
            (true, _) => self.fetch(&access, None),
        }
        Some(self.nothing())
    }

    /// For an argument that is part of the instruction's name. The last choice also stands for values out of range.
    fn for_each_choice(&mut self, selector: Value, choices: &[&str], mut build: impl FnMut(&mut Self, &str)) {
        let done = self.b.new_block();
        for (index, choice) in (0..).zip(choices) {
            let number = self.b.int(self.b.type_of(selector), index);
            let is_last = index as usize + 1 == choices.len();
            let is_chosen =
                if is_last { self.b.bool(true) } else { self.b.compare(Predicate::Equal, selector, number) };
            self.when(is_chosen, |this| {
                build(this, choice);
                this.b.jump(done);
            });
        }
        self.b.enter(done);
    }

    fn fetch(&mut self, access: &Access<'_>, gathered: Option<&str>) {
        let Access { geometry, variant, ref parts, ref address, rest, .. } = *access;
        let (element, ty) = match parts[0].ty {
            ty if ty.is_floating() => ("f32", ir::Type::F32),
            ty => (if self.cx.is_signed(ty) { "s32" } else { "u32" }, ir::Type::I32),
        };
        let residency = rest.last().filter(|_| variant.ends_with("_sparse"));
        let mut types = vec![ty; 4];
        types.extend(residency.map(|_| ir::Type::I16));

        let (first, mut inputs) = (types.len() as u32, address.clone());
        let mut operands = format!("[${first}, {}]", braced(first + 1..first + address.len() as u32));
        let mut append = |values: Vec<Value>, is_vector: bool| {
            let start = first + inputs.len() as u32;
            operands += &if is_vector {
                format!(", {}", braced(start..start + values.len() as u32))
            } else {
                format!(", ${start}")
            };
            inputs.extend(values);
        };
        let operation = match (gathered, rest) {
            (Some(component), _) => format!("tld4.{component}"),
            (_, &[level, ..]) if variant.starts_with("Lod") => {
                append(vec![level], false);
                "tex.level".to_owned()
            }
            (_, &[along_x, along_y, ..]) if variant.starts_with("Grad") => {
                for gradient in [along_x, along_y] {
                    let load = |axis| self.load_at(ir::Type::F32, gradient, 4 * axis as i64);
                    append(
                        if access.dimensions == 1 {
                            vec![gradient]
                        } else {
                            padded((0..access.dimensions).map(load).collect())
                        },
                        true,
                    );
                }
                "tex.grad".to_owned()
            }
            _ => "tex".to_owned(),
        };
        let coordinate = if self.b.type_of(address[address.len() - 1]).is_float() { "f32" } else { "s32" };
        let head = format!("{operation}.{geometry}.v4.{element}.{coordinate} {}", braced(0..4));
        let text = match residency {
            Some(_) => format!("{{ .reg .pred resident; {head}|resident, {operands}; selp.u16 $4, 1, 0, resident; }}"),
            None => format!("{head}, {operands};"),
        };
        let results = self.instruction_with_results(&text, &types, &inputs, "");
        self.store_parts(parts, &results);
        if let Some(&flag) = residency {
            let value = self.b.resize(results[4], ir::Type::I8, false);
            self.b.store(flag, value);
        }
    }

    fn access_surface(&mut self, access: &Access<'_>, mode: &str) {
        let Access { geometry, ref parts, ref address, .. } = *access;
        let (count, bits) = (parts.len() as u32, self.cx.scalar_type(parts[0].ty).bits());
        let vector = if count == 1 { String::new() } else { format!(".v{count}") };
        let (form, register) = (format!("b.{geometry}{vector}.b{bits}.{mode}"), ir::Type::Int(bits.max(16)));
        let (values, place) =
            (braced(0..count), format!("[${count}, {}]", braced(count + 1..count + address.len() as u32)));
        if access.variant.starts_with("read") {
            let results = self.instruction_with_results(
                &format!("suld.{form} {values}, {place};"),
                &vec![register; parts.len()],
                address,
                "",
            );
            return self.store_parts(parts, &results);
        }
        let load = |&part: &Place| {
            let value = self.load(part);
            self.reinterpret(value, register.clone(), false)
        };
        let inputs: Vec<_> = parts.iter().map(load).chain(address.iter().copied()).collect();
        self.instruction_with_results(&format!("sust.{form} {place}, {values};"), &[], &inputs, "");
    }

    fn store_parts(&mut self, parts: &[Place], results: &[Value]) {
        for (&part, &value) in parts.iter().zip(results) {
            let value = self.reinterpret(value, self.cx.scalar_type(part.ty), false);
            self.store(part, value);
        }
    }
}

/// PTX has no vectors of three.
fn padded(mut values: Vec<Value>) -> Vec<Value> {
    values.extend(values.last().copied().filter(|_| values.len() == 3));
    values
}
