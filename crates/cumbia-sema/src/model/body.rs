//! Typed bodies: what lowering and the constant evaluator read.
//!
//! Everything implicit is spelled out except destruction. No overload, template, lambda, default argument or
//! range-`for` is left. Objects follow C++17: a prvalue of class or array type is a recipe that initializes whichever
//! object its context provides, and only `Materialize` makes a temporary. No expression has reference type; where a
//! reference is initialized (a variable, parameter, field or result), the initializer is the glvalue that it binds.

use std::sync::Arc;

use cumbia_source::Symbol;
pub use cumbia_syntax::ast::Loc;

use super::{BinaryOp, ClassId, FieldId, FunctionId, Type, Value, VariableId};
use crate::operand::Unresolved;

#[derive(Clone, Debug)]
pub struct Body {
    pub params: Vec<VariableId>,
    /// A constructor's, in order of execution: one for each subobject that it must initialize or later destroy.
    /// A destructor's body is followed by the destruction of its members and bases, which is not listed.
    pub inits: Vec<SubobjectInit>,
    pub block: Stmt,
    /// Those of a function try block, which covers `inits` too.
    pub handlers: Vec<Handler>,
    pub coroutine: Option<Box<Coroutine>>,
}

/// What surrounds a coroutine's block, in the order in which it runs. The expressions use three builtins:
/// `__builtin_coro_frame()`, `__builtin_coro_size()`, and `__builtin_coro_await(name, awaiter, is_ready,
/// stays_suspended)`, which binds the variable `name` to the awaiter and suspends as the other two say.
#[derive(Clone, Debug)]
pub struct Coroutine {
    pub allocate: Expr,
    /// Each parameter of class type, and the variable that takes its place.
    pub copies: Vec<(VariableId, VariableId)>,
    pub promise: VariableId,
    /// Initializes what the first call returns.
    pub result: Expr,
    pub initial: Expr,
    pub last: Expr,
    pub deallocate: Expr,
}

#[derive(Clone, Debug)]
pub struct SubobjectInit {
    pub target: Subobject,
    pub value: Expr,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subobject {
    /// A delegating constructor's only initializer.
    This,
    /// Run only when constructing a complete object.
    VirtualBase(ClassId),
    /// The direct, non-virtual base with this index.
    Base(u32),
    /// The path is longer than one through anonymous unions and structs.
    Field(Vec<FieldId>),
}

#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub loc: Loc,
}

/// Each expression directly in a statement is a full-expression. Conditions are `bool` prvalues.
#[derive(Clone, Debug)]
pub enum StmtKind {
    /// A scope. Every substatement is one, or declares nothing.
    Block(Vec<Stmt>),
    /// Discarded. A prvalue of class type is wrapped in `Materialize`.
    Expr(Expr),
    /// A local variable of any storage, initialized by `Checker::variable_initializer`, and destroyed with the block.
    Declare(VariableId),
    If {
        condition: Expr,
        then: Box<Stmt>,
        otherwise: Option<Box<Stmt>>,
    },
    /// Each round runs `prelude`, tests `condition`, runs `body` and then `step`, all in one scope.
    Loop {
        prelude: Vec<Stmt>,
        condition: Option<Expr>,
        body: Box<Stmt>,
        step: Option<Expr>,
        unroll: Option<Unroll>,
    },
    DoWhile {
        body: Box<Stmt>,
        condition: Expr,
        unroll: Option<Unroll>,
    },
    /// The value is a promoted integer. The labels are somewhere in the body.
    Switch {
        value: Expr,
        cases: Vec<Case>,
        default: Option<LabelId>,
        body: Box<Stmt>,
    },
    Label(LabelId),
    Goto(LabelId),
    Break,
    Continue,
    /// Initializes the result. In a `void` function the operand is only evaluated.
    Return(Option<Expr>),
    Try {
        block: Box<Stmt>,
        handlers: Vec<Handler>,
    },
    Asm(Box<Asm>),
}

/// Numbered from zero in each body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LabelId(pub u32);

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub low: i128,
    /// Inclusive; equal to `low` except in a GNU range.
    pub high: i128,
    pub label: LabelId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unroll {
    Fully,
    Times(u32),
}

#[derive(Clone, Debug)]
pub struct Handler {
    /// Unqualified and without its reference. Absent for `catch (...)`.
    pub caught: Option<Type>,
    /// Its initializer reads `ExprKind::CaughtException`.
    pub variable: Option<VariableId>,
    pub block: Stmt,
}

