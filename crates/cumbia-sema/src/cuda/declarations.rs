//! What may be a kernel, and which declarations may have which of CUDA's attributes.

use cumbia_rules::Visibility;
use cumbia_source::{Diagnostic, Fix, TokenKind};

use crate::display::name_text;
use crate::init::InitKind;
use crate::prelude::*;

const INCOMPATIBLE: [[&str; 2]; 5] =
    [["global", "host"], ["global", "device"], ["shared", "constant"], ["shared", "managed"], ["constant", "managed"]];
const OPENCL_ONLY: [&str; 4] =
    ["reqd_work_group_size", "work_group_size_hint", "vec_type_hint", "intel_reqd_sub_group_size"];

fn written_attributes(syntax: &Syntax) -> impl Iterator<Item = &ast::Attribute> + Clone {
    syntax.specs().attributes.iter().chain(&syntax.declarator().attributes)
}

impl Checker {
    /// Checks one declaration of a function, and takes away the attributes that it cannot have.
    pub(crate) fn check_cuda_function(&mut self, syntax: &Syntax, function: &mut Function) {
        if !self.options.is_cuda || function.is(FunctionFlags::SYSTEM) || self.is_quiet() {
            return;
        }
        self.check_attributes(syntax, &["shared", "constant", "managed"], "variables");
        function.attrs.flags -= AttrFlags::SHARED | AttrFlags::CONSTANT | AttrFlags::MANAGED;
        if self.options.rules.is_clang && self.options.opencl.is_none() {
            for ast::Attribute { name, .. } in written_attributes(syntax) {
                if OPENCL_ONLY.contains(&name.as_str()) {
                    error!(
                        self,
                        function.loc,
                        "attribute",
                        "attribute '{name}' can only be applied to an OpenCL kernel function"
                    );
                }
            }
        }
        if !function.attrs.has(AttrFlags::GLOBAL) {
            return;
        }
        let (name, loc) = (name_text(function.name), function.loc);
        self.check_hidden(syntax, &function.attrs, "function");
        if let Some(mut error) = self.wrong_kernel_result(function.signature, loc) {
            let written = self.result_tokens(syntax).filter(|_| !self.is_in_template() || syntax.header.is_some());
            error.fixes.extend(written.map(|(first, last)| Fix::replace(first, last, "void")));
            self.emit(error);
        }
        if function.is(FunctionFlags::HAS_THIS) {
            // A definition outside its class does not repeat `static`.
            if syntax.declarator().name.as_ref().is_none_or(|name| !name.is_qualified()) {
                error!(
                    self,
                    loc, "kernel-method", "kernel function '{name}' must be a free function or static member function"
                );
                function.attrs.flags -= AttrFlags::GLOBAL;
            }
            return;
        }
        if self[function.signature].is_variadic {
            error!(self, loc, "kernel-variadic", "CUDA device code does not support variadic functions");
        }
        if function.class().is_some() {
            let message = format!("kernel function '{name}' is a member function; this may not be accepted by nvcc");
            self.advise(Diagnostic::warning("kernel-static-member", message, loc));
        }
        if syntax.specs().flags.contains(Specifiers::INLINE) && !self.target().is_device() {
            self.advise(Diagnostic::warning(
                "kernel-inline",
                format!("ignored 'inline' attribute on kernel function '{name}'"),
                loc,
            ));
        }
    }

    /// For a kernel whose result was dependent or left to be deduced, now that it is known.
    pub(crate) fn check_known_kernel_result(&mut self, kernel: FunctionId, loc: Loc) {
        if let Some(error) = self.wrong_kernel_result(self[kernel].signature, loc) {
            self.emit(error);
        }
    }

    /// For clang, substituting into a kernel template fails if that gives it a result.
    pub(crate) fn check_kernel_instance(&mut self, function: &Function) -> Checked<()> {
        if !self.options.rules.is_clang || !function.attrs.has(AttrFlags::GLOBAL) {
            return Ok(());
        }
        self.wrong_kernel_result(function.signature, function.loc).map_or(Ok(()), |error| Err(self.emit(error)))
    }

    fn wrong_kernel_result(&mut self, signature: SignatureId, loc: Loc) -> Option<Diagnostic<Loc>> {
        let result = self[signature].result;
        if result.is_void() || self.is_dependent(result) || self.placeholder_in(result).is_some() {
            return None;
        }
        let ty = self.intern_type(TypeKind::Function(signature));
        let message = format!("kernel function type '{}' must have void return type", self.type_name(ty));
        Some(
            Diagnostic::error("kernel-return-type", message, loc)
                .help("a launch is asynchronous, so pass a pointer for the result"),
        )
    }

