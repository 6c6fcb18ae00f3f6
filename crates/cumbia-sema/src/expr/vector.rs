//! GNU's and OpenCL's vector types.
//!
//! A vector is an instance of a built-in class template, with one array member. So it is copied, initialized and laid
//! out as any aggregate is. Its operators are expanded here lane by lane, and LLVM puts the lanes together again.

use super::saved::Saved;
use crate::init::InitKind;
use crate::prelude::*;

const MAX_LANES: u64 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vector {
    pub element: Type,
    pub lanes: u64,
    /// It has OpenCL's swizzles and conversions.
    pub is_extended: bool,
}

impl Checker {
    pub fn as_vector(&self, ty: Type) -> Option<Vector> {
        let instance = self[self.as_class(ty)?].instance.filter(|instance| instance.template == Self::VECTOR)?;
        let [Arg::Type(element), Arg::Value(lanes), Arg::Value(is_extended)] = self[instance.args][..] else {
            return None;
        };
        let Value::Int(lanes) = self[lanes].value else { return None };
        Some(Vector { element, lanes: lanes as u64, is_extended: self[is_extended].value == Value::Int(1) })
    }

    pub(crate) fn vector_type(&mut self, vector: Vector, loc: Loc) -> Checked<Type> {
        let Vector { element, lanes, is_extended } = vector;
        if !element.is_arithmetic() || !(1..=MAX_LANES).contains(&lanes) || !(is_extended || lanes.is_power_of_two()) {
            bail!(self, loc, "invalid-type", "there is no vector of {lanes} `{}`", self.type_name(element));
        }
        let lanes = self.constant_arg(Type::SIZE, Value::Int(lanes.into()));
        let is_extended = self.constant_arg(Type::BOOL, Value::Int(is_extended.into()));
        let args = self.intern_args(&[Arg::Type(element.unqualified()), lanes, is_extended]);
        let ty = self.specialization_type(Self::VECTOR, args, loc)?;
        self.require_complete(ty, loc).map(|()| ty.with_cv(element.cv()))
    }

    /// Gives a vector's class its member. Three lanes take the room of four.
    pub(crate) fn complete_vector(&mut self, class: ClassId, vector: Vector) {
        let (array, loc) = (self.array_of(vector.element, Some(vector.lanes)), self[class].loc);
        self.push_field(class, Some(Symbol::intern("__lanes")), array, loc);
        self[class].attrs.align = Some(self.size_of(array).next_power_of_two() as u32);
        self[class].state.progress = Lazy::Done(());
    }

    /// `vector[index]`, which has the vector's category.
    pub(super) fn vector_lane(&mut self, vector: Expr, index: Expr, loc: Loc) -> Checked<Expr> {
        let class = self.as_class(vector.ty).ok_or(Failed)?;
        let lanes = self.field_of(vector.materialized(), self[class].fields[0], loc);
        self.subscript(lanes, index, loc)
    }

    /// A scalar operand stands for itself in every lane.
    fn lane(&mut self, operand: &Expr, index: u64) -> Checked<Expr> {
        match self.as_vector(operand.ty) {
            Some(_) => self.vector_lane(operand.clone(), Expr::int(index.into(), Type::LONG, operand.loc), operand.loc),
            None => Ok(operand.clone()),
        }
    }

    fn vector_of(
        &mut self,
        ty: Type,
        loc: Loc,
        mut lane: impl FnMut(&mut Self, u64) -> Checked<Expr>,
    ) -> Checked<Expr> {
        let Vector { element, lanes, .. } = self.as_vector(ty).ok_or(Failed)?;
        let elements = (0..lanes).map(|index| lane(self, index).and_then(|value| self.convert(value, element)));
        let kind = ExprKind::Array { elements: elements.collect::<Checked<_>>()?, filler: None };
        let array = Expr::prvalue(kind, self.array_of(element, Some(lanes)), loc);
        Ok(Expr::prvalue(ExprKind::Record(vec![array]), ty.unqualified(), loc))
    }

