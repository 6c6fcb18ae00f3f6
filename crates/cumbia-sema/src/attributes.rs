//! Reads the attributes that change meaning. The others, hints and warnings, are passed over.

use cumbia_rules::Visibility;

use crate::prelude::*;

/// What `aligned` with no argument means on x86-64.
const LARGEST_ALIGNMENT: u32 = 16;

impl Checker {
    /// Attributes whose arguments are dependent are left out, to be read again for each specialization.
    pub(crate) fn attributes(&mut self, lists: &[&[ast::Attribute]]) -> Checked<Attrs> {
        let mut attrs = Attrs::default();
        let is_amd = self.target().gpu().is_some_and(|gpu| gpu.is_amd());
        // nvcc ignores AMD's attributes, whatever their arguments.
        let reads_amd = is_amd || self.options.rules.is_clang;
        for attribute in lists.iter().copied().flatten() {
            attrs.flags |= flag(attribute.name.as_str());
            match attribute.name.as_str() {
                "aligned" if attribute.args.is_empty() => attrs.align = attrs.align.max(Some(LARGEST_ALIGNMENT)),
                "aligned" => {
                    for align in self.integer_arguments(attribute)?.into_iter().filter(|&align| align != 0) {
                        if !align.is_power_of_two() {
                            bail!(self, attribute.loc, "alignment", "an alignment must be a power of two");
                        }
                        attrs.align = attrs.align.max(Some(align));
                    }
                }
                "launch_bounds" => attrs.launch_bounds = self.launch_bounds(attribute)?,
                "amdgpu_flat_work_group_size" if reads_amd => {
                    let most_threads = self.amdgpu_arguments(attribute, 2, 2)?.pop();
                    if is_amd {
                        attrs.launch_bounds = Vec::from_iter(most_threads);
                    }
                }
                // These are only hints, so a wrong one is reported and the declaration stands.
                "amdgpu_waves_per_eu" if reads_amd => _ = self.amdgpu_arguments(attribute, 1, 2),
                "amdgpu_num_sgpr" | "amdgpu_num_vgpr" if reads_amd => _ = self.amdgpu_arguments(attribute, 1, 1),
                "visibility" => {
                    let word = strings(attribute).next().unwrap_or_default();
                    let visibility = Visibility::parse(word.as_str());
                    attrs.visibility = Some(
                        visibility
                            .ok_or_else(|| error!(self, attribute.loc, "visibility", "unknown visibility '{word}'"))?,
                    );
                }
                "init_priority" | "constructor" | "destructor" => {
                    let priority = self.integer_arguments(attribute)?.first().map(|&priority| u16::try_from(priority));
                    attrs.priority = priority
                        .transpose()
                        .map_err(|_| error!(self, attribute.loc, "attribute", "a priority can be at most 65535"))?;
                }
                "section" => attrs.section = strings(attribute).next(),
                "abi_tag" => attrs.abi_tags.extend(strings(attribute)),
                name @ ("alias" | "ifunc" | "cluster_dims" | "block_size" | "maxnreg" | "weakref")
                    if !self.is_system(attribute.loc) && !self.options.rules.is_syntax_only =>
                {
                    return Err(self.unsupported(attribute.loc, &format!("the `{name}` attribute is")));
                }
                _ => {}
            }
        }
        Ok(attrs)
    }

    pub(crate) fn syntax_attributes(&mut self, syntax: &Syntax) -> Checked<Attrs> {
        let mut attrs = self.attributes(&[&syntax.specs().attributes, &syntax.declarator().attributes])?;
        attrs.asm_label = syntax.declarator().asm_label;
        attrs.align = attrs.align.max(self.typedef_alignment(syntax.specs(), syntax.declarator()));
        self.add_opencl_attributes(syntax, &mut attrs)?;
        attrs.visibility = attrs.visibility.or_else(|| Visibility::parse(self.item()?.visibility?.as_str()));
        Ok(attrs)
    }

    /// An alignment on a typedef is no part of its type. It goes to the objects that are declared with that name.
    pub(crate) fn align_typedef(&mut self, name: Symbol, ty: Type, syntax: &Syntax) -> Checked<()> {
        let Some(align) = self.syntax_attributes(syntax)?.align else { return Ok(()) };
        if !self.is_system(syntax.loc()) && self.is_complete(ty) && u64::from(align) < self.align_of(ty) {
            return Err(self.unsupported(syntax.loc(), "a typedef with less alignment than its type is"));
        }
        self.aligned_typedefs.insert((name, ty), align);
        Ok(())
    }