#[derive(Clone, Debug)]
pub struct Asm {
    pub is_volatile: bool,
    pub is_extended: bool,
    pub template: Arc<[u8]>,
    /// Lvalues.
    pub outputs: Vec<AsmOperand>,
    /// Prvalues, constant where the constraint is `n` or `i`; lvalues where it is `m`.
    pub inputs: Vec<AsmOperand>,
    pub clobbers: Vec<Symbol>,
}

#[derive(Clone, Debug)]
pub struct AsmOperand {
    pub name: Option<Symbol>,
    pub constraint: Symbol,
    pub value: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Category {
    Prvalue,
    Lvalue,
    Xvalue,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub category: Category,
    pub loc: Loc,
}

impl Expr {
    pub fn is_glvalue(&self) -> bool {
        self.category != Category::Prvalue
    }
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    // Glvalues.
    /// The object; for a reference, the one that it is bound to.
    Variable(VariableId),
    Function(FunctionId),
    /// The code units without the terminator. The type is the array's.
    String(Arc<[u8]>),
    Deref(Box<Expr>),
    /// A field, or what a reference field is bound to, of a glvalue of the field's own class.
    Field(Box<Expr>, FieldId),
    /// `object.*pointer` for a data member; the object is a glvalue of the pointer's class.
    MemberPointerField(Box<Expr>, Box<Expr>),
    /// A part of a complex glvalue or prvalue.
    ComplexPart {
        value: Box<Expr>,
        is_imaginary: bool,
    },
    /// A temporary initialized by the prvalue. It dies with the full-expression unless `is_extended`, when it lives as
    /// long as the variable whose initializer this is.
    Materialize {
        value: Box<Expr>,
        is_extended: bool,
    },
    /// Stores a prvalue in an lvalue of the same type, right operand first, and is that lvalue. For a class or an
    /// array this is the trivial assignment, and the right operand is a glvalue.
    Assign(Box<Expr>, Box<Expr>),
    /// Loads the target, converts it to `operation`, applies `op`, converts back and stores. For a pointer, `value` is
    /// a `long` count of elements; for a shift it has its own type; otherwise it has type `operation`. It is the
    /// lvalue, or the old value as a prvalue if `yields_old`. Increments and decrements are these.
    Update {
        op: BinaryOp,
        target: Box<Expr>,
        value: Box<Expr>,
        operation: Type,
        yields_old: bool,
    },
    /// The `std::type_info` of a type.
    TypeInfo(Type),
    /// The `std::type_info` of the dynamic type of a polymorphic glvalue.
    DynamicTypeInfo(Box<Expr>),
    /// The exception object, as the type that the handler catches.
    CaughtException,

    // Prvalues.
    /// A scalar.
    Constant(Value),
    /// Zero-initializes an object of any type.
    Zero,
    /// Default-initializes an object of a type for which that does nothing.
    Uninitialized,
    This,
    AddressOf(Box<Expr>),
    /// Reads a glvalue. For a class or an array this is the trivial copy.
    Load(Box<Expr>),
    Negate(Box<Expr>),
    Complement(Box<Expr>),
    /// Of a `bool`.
    Not(Box<Expr>),
    /// Arithmetic and comparisons of operands of one type, except that a shift's count has its own. `Add` and `Sub`
    /// also take a pointer and then a `long`, and `Sub` two pointers. `LogicalAnd` and `LogicalOr` take `bool`s and
    /// short-circuit. Never `Spaceship`, `Comma`, `DotStar` or `ArrowStar`.
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// Runs a constructor that is not trivial. Where it initializes a base, this is the base-object constructor.
    Construct {
        constructor: FunctionId,
        args: Vec<Expr>,
        zero_first: bool,
    },
    /// Initializes a class's direct bases and then its `fields`, with one value each (`Zero` for an unnamed
    /// bit-field); or the two parts of a complex number. Closures and `std::initializer_list`s are made this way too.
    Record(Vec<Expr>),
    /// Initializes one member of a union.
    Union(FieldId, Box<Expr>),
    /// Initializes the leading elements of an array, then each of the others by evaluating `filler` anew.
    Array {
        elements: Vec<Expr>,
        filler: Option<Box<Expr>>,
    },
    /// Evaluates the glvalue `source` once, then initializes each element by `element`, in which `ArraySource` is the
    /// source's element with the same index.
    ArrayCopy {
        source: Box<Expr>,
        element: Box<Expr>,
    },
    /// A glvalue; see the innermost `ArrayCopy`.
    ArraySource,
    New(Box<New>),
    Delete(Box<Delete>),
    /// Initializes the exception object and throws it, or rethrows.
    Throw(Option<Box<Expr>>),
    /// Evaluates `configure`, an integer, and if that is zero, `call`, which calls the kernel's stub.
    Launch {
        configure: Box<Expr>,
        call: Box<Expr>,
    },
    /// The next variadic argument; the operand points to the `__va_list_tag`.
    VaArg(Box<Expr>),
    /// GNU's `({ ... })`: a scope, and the prvalue that ends it.
    Statements(Vec<Stmt>, Option<Box<Expr>>),