    /// The vector of signed integers of the same width, in which a comparison sets every bit of a lane or none.
    fn mask_type(&mut self, vector: Vector, loc: Loc) -> Checked<Type> {
        let element = match self.bit_width(vector.element) {
            8 => {
                if vector.is_extended {
                    Builtin::Char
                } else {
                    Builtin::SignedChar
                }
            }
            16 => Builtin::Short,
            32 => Builtin::Int,
            _ => Builtin::Long,
        };
        self.vector_type(Vector { element: Type::builtin(element), ..vector }, loc)
    }

    pub(super) fn vector_unary(&mut self, op: UnaryOp, operand: Expr, loc: Loc) -> Checked<Expr> {
        use UnaryOp::*;
        let (mut saved, ty, one) = (Saved::default(), operand.ty, Expr::int(1, Type::INT, loc));
        let step = if matches!(op, PreIncrement | PostIncrement) { BinaryOp::Add } else { BinaryOp::Sub };
        let value = match op {
            Not => return self.vector_binary(BinaryOp::Eq, operand, Expr::int(0, Type::INT, loc), loc),
            PreIncrement | PreDecrement => return self.expanded_update(step, operand, one, loc),
            PostIncrement | PostDecrement => {
                let target = self.save(&mut saved, operand)?;
                let old = self.convert(target.clone(), ty.unqualified())?;
                let old = self.save(&mut saved, old)?;
                let update = self.expanded_update(step, target, one, loc)?;
                let old = self.convert(old, ty.unqualified())?;
                self.after(update, old)?
            }
            _ => {
                let operand = self.save(&mut saved, operand)?;
                self.vector_of(ty, loc, |checker, index| {
                    checker.lane(&operand, index).and_then(|lane| checker.unary(op, lane, loc))
                })?
            }
        };
        Ok(saved.finish(value))
    }

    pub(super) fn vector_binary(&mut self, op: BinaryOp, left: Expr, right: Expr, loc: Loc) -> Checked<Expr> {
        use BinaryOp::*;
        let ty = if self.as_vector(left.ty).is_some() { left.ty } else { right.ty };
        let vector = self.as_vector(ty).ok_or(Failed)?;
        let fits = |operand: &Expr| match self.as_vector(operand.ty) {
            Some(own) => {
                own.lanes == vector.lanes
                    && own.element.is_floating() == vector.element.is_floating()
                    && self.bit_width(own.element) == self.bit_width(vector.element)
            }
            None => self.is_integer_like(operand.ty) || (operand.ty.is_floating() && vector.element.is_floating()),
        };
        if !fits(&left) || !fits(&right) {
            return Err(self.invalid_operands(op.spelling(), &[left, right], loc));
        }
        let mut saved = Saved::default();
        let operands = [self.save(&mut saved, left)?, self.save(&mut saved, right)?];
        let is_test = matches!(op, Eq | Ne | Lt | Gt | Le | Ge | LogicalAnd | LogicalOr);
        let result = if is_test { self.mask_type(vector, loc)? } else { ty };
        let value = self.vector_of(result, loc, |checker, index| {
            let [left, right] = operands
                .each_ref()
                .map(|operand| checker.lane(operand, index).and_then(|lane| checker.convert(lane, vector.element)));
            let mut right = right?;
            // OpenCL takes a shift's count modulo the width.
            if matches!(op, Shl | Shr) && vector.is_extended {
                right = checker.binary(
                    And,
                    right,
                    Expr::int((checker.bit_width(vector.element) - 1).into(), Type::INT, loc),
                    loc,
                )?;
            }
            let lane = checker.binary(op, left?, right, loc)?;
            if is_test { checker.unary(UnaryOp::Minus, lane, loc) } else { Ok(lane) }
        })?;
        Ok(saved.finish(value))
    }

