//! Rules that only refuse a declaration, and change the meaning of no valid one. System headers are trusted with them.

use cumbia_source::Diagnostic;

use crate::display::name_text;
use crate::prelude::*;
use crate::type_expr::declared_identifier;

impl Checker {
    /// What one declaration of a function shows by itself.
    pub(super) fn validate_function(&mut self, function: &Function, syntax: &Syntax) -> Checked<()> {
        let (loc, signature) = (function.loc, self[function.signature].clone());
        if function.is(FunctionFlags::SYSTEM) || self.is_quiet() {
            return Ok(());
        }
        let has_this = function.is(FunctionFlags::HAS_THIS);
        let is_structor = matches!(function.name, DeclName::Constructor | DeclName::Destructor);
        let is_qualified = !signature.cv.is_empty() || signature.ref_qualifier != RefQualifier::None;
        let faults = [
            (
                is_qualified && (!has_this || is_structor),
                "only a non-static member function can be `const`, `volatile`, `&` or `&&`",
            ),
            (
                function.is(FunctionFlags::VIRTUAL) && (!has_this || function.name == DeclName::Constructor),
                "only a non-static member function can be virtual",
            ),
            (function.is(FunctionFlags::VIRTUAL) && syntax.header.is_some(), "a template cannot be virtual"),
            (
                matches!(function.name, DeclName::Destructor | DeclName::Conversion) && !signature.params.is_empty(),
                "this function cannot have parameters",
            ),
        ];
        if let Some((_, fault)) = faults.into_iter().find(|fault| fault.0) {
            bail!(self, loc, "invalid-member", "{fault}");
        }
        let params = syntax.function().map_or(&[][..], |declarator| &declarator.params);
        let mut names = rustc_hash::FxHashSet::default();
        if let Some(name) = params
            .iter()
            .filter_map(|param| declared_identifier(&param.ty.declarator))
            .find(|&name| !names.insert(name))
        {
            bail!(self, loc, "redefinition", "two parameters are named `{name}`");
        }
        match function.name {
            DeclName::Operator(operator) => self.validate_operator(operator, has_this, &signature.params, loc),
            _ => Ok(()),
        }
    }

    fn validate_operator(&mut self, operator: Operator, has_this: bool, params: &[Type], loc: Loc) -> Checked<()> {
        use BinaryOp::{Add, And, Mul, Sub};
        let (operands, must_be_member) = match operator {
            Operator::New | Operator::NewArray | Operator::Delete | Operator::DeleteArray => return Ok(()),
            Operator::Call => (1..=usize::MAX, true),
            Operator::Assign | Operator::Subscript => (2..=2, true),
            Operator::Arrow => (1..=1, true),
            Operator::Not | Operator::Complement | Operator::CoAwait => (1..=1, false),
            Operator::Increment | Operator::Decrement | Operator::Binary(Add | Sub | Mul | And) => (1..=2, false),
            Operator::Binary(_) | Operator::CompoundAssign(_) => (2..=2, false),
        };
        let has_pack = params.iter().any(|&param| matches!(self[param], TypeKind::Expansion(_)));
        let is_users = |&param: &Type| self.is_class_or_enum(self.non_reference(param)) || self.is_dependent(param);
        let fault = match () {
            () if must_be_member && !has_this => "must be a non-static member",
            () if !has_pack && !operands.contains(&(params.len() + usize::from(has_this))) => {
                "cannot have this number of parameters"
            }
            () if !has_this && !params.iter().any(is_users) => "needs a parameter of class or enumeration type",
            () => return Ok(()),
        };
        bail!(self, loc, "invalid-operator", "`operator{}` {fault}", operator.spelling())
    }

    /// A function's first declaration must give every parameter after a defaulted one a default too.
    pub(super) fn validate_defaults(&mut self, syntax: &Syntax) {
        let params = syntax.function().map_or(&[][..], |declarator| &declarator.params);
        let mut later = params.iter().skip_while(|param| param.default.is_none());
        if let Some(param) = later
            .find(|param| param.default.is_none() && param.pack.is_none())
            .filter(|_| !self.is_system(syntax.loc()))
        {
            error!(
                self,
                param.ty.specs.loc,
                "default-argument",
                "this parameter follows one with a default, so it needs one too"
            );
        }
    }

