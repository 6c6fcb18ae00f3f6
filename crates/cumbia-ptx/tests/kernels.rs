//! PTX text in, observable results out.

use cumbia_ptx::{Launch, Memory, MemoryKind, Module};
use expect_test::{Expect, expect};

/// Runs `body` in one block. `%t` is the thread's index, and `%out` points to its word of the output, where `%r0`
/// is stored at the end.
fn run(items: &str, threads: u32, body: &str) -> String {
    let text = format!(
        ".version 8.8\n.target sm_80\n.address_size 64\n.file 1 \"test.cu\"\n{items}
        .visible .entry test(.param .u64 .ptr .align 1 output) {{
            .reg .b32 %r<9>, %t; .reg .b64 %rd<9>, %out; .reg .b16 %h<9>; .reg .pred %p<9>;
            .loc 1 7 0
            mov.u32 %t, %tid.x; ld.param.b64 %out, [output]; mad.wide.u32 %out, %t, 4, %out;
            {body}
            st.global.b32 [%out], %r0;
        }}"
    );
    let mut memory = Memory::default();
    let module = match Module::load(&text, &mut memory) {
        Ok(module) => module,
        Err(message) => return message,
    };
    let output = memory.allocate(4 * u64::from(threads), MemoryKind::Device).unwrap();
    let (kernel, arguments) = (module.kernel("test").unwrap(), &output.to_le_bytes());
    let launch = Launch { kernel, grid: [1; 3], block: [threads, 1, 1], shared_size: 8, arguments };
    let outcome = cumbia_ptx::launch(&module, &memory, launch);
    // SAFETY: The allocation has a word for each thread.
    let words =
        unsafe { std::slice::from_raw_parts(memory.translate(output, 1).unwrap().cast::<u32>(), threads as usize) };
    let words = words.iter().map(|word| format!("{word:x}")).collect::<Vec<_>>().join(" ");
    String::from_utf8(outcome.output).unwrap()
        + &outcome.fault.map_or(words, |fault| format!("{:?}: {fault}", fault.kind))
}

fn check(items: &str, threads: u32, body: &str, expected: Expect) {
    expected.assert_eq(&run(items, threads, body));
}

#[test]
fn scalar_instructions() {
    let cases = [
        ("mul.hi.s32 %r0, -2, 3;", 0xffff_ffff_u32),
        ("mul.hi.u64 %rd0, -1, -1; cvt.u32.u64 %r0, %rd0;", 0xffff_fffe),
        ("div.s32 %r0, -7, 2;", -3_i32 as u32),
        ("shr.s32 %r0, 0x80000000, 40;", 0xffff_ffff),
        ("shl.b32 %r0, 1, 32;", 0),
        ("shf.l.wrap.b32 %r0, 0x80000000, 1, 33;", 3),
        ("bfe.s32 %r0, 0xf00, 8, 4;", 0xffff_ffff),
        ("bfi.b32 %r0, 5, 0xffff, 4, 4;", 0xff5f),
        ("prmt.b32 %r0, 0x80332211, 0x44, 0xb401U;", 0xff44_1122),
        ("lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x96;", 0x96),
        ("dp4a.s32.u32 %r0, 0x01ff, 0x02ff, 1000;", 747),
        ("add.cc.u32 %r1, -1, 1; addc.u32 %r0, 5, 0;", 6),
        ("sub.cc.u32 %r1, 0, 1; subc.u32 %r0, 5, 0;", 4),
        ("mad.lo.cc.u32 %r1, -1, 1, 1; madc.hi.u32 %r0, -1, 4, 0;", 4),
        ("cvt.sat.u8.s32 %r0, 300;", 255),
        ("add.rp.f32 %r0, 0f3F800000, 0f00000001;", 0x3f80_0001),
        ("mul.rz.f32 %r0, 0f7F000000, 0f7F000000;", 0x7f7f_ffff),
        ("div.rm.f64 %rd0, 1.0, 10.0; mov.b64 {%r0, _}, %rd0;", 0x9999_9999),
        ("add.ftz.f32 %r0, 0f00000001, 0f00000001;", 0),
        ("add.sat.f32 %r0, 0f7FC00000, 1.0;", 0),
        ("min.f32 %r0, 0f00000000, 0f80000000;", 0x8000_0000),
        ("cvt.rzi.s32.f32 %r0, 1.0e+20;", 0x7fff_ffff),
        ("cvt.rni.s32.f32 %r0, 2.5;", 2),
        ("cvt.rz.f32.u64 %r0, -1;", 0x5f7f_ffff),
        ("cvt.rn.f16x2.f32 %r0, 65520.0, 6.0e-8;", 0x7c00_0001),
        ("fma.rn.bf16x2 %r0, 0x40004040, 0x40004000, 0x3f803f80;", 0x40a0_40e0),
        ("setp.ltu.f32 %p0|%p1, 0f7FC00000, 1.0; selp.b32 %r0, 1, 0, %p0; @!%p1 add.s32 %r0, %r0, 2;", 3),
    ];
    for (body, expected) in cases {
        assert_eq!(run("", 1, body), format!("{expected:x}"), "{body}");
    }
}

