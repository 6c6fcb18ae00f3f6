//! The part of each entity that only the checker sees: syntax that waits to be checked, and how far it has got.

use cumbia_source::Diagnostic;
use cumbia_syntax::ItemId;
use rustc_hash::FxHashMap;

use crate::prelude::*;

/// Something that is computed once, when first asked for.
#[derive(Clone, Debug, Default)]
pub(crate) enum Lazy<T> {
    #[default]
    Waiting,
    InProgress,
    Done(T),
    Failed,
}

#[derive(Debug, Default)]
pub(crate) struct ClassState {
    pub(crate) ty: Option<Type>,
    pub(crate) progress: Lazy<()>,
    pub(crate) definition: Option<(P<ast::ClassSpec>, Env)>,
    /// The item that defines a class which is not an implicit instantiation.
    pub(crate) defined_at: Option<u32>,
    /// The last of the user's items that its completion relied on.
    pub(crate) relies_on: u32,
    /// A class that was half built when this one's completion looked into it.
    pub(crate) completed_within: Option<ClassId>,
    /// The last check of a user's body that needed it complete.
    pub(crate) needed_by: u32,
    pub(crate) members: FxHashMap<DeclName, Found>,
    pub(crate) friends: Vec<Friend>,
    /// The functions that friend declarations declare, which only argument-dependent lookup finds.
    pub(crate) friend_functions: Vec<(DeclName, Entity)>,
    /// For an implicit instantiation, the pattern that was chosen and the arguments for that pattern's parameters.
    pub(crate) pattern: Option<Pattern>,
    pub(crate) is_explicit_specialization: bool,
    pub(crate) explicit_instantiation: Option<TemplateKind>,
    /// The names whose out-of-line definitions have been instantiated.
    pub(crate) loaded_names: Vec<DeclName>,
    /// The bases named in `using Base::Base`.
    pub(crate) inherits_constructors: Vec<ClassId>,
    /// Each base constructor that has been used, and the constructor that inherits it.
    pub(crate) inheriting_constructors: Vec<(FunctionId, FunctionId)>,
    /// The special members whose implicit declarations have been considered.
    pub(crate) has_implicit: [bool; 3],
    /// The unnamed field or variable whose type this anonymous union or struct is.
    pub(crate) anonymous_object: Option<Entity>,
    pub(crate) closure: Option<Box<Closure>>,
    pub(crate) is_internal: Option<bool>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pattern {
    /// The index of the partial specialization; absent for the primary template.
    pub(crate) partial: Option<usize>,
    pub(crate) args: Args,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Friend {
    Class(ClassId),
    // FIXME: every class or function of this name gets access, not only the one that was declared.
    Named(DeclName),
}

#[derive(Debug)]
pub(crate) struct Closure {
    pub(crate) default_capture: Option<ast::CaptureMode>,
    /// What each field captures, and the field's initializer.
    pub(crate) captures: Vec<(Captured, Expr)>,
    /// Where the lambda stands.
    pub(crate) env: Env,
    /// Whether the lambda is still being checked, so that it can capture more.
    pub(crate) is_open: bool,
    pub(crate) has_trailing_return: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Captured {
    This,
    Variable(VariableId),
}

#[derive(Debug, Default)]
pub(crate) struct FieldState {
    pub(crate) default: Option<(ast::Initializer, Env)>,
}

/// One declarator of a declaration, and where it stands.
#[derive(Clone, Debug)]
pub(crate) struct Syntax {
    pub(crate) declaration: P<ast::SimpleDeclaration>,
    pub(crate) index: usize,
    /// The entity's own template header, whose parameters `env` does not bind.
    pub(crate) header: Option<P<ast::TemplateHeader>>,
    pub(crate) env: Env,
}

impl Syntax {
    pub(crate) fn specs(&self) -> &ast::DeclSpecs {
        &self.declaration.specs
    }

    pub(crate) fn init_declarator(&self) -> &ast::InitDeclarator {
        &self.declaration.declarators[self.index]
    }

    pub(crate) fn declarator(&self) -> &ast::Declarator {
        &self.init_declarator().declarator
    }

    pub(crate) fn function(&self) -> Option<&P<ast::FunctionDeclarator>> {
        match self.declarator().ops.last() {
            Some(ast::DeclaratorOp::Function(function)) => Some(function),
            _ => None,
        }
    }

    pub(crate) fn loc(&self) -> Loc {
        self.declarator().name.as_ref().map_or(self.declarator().loc, |name| name.last.loc)
    }
}

#[derive(Debug, Default)]
pub(crate) struct FunctionState {
    pub(crate) notes: crate::cuda::BodyNotes,
    /// The first declaration, and the later ones that give default arguments. A specialization's has its arguments bound.
    pub(crate) declarations: SmallVec<[Syntax; 1]>,
    pub(crate) definition: Option<Definition>,
    /// How many leading parameters have no default argument.
    pub(crate) required_params: usize,
    pub(crate) noexcept: Lazy<bool>,
    pub(crate) body: Lazy<Arc<Body>>,
    pub(crate) diagnostics: Vec<Diagnostic<Loc>>,
    /// The template whose pattern this is.
    pub(crate) template: Option<TemplateId>,
    pub(crate) explicit_instantiation: Option<TemplateKind>,
    /// Whether it is known if a defaulted member is deleted or trivial.
    pub(crate) is_settled: bool,
    pub(crate) has_loaded_redeclarations: bool,
    /// A friend defined in a class template.
    pub(crate) is_templated_friend: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Definition {
    Written(Syntax),
    Defaulted,
    /// A closure's conversion to this static function.
    ClosureConversion(FunctionId),
    /// The static function that calls this call operator.
    ClosureInvoker(FunctionId),
}

#[derive(Debug, Default)]
pub(crate) struct VariableState {
    /// The declaration that has the initializer, else the definition. Local variables are checked at once and have none.
    pub(crate) syntax: Option<Syntax>,
    pub(crate) initializer: Lazy<Option<Arc<Expr>>>,
    pub(crate) diagnostics: Vec<Diagnostic<Loc>>,
    pub(crate) explicit_instantiation: Option<TemplateKind>,
    pub(crate) has_loaded_redeclarations: bool,
    /// For a structured binding, the type that `decltype` gives.
    pub(crate) binding_type: Option<Type>,
    /// For a structured binding that is only another name for a subobject.
    pub(crate) part_of: Option<(VariableId, Part)>,
    /// How often the text has named it so far, and in how many loops it is declared.
    pub(crate) mentions: u32,
    pub(crate) loop_depth: u32,
    pub(crate) cleanup: Option<Arc<Expr>>,
    /// For an array whose length is not constant, the variable that holds its size in bytes.
    pub(crate) size: Option<VariableId>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Part {
    Field(FieldId),
    Element(u64),
}

#[derive(Debug)]
pub(crate) struct TemplateState {
    /// The header of the first declaration, and where that stands.
    pub(crate) header: P<ast::TemplateHeader>,
    pub(crate) env: Env,
    /// Redeclarations' headers that give default arguments.
    pub(crate) more_defaults: Vec<(P<ast::TemplateHeader>, Env)>,
    pub(crate) body: TemplateBody,
    pub(crate) partials: Vec<Partial>,
    pub(crate) guides: Vec<TemplateId>,
    /// `None` records a substitution that failed.
    pub(crate) instances: FxHashMap<Args, Option<Entity>>,
    /// Arguments as written, to the whole list with defaults.
    pub(crate) resolved_args: FxHashMap<Args, Args>,
    /// The items that specialize or instantiate it and have not been loaded, last first.
    pub(crate) related_items: Option<Vec<ItemId>>,
    pub(crate) has_loaded_instantiations: bool,
}

impl TemplateState {
    pub(crate) fn new(header: P<ast::TemplateHeader>, env: Env, body: TemplateBody) -> TemplateState {
        TemplateState {
            header,
            env,
            more_defaults: Vec::new(),
            body,
            partials: Vec::new(),
            guides: Vec::new(),
            instances: FxHashMap::default(),
            resolved_args: FxHashMap::default(),
            related_items: None,
            has_loaded_instantiations: false,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum TemplateBody {
    /// A function template, whose pattern has its syntax, or a class template that is not defined.
    None,
    Class(P<ast::ClassSpec>, P<ast::TemplateHeader>, Env),
    Variable(Syntax),
    Alias(P<ast::TypeExpr>),
    Concept(P<ast::Expr>),
}

/// A partial specialization of a class or variable template.
#[derive(Clone, Debug)]
pub(crate) struct Partial {
    pub(crate) header: P<ast::TemplateHeader>,
    pub(crate) env: Env,
    /// The arguments after the template's name: as written, and in dependent form.
    pub(crate) written: P<[ast::TemplateArg]>,
    pub(crate) args: Args,
    pub(crate) body: TemplateBody,
    pub(crate) loc: Loc,
}
