//! The results of constant evaluation. A value is read together with its type.

use std::sync::Arc;

use super::{ClassId, FieldId, FunctionId, Type, VariableId};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// Not initialized, or `void`. It is emitted as zeros.
    Indeterminate,
    /// An integer, `bool` or enumeration, extended by its signedness. An `unsigned __int128` keeps its bits.
    Int(i128),
    /// The bits in the type's own format; `long double` is x87's 80.
    Float(u128),
    /// A null pointer, null member pointer or `nullptr`.
    Null,
    /// A pointer, or what a reference is bound to.
    Address(Arc<Address>),
    /// The member, and the bytes to add to its offset, or to `this`, after conversions between classes.
    MemberPointer(Member, i64),
    /// A class's direct bases in order, then its `fields`; or the two parts of a complex number. The vtable pointer
    /// follows from the type.
    Record(Vec<Value>),
    /// The active member.
    Union(Option<Box<(FieldId, Value)>>),
    /// The leading elements, and the value of all others.
    Array(Vec<Value>, Box<Value>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Member {
    Field(FieldId),
    Function(FunctionId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub base: AddressBase,
    /// The subobject. `Checker::address_offset` gives its distance from the base.
    pub path: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AddressBase {
    Variable(VariableId),
    Function(FunctionId),
    /// As in `ExprKind::String`, with the type of a code unit.
    String(Arc<[u8]>, Type),
    TypeInfo(Type),
    /// An object that lives only during one evaluation. Never in a result.
    Transient(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Field(FieldId),
    /// The direct base with this index in the class's `bases`.
    Base(ClassId, u32),
    /// An element, or the end, of an array of this element type.
    Index(Type, u64),
    /// The end of a lone object of this type.
    PastEnd(Type),
}
