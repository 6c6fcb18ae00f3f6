//! Random classes and functions, half of them compiled by cumbia and half by g++.
//!
//! Each half lays the classes out by itself and calls what the other defines. A difference in a symbol fails the link,
//! and one in a layout, a vtable or a calling convention fails a comparison.

use std::collections::BTreeSet;
use std::fmt::Write;

use crate::Project;

const CLASSES: usize = 24;
const FUNCTIONS: usize = 40;
const SCALARS: [&str; 12] = [
    "bool",
    "char",
    "short",
    "unsigned",
    "long",
    "float",
    "float",
    "double",
    "double",
    "long double",
    "__int128",
    "Small",
];

/// `sum` and `fill` are `static` everywhere, so that neither half can end up with the other's code for them.
const PRELUDE: &str = r#"#include <stdio.h>
#include <typeinfo>
enum class Small : unsigned char {};
typedef unsigned long Sum;
extern Sum seen;
template <class T> static void fill(T& value, Sum& seed) { value = T(++seed % 3); }
template <class T> static Sum sum(const T& value) { return Sum(value); }
#define CHECK(condition) if (!(condition)) printf("half %d, line %d: %s\n", HALF, __LINE__, #condition)
"#;

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }
}

#[derive(Default)]
struct Class {
    ancestors: BTreeSet<usize>,
    virtuals: BTreeSet<usize>,
    /// A rough count of its subobjects, which keeps later classes from growing without bound.
    weight: usize,
}

struct Generator {
    random: Random,
    classes: Vec<Class>,
    shared: String,
    /// For each half: its definitions, and its checks of the other's.
    definitions: [String; 2],
    checks: [String; 2],
    /// Statements that record sizes and offsets, which both halves run.
    measurements: String,
}

impl Generator {
    fn light_class(&mut self) -> Option<usize> {
        let index = self.random.below(self.classes.len().max(1));
        self.classes.get(index).filter(|class| class.weight < 12).map(|_| index)
    }

    fn value_type(&mut self) -> String {
        match self.light_class().filter(|_| self.random.one_in(2)) {
            Some(index) => format!("C{index}"),
            None => SCALARS[self.random.below(SCALARS.len())].to_owned(),
        }
    }

