//! OpenCL C's kernels and address spaces, in the terms of CUDA's.
//!
//! The prelude spells each qualifier as an attribute. One that qualifies an object chooses its memory. One that
//! qualifies what a pointer points to is dropped, and every pointer is generic.
//!
//! FIXME: so a conversion between pointers to different address spaces is not reported.

use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Space {
    Private,
    Local,
    Global,
    Constant,
}

impl Space {
    fn among(attributes: &[ast::Attribute]) -> Option<Space> {
        attributes.iter().find_map(|attribute| match attribute.name.as_str() {
            "opencl_private" => Some(Space::Private),
            "opencl_local" => Some(Space::Local),
            "opencl_global" => Some(Space::Global),
            "opencl_constant" => Some(Space::Constant),
            _ => None,
        })
    }
}

fn pointer_count(declarator: &ast::Declarator) -> usize {
    declarator.ops.iter().filter(|op| matches!(op, ast::DeclaratorOp::Pointer(_))).count()
}

impl Checker {
    /// Whether the text at `loc` is OpenCL C, which the prelude is not.
    pub(crate) fn is_opencl_text(&self, loc: Loc) -> bool {
        self.options.opencl.is_some() && !self.is_system(loc)
    }

    /// Adds what the language implies to the attributes that were written.
    pub(crate) fn add_opencl_attributes(&mut self, syntax: &Syntax, attrs: &mut Attrs) -> Checked<()> {
        let Some(version) = self.options.opencl else { return Ok(()) };
        let is_local = attrs.has(AttrFlags::LOCAL_POINTER);
        attrs.flags -= AttrFlags::LOCAL_POINTER;
        match syntax.function() {
            _ if syntax.specs().flags.contains(Specifiers::TYPEDEF) => match is_local {
                true => Err(self.unsupported(syntax.loc(), "`__local` in a typedef is")),
                false => Ok(()),
            },
            Some(function) => self.add_function_attributes(syntax, function, attrs),
            None if self.is_system(syntax.loc()) => Ok(()),
            None => self.memory_of(syntax, version).map(|memory| attrs.flags |= memory),
        }
    }

    fn add_function_attributes(
        &mut self,
        syntax: &Syntax,
        function: &ast::FunctionDeclarator,
        attrs: &mut Attrs,
    ) -> Checked<()> {
        let mut attributes = syntax.specs().attributes.iter().chain(&syntax.declarator().attributes);
        if !attributes.any(|attribute| attribute.name.as_str() == "opencl_kernel") {
            attrs.flags |= AttrFlags::DEVICE;
            return Ok(());
        }
        // The host finds a kernel by its name.
        attrs.flags |= AttrFlags::GLOBAL;
        attrs.asm_label = crate::type_expr::declared_identifier(syntax.declarator());
        for ast::TypeExpr { specs, declarator } in function.params.iter().map(|param| &param.ty) {
            let is_reachable = match Space::among(&specs.attributes) {
                Some(space) => space != Space::Private,
                // A typedef may hold the qualifier.
                None => matches!(specs.ty, ast::TypeSpec::Name(_)),
            };
            if !declarator.ops.is_empty() && !is_reachable {
                let message = "a kernel's pointer must be to `__global`, `__constant` or `__local` memory";
                bail!(self, declarator.loc, "address-space", "{message}");
            }
        }
        Ok(())
    }

    /// The memory that a variable or field is in.
    fn memory_of(&mut self, syntax: &Syntax, version: u32) -> Checked<AttrFlags> {
        let (specs, declarator, loc) = (syntax.specs(), syntax.declarator(), syntax.loc());
        let space = match (pointer_count(declarator), Space::among(&declarator.attributes)) {
            (0, space) => space.or(Space::among(&specs.attributes)),
            (2.., Some(Space::Local)) => return Err(self.unsupported(loc, "`__local` among several `*` is")),
            (2.., _) => None,
            (_, space) => space,
        };
        let is_static = specs.flags.intersects(Specifiers::STATIC | Specifiers::EXTERN);
        let problem = match (self.owner(), space) {
            (Owner::Class(_), None) => return Ok(AttrFlags::empty()),
            (Owner::Class(_), Some(_)) => "a field cannot have an address space",
            (Owner::Function(_), None | Some(Space::Private | Space::Constant)) if !is_static => {
                return Ok(AttrFlags::empty());
            }
            (Owner::Function(_), Some(Space::Global)) if !is_static => {
                "a `__global` variable in a function must be static"
            }
            (Owner::Function(function), Some(Space::Local)) if self[function].attrs.has(AttrFlags::GLOBAL) => {
                return Ok(AttrFlags::SHARED);
            }
            (_, Some(Space::Local)) => "a `__local` variable must be declared in a kernel",
            (_, Some(Space::Private)) => "a variable that outlives a work-item cannot be `__private`",
            (_, Some(Space::Constant)) => return Ok(AttrFlags::CONSTANT),
            _ if version >= 200 => return Ok(AttrFlags::DEVICE),
            (_, None) if specs.flags.contains(Specifiers::CONST) => return Ok(AttrFlags::CONSTANT),
            _ => "before OpenCL 2.0, a variable that outlives a work-item must be `__constant`",
        };
        bail!(self, loc, "address-space", "{problem}")
    }

    /// What C converts implicitly and C++ does not: `void*` to any pointer, and a number to an enumeration.
    pub(crate) fn converts_in_c(&self, value: &Expr, from: Type, to: Type) -> bool {
        self.is_opencl_text(value.loc)
            && match self.pointee(from).zip(self.pointee(to)) {
                Some((source, target)) => source.is_void() && target.cv().contains(source.cv()),
                None => self.is_arithmetic_like(from) && self.as_enum(to).is_some(),
            }
    }
}
