//! GNU's extensions of automatic variables: arrays whose length is not constant, and the `cleanup` attribute.

use crate::prelude::*;
use crate::type_expr::declared_identifier;

impl Checker {
    /// What runs when an automatic variable's scope is left, before its destructor.
    pub fn variable_cleanup(&self, variable: VariableId) -> Option<Arc<Expr>> {
        self[variable].state.cleanup.clone()
    }

    pub(super) fn attach_cleanup(&mut self, variable: VariableId, syntax: &Syntax) -> Checked<()> {
        let mut attributes = syntax.specs().attributes.iter().chain(&syntax.declarator().attributes);
        let Some(function) = attributes
            .find(|attribute| attribute.name.as_str() == "cleanup")
            .and_then(|attribute| attribute.args.first())
        else {
            return Ok(());
        };
        let (callee, address) = (self.expr(function)?, self.address_of(self.variable_expr(variable, function.loc)));
        let call = self.call(callee, vec![address], function.loc).and_then(|call| self.discarded(call))?;
        self[variable].state.cleanup = Some(Arc::new(call));
        Ok(())
    }

    /// The length of an automatic array's outermost dimension, if only the running program knows it.
    pub(super) fn variable_length(&mut self, syntax: &Syntax) -> Checked<Option<Expr>> {
        let not_automatic = Specifiers::STATIC
            | Specifiers::EXTERN
            | Specifiers::THREAD_LOCAL
            | Specifiers::TYPEDEF
            | Specifiers::CONSTEXPR;
        match syntax.declarator().ops.last() {
            Some(ast::DeclaratorOp::Array(Some(length)))
                if self.is_in_block()
                    && !self.scope().is_dependent
                    && !syntax.specs().flags.intersects(not_automatic) =>
            {
                let length = self.expr(length).and_then(|length| self.integer_operand(length))?;
                Ok(self.evaluate(&length).is_err().then_some(length))
            }
            _ => Ok(None),
        }
    }

    /// The array is a reference to stack memory of unknown length, which is given back when the scope is left.
    pub(super) fn declare_variable_array(&mut self, syntax: &Syntax, base: Type, length: Expr) -> Checked<()> {
        let (ops, loc) = (&syntax.declarator().ops, syntax.loc());
        self.note_host_feature(crate::HostFeature::VariableArray, loc);
        let element = self.apply_ops(base, &ops[..ops.len() - 1], loc)?;
        self.require_object(element, loc)?;
        if self.syntax_attributes(syntax)?.has(AttrFlags::DEVICE_MEMORY) {
            bail!(self, length.loc, "not-constant", "the length of an array in device memory must be a constant");
        }
        let class = self.as_class(self.innermost_element(element));
        let is_plain =
            class.is_none_or(|class| self.has_trivial_default_constructor(class) && self.destructor(class).is_none());
        let (_, args) = self.initializer_args(&syntax.init_declarator().init)?;
        let is_zeroed = args
            .first()
            .and_then(Expr::as_list)
            .is_some_and(|values| values.iter().all(Expr::is_null_pointer_constant));
        if !is_plain || self.align_of(element) > 16 || !(args.is_empty() || (is_zeroed && element.is_arithmetic())) {
            return Err(self.unsupported(loc, "initializing or over-aligning an array whose length is not constant is"));
        }
        let builtin = |name, args, ty| Expr::prvalue(ExprKind::Builtin { name: Symbol::intern(name), args }, ty, loc);
        let (memory, each) = (self.pointer_to(Type::VOID), Expr::int(self.size_of(element).into(), Type::SIZE, loc));
        let size = self.binary(BinaryOp::Mul, length, each, loc)?;
        let size = self.declare_hidden(Type::SIZE, size)?;
        let mark = self.declare_hidden(memory, builtin("__builtin_stack_save", Vec::new(), memory))?;
        let [bytes, saved] = [size, mark].map(|variable| self.rvalue(self.variable_expr(variable, loc)));
        self[mark].state.cleanup = Some(Arc::new(builtin("__builtin_stack_restore", vec![saved?], Type::VOID)));
        let array = self.array_of(element, None);
        let mut address = builtin("__builtin_alloca", vec![bytes.clone()?], memory);
        if is_zeroed {
            address = builtin("__builtin_memset", vec![address, Expr::int(0, Type::INT, loc), bytes?], memory);
        }
        let address = address.converted(Conversion::Reinterpret, self.pointer_to(array));
        let reference = self.lvalue_ref_to(array);
        let variable = self.declare_hidden(reference, self.deref(address))?;
        let name = declared_identifier(syntax.declarator()).ok_or(Failed)?;
        self[variable].name = Some(name);
        self[variable].state.size = Some(size);
        self.bind(DeclName::Ident(name), Entity::Variable(variable), Access::Public);
        Ok(())
    }

    /// The size in bytes of the array that `expr` is, if its length is not constant.
    pub(crate) fn variable_size(&mut self, expr: &Expr) -> Option<Expr> {
        let ExprKind::Variable(variable) = expr.kind else { return None };
        self.rvalue(self.variable_expr(self[variable].state.size?, expr.loc)).ok()
    }
}
