//! Pack expansion. A pattern is checked once for each element, and a name of a pack stands for that element.
//!
//! An unbound pack is bound to the one element `P...`, so dependent and concrete packs expand by the same rule.

use crate::prelude::*;
use crate::scope::{PackIndex, ScopeKind};

impl Checker {
    /// `env` with the header's parameters standing for themselves.
    pub(crate) fn dependent_env(&mut self, env: Env, header: &P<ast::TemplateHeader>) -> Env {
        let args = self.own_args(header, 0);
        let args = self.intern_args(&args);
        self.template_env(env, header, args)
    }

    /// The header's parameters as arguments, numbered from `first`.
    pub(crate) fn own_args(&mut self, header: &ast::TemplateHeader, first: usize) -> Vec<Arg> {
        let params = header.params.iter().enumerate();
        params
            .map(|(index, param)| {
                let reference = ParamRef { index: (first + index) as u16, is_pack: param.is_pack };
                let arg = match param.kind {
                    ast::TemplateParamKind::Type { .. } => Arg::Type(self.intern_type(TypeKind::Param(reference))),
                    ast::TemplateParamKind::Value(_) => Arg::Term(self.intern_term(TermOp::Param(reference), &[])),
                    ast::TemplateParamKind::Template(_) => {
                        Arg::DependentTemplate(self.intern_term(TermOp::Param(reference), &[]))
                    }
                };
                if !param.is_pack {
                    return arg;
                }
                let expansion = self.expansion_of(arg);
                Arg::Pack(self.intern_args(&[expansion]))
            })
            .collect()
    }

    pub(crate) fn expansion_of(&mut self, pattern: Arg) -> Arg {
        Arg::Expansion(self.intern_args(&[pattern]))
    }

    pub(crate) fn expansion_pattern(&self, arg: Arg) -> Option<Arg> {
        match arg {
            Arg::Expansion(pattern) => Some(self[pattern][0]),
            _ => None,
        }
    }

    /// What `name` is, if it is a pack. Only templates and blocks can declare one, so nothing is loaded.
    pub(crate) fn pack_named(&mut self, name: Symbol) -> Option<Entity> {
        let name = DeclName::Ident(name);
        let (mut next, mut visible) = (Some(self.env.scope), u32::MAX);
        while let Some(id) = next {
            let scope = self.scopes.get(id);
            let entity = match &scope.kind {
                ScopeKind::Block(block) => block.get(name, visible).pop(),
                ScopeKind::Namespace(_) => return None,
                _ => self.template_param(id, name).map(Entity::Arg),
            };
            if let Some(entity) = entity {
                let is_pack = matches!(
                    entity,
                    Entity::Arg(Arg::Pack(_)) | Entity::Parameter(_, Arg::Pack(_)) | Entity::VariablePack(_)
                );
                self.env.saw_template_param |= is_pack;
                return is_pack.then_some(entity);
            }
            (next, visible) = (scope.parent, scope.visible_in_parent);
        }
        None
    }

    /// For each element of a pack, whether it is itself an expansion.
    pub(crate) fn pack_shape(&self, pack: Entity) -> SmallVec<[bool; 16]> {
        match pack {
            Entity::Arg(Arg::Pack(elements)) | Entity::Parameter(_, Arg::Pack(elements)) => {
                self[elements].iter().map(|element| matches!(element, Arg::Expansion(_))).collect()
            }
            Entity::VariablePack(index) => smallvec![false; self.scopes.variable_packs[index as usize].len()],
            _ => SmallVec::new(),
        }
    }

    /// Calls `each` for every element of the packs among `names`, telling it whether its result is still a pattern.
    /// Gives false, having done nothing, if there is no pack among them.
    pub(crate) fn expand(
        &mut self,
        names: &[Symbol],
        loc: Loc,
        mut each: impl FnMut(&mut Self, bool) -> Checked<()>,
    ) -> Checked<bool> {
        let mut shape: Option<SmallVec<[bool; 16]>> = None;
        let mut is_retained = false;
        for &name in names {
            let Some(other) = self.pack_named(name).map(|pack| self.pack_shape(pack)) else { continue };
            let first = shape.get_or_insert_with(|| other.clone());
            if *first != other {
                is_retained |= first.contains(&true) || other.contains(&true);
                if !is_retained && !self.scope().is_dependent {
                    bail!(
                        self,
                        loc,
                        "pack-lengths",
                        "these packs have different lengths: {} and {}",
                        first.len(),
                        other.len()
                    );
                }
                is_retained = true;
            }
        }
        let Some(shape) = shape else { return Ok(false) };
        let outer = self.env.pack;
        let result = if is_retained {
            self.env.pack = PackIndex::Retained;
            each(self, true)
        } else {
            shape.iter().zip(0..).try_for_each(|(&is_expansion, index)| {
                self.env.pack = PackIndex::At(index);
                each(self, is_expansion)
            })
        };
        self.env.pack = outer;
        result.map(|()| true)
    }

    /// As `expand`, where there must be a pack.
    pub(crate) fn expand_all(
        &mut self,
        names: &[Symbol],
        loc: Loc,
        each: impl FnMut(&mut Self, bool) -> Checked<()>,
    ) -> Checked<()> {
        if !self.expand(names, loc, each)? {
            bail!(self, loc, "no-pack", "there is no pack to expand here");
        }
        Ok(())
    }

    /// Calls `each` once, or for each element if there are `packs` to expand.
    pub(crate) fn once_or_expand(
        &mut self,
        packs: Option<&ast::PackNames>,
        loc: Loc,
        mut each: impl FnMut(&mut Self) -> Checked<()>,
    ) -> Checked<()> {
        match packs {
            Some(names) => self.expand_all(names, loc, |checker, _| each(checker)),
            None => each(self),
        }
    }

    /// `entity`, or the element that it stands for if it is a pack.
    pub(crate) fn pack_element(&mut self, entity: Entity, loc: Loc) -> Checked<Entity> {
        let element = match (entity, self.env.pack) {
            (Entity::Arg(Arg::Pack(elements)), _) => self.element_of(elements).map(Entity::Arg),
            (Entity::Parameter(index, Arg::Pack(elements)), _) => {
                self.element_of(elements).map(|arg| Entity::Parameter(index, arg))
            }
            (Entity::VariablePack(pack), PackIndex::At(index)) => self.scopes.variable_packs[pack as usize]
                .get(index as usize)
                .map(|&variable| Entity::Variable(variable)),
            (Entity::VariablePack(_), _) => None,
            _ => Some(entity),
        };
        element.ok_or_else(|| error!(self, loc, "unexpanded-pack", "this pack is not expanded with `...`"))
    }

    fn element_of(&mut self, pack: Args) -> Option<Arg> {
        let elements = self[pack].clone();
        let element = match (self.env.pack, &elements[..]) {
            (PackIndex::None, _) => return None,
            (PackIndex::At(index), _) => *elements.get(index as usize)?,
            (PackIndex::Retained, &[element @ Arg::Expansion(_)]) => element,
            (PackIndex::Retained, _) => {
                let term = self.intern_term(TermOp::BoundPack, &elements);
                match elements.first().map(|&first| self.expansion_pattern(first).unwrap_or(first)) {
                    Some(Arg::Value(_) | Arg::Term(_)) => Arg::Term(term),
                    Some(Arg::Template(_) | Arg::DependentTemplate(_)) => Arg::DependentTemplate(term),
                    _ => Arg::Type(self.intern_type(TypeKind::Decltype(term))),
                }
            }
        };
        Some(self.expansion_pattern(element).unwrap_or(element))
    }
}
