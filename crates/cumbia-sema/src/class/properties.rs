//! Derivation, and the properties of complete classes that the language and the ABI ask about.

use super::Special;
use crate::prelude::*;

impl Checker {
    /// Whether `base` is a proper base of `derived`.
    pub(crate) fn is_base_of(&self, base: ClassId, derived: ClassId) -> bool {
        self[derived].bases.iter().any(|direct| direct.class == base || self.is_base_of(base, direct.class))
    }

    /// As `is_base_of`, completing `derived` if it can be.
    pub(crate) fn derives_from(&mut self, derived: Type, base: Type) -> bool {
        let (Some(derived), Some(base)) = (self.as_class(derived), self.as_class(base)) else { return false };
        if derived == base {
            return false;
        }
        let _ = self.complete_class(derived, self[derived].loc);
        self.is_base_of(base, derived)
    }

    pub fn base_path(&self, derived: ClassId, base: ClassId) -> Option<Arc<[BaseStep]>> {
        self.base_paths(derived, base).into_iter().next().map(Arc::from)
    }

    pub(crate) fn base_paths(&self, derived: ClassId, base: ClassId) -> Vec<Vec<BaseStep>> {
        if derived == base {
            return vec![Vec::new()];
        }
        let mut paths = Vec::new();
        for (direct, index) in self[derived].bases.iter().zip(0..) {
            for mut path in self.base_paths(direct.class, base) {
                path.insert(0, (derived, index));
                paths.push(path);
            }
        }
        paths
    }

    pub(crate) fn base_at(&self, (class, index): BaseStep) -> Base {
        self[class].bases[index as usize]
    }

