//! `__builtin_LINE` and its kin, which are the only way for a program to see where its tokens are.
//!
//! Tokens carry no position, so the checker has to be given a [`Locator`]. Without one it notes that it wanted one,
//! and its answers are then of no use.

use cumbia_source::{FileId, LineColumn};

use crate::TokenPlace;
use crate::lookup::{Wanted, ident};
use crate::prelude::*;

pub type Locator = Box<dyn Fn(TokenPlace) -> (FileId, LineColumn) + Send>;

#[derive(Default)]
pub(crate) struct Locations {
    locator: Option<Locator>,
    is_wanted: bool,
    /// The outermost call whose default arguments are being checked, and what that call is in.
    call_site: Option<(Loc, Owner)>,
}

impl Checker {
    pub fn set_locator(&mut self, locator: Locator) {
        self.locations.locator = Some(locator);
    }

    pub fn lacks_locator(&self) -> bool {
        self.locations.is_wanted && self.locations.locator.is_none()
    }

    /// Runs `work`, which checks a default argument for the call at `loc`.
    pub(crate) fn at_call_site<T>(&mut self, loc: Loc, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.locations.call_site;
        self.locations.call_site = Some(self.site(loc));
        let result = work(self);
        self.locations.call_site = outer;
        result
    }

    /// A body or initializer that a default argument needs is not part of that argument.
    fn site(&self, loc: Loc) -> (Loc, Owner) {
        let is_in_default_argument = matches!(self.owner(), Owner::Namespace(_) | Owner::Class(_));
        self.locations.call_site.filter(|_| is_in_default_argument).unwrap_or((loc, self.owner()))
    }

    /// `name` is what follows `__builtin_`.
    pub(super) fn location_builtin(&mut self, name: &str, loc: Loc) -> Checked<Expr> {
        let (site, owner) = self.site(loc);
        let function = if let Owner::Function(function) = owner { Some(function) } else { None };
        if name == "FUNCTION" {
            return self.text_pointer(
                function.map(|function| self.unqualified_name(function)).unwrap_or_default().as_bytes(),
                loc,
            );
        }
        self.locations.is_wanted = true;
        let unknown = (FileId::NONE, LineColumn { line: 0, column: 0 });
        let (file, at) = self.locations.locator.as_ref().map_or(unknown, |locator| locator(self.token_place(site)));
        match name {
            "LINE" => Ok(Expr::int(at.line.into(), Type::INT, loc)),
            "COLUMN" => Ok(Expr::int(at.column.into(), Type::INT, loc)),
            "FILE" => self.text_pointer(file.symbol().as_bytes(), loc),
            _ => {
                let function = function.map(|function| self.function_text(function)).unwrap_or_default();
                self.source_location(file, &function, at, loc)
            }
        }
    }

    fn text_pointer(&mut self, text: &[u8], loc: Loc) -> Checked<Expr> {
        let text = self.string(text.into(), Type::CHAR, loc);
        self.rvalue(text)
    }

    /// The address of a constant `std::source_location::__impl`, whose members GCC knows by their names.
    fn source_location(&mut self, file: FileId, function: &str, at: LineColumn, loc: Loc) -> Checked<Expr> {
        let outer =
            if let Some(Entity::Tag(outer)) = self.std_entity("source_location") { self.as_class(outer) } else { None };
        let record = outer.and_then(|outer| {
            let _ = self.complete_class(outer, loc);
            let Entity::Tag(record) = self.own_members(outer, ident("__impl"), Wanted::Scope, u32::MAX).pop()?.entity
            else {
                return None;
            };
            self.as_class(record).filter(|_| self.is_complete(record))
        });
        let Some(record) = record else {
            bail!(self, loc, "missing-header", "this needs `#include <source_location>`")
        };
        let mut parts = Vec::new();
        for field in self[record].fields.clone() {
            parts.push(match self[field].name.unwrap_or_default().as_str() {
                "_M_file_name" => self.text_pointer(file.symbol().as_bytes(), loc)?,
                "_M_function_name" => self.text_pointer(function.as_bytes(), loc)?,
                "_M_line" => Expr::int(at.line.into(), self[field].ty, loc),
                "_M_column" => Expr::int(at.column.into(), self[field].ty, loc),
                _ => Expr::prvalue(ExprKind::Zero, self[field].ty, loc),
            });
        }
        let ty = self.class_type(record).with_cv(Cv::CONST);
        // Equal objects share a name, and so one definition.
        let hash = std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, (file.symbol().as_bytes(), function));
        let name = Symbol::intern(&format!("__source_location_{}_{}_{hash:x}", at.line, at.column));
        let object = self.new_local(Some(name), ty, Some(Expr::prvalue(ExprKind::Record(parts), ty, loc)), loc);
        let variable = &mut self[object];
        (variable.owner, variable.storage) = (Owner::Namespace(NamespaceId(0)), Storage::Static);
        variable.flags |= VariableFlags::INTERNAL | VariableFlags::CONSTEXPR;
        let (address, untyped) =
            (self.address_of(self.variable_expr(object, loc)), self.pointer_to(Type::VOID.with_cv(Cv::CONST)));
        self.convert(address, untyped)
    }
}