    /// The first and last token of a function's result type, if they stand together before its name.
    fn result_tokens(&self, syntax: &Syntax) -> Option<(Loc, Loc)> {
        use TokenKind::*;
        let name = syntax
            .declarator()
            .name
            .as_ref()
            .filter(|_| syntax.function().is_some_and(|function| function.trailing_return.is_none()))?;
        let (start, end) = (syntax.specs().loc, name.qualifiers.first().unwrap_or(&name.last).loc);
        let tokens = self.tokens(start.source);
        let (mut of_type, mut is_in_attribute, mut depth) = (Vec::new(), false, 0);
        for index in start.token..end.token {
            match tokens[index as usize].kind {
                KwAttribute => is_in_attribute = true,
                LParen if is_in_attribute => depth += 1,
                RParen if is_in_attribute => {
                    depth -= 1;
                    is_in_attribute = depth > 0;
                }
                _ if is_in_attribute => {}
                KwStatic | KwInline | KwExtern | StringLit | KwFriend | KwConstexpr | KwNoinline => {}
                LParen | LBracket => return None,
                _ => of_type.push(index),
            }
        }
        let (&first, &last) = of_type.first().zip(of_type.last())?;
        let is_declarator_tight = matches!(tokens[last as usize].kind, Star | Amp | AmpAmp);
        // `int *f` has no space that would part `void` from the name.
        (of_type.len() as u32 == last - first + 1 && !is_declarator_tight)
            .then_some((Loc { token: first, ..start }, Loc { token: last, ..start }))
    }

    /// Checks one declaration of a variable, and takes away the attributes that it cannot have.
    pub(crate) fn check_cuda_variable(&mut self, syntax: &Syntax, variable: &mut Variable) {
        if !self.options.is_cuda || self.is_system(variable.loc) {
            return;
        }
        self.check_attributes(syntax, &["host", "global"], "functions");
        variable.attrs.flags -= AttrFlags::HOST | AttrFlags::GLOBAL;
        if !variable.attrs.has(AttrFlags::DEVICE_MEMORY) {
            return;
        }
        let (name, loc) = (variable.name.unwrap_or_default(), variable.loc);
        if variable.storage == Storage::Automatic {
            error!(
                self,
                loc,
                "memory-space",
                "__constant__, __device__, and __managed__ are not allowed on non-static local variables"
            );
        } else if variable.storage == Storage::Thread {
            if self.target().is_device() {
                error!(self, loc, "memory-space", "thread-local storage is not supported for the current target");
            }
        } else if !variable.attrs.has(AttrFlags::SHARED) {
            self.check_hidden(syntax, &variable.attrs, "variable");
        } else if !variable.is(VariableFlags::DEFINED)
            && self.options.rules.is_clang
            && !self.options.rules.is_relocatable
            && !matches!(self[variable.ty], TypeKind::Array(_, None))
        {
            error!(self, loc, "memory-space", "__shared__ variable '{name}' cannot be 'extern'");
        } else if self.options.rules.is_clang
            && matches!(self.owner(), Owner::Function(_))
            && self.caller_target() == cumbia_rules::CudaTarget::Host
        {
            error!(self, loc, "memory-space", "__shared__ local variables not allowed in __host__ functions");
        }
    }

    /// No thread is the one to construct a `__shared__` variable, so nothing does.
    pub(crate) fn check_shared_construction(&mut self, variable: VariableId) {
        let Variable { ty, loc, .. } = self[variable];
        let Some(class) = self.as_class(self.innermost_element(ty)).filter(|_| !self.is_system(loc)) else { return };
        let class_type = self.class_type(class);
        let constructed = self.quietly(|checker| checker.initialize(class_type, InitKind::Default, Vec::new(), loc));
        let constructor = match constructed.map(|value| value.kind) {
            Some(ExprKind::Construct { constructor, .. }) => Some(constructor),
            _ => None,
        };
        let skipped = constructor.into_iter().chain(self.destructor(class)).collect::<Vec<_>>();
        if skipped.into_iter().any(|function| self.does_something(function)) {
            let diagnostic = match self.options.rules.is_clang {
                true => Diagnostic::error(
                    "shared-initializer",
                    "initialization is not supported for __shared__ variables",
                    loc,
                ),
                false => Diagnostic::warning(
                    "shared-constructor",
                    "a `__shared__` variable is neither constructed nor destroyed",
                    loc,
                ),
            };
            self.emit(diagnostic.help("assign to it before reading it"));
        }
    }