    /// `mask ? then : otherwise`, lane by lane. OpenCL looks only at each lane's top bit.
    pub(super) fn vector_select(&mut self, mask: Expr, then: Expr, otherwise: Expr, loc: Loc) -> Checked<Expr> {
        let vector = self.as_vector(mask.ty).ok_or(Failed)?;
        let ty = match [then.ty, otherwise.ty].into_iter().find(|&ty| self.as_vector(ty).is_some()) {
            Some(ty) => ty,
            None => {
                let element = self.common_arithmetic_type(then.ty, otherwise.ty);
                self.vector_type(Vector { element, ..vector }, loc)?
            }
        };
        let has_lanes = |operand: &Expr| self.as_vector(operand.ty).is_none_or(|own| own.lanes == vector.lanes);
        if !vector.element.is_integral() || !has_lanes(&then) || !has_lanes(&otherwise) {
            return Err(self.invalid_operands("?:", &[mask, then, otherwise], loc));
        }
        let mut saved = Saved::default();
        let operands = [self.save(&mut saved, mask)?, self.save(&mut saved, then)?, self.save(&mut saved, otherwise)?];
        let top_bit =
            Expr::int(if vector.is_extended { self.bit_width(vector.element) - 1 } else { 0 }.into(), Type::INT, loc);
        let value = self.vector_of(ty, loc, |checker, index| {
            let [mask, then, otherwise] = operands.each_ref().map(|operand| checker.lane(operand, index));
            let test = checker.binary(BinaryOp::Shr, mask?, top_bit.clone(), loc)?;
            checker.conditional(test, then?, otherwise?, loc)
        })?;
        Ok(saved.finish(value))
    }

    /// Whether a scalar converts to the vector by filling every lane.
    pub(crate) fn splats(&self, value: &Expr, ty: Type) -> bool {
        self.as_vector(ty).is_some_and(|vector| vector.is_extended) && self.is_arithmetic_like(value.ty)
    }

    /// An OpenCL vector from scalars and shorter vectors in a row, or from one scalar.
    pub(crate) fn vector_literal(&mut self, ty: Type, parts: Vec<Expr>, loc: Loc) -> Checked<Expr> {
        let (mut saved, mut lanes, count) =
            (Saved::default(), Vec::new(), self.as_vector(ty).ok_or(Failed)?.lanes as usize);
        let is_splat = matches!(&parts[..], [only] if self.splats(only, ty));
        for part in parts {
            let Some(width) = self.as_vector(part.ty).map(|vector| vector.lanes).or(is_splat.then_some(count as u64))
            else {
                lanes.push(part);
                continue;
            };
            let part = if super::is_constant_tree(&part) { part } else { self.save(&mut saved, part)? };
            for index in 0..width {
                lanes.push(self.lane(&part, index)?);
            }
        }
        if lanes.len() != count {
            bail!(self, loc, "initializer", "`{}` has {count} lanes, not {}", self.type_name(ty), lanes.len());
        }
        let mut lanes = lanes.into_iter();
        self.vector_of(ty, loc, |_, _| lanes.next().ok_or(Failed)).map(|value| saved.finish(value))
    }

    /// `(type)operand`, where the operand of an OpenCL vector may be a list in parentheses.
    pub(super) fn vector_cast(&mut self, ty: Type, written: &ast::Expr, loc: Loc) -> Checked<Expr> {
        let mut parts = Vec::new();
        let mut rest = if let ast::ExprKind::Paren(inner) = &written.kind { inner } else { written };
        while let ast::ExprKind::Binary(BinaryOp::Comma, left, right) = &rest.kind {
            parts.push(right.clone());
            rest = left;
        }
        parts.reverse();
        let first = self.expr(rest)?;
        match first.as_list() {
            Some(_) => self.initialize_from(ty, InitKind::Braces, first),
            None if parts.is_empty() => self.cast(ast::CastKind::CStyle, ty, first, loc),
            None => {
                let parts = [first].into_iter().chain(self.expr_list(&parts)?).collect();
                self.vector_literal(ty, parts, loc)
            }
        }
    }

