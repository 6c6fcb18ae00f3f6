//! Statements, and the choice between a declaration and an expression.

use super::DeclarationContext;
use super::declarators::Naming;
use super::prelude::*;
use super::specifiers::SpecifiersOf;

/// Whether a substatement can be read along with its head.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Timing {
    Now,
    /// The checker must see the head first, because that declares a name or decides whether this is discarded.
    Later,
}

/// An `if` of a chain, without its `else`.
struct Branch {
    start: usize,
    is_constexpr: bool,
    init: Option<Box<Stmt>>,
    condition: Condition,
    then: Box<Stmt>,
}

impl Parser<'_> {
    pub(super) fn recovering_statement(&mut self) -> Stmt {
        let loc = self.loc();
        let parsed = self.recovering(Self::statement, |tokens, start| tokens.after_statement(start));
        parsed.unwrap_or(Stmt { kind: StmtKind::Error, loc })
    }

    fn statement(&mut self) -> Parse<Stmt> {
        self.nested(|parser| {
            let start = parser.at.index;
            let kind = parser.statement_kind()?;
            Ok(parser.stmt(kind, start))
        })
    }

    fn stmt(&mut self, kind: StmtKind, start: usize) -> Stmt {
        if let Some(kind) = syntax_kind(&kind) {
            self.node(kind, start);
        }
        Stmt { kind, loc: self.loc_at(start) }
    }

    pub(super) fn block(&mut self) -> Parse<P<Block>> {
        self.defer_braces(Nested::Statements, SyntaxKind::Block).map(P::new)
    }

    fn statement_kind(&mut self) -> Parse<StmtKind> {
        let mark = self.mark();
        self.ignore_attributes()?;
        let kind = match self.kind() {
            LBrace => return self.block().map(StmtKind::Block),
            KwIf => return self.scoped(|parser| parser.chained(Self::if_statement)),
            KwSwitch | KwWhile => return self.scoped(Self::switch_or_while),
            KwFor => return self.scoped(Self::for_statement),
            KwCase | KwDefault => return self.labeled(),
            Ident if self.nth(1) == Colon => return self.labeled(),
            KwTry => {
                self.bump();
                return Ok(StmtKind::Try { block: self.block()?, handlers: self.handlers()? });
            }
            PragmaUnroll => {
                self.bump();
                let count = self.unless_at(PragmaEnd, Self::conditional)?;
                self.expect(PragmaEnd)?;
                return Ok(StmtKind::Unroll { count, body: self.statement_or_end()? });
            }
            KwDo => {
                self.bump();
                let body = self.substatement(Timing::Now)?;
                self.expect(KwWhile)?;
                StmtKind::Do { body, condition: self.in_parens(Self::expression)? }
            }
            KwAsm => StmtKind::Asm(Box::new(self.asm()?)),
            KwBreak | KwContinue | KwGoto | KwReturn => self.jump()?,
            KwCoReturn => {
                self.bump();
                StmtKind::CoReturn(self.unless_at(Semi, Self::expression_or_list)?)
            }
            KwLabel => return self.unsupported("local labels are"),
            KwElse => return self.invalid(self.at.index, "this `else` has no `if`"),
            Semi => StmtKind::Empty,
            _ => {
                self.rewind(mark);
                return self.simple_statement();
            }
        };
        self.expect_semicolon()?;
        Ok(kind)
    }

    fn jump(&mut self) -> Parse<StmtKind> {
        let keyword = self.kind();
        self.bump();
        Ok(match (keyword, self.kind()) {
            (KwBreak, _) => StmtKind::Break,
            (KwContinue, _) => StmtKind::Continue,
            (KwGoto, Star) => return self.unsupported("a computed `goto` is"),
            (KwGoto, _) => StmtKind::Goto(self.identifier()?),
            _ => StmtKind::Return(self.unless_at(Semi, Self::expression_or_list)?),
        })
    }

    /// A declaration or an expression, with its `;`.
    fn simple_statement(&mut self) -> Parse<StmtKind> {
        let as_declaration =
            |parser: &mut Self| parser.declaration(DeclarationContext::Block).map(StmtKind::Declaration);
        let mark = self.mark();
        while self.eat(KwExtension) {}
        self.at.index = self.tokens.after_attributes(self.at.index);
        let likelihood = match self.kind() {
            KwUsing | KwNamespace | KwStaticAssert | KwTemplate => Likelihood::Yes,
            // The commonest calls need no question.
            Ident if self.nth(1) == LParen && (self.nth(3) == Comma || !can_start_declarator(self.nth(2))) => {
                if self.reserved_word() == "__underlying_type" { Likelihood::Yes } else { Likelihood::No }
            }
            _ => self.starts_type(|_| false)?,
        };
        let after_type = if likelihood == Likelihood::No { Eof } else { self.after_simple_type()? };
        self.rewind(mark);
        let likelihood = match (likelihood, after_type) {
            (Likelihood::Yes, next) if !matches!(next, LParen | LBrace | Lt) => return as_declaration(self),
            // No one multiplies two values and drops the product.
            (Likelihood::Maybe, Star | Amp) => Likelihood::Yes,
            _ => likelihood,
        };
        self.type_or_value(likelihood, as_declaration, |parser| {
            parser.ignore_attributes()?;
            let value = parser.expression()?;
            parser.expect_semicolon().map(|()| StmtKind::Expr(value))
        })
    }

    /// The token after the type here, if that could be the type of a functional cast. Does not go back.
    fn after_simple_type(&mut self) -> Parse<TokenKind> {
        let is_elaborated = matches!(self.kind(), KwStruct | KwClass | KwUnion | KwEnum);
        Ok(if !is_elaborated && self.attempt(Self::simple_type)?.is_some() { self.kind() } else { Eof })
    }

    fn substatement(&mut self, timing: Timing) -> Parse<Box<Stmt>> {
        let start = self.at.index;
        if timing == Timing::Now || matches!(self.kind(), LBrace | RBrace | Eof) {
            return self.scoped(Self::statement).map(Box::new);
        }
        let deferred = self.defer(Nested::Statements, self.tokens.after_statement(start));
        Ok(Box::new(self.stmt(StmtKind::Deferred(Box::new(deferred)), start)))
    }

    /// What follows a label or pragma, which may end its block.
    fn statement_or_end(&mut self) -> Parse<Box<Stmt>> {
        let statement = self.unless_at(Eof, Self::statement)?;
        Ok(Box::new(statement.unwrap_or(Stmt { kind: StmtKind::Empty, loc: self.loc() })))
    }

    fn labeled(&mut self) -> Parse<StmtKind> {
        let mut labels = Vec::new();
        loop {
            let loc = self.loc();
            let label = match self.kind() {
                Ident if self.nth(1) == Colon => Label::Named(self.identifier()?),
                KwDefault => {
                    self.bump();
                    Label::Default
                }
                KwCase => {
                    self.bump();
                    Label::Case(self.conditional()?, self.after(Ellipsis, Self::conditional)?)
                }
                _ => return Ok(StmtKind::Labeled { labels, body: self.statement_or_end()? }),
            };
            self.expect(Colon)?;
            labels.push((label, loc));
        }
    }

    /// The first of `wanted` that is outside brackets, between here and the `)` of a statement's head.
    fn find_in_head(&self, wanted: &[TokenKind]) -> Option<TokenKind> {
        let mut index = self.at.index;
        loop {
            match self.tokens.kind(index) {
                kind if wanted.contains(&kind) => return Some(kind),
                RParen | RBrace | Eof => return None,
                _ => index = self.tokens.step(index),
            }
        }
    }

    fn init_statement(&mut self) -> Parse<Option<Box<Stmt>>> {
        let start = self.at.index;
        if self.find_in_head(&[Semi]).is_none() || self.eat(Semi) {
            return Ok(None);
        }
        let kind = self.simple_statement()?;
        Ok(Some(Box::new(self.stmt(kind, start))))
    }

    fn condition(&mut self) -> Parse<Condition> {
        let has_initializer = self.find_in_head(&[Eq, LBrace, Semi]).is_some_and(|kind| kind != Semi);
        let likelihood = match has_initializer {
            true if self.tokens.is_attribute(self.at.index) => Likelihood::Yes,
            true => self.starts_type(|_| false)?,
            false => Likelihood::No,
        };
        self.type_or_value(
            likelihood,
            |parser| parser.condition_declaration().map(Condition::Declaration),
            |parser| parser.expression().map(Condition::Expr),
        )
    }

    /// The parenthesized head of `if`, `switch` or `while`, and when what it governs can be read.
    fn head(&mut self) -> Parse<(Option<Box<Stmt>>, Condition, Timing)> {
        let (init, condition) = self.in_parens(|parser| Ok((parser.init_statement()?, parser.condition()?)))?;
        let timing = timing_after(&init, Some(&condition));
        Ok((init, condition, timing))
    }

    fn if_statement(&mut self) -> Parse<StmtKind> {
        let mut branches = Vec::new();
        let (mut last, mut otherwise) = loop {
            let start = self.at.index;
            self.bump();
            self.link()?;
            let is_constexpr = self.eat(KwConstexpr);
            let (init, condition, timing) = self.head()?;
            let timing = if is_constexpr { Timing::Later } else { timing };
            let branch = Branch { start, is_constexpr, init, condition, then: self.substatement(timing)? };
            if (timing, self.kind(), self.nth(1)) != (Timing::Now, KwElse, KwIf) {
                break (branch, self.after(KwElse, |parser| parser.substatement(timing))?);
            }
            self.bump();
            branches.push(branch);
        };
        loop {
            let Branch { start, is_constexpr, init, condition, then } = last;
            let kind = StmtKind::If { is_constexpr, init, condition, then, otherwise };
            let Some(outer) = branches.pop() else { return Ok(kind) };
            (last, otherwise) = (outer, Some(Box::new(self.stmt(kind, start))));
        }
    }

    fn switch_or_while(&mut self) -> Parse<StmtKind> {
        let is_switch = self.kind() == KwSwitch;
        self.bump();
        let (init, condition, timing) = self.head()?;
        if let Some(init) = init.as_ref().filter(|_| !is_switch) {
            return self.invalid(init.loc.token as usize, "`while` takes only a condition");
        }
        let body = self.substatement(timing)?;
        Ok(if is_switch { StmtKind::Switch { init, condition, body } } else { StmtKind::While { condition, body } })
    }

    fn for_statement(&mut self) -> Parse<StmtKind> {
        self.bump();
        self.expect(LParen)?;
        let init = self.init_statement()?;
        if self.find_in_head(&[Semi]).is_none() && self.find_in_head(&[Colon]).is_some() {
            let (variable, _) =
                self.type_with_declarator(SpecifiersOf::OpenEndedType, Naming::Named, Certainty::Certain)?;
            self.expect(Colon)?;
            let range = self.expression_or_list()?;
            self.expect(RParen)?;
            let variable = self.head_variable(variable);
            let body = self.substatement(Timing::Later)?;
            return Ok(StmtKind::RangeFor { init, variable, range, body });
        }
        let condition = self.unless_at(Semi, Self::condition)?;
        self.expect(Semi)?;
        let step = self.unless_at(RParen, Self::expression)?;
        self.expect(RParen)?;
        let body = self.substatement(timing_after(&init, condition.as_ref()))?;
        Ok(StmtKind::For { init, condition, step, body })
    }

    pub(super) fn handlers(&mut self) -> Parse<Vec<Handler>> {
        let mut handlers = Vec::new();
        while handlers.is_empty() || self.kind() == KwCatch {
            let start = self.at.index;
            self.expect(KwCatch)?;
            handlers.push(
                self.scoped(|parser| Ok(Handler { param: parser.in_parens(Self::caught)?, block: parser.block()? }))?,
            );
            self.node(SyntaxKind::Handler, start);
        }
        Ok(handlers)
    }

    fn caught(&mut self) -> Parse<Option<P<SimpleDeclaration>>> {
        if self.eat(Ellipsis) {
            return Ok(None);
        }
        let (ty, _) = self.type_with_declarator(SpecifiersOf::Type, Naming::Parameter, Certainty::Certain)?;
        Ok(Some(self.head_variable(ty)))
    }

    /// Declares the variable of a range `for` or a handler, which has no initializer of its own.
    fn head_variable(&mut self, TypeExpr { specs, declarator }: TypeExpr) -> P<SimpleDeclaration> {
        self.declare_object(&declarator, NameKind::Value);
        P::new(SimpleDeclaration { specs, declarators: vec![InitDeclarator::plain(declarator)] })
    }

    fn asm(&mut self) -> Parse<Asm> {
        self.bump();
        let mut is_volatile = false;
        while matches!(self.kind(), KwVolatile | KwInline) {
            is_volatile |= self.kind() == KwVolatile;
            self.bump();
        }
        if self.kind() == KwGoto {
            return self.unsupported("`asm goto` is");
        }
        self.in_parens(|parser| {
            let template = parser.plain_string()?;
            let (outputs, inputs, clobbers) = Default::default();
            let mut asm = Asm { is_volatile, is_extended: false, template, outputs, inputs, clobbers };
            let mut section = 0;
            while matches!(parser.kind(), Colon | ColonColon) {
                section += if parser.kind() == Colon { 1 } else { 2 };
                parser.bump();
                asm.is_extended = true;
                match section {
                    _ if !matches!(parser.kind(), StringLit | LBracket) => {}
                    1 => asm.outputs = parser.asm_operands()?,
                    2 => asm.inputs = parser.asm_operands()?,
                    3 => {
                        asm.clobbers = parser.separated(|parser| {
                            let loc = parser.loc();
                            Ok((Symbol::intern_bytes(&parser.plain_string()?), loc))
                        })?;
                    }
                    _ => break,
                }
            }
            Ok(asm)
        })
    }

    /// nvcc lets the commas between them be left out.
    fn asm_operands(&mut self) -> Parse<Vec<AsmOperand>> {
        let mut operands = vec![self.asm_operand()?];
        while self.eat(Comma) || self.kind() == StringLit {
            operands.push(self.asm_operand()?);
        }
        Ok(operands)
    }

    fn asm_operand(&mut self) -> Parse<AsmOperand> {
        let name = self.unless_at(StringLit, |parser| parser.between(LBracket, RBracket, Self::identifier))?;
        let constraint = Symbol::intern_bytes(&self.plain_string()?);
        Ok(AsmOperand { name, constraint, value: self.in_parens(Self::expression)? })
    }
}