    /// Nothing destroys a device variable. clang refuses one that needs it, or that has a vtable.
    pub(crate) fn check_device_lifetime(&mut self, variable: VariableId) {
        let Variable { ty, loc, .. } = self[variable];
        if !self.options.rules.is_clang || !self[variable].attrs.has(AttrFlags::DEVICE_MEMORY) {
            return;
        }
        let Some(class) = self.as_class(self.innermost_element(ty)) else { return };
        if self.is_dynamic(class) || self.destructor(class).is_some_and(|destructor| self.does_something(destructor)) {
            let message =
                "dynamic initialization is not supported for __device__, __constant__, and __shared__ variables";
            self.emit(Diagnostic::error("device-dynamic-initialization", message, loc));
        }
    }

    /// The arguments of `__launch_bounds__`. A negative one makes the attribute void.
    pub(crate) fn launch_bounds(&mut self, attribute: &ast::Attribute) -> Checked<Vec<u32>> {
        if attribute.args.is_empty() {
            bail!(self, attribute.loc, "attribute", "'launch_bounds' attribute takes at least 1 argument");
        }
        self.check_dependent_arguments(attribute);
        let is_negative = |checker: &mut Self, argument| {
            let value = checker.as_constant(|checker| checker.expr(argument))?;
            let value = checker.integer_operand(value)?;
            Ok(checker.constant_int(&value)? < 0)
        };
        if !self.scope().is_dependent
            && attribute
                .args
                .iter()
                .any(|argument| self.quietly(|checker| is_negative(checker, argument)) == Some(true))
        {
            let message = "'launch_bounds' attribute has a negative parameter and will be ignored";
            self.advise(Diagnostic::warning("ignored-attributes", message, attribute.loc));
            return Ok(Vec::new());
        }
        self.integer_arguments(attribute)
    }

    /// The arguments of an attribute that tunes a kernel for an AMD GPU, which takes between `least` and `most`.
    pub(crate) fn amdgpu_arguments(
        &mut self,
        attribute: &ast::Attribute,
        least: usize,
        most: usize,
    ) -> Checked<Vec<u32>> {
        let (name, loc) = (attribute.name, attribute.loc);
        if !(least..=most).contains(&attribute.args.len()) {
            let count = if least == most { most.to_string() } else { format!("{least} or {most}") };
            bail!(
                self,
                loc,
                "attribute",
                "'{name}' attribute takes {count} argument{}",
                if most == 1 { "" } else { "s" }
            );
        }
        self.check_dependent_arguments(attribute);
        let values = self.integer_arguments(attribute)?;
        if matches!(values[..], [min, max] if max != 0 && min > max) {
            bail!(self, loc, "attribute", "'{name}' attribute argument is invalid: min must not be greater than max");
        }
        Ok(values)
    }

    /// What can be said about an attribute's integer arguments before its template is instantiated. The template is
    /// declared even if they are wrong, so that its uses get no errors of their own.
    fn check_dependent_arguments(&mut self, attribute: &ast::Attribute) {
        if !self.scope().is_dependent || self.is_system(attribute.loc) {
            return;
        }
        for argument in &attribute.args {
            if let (Ok(Arg::Type(ty)), ast::ExprKind::Name(name)) = (self.term(argument), &argument.kind)
                && !matches!(self[ty], TypeKind::Decltype(_))
            {
                let name = name_text(crate::names::decl_name(&name.last.id));
                error!(self, argument.loc, "attribute", "'{name}' does not refer to a value");
            }
        }
    }

    /// Whether a constructor or destructor is not empty, in CUDA's sense.
    fn does_something(&mut self, function: FunctionId) -> bool {
        if self[function].is(FunctionFlags::TRIVIAL | FunctionFlags::DELETED) {
            return false;
        }
        let (Some(class), Some(definition)) = (self[function].class(), self.definition_of(function)) else {
            return true;
        };
        // The tokens decide, since checking one opaque body from another would tie them together.
        let tokens = match definition {
            Definition::Written(syntax) => match &syntax.init_declarator().init {
                ast::Initializer::Body(ast::BodySource::Tokens(body)) => Some(body.range),
                &ast::Initializer::Body(ast::BodySource::Opaque(key)) => self.consult_body(key),
                _ => None,
            },
            _ => None,
        };
        let is_constructor = self[function].name == DeclName::Constructor;
        let has_defaults = self[class].fields.iter().any(|&field| self[field].state.default.is_some());
        if tokens.is_some_and(|range| range.end - range.start > 2)
            || (is_constructor && (has_defaults || self.is_dynamic(class)))
        {
            return true;
        }
        self.subobject_classes(class).into_iter().any(|inner| {
            let members = self.special_members(inner, self[function].name);
            let own_kind = self.special_kind(function);
            members.into_iter().any(|(kind, member)| Some(kind) == own_kind && self.does_something(member))
        })
    }