    pub(super) fn validate_redeclaration(&mut self, function: FunctionId, new: &Syntax) -> Checked<()> {
        let spec = |syntax: &Syntax| match syntax.function()?.noexcept {
            ast::NoexceptSpec::None => Some(false),
            ast::NoexceptSpec::Always => Some(true),
            ast::NoexceptSpec::When(_) => None,
        };
        let is_implied = matches!(
            self[function].name,
            DeclName::Destructor | DeclName::Operator(Operator::Delete | Operator::DeleteArray)
        );
        let specs = self[function].state.declarations.first().and_then(spec).zip(spec(new));
        if specs.is_some_and(|(old, new)| old != new)
            && !is_implied
            && self[function].instance.is_none()
            && !self[function].is(FunctionFlags::SYSTEM)
            && !self.is_system(new.loc())
        {
            let message =
                format!("`{}` was declared with another exception specification", self.function_name(function));
            return Err(self.emit(
                Diagnostic::error("redefinition", message, new.loc()).label(self[function].loc, "declared here"),
            ));
        }
        Ok(())
    }

    pub(crate) fn validate_override(&mut self, function: FunctionId, base: FunctionId) {
        let [result, wanted] = [function, base].map(|function| self.signature(function).result);
        if self[function].is(FunctionFlags::SYSTEM) {
            return;
        }
        let is_covariant = match (self[result], self[wanted]) {
            (TypeKind::Pointer(own), TypeKind::Pointer(other))
            | (TypeKind::LvalueRef(own), TypeKind::LvalueRef(other))
            | (TypeKind::RvalueRef(own), TypeKind::RvalueRef(other)) => {
                self.as_class(own).is_some() && other.cv().contains(own.cv()) && self.is_same_or_derived(own, other)
            }
            _ => false,
        };
        let declares_nothing = self[function]
            .state
            .declarations
            .first()
            .and_then(Syntax::function)
            .is_some_and(|own| matches!(own.noexcept, ast::NoexceptSpec::None));
        let may_throw = declares_nothing
            && self[function].name != DeclName::Destructor
            && !self[function].is(FunctionFlags::DEFAULTED | FunctionFlags::DELETED);
        let fault = match () {
            () if result != wanted && !is_covariant => format!("returns `{}`", self.type_name(wanted)),
            () if may_throw && self.is_noexcept(base) => "is `noexcept`".to_owned(),
            () => return,
        };
        let message =
            format!("`{}` cannot override `{}`, which {fault}", self.function_name(function), self.function_name(base));
        self.emit(Diagnostic::error("override", message, self[function].loc).label(self[base].loc, "declared here"));
    }

    pub(crate) fn validate_field(&mut self, field: FieldId) -> Checked<()> {
        let Field { ty, class, is_mutable, loc, .. } = self[field];
        if self.is_reference(ty) && self[class].key == ClassKey::Union {
            bail!(self, loc, "invalid-member", "a union cannot hold a reference");
        }
        if is_mutable && (ty.is_const() || self.is_reference(ty)) {
            bail!(self, loc, "invalid-member", "a `const` or reference member cannot be `mutable`");
        }
        self.as_class(self.innermost_element(ty)).map_or(Ok(()), |inner| self.reject_abstract(inner, loc))
    }

    /// What shows once all the members of a class that is not a template have been declared.
    pub(super) fn validate_class(&mut self, class: ClassId, members: &[Entity]) {
        let mut earlier: rustc_hash::FxHashMap<DeclName, SmallVec<[FunctionId; 2]>> = Default::default();
        for &member in members {
            let Some(function) =
                self.function_or_pattern(member).filter(|&function| self[function].class() == Some(class))
            else {
                continue;
            };
            let Function { name, loc, .. } = self[function];
            let is_plain = |function: FunctionId| {
                self[function]
                    .state
                    .declarations
                    .first()
                    .is_some_and(|syntax| syntax.header.is_none() && syntax.init_declarator().requires.is_none())
            };
            let is_twin =
                |&other: &FunctionId| is_plain(function) && is_plain(other) && self.overrides(function, other);
            let is_data = |binding: &Binding| {
                matches!(binding.entity, Entity::Field(_) | Entity::Variable(_) | Entity::Typedef(_))
            };
            let others = earlier.entry(name).or_default();
            let (twin, target) = (others.iter().copied().find(is_twin), self.declared_target(function));
            let is_same_side = |other| name == DeclName::Destructor || self.declared_target(other) == target;
            if others.iter().any(|other| is_twin(other) && is_same_side(*other))
                || self[class].state.members.get(&name).is_some_and(|named| named.iter().any(is_data))
            {
                error!(self, loc, "redefinition", "`{}` is already a member", name_text(name));
            } else if self[function].is(FunctionFlags::PURE | FunctionFlags::FINAL)
                && !self[function].is(FunctionFlags::VIRTUAL)
            {
                error!(self, loc, "invalid-member", "only a virtual function can be pure or `final`");
            } else if let Some(twin) = twin {
                self.check_side_overload(twin, target, loc);
            }
            others.push(function);
        }
    }
}