    fn class(&mut self) {
        let (id, half) = (self.classes.len(), self.random.below(2));
        let (name, mut class) = (format!("C{id}"), Class { weight: 1, ..Class::default() });
        let (mut members, mut fill, mut sum, mut measure) = <(String, String, String, String)>::default();
        let (mut bases, mut heads) = (Vec::<usize>::new(), Vec::new());
        for _ in 0..[0, 0, 1, 1, 2, 3][self.random.below(6)] {
            let Some(base) = self.light_class() else { continue };
            // A direct base that is also an indirect one cannot be named.
            if class.ancestors.contains(&base) || bases.iter().any(|other| self.classes[base].ancestors.contains(other))
            {
                continue;
            }
            class.ancestors.extend(self.classes[base].ancestors.iter().chain([&base]));
            class.virtuals.extend(&self.classes[base].virtuals);
            class.weight += self.classes[base].weight;
            bases.push(base);
            heads.push(format!("{}C{base}", if self.random.one_in(3) { "virtual " } else { "" }));
            _ = write!(fill, " fill(static_cast<C{base}&>(o), seed);");
            _ = write!(sum, " total = total * 5 + sum(static_cast<const C{base}&>(o));");
            _ = write!(measure, " *out++ = (char*)static_cast<C{base}*>(&o) - (char*)&o;");
        }
        for index in 0..self.random.below(4) {
            let field = format!("f{id}_{index}");
            if self.random.one_in(4) {
                let (ty, widest) =
                    [("unsigned char", 8), ("unsigned short", 16), ("unsigned", 32), ("unsigned long", 64)]
                        [self.random.below(4)];
                let gap = if self.random.one_in(5) {
                    format!("{ty} : {}; ", self.random.below(widest))
                } else {
                    String::new()
                };
                _ = write!(members, " {gap}{ty} {field} : {};", 1 + self.random.below(widest));
                _ = write!(fill, " o.{field} = ++seed * 77777777777;");
                _ = write!(sum, " total = total * 5 + o.{field};");
                continue;
            }
            let (ty, is_array) = (self.value_type(), self.random.one_in(6));
            class.weight +=
                ty.strip_prefix('C').map_or(0, |index| self.classes[index.parse::<usize>().unwrap()].weight);
            let attribute = ["", "", "", "", "", "", "alignas(16) ", "[[no_unique_address]] "][self.random.below(8)];
            _ = write!(members, " {attribute}{ty} {field}{};", if is_array { "[2]" } else { "" });
            for element in if is_array { &["[0]", "[1]"][..] } else { &[""] } {
                _ = write!(fill, " fill(o.{field}{element}, seed);");
                _ = write!(sum, " total = total * 5 + sum(o.{field}{element});");
            }
            _ = write!(measure, " *out++ = (char*)&o.{field} - (char*)&o;");
        }
        let definitions = &mut self.definitions[half];
        if self.random.one_in(5) {
            _ = write!(members, " {name}();");
            _ = writeln!(definitions, "{name}::{name}() {{}}");
        }
        if self.random.one_in(6) {
            _ = write!(members, " {}~{name}();", if self.random.one_in(2) { "virtual " } else { "" });
            _ = writeln!(definitions, "{name}::~{name}() {{}}");
        }
        class.virtuals.extend(self.random.one_in(4).then_some(id));
        // With several bases, only overriding everything is sure to leave one final overrider.
        for &method in class.virtuals.iter().filter(|&&method| method == id || bases.len() > 1 || self.random.one_in(2))
        {
            _ = write!(members, " virtual Sum v{method}(int) const;");
            _ = writeln!(definitions, "Sum {name}::v{method}(int n) const {{ return sum(*this) * n + {id}; }}");
        }

        let heads = if heads.is_empty() { String::new() } else { format!(" : {}", heads.join(", ")) };
        _ = writeln!(self.shared, "struct {name}{heads} {{{members} }};\n{name}* make{id}();");
        _ = writeln!(self.shared, "static void fill({name}& o, Sum& seed) {{{fill} }}");
        _ = writeln!(self.shared, "static Sum sum(const {name}& o) {{ Sum total = 1;{sum} return total; }}");
        _ = writeln!(self.measurements, "{{ {name} o; *out++ = sizeof o; *out++ = alignof({name});{measure} }}");
        let maker = self.random.below(2);
        _ = writeln!(
            self.definitions[maker],
            "{name}* make{id}() {{ Sum seed = 0; auto* o = new {name}; fill(*o, seed); return o; }}"
        );
        let checks = &mut self.checks[1 - maker];
        _ = writeln!(
            checks,
            "{{ Sum seed = 0; {name} own, *made = make{id}(); fill(own, seed); CHECK(sum(*made) == sum(own));"
        );
        for &base in &bases {
            for method in &self.classes[base].virtuals {
                _ = writeln!(
                    checks,
                    "CHECK(static_cast<C{base}*>(made)->v{method}(3) == static_cast<C{base}&>(own).v{method}(3));"
                );
                _ = writeln!(
                    checks,
                    "{{ C{base}* part = made; CHECK(dynamic_cast<{name}*>(part) == made && typeid(*part) == typeid(own)); }}"
                );
            }
        }
        checks.push_str("delete made; }\n");
        self.classes.push(class);
    }

