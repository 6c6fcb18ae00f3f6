//! The rules as tables: one row for each kind of declaration or call.

use std::fmt::Write;

use cumbia_rules::*;
use cumbia_target::Side;
use expect_test::expect;

/// Reads words such as `inline global function`.
fn decl(words: &str) -> DeclAttrs {
    let has = |word| words.split(' ').any(|other| other == word);
    let flags = words.split(' ').filter_map(|word| AttrFlags::from_name(&word.to_uppercase())).collect();
    let templates = [
        ("instance", TemplateKind::Implicit),
        ("extern-template", TemplateKind::ExplicitDeclaration),
        ("instantiated", TemplateKind::ExplicitDefinition),
    ];
    DeclAttrs {
        kind: if has("variable") { DeclKind::Variable } else { DeclKind::Function },
        attrs: Attrs { flags, visibility: words.split(' ').find_map(Visibility::parse), ..Attrs::default() },
        template: templates.into_iter().find(|entry| has(entry.0)).map_or(TemplateKind::None, |entry| entry.1),
        is_defined: !has("undefined"),
        is_internal: has("static"),
        is_inline: has("inline") || has("constexpr"),
        is_implicitly_host_device: has("constexpr"),
        inferred_target: None,
        is_system: false,
        is_constant: has("const"),
        is_local: has("local"),
        has_side_effects: has("dynamic"),
    }
}

fn on_side(decl: &DeclAttrs, side: Side, default: Visibility) -> String {
    if !exists_on(decl, side) {
        return "-".to_owned();
    }
    let LinkageInfo { linkage, visibility } = linkage_visibility(decl, side, default);
    let visibility = if visibility == Visibility::Default { String::new() } else { format!(" {visibility:?}") };
    format!(
        "{linkage:?}{visibility}{}",
        if decl_must_be_emitted(decl, linkage, side, RuleOptions::default()) { " root" } else { "" }
    )
}

fn table(default: Visibility, rows: &[&str]) -> String {
    let mut text = String::new();
    for row in rows {
        let decl = decl(row);
        let [host, device] = [Side::Host, Side::Device].map(|side| on_side(&decl, side, default));
        writeln!(text, "{row:34}{:21}{host:22}{device}", cuda_target_of(&decl).to_string()).unwrap();
    }
    text
}

#[test]
fn functions() {
    let rows = [
        "function",
        "undefined function",
        "static function",
        "static used function",
        "static constructor function",
        "weak function",
        "inline gnu_inline function",
        "constexpr function",
        "constexpr host function",
        "device function",
        "used device function",
        "host device function",
        "extern-template host device",
        "global function",
        "static global function",
        "instance global function",
        "instantiated global function",
    ];
    expect![[r#"
        function                          __host__             External root         -
        undefined function                __host__             Imported              -
        static function                   __host__             Internal              -
        static used function              __host__             Internal root         -
        static constructor function       __host__             Internal root         -
        weak function                     __host__             Weak root             -
        inline gnu_inline function        __host__             Imported              -
        constexpr function                __host__ __device__  LinkOnceOdr           LinkOnceOdr
        constexpr host function           __host__             LinkOnceOdr           -
        device function                   __device__           -                     External
        used device function              __device__           -                     External root
        host device function              __host__ __device__  External root         External
        extern-template host device       __host__ __device__  Imported              LinkOnceOdr
        global function                   __global__           External root         External root
        static global function            __global__           Internal              Internal
        instance global function          __global__           LinkOnceOdr           LinkOnceOdr
        instantiated global function      __global__           WeakOdr root          WeakOdr root
    "#]]
    .assert_eq(&table(Visibility::Default, &rows));
}

#[test]
fn variables() {
    let rows = [
        "variable",
        "static variable",
        "static dynamic variable",
        "instance dynamic variable",
        "static local dynamic variable",
        "static const variable",
        "device variable",
        "static constant variable",
        "managed variable",
        "shared variable",
        "undefined device_builtin variable",
    ];
    expect![[r#"
        variable                          __host__             External root         -
        static variable                   __host__             Internal              -
        static dynamic variable           __host__             Internal root         -
        instance dynamic variable         __host__             LinkOnceOdr           -
        static local dynamic variable     __host__ __device__  Internal              Internal
        static const variable             __host__ __device__  Internal              Internal
        device variable                   __device__           External root         External root
        static constant variable          __device__           Internal              Internal
        managed variable                  __device__           External root         External root
        shared variable                   __device__           -                     External
        undefined device_builtin variable __device__           -                     Imported
    "#]]
    .assert_eq(&table(Visibility::Default, &rows));
}

#[test]
fn what_the_loader_finds_by_name_is_never_hidden() {
    let rows = [
        "function",
        "default function",
        "undefined function",
        "device function",
        "global function",
        "device variable",
        "constant variable",
    ];
    expect![[r#"
        function                          __host__             External Hidden root  -
        default function                  __host__             External root         -
        undefined function                __host__             Imported              -
        device function                   __device__           -                     External Hidden
        global function                   __global__           External Hidden root  External Protected root
        device variable                   __device__           External Hidden root  External Protected root
        constant variable                 __device__           External Hidden root  External Protected root
    "#]]
    .assert_eq(&table(Visibility::Hidden, &rows));
}

#[test]
fn calls_across_sides() {
    let targets = [CudaTarget::Host, CudaTarget::Device, CudaTarget::HostDevice, CudaTarget::Global];
    let mut text = String::new();
    for caller in targets {
        for callee in targets {
            let [host, device] = [Side::Host, Side::Device].map(|view| call_preference(caller, callee, view));
            writeln!(text, "{caller:?} calls {callee:?}: {host:?}, {device:?}").unwrap();
        }
    }
    expect![[r#"
        Host calls Host: Native, Native
        Host calls Device: Never, Never
        Host calls HostDevice: HostDevice, HostDevice
        Host calls Global: Native, Native
        Device calls Host: Never, Never
        Device calls Device: Native, Native
        Device calls HostDevice: HostDevice, HostDevice
        Device calls Global: Never, Never
        HostDevice calls Host: SameSide, WrongSide
        HostDevice calls Device: WrongSide, SameSide
        HostDevice calls HostDevice: HostDevice, HostDevice
        HostDevice calls Global: SameSide, WrongSide
        Global calls Host: Never, Never
        Global calls Device: Native, Native
        Global calls HostDevice: HostDevice, HostDevice
        Global calls Global: Never, Never
    "#]]
    .assert_eq(&text);
}
