//! Prints a CUDA file with `__host__ __device__` added to each unmarked function that device code reaches.
//!
//! ```text
//! cargo run -p cumbia-db --example annotate -- FILE [INCLUDE_DIR...] > annotated.cu
//! ```
//!
//! Every other byte stays as it is. A function that this cannot mark is named on the standard error.

use std::collections::{BTreeSet, HashSet};
use std::error::Error;
use std::io::Write;
use std::path::PathBuf;

use cumbia_db::{Cuda, Database, Decl, Disk, Options, Usage};
use cumbia_db::{calls, cuda_target_of, decl_attrs, declaration_starts, emitted_decls, syntax_tree, unit_decls};
use cumbia_rules::{AttrFlags, CudaTarget, DeclKind};
use cumbia_source::{FileId, LineIndex};
use cumbia_syntax::{SyntaxKind, SyntaxNode};
use cumbia_toolkit::{Host, Network, Toolkit};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args_os().skip(1).map(PathBuf::from);
    let file = FileId::new(arguments.next().ok_or("name a CUDA file")?);
    let (text, unmarked) = annotate(Database::new(Disk), file, arguments.collect())?;
    unmarked.iter().for_each(|name| eprintln!("device code reaches '{name}', which cannot be marked here"));
    Ok(std::io::stdout().write_all(&text)?)
}

/// The new text, and the names of the functions that are left on the host.
fn annotate(
    mut db: Database,
    file: FileId,
    include_dirs: Vec<PathBuf>,
) -> Result<(Vec<u8>, Vec<String>), Box<dyn Error>> {
    let toolkit = Toolkit::find_or_install(None, Network::Allowed)?;
    let mut options =
        Options { host_include_dirs: Host::find()?.include_dirs, is_check_only: true, ..Options::default() };
    options.preprocess.include_dirs = include_dirs;
    options.cuda = Some(Cuda {
        gpus: vec![Default::default()],
        include_dirs: vec![toolkit.include_dir(), toolkit.cccl_include_dir()],
    });
    // The calls that need the annotations must resolve without them.
    options.rules.disables_call_checks = true;

    let unit = db.add_unit(file, options);
    if let Some(error) = db.analyze(unit).diagnostics.iter().find(|diagnostic| diagnostic.is_error()) {
        let at = error.primary.at;
        let line = LineIndex::new(&db.text(at.file).unwrap_or_default()).line_column(at.start).line;
        return Err(format!("{}:{line}: {}", at.file, error.message).into());
    }

    let (offsets, unmarked) = db.inspect(|db| {
        let device = unit.views(db)[1];
        let tree = syntax_tree(db, device, file).expect("the file was analyzed").root;
        let (mut offsets, mut unmarked) = (BTreeSet::new(), Vec::new());
        for function in reached_host_functions(db, unit_decls(db, device).chain(emitted_decls(db, device))) {
            let starts = declaration_starts(db, function);
            let is_marked = decl_attrs(db, function).value.as_ref().is_some_and(|it| it.attrs.has(AttrFlags::HOST));
            if !is_marked && starts.iter().all(|start| start.file == file && declares_one_name(&tree, start.start)) {
                offsets.extend(starts.iter().map(|start| start.start as usize));
            } else {
                unmarked.push(function.text(db).to_owned());
            }
        }
        (offsets, unmarked)
    });

    let mut text = db.text(file).unwrap_or_default().to_vec();
    for &offset in offsets.iter().rev() {
        text.splice(offset..offset, *b"__host__ __device__ ");
    }
    Ok((text, unmarked))
}

/// The host functions that the device functions among `decls` use, directly or through others.
fn reached_host_functions<'db>(db: &'db Database, decls: impl Iterator<Item = Decl<'db>>) -> Vec<Decl<'db>> {
    let is_function =
        |&decl: &Decl<'db>| decl_attrs(db, decl).value.as_ref().is_some_and(|it| it.kind == DeclKind::Function);
    let is_device =
        |&decl: &Decl<'db>| matches!(cuda_target_of(db, decl), Some(CudaTarget::Global | CudaTarget::Device));
    let mut pending: Vec<_> = decls.filter(is_function).filter(is_device).collect();
    let (mut seen, mut found) = (HashSet::new(), Vec::new());
    while let Some(caller) = pending.pop() {
        for call in calls(db, caller).filter(|call| call.how != Usage::Launch && seen.insert(call.callee)) {
            found.extend((cuda_target_of(db, call.callee) == Some(CudaTarget::Host)).then_some(call.callee));
            pending.push(call.callee);
        }
    }
    found
}

/// Whether words put at `offset` bear on one function alone, as they would not on a list of them or on a macro.
fn declares_one_name(tree: &SyntaxNode, offset: u32) -> bool {
    let first = tree.token_at_offset(offset.into()).right_biased();
    let declaration =
        first.and_then(|token| token.parent_ancestors().find(|node| node.kind() == SyntaxKind::SimpleDecl));
    let children = declaration.iter().flat_map(SyntaxNode::children);
    children.filter(|child| child.kind() == SyntaxKind::Declarator).count() == 1
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `@` stands where an annotation belongs.
    const SOURCE: &[u8] = b"// caf\xe9\r\n#define TWICE(x) (2 * (x))
        #define CONSTANT(name) int name() { return 1; }
        CONSTANT(one)
        int   on_host(int x) { return x; }
        @int  square (int);   float square(float x) { return x * x; }
        __host__ int pinned() { return 0; }
        struct Counter { @Counter(); @~Counter() {} int n; };
        @Counter::Counter() : n(square(2)) {}
        template <class T> /* why */ @static T twice(T x) { Counter c; return TWICE(x); }
        @int square(int x) { return x * x; }
        template <class T> __global__ void kernel(T* out) { *out = twice(*out) + one() + pinned(); }
        int main() { kernel<<<1, 1>>>((int*)0); return on_host(square(1.0f)); }";

    #[test]
    fn marks_what_a_kernel_reaches_and_leaves_every_other_byte() {
        let pieces: Vec<_> = SOURCE.split(|&byte| byte == b'@').collect();
        let (mut db, file) = (Database::new(Disk), FileId::new("source.cu"));
        db.set_file(file, Some(pieces.concat().into()));
        let (text, unmarked) = annotate(db, file, Vec::new()).unwrap();
        let expected = pieces.join(&b"__host__ __device__ "[..]);
        assert_eq!(text.escape_ascii().to_string(), expected.escape_ascii().to_string());
        assert_eq!(unmarked, ["one", "pinned"]);
    }
}