    /// The path to the one `base` subobject of `derived`, which must be accessible unless `ignores_access`.
    pub(crate) fn unique_base_path(
        &mut self,
        derived: ClassId,
        base: ClassId,
        ignores_access: bool,
        loc: Loc,
    ) -> Checked<Arc<[BaseStep]>> {
        let paths = self.base_paths(derived, base);
        let names = |checker: &Self| [base, derived].map(|class| checker.type_name(checker.class_type(class)));
        // Two paths lead to the same subobject if they agree from their last virtual step on.
        let identity = |path: &'_ [BaseStep]| match path.iter().rposition(|&step| self.base_at(step).is_virtual) {
            Some(last) => (Some(self.base_at(path[last]).class), path[last + 1..].to_vec()),
            None => (None, path.to_vec()),
        };
        if paths.len() != 1
            && paths.first().is_none_or(|first| paths.iter().any(|path| identity(path) != identity(first)))
        {
            bail!(self, loc, "invalid-base", "`{}` is not a unique base of `{}`", names(self)[0], names(self)[1]);
        }
        let is_open = |path: &&Vec<BaseStep>| {
            ignores_access || path.iter().all(|&step| self.has_access(step.0, self.base_at(step).access, Some(derived)))
        };
        match paths.iter().find(is_open) {
            Some(path) => Ok(path[..].into()),
            None => bail!(self, loc, "access", "`{}` is an inaccessible base of `{}`", names(self)[0], names(self)[1]),
        }
    }

    /// A glvalue of a class as one of `base`, for reaching a member whose own access has been checked.
    pub(crate) fn base_object(&mut self, object: Expr, base: ClassId) -> Checked<Expr> {
        let derived = self.as_class(object.ty).ok_or(Failed)?;
        if derived == base {
            return Ok(object);
        }
        let path = self.unique_base_path(derived, base, true, object.loc)?;
        let (ty, category) = (self.class_type(base).with_cv(object.ty.cv()), object.category);
        Ok(object.converted_as(Conversion::ToBase(path), ty, category))
    }

    /// The bases that a constructor initializes, in its order: all virtual ones, then the other direct ones.
    pub(crate) fn bases_in_order(&mut self, class: ClassId) -> Vec<(Subobject, ClassId)> {
        let mut virtual_bases = Vec::new();
        // An abstract class is never the complete object.
        if self[class].flags.contains(ClassFlags::HAS_VIRTUAL_BASES) && !self.is_abstract(class) {
            self.collect_virtual_bases(class, &mut virtual_bases);
        }
        let direct = self[class].bases.iter().zip(0..).filter(|(base, _)| !base.is_virtual);
        let virtual_bases = virtual_bases.into_iter().map(|base| (Subobject::VirtualBase(base), base));
        virtual_bases.chain(direct.map(|(base, index)| (Subobject::Base(index), base.class))).collect()
    }

    fn collect_virtual_bases(&self, class: ClassId, found: &mut Vec<ClassId>) {
        for base in &self[class].bases {
            self.collect_virtual_bases(base.class, found);
            if base.is_virtual && !found.contains(&base.class) {
                found.push(base.class);
            }
        }
    }

    /// `base` as a direct or virtual base of `class`.
    pub(crate) fn base_subobject(&self, class: ClassId, base: ClassId) -> Option<Subobject> {
        if let Some(index) = self[class].bases.iter().position(|direct| direct.class == base && !direct.is_virtual) {
            return Some(Subobject::Base(index as u32));
        }
        let mut virtual_bases = Vec::new();
        self.collect_virtual_bases(class, &mut virtual_bases);
        virtual_bases.contains(&base).then_some(Subobject::VirtualBase(base))
    }

    pub(crate) fn is_dynamic(&self, class: ClassId) -> bool {
        self[class].flags.intersects(ClassFlags::POLYMORPHIC | ClassFlags::HAS_VIRTUAL_BASES)
    }

    pub fn is_empty_class(&mut self, class: ClassId) -> bool {
        let takes_no_space = |checker: &mut Self, field: FieldId| {
            let overlaps = checker[field].attrs.has(AttrFlags::NO_UNIQUE_ADDRESS);
            checker[field].bit_width == Some(0)
                || checker.as_class(checker[field].ty).is_some_and(|inner| overlaps && checker.is_empty_class(inner))
        };
        !self.is_dynamic(class)
            && (0..self[class].fields.len()).all(|index| takes_no_space(self, self[class].fields[index]))
            && (0..self[class].bases.len()).all(|index| self.is_empty_class(self[class].bases[index].class))
    }

    /// The constructors that the program declares.
    fn written_constructors(&mut self, class: ClassId) -> Vec<Option<FunctionId>> {
        let bindings = self[class].state.members.get(&DeclName::Constructor).cloned().unwrap_or_default();
        let written = bindings.iter().filter(|binding| matches!(binding.entity, Entity::Pending(_)));
        written.map(|binding| self.plain_function(binding.entity)).collect()
    }

    pub(crate) fn is_aggregate(&mut self, class: ClassId) -> bool {
        let entry = &self[class];
        let is_open = !self.is_dynamic(class)
            && entry.state.closure.is_none()
            && entry.state.inherits_constructors.is_empty()
            && entry.fields.iter().all(|&field| self[field].access == Access::Public)
            && entry.bases.iter().all(|base| base.access == Access::Public && self.standard() >= Standard::Cxx17);
        is_open
            && self.written_constructors(class).into_iter().all(|constructor| {
                self.standard() < Standard::Cxx20
                    && constructor.is_some_and(|constructor| {
                        self[constructor].is(FunctionFlags::DEFAULTED | FunctionFlags::DELETED)
                            && !self[constructor].is(FunctionFlags::EXPLICIT)
                    })
            })
    }

    /// Whether the class's copy and move members of this name are all trivial or deleted, and whether any is usable.
    fn copies_trivially(&mut self, class: ClassId, name: DeclName) -> (bool, bool) {
        let mut members = self.special_members(class, name);
        members.retain(|&mut (kind, function)| {
            kind != Special::DefaultConstructor && !self[function].is(FunctionFlags::DELETED)
        });
        (members.iter().all(|&(_, function)| self[function].is(FunctionFlags::TRIVIAL)), !members.is_empty())
    }

    /// Whether objects of the class may be passed in registers.
    pub fn is_trivial_for_calls(&mut self, class: ClassId) -> bool {
        self.destructor(class).is_none() && self.copies_trivially(class, DeclName::Constructor) == (true, true)
    }

    pub(crate) fn is_trivially_copyable(&mut self, class: ClassId) -> bool {
        self.destructor(class).is_none_or(|destructor| self[destructor].is(FunctionFlags::DELETED))
            && self.copies_trivially(class, DeclName::Constructor).0
            && self.copies_trivially(class, DeclName::Operator(Operator::Assign)).0
    }

    pub(crate) fn has_trivial_default_constructor(&mut self, class: ClassId) -> bool {
        let mut constructors = self.special_members(class, DeclName::Constructor);
        constructors.retain(|entry| entry.0 == Special::DefaultConstructor);
        !constructors.is_empty()
            && constructors
                .iter()
                .all(|&(_, constructor)| self[constructor].is(FunctionFlags::TRIVIAL | FunctionFlags::DELETED))
    }

    /// Whether it is a POD by C++03's rules, so that nothing is placed in its tail padding.
    pub fn is_pod_for_layout(&mut self, class: ClassId) -> bool {
        let is_provided = |checker: &Self, function: FunctionId| {
            !checker[function].is(FunctionFlags::DEFAULTED | FunctionFlags::DELETED)
        };
        let has_plain_fields = self[class].fields.clone().into_iter().all(|field| {
            let Field { ty, access, .. } = self[field];
            access == Access::Public
                && self[field].state.default.is_none()
                && !self[field].attrs.has(AttrFlags::NO_UNIQUE_ADDRESS)
                && !self.is_reference(ty)
                && self.as_class(self.innermost_element(ty)).is_none_or(|inner| self.is_pod_for_layout(inner))
        });
        has_plain_fields
            && self[class].bases.is_empty()
            && self.is_aggregate(class)
            && self.declared_destructor(class).is_none_or(|destructor| !is_provided(self, destructor))
            && self
                .special_members(class, DeclName::Operator(Operator::Assign))
                .into_iter()
                .all(|(kind, function)| kind != Special::CopyAssignment || !is_provided(self, function))
    }

    pub(crate) fn is_standard_layout(&self, class: ClassId) -> bool {
        let entry = &self[class];
        let has_fields = |class: ClassId| self.any_class_in_hierarchy(class, &|class| !self[class].fields.is_empty());
        let levels_with_fields =
            entry.bases.iter().filter(|base| has_fields(base.class)).count() + usize::from(!entry.fields.is_empty());
        let first_class = entry.fields.first().and_then(|&field| self.as_class(self[field].ty));
        !self.is_dynamic(class)
            && levels_with_fields <= 1
            && entry
                .fields
                .iter()
                .all(|&field| self[field].access == self[entry.fields[0]].access && !self.is_reference(self[field].ty))
            && first_class.is_none_or(|first| !self.is_base_of(first, class))
            && self.subobject_classes(class).into_iter().all(|inner| self.is_standard_layout(inner))
    }

    pub(crate) fn any_class_in_hierarchy(&self, class: ClassId, test: &impl Fn(ClassId) -> bool) -> bool {
        test(class) || self[class].bases.iter().any(|base| self.any_class_in_hierarchy(base.class, test))
    }

    /// Checks that an object of this type can exist: it is complete, not abstract, and can be destroyed.
    pub(crate) fn require_object(&mut self, ty: Type, loc: Loc) -> Checked<()> {
        self.require_complete(ty, loc)?;
        let Some(class) = self.as_class(self.innermost_element(ty)) else { return Ok(()) };
        self.reject_abstract(class, loc)?;
        self.require_destructor(class, loc)
    }

    pub(crate) fn reject_abstract(&mut self, class: ClassId, loc: Loc) -> Checked<()> {
        if self[class].flags.contains(ClassFlags::POLYMORPHIC) && self.is_abstract(class) {
            bail!(self, loc, "abstract", "`{}` is abstract", self.type_name(self.class_type(class)));
        }
        Ok(())
    }
}
