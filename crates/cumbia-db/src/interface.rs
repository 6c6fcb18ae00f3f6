//! What the host and a GPU must agree on for one kernel or device variable: how the bytes that pass between them lie.
//!
//! Each view lays types out by itself, since `__CUDA_ARCH__` can hide a member or a capture.

use cumbia_lower::RegisteredVariable;
use cumbia_sema::{Builtin, Checker, Type, TypeKind};
use cumbia_source::{Diagnostic, Symbol};
use cumbia_target::Target;

use crate::{Db, Decl, Options};

/// The most bytes that a kernel's parameters may take.
const MAX_PARAMETER_BYTES: u64 = 32_764;

#[derive(PartialEq, Eq)]
pub(crate) enum Interface {
    /// The symbol, and the parameters.
    Kernel(Symbol, Vec<Shape>),
    Variable(RegisteredVariable, Shape),
}

#[derive(Default, PartialEq, Eq)]
pub(crate) struct Shape {
    size: u64,
    align: u64,
    /// The scalars in it, in order. Of an array, only those of the first element.
    scalars: Vec<Scalar>,
    has_vtable: bool,
    has_closure: bool,
    /// A closure in it has captured the pointer `this`.
    has_this: bool,
}

#[derive(PartialEq, Eq)]
struct Scalar {
    bit_offset: u64,
    name: Option<Symbol>,
    /// Absent for a pointer of any kind.
    ty: Option<Builtin>,
}

#[salsa::tracked]
pub(crate) fn interface<'db>(db: &'db dyn Db, decl: Decl<'db>) -> Option<Interface> {
    let describe = |checker: &mut Checker, decl| match decl {
        cumbia_sema::Decl::Function(kernel) => {
            let params = checker.signature(kernel).params.clone();
            Some(Interface::Kernel(checker.symbol(decl), params.iter().map(|&ty| Shape::of(checker, ty)).collect()))
        }
        cumbia_sema::Decl::Variable(variable) => {
            let ty = checker[variable].ty;
            Some(Interface::Variable(cumbia_lower::registered_variable(checker, variable)?, Shape::of(checker, ty)))
        }
    };
    decl.ask(db, describe).value.flatten()
}

impl Shape {
    fn of(checker: &mut Checker, ty: Type) -> Shape {
        if !checker.is_complete(ty) {
            return Shape::default();
        }
        let mut shape = Shape { size: checker.size_of(ty), align: checker.align_of(ty), ..Shape::default() };
        shape.add(checker, ty, 0, None);
        shape
    }

    fn add(&mut self, checker: &mut Checker, ty: Type, bit_offset: u64, name: Option<Symbol>) {
        let ty = checker.innermost_element(ty);
        let TypeKind::Class(class) = checker[ty] else {
            return self.scalars.push(Scalar { bit_offset, name, ty: checker.underlying_type(ty).as_builtin() });
        };
        let layout = checker.class_layout(class);
        self.has_vtable |= layout.is_dynamic;
        if checker[class].call_operator.is_some() {
            let mut captures = checker[class].fields.iter().map(|&field| &checker[field]);
            self.has_closure = true;
            self.has_this |= captures.any(|capture| {
                capture.name.is_some_and(|name| name.as_str() == "this") && checker.pointee(capture.ty).is_some()
            });
        }
        for (base, offset) in checker[class].bases.clone().into_iter().zip(&layout.base_offsets) {
            self.add(checker, checker.class_type(base.class), bit_offset + offset * 8, None);
        }
        for (field, offset) in checker[class].fields.clone().into_iter().zip(&layout.field_offsets) {
            self.add(checker, checker[field].ty, bit_offset + offset, checker[field].name);
        }
    }

    fn describe(&self, other: &Shape) -> String {
        let whole = format!("{} bytes aligned to {}", self.size, self.align);
        let same = self.scalars.iter().zip(&other.scalars).take_while(|(own, other)| own == other).count();
        let Some(Scalar { bit_offset, name, ty }) = self.scalars.get(same) else { return whole };
        let name = name.map(|name| format!(" '{name}'")).unwrap_or_default();
        format!("{whole}, with {}{name} at byte {}", ty.map_or("pointer", Builtin::spelling), bit_offset / 8)
    }
}

/// The messages lack their subject, which is the kernel or variable.
pub(crate) fn disagreements(
    host: &Interface,
    device: &Interface,
    gpu: Target,
    options: &Options,
) -> Vec<Diagnostic<()>> {
    let mut problems = Vec::new();
    let mut compare = |what: &str, host: &Shape, device: &Shape| {
        if host != device {
            let error = Diagnostic::error(
                "view-mismatch",
                format!("has {what} that the host and {gpu} lay out differently"),
                (),
            );
            problems.push(
                error
                    .note(format!("on the host: {}", host.describe(device)))
                    .note(format!("on {gpu}: {}", device.describe(host))),
            );
        } else if host.scalars.iter().any(|scalar| scalar.ty == Some(Builtin::LongDouble)) {
            let error = Diagnostic::error("view-mismatch", format!("has {what} that holds a `long double`"), ());
            problems.push(error.note("the host stores it in 80 bits, and the GPU as a `double`"));
        }
    };
    match (host, device) {
        (Interface::Variable(_, host), Interface::Variable(_, device)) => compare("a type", host, device),
        (Interface::Kernel(_, host), Interface::Kernel(_, device)) => {
            for (number, (host, device)) in (1..).zip(host.iter().zip(device)) {
                compare(&format!("a parameter (number {number})"), host, device);
            }
            if let Some(index) = host.iter().position(|shape| shape.has_vtable) {
                let warning = Diagnostic::warning(
                    "kernel-argument",
                    format!("has a parameter (number {}) with a vtable", index + 1),
                    (),
                );
                problems.push(
                    warning.note("the copy points to the host's table, so a virtual call through it fails on the GPU"),
                );
            }
            if host.iter().any(|shape| shape.has_this) {
                let warning =
                    Diagnostic::warning("kernel-argument", "is given a lambda that captures the host's `this`", ());
                problems.push(warning.help(
                    "capture `*this`, or copies of the members, unless the object is in memory that the GPU can reach",
                ));
            }
            if host.iter().any(|shape| shape.has_closure) && !options.defines("__CUDACC_EXTENDED_LAMBDA__") {
                problems.push(Diagnostic::warning(
                    "nvcc-compat",
                    "is given a lambda, which nvcc takes only with --extended-lambda",
                    (),
                ));
            }
            let total = device
                .iter()
                .fold(0_u64, |end, shape| end.next_multiple_of(shape.align.max(1)).saturating_add(shape.size));
            if total > MAX_PARAMETER_BYTES {
                let error = Diagnostic::error(
                    "kernel-parameter-size",
                    format!("has {total} bytes of parameters, and the limit is {MAX_PARAMETER_BYTES}"),
                    (),
                );
                problems.push(error.help("put the data in device memory and pass a pointer"));
            }
        }
        _ => {}
    }
    problems
}