    /// `misplaced` are the attributes that apply only to `others`.
    fn check_attributes(&mut self, syntax: &Syntax, misplaced: &[&str], others: &str) {
        let attributes = written_attributes(syntax);
        for (index, attribute) in attributes.clone().enumerate() {
            let name = attribute.name.as_str();
            if misplaced.contains(&name) {
                self.advise(Diagnostic::warning(
                    "ignored-attributes",
                    format!("'{name}' attribute only applies to {others}"),
                    attribute.loc,
                ));
                continue;
            }
            let conflicts = |earlier: &&ast::Attribute| {
                let earlier = earlier.name.as_str();
                !misplaced.contains(&earlier)
                    && (INCOMPATIBLE.contains(&[name, earlier]) || INCOMPATIBLE.contains(&[earlier, name]))
            };
            if let Some(earlier) = attributes.clone().take(index).find(conflicts) {
                let message = format!("'{name}' and '{}' attributes are not compatible", earlier.name);
                self.emit(
                    Diagnostic::error("incompatible-attributes", message, attribute.loc)
                        .label(earlier.loc, "conflicting attribute is here"),
                );
            }
        }
    }

    fn check_hidden(&mut self, syntax: &Syntax, attrs: &Attrs, what: &str) {
        let attribute = written_attributes(syntax).find(|attribute| attribute.name.as_str() == "visibility");
        if let (Some(attribute), Some(Visibility::Hidden)) = (attribute, attrs.visibility) {
            let message = format!("'hidden' visibility on {what} with incompatible language attribute will be ignored");
            // An OpenCL kernel has no host stub for the attribute to apply to.
            let code = if self.options.opencl.is_some() { "ignored-attributes" } else { "cuda-hidden-visibility" };
            self.advise(Diagnostic::warning(code, message, attribute.loc));
        }
    }

    /// Checks that a redeclaration agrees with what `decl` is already.
    pub(crate) fn check_redeclared_attrs(&mut self, decl: Decl, new: &Attrs, loc: Loc) {
        let old = match decl {
            Decl::Function(function) => &self[function].attrs,
            Decl::Variable(variable) => &self[variable].attrs,
        };
        let is_kernel = |attrs: &Attrs| attrs.has(AttrFlags::GLOBAL);
        let is_callable = |attrs: &Attrs| attrs.has(AttrFlags::HOST | AttrFlags::DEVICE) && !is_kernel(attrs);
        let error = if old.visibility.zip(new.visibility).is_some_and(|(old, new)| old != new) {
            Diagnostic::error("visibility", "visibility does not match previous declaration", loc)
        } else if let Some(callable) =
            [(old, new), (new, old)].iter().find(|(a, b)| is_kernel(a) && is_callable(b)).map(|pair| pair.1)
        {
            let other = if callable.has(AttrFlags::DEVICE) { "device" } else { "host" };
            Diagnostic::error(
                "incompatible-attributes",
                format!("'global' and '{other}' attributes are not compatible"),
                loc,
            )
        } else {
            return;
        };
        if !self.is_system(loc) && !self.is_system(self.decl_loc(decl)) {
            let note =
                if error.code == "visibility" { "previous attribute is here" } else { "conflicting attribute is here" };
            self.emit(error.label(self.decl_loc(decl), note));
        }
    }

    /// The function that `<<<...>>>` calls first. A file with no toolkit header may declare the older one.
    pub(crate) fn launch_configurators(&mut self) -> Found {
        let mut declared = |name| {
            self.lookup_in_namespace(NamespaceId(0), crate::lookup::ident(name), crate::lookup::Wanted::Anything)
        };
        Some(declared("__cudaPushCallConfiguration"))
            .filter(|found| !found.is_empty())
            .unwrap_or_else(|| declared("cudaConfigureCall"))
    }

    pub(crate) fn check_configurator(&mut self, function: &Function) {
        let DeclName::Ident(name) = function.name else { return };
        let result = self[function.signature].result;
        let is_configurator = match name.as_str() {
            "cudaConfigureCall" => self.options.rules.has_legacy_launch != Some(false),
            "__cudaPushCallConfiguration" => self.options.rules.has_legacy_launch != Some(true),
            _ => false,
        };
        if self.options.is_cuda
            && function.owner == Owner::Namespace(NamespaceId(0))
            && is_configurator
            && !self.is_scalar(result)
        {
            error!(self, function.loc, "launch", "CUDA special function '{name}' must have scalar return type");
        }
    }
}
