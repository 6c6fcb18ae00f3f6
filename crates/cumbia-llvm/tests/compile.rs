//! Hand-built IR in, LLVM's output out.

use std::sync::Arc;

use cumbia_ir::*;
use cumbia_llvm::{Options, compile};
use cumbia_source::Symbol;
use cumbia_target::{GpuArch, OptLevel, Target};
use expect_test::{Expect, expect};

fn kernel(body: impl FnOnce(&mut Builder, Value)) -> Definition {
    let mut builder = Builder::default();
    let pointer = builder.push(Type::PTR, Operation::Parameter(0));
    body(&mut builder, pointer);
    builder.terminate(Terminator::Return(None));
    Definition::Function(Function {
        header: Header::new(Symbol::intern("kernel"), Linkage::LinkOnce),
        signature: Arc::new(Signature::new(Type::Void, [Type::PTR])),
        inlining: Inlining::Default,
        kernel: Some(Kernel { max_threads: Some(128), ..Kernel::default() }),
        constructor: None,
        destructor: None,
        code: builder.finish(),
    })
}

fn ptx(definition: &Definition, opt_level: OptLevel) -> String {
    match compile(
        &[definition],
        &[],
        &Options { is_chunk: true, ..Options::new(Target::Gpu(GpuArch::default()), opt_level) },
        &[],
    ) {
        Ok(bytes) => String::from_utf8(bytes).unwrap(),
        Err(error) => format!("error: {error}"),
    }
}

fn check(definition: Definition, expected: Expect) {
    let text = ptx(&definition, OptLevel::O3);
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("//"));
    expected.assert_eq(&lines.map(|line| line.replace('\t', "") + "\n").collect::<String>());
}

#[test]
fn multiply_and_add_contract() {
    let definition = kernel(|builder, pointer| {
        let x = builder.load(Type::F32, pointer);
        let square = builder.binary(BinaryOp::FloatMul, x, x);
        let sum = builder.binary(BinaryOp::FloatAdd, square, x);
        builder.store(pointer, sum);
    });
    check(
        definition,
        expect![[r#"
        .version 9.0
        .target sm_75
        .address_size 64
        .visible .entry kernel(
        .param .u64 .ptr .align 1 kernel_param_0
        )
        .maxntid 128
        {
        .reg .b32 %r<3>;
        .reg .b64 %rd<3>;
        ld.param.b64 %rd1, [kernel_param_0];
        cvta.to.global.u64 %rd2, %rd1;
        ld.global.b32 %r1, [%rd2];
        fma.rn.f32 %r2, %r1, %r1, %r1;
        st.global.b32 [%rd2], %r2;
        ret;
        }
    "#]],
    );
}

#[test]
fn an_unused_kernel_survives_every_level() {
    for level in [OptLevel::O0, OptLevel::O1, OptLevel::O2, OptLevel::O3] {
        assert!(ptx(&kernel(|_, _| {}), level).contains(".visible .entry kernel("), "{level:?}");
    }
}

#[test]
fn a_fatal_error_in_llvm_is_returned() {
    let definition = kernel(|builder, pointer| {
        let (value, mask) = (builder.load(Type::I32, pointer), builder.i32(-1));
        let sum = builder.intrinsic("llvm.nvvm.redux.sync.add", Type::I32, &[value, mask]);
        builder.store(pointer, sum);
    });
    check(
        definition,
        expect![[r#"
        error: Cannot select: intrinsic %llvm.nvvm.redux.sync.add
    "#]],
    );
    assert!(ptx(&kernel(|_, _| {}), OptLevel::O3).contains(".entry"));
}