#[test]
fn recursion_through_a_table_of_functions() {
    let items = ".func (.param .b32 result) factorial(.param .b32 n) {
            .reg .b32 %r<3>; .reg .pred %p;
            ld.param.b32 %r0, [n]; mov.b32 %r2, 1; setp.eq.s32 %p, %r0, 0; @%p bra done;
            { .param .b32 a; .param .b32 b; sub.s32 %r1, %r0, 1; st.param.b32 [a], %r1;
              call.uni (b), factorial, (a); ld.param.b32 %r1, [b]; }
            mul.lo.s32 %r2, %r0, %r1;
            done: st.param.b32 [result], %r2; ret;
        }
        .global .u64 table[2] = {0, factorial};
        .const .u64 entry = generic(table)+8;";
    let body = "ld.const.b64 %rd0, [entry]; ld.b64 %rd0, [%rd0];
        { .param .b32 a; .param .b32 b; shape: .callprototype (.param .b32 _) _ (.param .b32 _);
          st.param.b32 [a], %t; call (b), %rd0, (a), shape; ld.param.b32 %r0, [b]; }";
    check(items, 6, body, expect!["1 1 2 6 18 78"]);
}

#[test]
fn lanes_take_a_spin_lock_in_turn() {
    let body = "spin: atom.shared.cas.b32 %r1, [state], 0, 1; setp.ne.b32 %p0, %r1, 0; @%p0 bra spin;
        ld.shared.b32 %r0, [state+4]; add.s32 %r1, %r0, 1; st.shared.b32 [state+4], %r1; st.shared.b32 [state], 0;";
    check(".extern .shared .align 4 .b8 state[];", 4, body, expect!["0 1 2 3"]);
}

#[test]
fn lanes_shuffle_from_different_branches() {
    let body = "and.b32 %r1, %t, 1; targets: .branchtargets even, odd; brx.idx %r1, targets;
        even: shfl.sync.bfly.b32 %r0, %t, 1, 31, -1; bra done;
        odd: add.s32 %r2, %t, 16; shfl.sync.bfly.b32 %r0, %r2, 1, 31, -1; done:";
    check("", 4, body, expect!["11 0 13 2"]);
}

#[test]
fn a_barrier_counts_votes_and_ignores_exited_threads() {
    let body = "setp.gt.u32 %p0, %t, 35; @%p0 exit; setp.gt.u32 %p0, %t, 29; bar.red.popc.u32 %r0, 0, %p0;";
    assert_eq!(run("", 38, body), "6 ".repeat(36) + "0 0");
}

#[test]
fn printing() {
    let items = ".extern .func (.param .b32 result) vprintf(.param .b64 format, .param .b64 buffer);
        .global .b8 text[10] = {37, 100, 32, 37, 46, 49, 102, 10};";
    let body = ".local .align 8 .b8 depot[16]; st.local.b32 [depot], %t; st.local.f64 [depot+8], 2.5;
        cvta.local.u64 %rd0, depot;
        { .param .b64 a; .param .b64 b; .param .b32 c; st.param.b64 [a], text; st.param.b64 [b], %rd0;
          call (c), vprintf, (a, b); ld.param.b32 %r0, [c]; }";
    check(
        items,
        2,
        body,
        expect![[r#"
        0 2.5
        1 2.5
        2 2"#]],
    );
}

#[test]
fn faults() {
    let bodies = [
        "ld.global.b32 %r0, [%out+4];",
        "ld.b16 %h0, [%out+1];",
        "st.shared.b32 [tile+8], 0;",
        "mov.b64 %rd0, 0; st.b8 [%rd0], 0;",
        "setp.eq.b32 %p0, %t, 0; @%p0 bar.sync 1; bar.sync 0;",
        "call forever;",
        "add.unknown.s32 %r0, 1, 2;",
        "bra nowhere;",
    ];
    let reports = bodies.map(|body| run(".shared .b32 tile[2]; .func forever() { call forever; }", 2, body));
    expect![[r#"
        IllegalAddress: out-of-bounds 4-byte read at offset 8 of the 8-byte allocation
          in kernel test, block (0,0,0), thread (1,0,0)
          at test.cu:7
        MisalignedAddress: misaligned 2-byte read at offset 1 of the 8-byte allocation
          in kernel test, block (0,0,0), thread (0,0,0)
          at test.cu:7
        IllegalAddress: out-of-bounds 4-byte write at offset 8 of the 8-byte shared variable
          in kernel test, block (0,0,0), thread (0,0,0)
          at test.cu:7
        IllegalAddress: invalid 1-byte write through a null pointer (0x0)
          in kernel test, block (0,0,0), thread (0,0,0)
          at test.cu:7
        Deadlock: barrier 1 cannot complete: some of its threads never reach it
          in kernel test, block (0,0,0), thread (0,0,0)
          at test.cu:7
        StackOverflow: stack overflow in a call to `forever`
          in kernel test, block (0,0,0), thread (0,0,0)
          at PTX line 5
        Unsupported: the simulator does not support this use of the instruction `add.unknown.s32`
          in kernel test, block (0,0,0), thread (0,0,0)
          at test.cu:7
        the label `nowhere` is not defined"#]]
    .assert_eq(&reports.join("\n"));
}