fn can_start_declarator(kind: TokenKind) -> bool {
    matches!(kind, Ident | Star | Amp | AmpAmp | LParen | ColonColon | KwAttribute)
}

fn timing_after(init: &Option<Box<Stmt>>, condition: Option<&Condition>) -> Timing {
    let declares = init.as_ref().is_some_and(|init| matches!(init.kind, StmtKind::Declaration(_)))
        || matches!(condition, Some(Condition::Declaration(_)));
    if declares { Timing::Later } else { Timing::Now }
}

/// `None` if the statement is all one other node.
fn syntax_kind(kind: &StmtKind) -> Option<SyntaxKind> {
    Some(match kind {
        StmtKind::Declaration(_) | StmtKind::Block(_) | StmtKind::Deferred(_) | StmtKind::Error => return None,
        StmtKind::Empty => SyntaxKind::EmptyStmt,
        StmtKind::Expr(_) => SyntaxKind::ExprStmt,
        StmtKind::If { .. } => SyntaxKind::IfStmt,
        StmtKind::Switch { .. } => SyntaxKind::SwitchStmt,
        StmtKind::While { .. } => SyntaxKind::WhileStmt,
        StmtKind::Do { .. } => SyntaxKind::DoStmt,
        StmtKind::For { .. } => SyntaxKind::ForStmt,
        StmtKind::RangeFor { .. } => SyntaxKind::RangeForStmt,
        StmtKind::Labeled { .. } => SyntaxKind::LabeledStmt,
        StmtKind::Break | StmtKind::Continue | StmtKind::Goto(_) | StmtKind::CoReturn(_) | StmtKind::Return(_) => {
            SyntaxKind::JumpStmt
        }
        StmtKind::Try { .. } => SyntaxKind::TryStmt,
        StmtKind::Asm(_) => SyntaxKind::AsmStmt,
        StmtKind::Unroll { .. } => SyntaxKind::UnrollStmt,
    })
}