    // Any category.
    Convert(Conversion, Box<Expr>),
    /// Both arms have the type and category of the whole, unless one is a `Throw`.
    Conditional(Box<Expr>, Box<Expr>, Box<Expr>),
    /// The left operand is discarded, as in `StmtKind::Expr`.
    Comma(Box<Expr>, Box<Expr>),
    /// Each argument initializes its parameter; those for `...` are promoted prvalues.
    Call {
        callee: Callee,
        args: Vec<Expr>,
    },
    /// A function that the compiler knows, by its whole name (`__builtin_memcpy`, `__atomic_load_n`), with converted
    /// prvalue arguments. A `va_list` has decayed to a pointer. If the name less `__builtin_` is a C library function,
    /// the arguments and result have that function's types.
    Builtin {
        name: Symbol,
        args: Vec<Expr>,
    },
    /// A default member initializer directly in a `Record` or `Union`: in it, `This` is the object being initialized.
    DefaultMemberInit(Box<Expr>),

    /// A braced list or an overload set that waits for its context. Never in a finished body.
    Unresolved(Box<Unresolved>),
}

#[derive(Clone, Debug)]
pub enum Callee {
    /// A function with no `this`.
    Function(FunctionId),
    /// A prvalue pointer to function.
    Pointer(Box<Expr>),
    /// The object is a glvalue of the method's own class. A destructor called this way destroys a complete object.
    Method { object: Box<Expr>, method: FunctionId, is_virtual: bool },
    /// The object is a glvalue of the pointer's class.
    MemberPointer { object: Box<Expr>, pointer: Box<Expr> },
}

/// A step from a class to the direct base with this index in its `bases`.
pub type BaseStep = (ClassId, u32);

#[derive(Clone, Debug)]
pub enum Conversion {
    /// The same bits, or the same object, with other qualifiers or another glvalue category. Also from a pointer to
    /// `void*`, and between function pointers that differ in `noexcept`.
    Identity,
    /// Between arithmetic, enumeration and complex types; to `bool` it compares with zero.
    Arithmetic,
    /// A pointer, member pointer or `nullptr_t`, to `bool`.
    PointerToBool,
    /// An array or function glvalue, to a pointer.
    Decay,
    /// Of a glvalue, or of a pointer, where null stays null. The path leads from the derived class to the base.
    ToBase(Arc<[BaseStep]>),
    /// As `ToBase`, the other way. No step is virtual.
    ToDerived(Arc<[BaseStep]>),
    /// Adds this many bytes to a member pointer that is not null.
    MemberPointer(i64),
    /// Between pointers, member pointers and integers, or between glvalues of unrelated types.
    Reinterpret,
    /// `dynamic_cast` of a pointer or glvalue, where it needs a check at run time or gives `void*`.
    Dynamic,
    /// The bytes of a glvalue, as a prvalue of another type.
    BitCast,
    /// Discards the operand, as in `StmtKind::Expr`.
    ToVoid,
}

#[derive(Clone, Debug)]
pub struct New {
    /// The object's type, or an array's element type.
    pub ty: Type,
    /// A `size_t` prvalue, for an array.
    pub count: Option<Expr>,
    /// Called with the size, the alignment if `passes_alignment`, and `placement`.
    pub allocate: FunctionId,
    pub passes_alignment: bool,
    pub placement: Vec<Expr>,
    /// Called if initialization throws: with the pointer and `placement`, or as a usual deallocation function.
    pub deallocate: Option<FunctionId>,
    /// Whether the length is stored before the array.
    pub has_cookie: bool,
    /// For an array, an `ExprKind::Array` whose filler covers the elements up to `count`.
    pub value: Expr,
}

#[derive(Clone, Debug)]
pub struct Delete {
    /// A pointer prvalue, which may be null.
    pub pointer: Expr,
    pub is_array: bool,
    pub has_cookie: bool,
    /// `::delete`, which does not use the deleting destructor.
    pub is_global: bool,
    /// A usual deallocation function: it takes the pointer, then perhaps a `size_t`, then perhaps an alignment.
    pub deallocate: FunctionId,
}