    pub(crate) fn typedef_alignment(&mut self, specs: &ast::DeclSpecs, declarator: &ast::Declarator) -> Option<u32> {
        let ast::TypeSpec::Name(name) = &specs.ty else { return None };
        let ast::Id::Ident(last) = name.last.id else { return None };
        let is_object = declarator.ops.iter().all(|op| matches!(op, ast::DeclaratorOp::Array(_)));
        if !is_object || self.aligned_typedefs.keys().all(|key| key.0 != last) {
            return None;
        }
        let ty = self.quietly(|checker| checker.name_type(name, crate::lookup::Wanted::Anything))?;
        self.aligned_typedefs.get(&(last, ty)).copied()
    }

    pub(crate) fn integer_arguments(&mut self, attribute: &ast::Attribute) -> Checked<Vec<u32>> {
        if self.scope().is_dependent {
            return Ok(Vec::new());
        }
        let mut values = Vec::new();
        for arg in self.as_constant(|checker| checker.expr_list(&attribute.args))? {
            let arg = self.integer_operand(arg)?;
            let value = u32::try_from(self.constant_int(&arg)?);
            values.push(value.map_err(|_| {
                error!(self, arg.loc, "attribute", "this argument of `{}` is out of range", attribute.name)
            })?);
        }
        Ok(values)
    }

    /// Applies the attributes that change the declared type.
    pub(crate) fn attributed_type(
        &mut self,
        mut ty: Type,
        specs: &ast::DeclSpecs,
        declarator: &ast::Declarator,
    ) -> Checked<Type> {
        for attribute in specs.attributes.iter().chain(&declarator.attributes) {
            match attribute.name.as_str() {
                name @ ("vector_size" | "ext_vector_type") if !self.scope().is_dependent => {
                    let (count, is_extended) =
                        (self.integer_arguments(attribute)?.pop().unwrap_or(0), name == "ext_vector_type");
                    let unit = if is_extended || !ty.is_arithmetic() { 1 } else { self.size_of(ty) };
                    ty = self.vector_type(
                        crate::Vector { element: ty, lanes: u64::from(count) / unit, is_extended },
                        attribute.loc,
                    )?;
                }
                "mode" => {
                    let mode = match attribute.args.first().map(|arg| &arg.kind) {
                        Some(ast::ExprKind::Name(name)) => {
                            name.as_identifier().unwrap_or_default().as_str().trim_matches('_')
                        }
                        _ => "",
                    };
                    let (signed, unsigned) = match mode {
                        "QI" | "byte" => (Builtin::SignedChar, Builtin::UnsignedChar),
                        "HI" => (Builtin::Short, Builtin::UnsignedShort),
                        "SI" => (Builtin::Int, Builtin::UnsignedInt),
                        "DI" | "word" | "pointer" => (Builtin::Long, Builtin::UnsignedLong),
                        "TI" => (Builtin::Int128, Builtin::UnsignedInt128),
                        "TC" => {
                            ty = self.intern_type(TypeKind::Complex(Builtin::Float128));
                            continue;
                        }
                        _ => return Err(self.unsupported(attribute.loc, &format!("the machine mode `{mode}` is"))),
                    };
                    ty = Type::builtin(if self.is_signed(ty) { signed } else { unsigned }).with_cv(ty.cv());
                }
                _ => {}
            }
        }
        Ok(ty)
    }
}

fn strings(attribute: &ast::Attribute) -> impl Iterator<Item = Symbol> {
    attribute.args.iter().filter_map(|arg| match &arg.kind {
        ast::ExprKind::String(bytes, _) => Some(Symbol::intern_bytes(bytes)),
        _ => None,
    })
}

fn flag(name: &str) -> AttrFlags {
    match name {
        "host" => AttrFlags::HOST,
        "device" => AttrFlags::DEVICE,
        "global" => AttrFlags::GLOBAL,
        "shared" => AttrFlags::SHARED,
        "constant" => AttrFlags::CONSTANT,
        "managed" => AttrFlags::MANAGED,
        "device_builtin" => AttrFlags::DEVICE_BUILTIN,
        "opencl_local" => AttrFlags::LOCAL_POINTER,
        "grid_constant" => AttrFlags::GRID_CONSTANT,
        "always_inline" => AttrFlags::ALWAYS_INLINE,
        "noinline" => AttrFlags::NOINLINE,
        "noreturn" => AttrFlags::NORETURN,
        "nothrow" => AttrFlags::NOTHROW,
        "used" => AttrFlags::USED,
        "unused" | "maybe_unused" => AttrFlags::UNUSED,
        "weak" => AttrFlags::WEAK,
        "gnu_inline" => AttrFlags::GNU_INLINE,
        "constructor" => AttrFlags::CONSTRUCTOR,
        "destructor" => AttrFlags::DESTRUCTOR,
        "packed" => AttrFlags::PACKED,
        "no_unique_address" => AttrFlags::NO_UNIQUE_ADDRESS,
        "returns_twice" => AttrFlags::RETURNS_TWICE,
        _ => AttrFlags::empty(),
    }
}
