//! The real headers parse whole, and the outline agrees with the parser on each of their items.

use cumbia_preprocess::{Cache, CudaArch, CudaOptions, DiskFiles, Options, preprocess};
use cumbia_source::{Dialect, FileId, LineIndex, Standard};
use cumbia_syntax::ast::{Declaration, DeclarationKind, Id, Name, Specifiers, TypeSpec};
use cumbia_syntax::parse::{self, DeclarationContext, Input};
use cumbia_syntax::{IndexName, ItemId, NoNames, outline};
use cumbia_toolkit::{Host, Network, Toolkit};

fn check(headers: &[&str], standard: Standard, is_device: bool) {
    let toolkit = Toolkit::find_or_install(None, Network::Allowed).unwrap();
    let arch = CudaArch { number: 75, suffix: None };
    let options = Options {
        dialect: Dialect { standard, ..Dialect::default() },
        system_dirs: [vec![toolkit.include_dir(), toolkit.cccl_include_dir()], Host::find().unwrap().include_dirs]
            .concat(),
        pre_includes: ["cuda_runtime.h"].iter().chain(headers).map(Into::into).collect(),
        cuda: Some(CudaOptions { architectures: vec![arch], device: is_device.then_some(arch) }),
        ..Options::default()
    };
    let view = preprocess(FileId::new("/dev/null"), &options, &DiskFiles::default(), &Cache::default());
    assert_eq!(view.diagnostics().next(), None);
    let outlined = outline(&view);
    let skeleton = &outlined.skeleton;
    assert!(skeleton.item_count() > 5000);

    let mut faults = Vec::new();
    for id in (0..skeleton.item_count() as u32).map(ItemId) {
        let range = skeleton.item(id).tokens;
        let input = Input { tokens: skeleton.tokens(range.source), range, standard };
        let errors = parse::check_declaration(input, DeclarationContext::Namespace);
        faults.extend(errors.into_iter().map(|error| (error.primary.at, error.message)));
        let parsed = parse::declaration(input, DeclarationContext::Namespace, &mut NoNames);
        if parsed.errors.is_empty() && parsed.end != range.end {
            faults.push((range.loc(), "the item holds more than this declaration".to_owned()));
        }
        let missing =
            declared_names(&parsed.node).into_iter().filter(|&name| skeleton.items_named(name).all(|it| it != id));
        faults.extend(missing.map(|name| (range.loc(), format!("{name:?} is not indexed"))));
    }
    let faults = faults.iter().map(|(loc, message)| {
        let span = outlined.positions.span(*loc);
        let line = LineIndex::new(&std::fs::read(span.file.path()).unwrap()).line_column(span.start).line;
        format!("{}:{line}: {message}\n", span.file)
    });
    let faults: String = faults.take(40).collect();
    assert!(faults.is_empty(), "{faults}");
}

fn declared_names(declaration: &Declaration) -> Vec<IndexName> {
    let simple = match &declaration.kind {
        DeclarationKind::Simple(simple) | DeclarationKind::Instantiation { declaration: simple, .. } => simple,
        DeclarationKind::Alias { name, .. }
        | DeclarationKind::Concept { name, .. }
        | DeclarationKind::NamespaceAlias { name, .. } => return vec![IndexName::Ident(*name)],
        DeclarationKind::Using(names) => return names.iter().map(|(name, _)| index_name(name)).collect(),
        _ => return Vec::new(),
    };
    let declarators = simple.declarators.iter().filter_map(|declarator| declarator.declarator.name.as_deref());
    let mut names: Vec<_> = declarators.map(index_name).collect();
    let is_alone = names.is_empty() && !simple.specs.flags.contains(Specifiers::TYPEDEF);
    match &simple.specs.ty {
        TypeSpec::Class(class) if is_alone || class.body.is_some() => {
            names.extend(class.name.as_deref().map(index_name))
        }
        TypeSpec::Enum(enumeration) if let Some(enumerators) = &enumeration.enumerators => {
            names.extend(enumeration.name.as_deref().map(index_name));
            names.extend(enumerators.iter().filter(|_| !enumeration.is_scoped).map(|it| IndexName::Ident(it.name)));
        }
        _ => {}
    }
    names
}

fn index_name(name: &Name) -> IndexName {
    match name.last.id {
        Id::Ident(name) => IndexName::Ident(name),
        Id::Operator(operator) => IndexName::Operator(operator),
        Id::LiteralOperator(suffix) => IndexName::LiteralOperator(suffix),
        Id::Destructor(_) => IndexName::Destructor,
        Id::Conversion(_) | Id::Decltype(_) => IndexName::Conversion,
    }
}

#[test]
fn the_standard_library_in_cxx17() {
    check(&["bits/stdc++.h"], Standard::Cxx17, false);
}

#[test]
fn the_standard_library_in_cxx20() {
    check(&["bits/stdc++.h"], Standard::Cxx20, true);
}

#[test]
fn the_toolkits_libraries() {
    let headers = ["cuda_fp16.h", "cuda_bf16.h", "mma.h", "cooperative_groups.h", "thrust/sort.h", "cub/cub.cuh"];
    check(&headers, Standard::Cxx17, true);
}