    fn function(&mut self, id: usize) {
        let (half, result, is_template) = (self.random.below(2), self.value_type(), self.random.one_in(3));
        let types: Vec<_> = (0..self.random.below(12)).map(|_| self.value_type()).collect();
        let shapes: Vec<_> = types.iter().map(|_| ["@", "@", "@", "const @&", "@&"][self.random.below(5)]).collect();
        let list = |first: &str| {
            let spell = |ty: &String| if *ty == result { first.to_owned() } else { ty.clone() };
            let params = types
                .iter()
                .zip(&shapes)
                .enumerate()
                .map(|(index, (ty, shape))| format!("{} p{index}", shape.replace('@', &spell(ty))));
            params.collect::<Vec<_>>().join(", ")
        };
        let head = match is_template {
            true => format!("template <class T> T call{id}({})", list("T")),
            false => format!("{result} call{id}({})", list(&result)),
        };
        let each = |pattern: &str| {
            (0..types.len())
                .map(|index| pattern.replace('#', &index.to_string()).replace('@', &types[index]))
                .collect::<String>()
        };
        let total = each(" total = total * 7 + sum(p#);");
        _ = writeln!(self.shared, "{head};");
        let definitions = &mut self.definitions[half];
        _ = writeln!(
            definitions,
            "{head} {{ Sum total = 0, seed = 1;{total} seen = total; {result} r; fill(r, seed); return r; }}"
        );
        if is_template {
            _ = writeln!(definitions, "template {result} call{id}<{result}>({});", list(&result));
        }
        let callee = if is_template { format!("call{id}<{result}>") } else { format!("call{id}") };
        let (locals, arguments) = (each(" @ p#; fill(p#, seed);"), each(", p#"));
        let call = format!("{callee}({})", arguments.trim_start_matches(", "));
        _ = writeln!(
            self.checks[1 - half],
            "{{ Sum total = 0, seed = 0;{locals}{total} {result} r; fill(r, seed = 1); CHECK(sum({call}) == sum(r)); CHECK(seen == total); }}"
        );
    }
}

fn program(seed: u64) -> String {
    let mut generator = Generator {
        random: Random(seed),
        classes: Vec::new(),
        shared: PRELUDE.to_owned(),
        definitions: Default::default(),
        checks: Default::default(),
        measurements: String::new(),
    };
    (0..CLASSES).for_each(|_| generator.class());
    (0..FUNCTIONS).for_each(|id| generator.function(id));
    let Generator { shared, definitions: [first, second], checks: [first_checks, second_checks], measurements, .. } =
        generator;
    format!(
        r#"{shared}
static void measure(long* out) {{
{measurements}}}
void other_half(long* layout);
#if HALF == 0
{first}
void other_half(long* layout) {{ measure(layout);
{first_checks}}}
#else
{second}
Sum seen;
int main() {{
    static long ours[1000], theirs[1000];
    measure(ours);
    other_half(theirs);
    for (int i = 0; i < 1000; i++) if (ours[i] != theirs[i]) printf("measure %d: %ld and %ld\n", i, ours[i], theirs[i]);
{second_checks}}}
#endif
"#
    )
}

#[test]
fn a_half_by_cumbia_works_with_a_half_by_gxx() {
    let seeds = std::env::var("CUMBIA_TEST_SEEDS").map_or(4, |count| count.parse().unwrap());
    let mut failures = String::new();
    // The two further seeds return a large class that holds only empty ones.
    for seed in (0..seeds).chain([184, 252]) {
        let source = program(seed);
        let project = Project::new(&[("both.cpp", &source)]);
        let steps = [
            project.cumbia(&format!("build -c -w both.cpp -DHALF={} -o ours.o", seed % 2)),
            project.tool(&format!("g++ -w -Wno-psabi both.cpp -DHALF={} ours.o -o both", 1 - seed % 2)),
        ];
        let run = std::iter::once_with(|| crate::finish(&mut std::process::Command::new(project.path("both"))));
        for step in steps.into_iter().chain(run) {
            if step.status != Some(0) || !step.stdout.is_empty() {
                let kept = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("abi-{seed}.cpp"));
                std::fs::write(&kept, &source).unwrap();
                _ = writeln!(
                    failures,
                    "{} ends with {:?}:\n{}{}",
                    kept.display(),
                    step.status,
                    step.stdout,
                    step.stderr
                );
                break;
            }
        }
    }
    assert!(failures.is_empty(), "{failures}");
}