    /// The lanes that `.xy`, `.s01`, `.hi` and the like name.
    fn swizzle(&mut self, vector: Vector, name: &ast::Name) -> Checked<Vec<u64>> {
        let (text, padded) = (name.as_identifier().unwrap_or_default().as_str(), vector.lanes.next_multiple_of(2));
        let spelled = |letters: &str, alphabet: &str| {
            letters
                .chars()
                .map(|letter| {
                    Some(alphabet.find(letter.to_ascii_lowercase())? as u64).filter(|&lane| lane < vector.lanes)
                })
                .collect::<Option<Vec<_>>>()
        };
        let lanes = match text {
            "lo" => Some((0..padded / 2).collect()),
            // The fourth lane of three is undefined.
            "hi" => Some((padded / 2..padded).map(|lane| lane.min(vector.lanes - 1)).collect()),
            "even" => Some((0..padded).step_by(2).collect()),
            "odd" => Some((1..padded).step_by(2).map(|lane| lane.min(vector.lanes - 1)).collect()),
            _ if let Some(digits) = text.strip_prefix(['s', 'S']) => spelled(digits, "0123456789abcdef"),
            _ => spelled(text, "xyzw").or_else(|| spelled(text, "rgba")),
        };
        lanes.filter(|lanes| !lanes.is_empty()).ok_or_else(|| {
            error!(self, name.last.loc, "no-member", "a vector of {} has no lanes `{text}`", vector.lanes)
        })
    }

    pub(super) fn vector_member(&mut self, object: Expr, vector: Vector, name: &ast::Name) -> Checked<Expr> {
        let (lanes, loc) = (self.swizzle(vector, name)?, name.last.loc);
        if let [only] = lanes[..] {
            return self.lane(&object, only);
        }
        let mut saved = Saved::default();
        let object = self.save(&mut saved, object)?;
        let ty = self.vector_type(Vector { lanes: lanes.len() as u64, ..vector }, loc)?;
        self.vector_of(ty, loc, |checker, index| checker.lane(&object, lanes[index as usize]))
            .map(|value| saved.finish(value))
    }

    /// The vector that an assignment's left side selects from, and which lanes if that side is a swizzle.
    pub(super) fn swizzled_target(&mut self, written: &ast::Expr) -> Checked<(Expr, Option<Vec<u64>>)> {
        let ast::ExprKind::Member { object, is_arrow, name } = &written.kind else {
            return Ok((self.expr(written)?, None));
        };
        let (object, outer) =
            if *is_arrow { (self.member_object(object, true)?, None) } else { self.swizzled_target(object)? };
        let Some(vector) = self.as_vector(object.ty).filter(|vector| vector.is_extended) else {
            let object = self.resolved(object)?;
            return Ok((self.member_expr(object, name)?, None));
        };
        let lanes = self.swizzle(
            Vector { lanes: outer.as_ref().map_or(vector.lanes, |outer| outer.len() as u64), ..vector },
            name,
        )?;
        let lanes: Vec<_> =
            lanes.into_iter().map(|lane| outer.as_ref().map_or(lane, |outer| outer[lane as usize])).collect();
        Ok(if let [only] = lanes[..] { (self.lane(&object, only)?, None) } else { (object, Some(lanes)) })
    }

    pub(super) fn assign_lanes(
        &mut self,
        op: Option<BinaryOp>,
        target: Expr,
        lanes: &[u64],
        mut value: Expr,
        loc: Loc,
    ) -> Checked<Expr> {
        let vector = self.as_vector(target.ty).ok_or(Failed)?;
        let ty = self.vector_type(Vector { lanes: lanes.len() as u64, ..vector }, loc)?;
        let mut saved = Saved::default();
        let target = self.save(&mut saved, target)?;
        if let Some(op) = op {
            let old = self.vector_of(ty, loc, |checker, index| checker.lane(&target, lanes[index as usize]))?;
            value = self.vector_binary(op, old, value, loc)?;
        }
        let value = self.convert(value, ty)?;
        let value = self.save(&mut saved, value)?;
        for (&lane, index) in lanes.iter().zip(0..) {
            let (lane, part) = (self.lane(&target, lane)?, self.lane(&value, index)?);
            saved.0.push(Stmt { kind: StmtKind::Expr(self.assignment(None, lane, part, loc)?), loc });
        }
        self.convert(value, ty).map(|value| saved.finish(value))
    }
}
