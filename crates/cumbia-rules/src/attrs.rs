//! What the rules may know about a declaration.

use cumbia_source::Symbol;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct AttrFlags: u32 {
        const HOST = 1;
        const DEVICE = 1 << 1;
        const GLOBAL = 1 << 2;
        const SHARED = 1 << 3;
        const CONSTANT = 1 << 4;
        const MANAGED = 1 << 5;
        /// The compiler supplies the meaning, as of `threadIdx` or `__syncthreads`.
        const DEVICE_BUILTIN = 1 << 6;
        const GRID_CONSTANT = 1 << 7;
        const ALWAYS_INLINE = 1 << 8;
        const NOINLINE = 1 << 9;
        const NORETURN = 1 << 10;
        const NOTHROW = 1 << 11;
        const USED = 1 << 12;
        const WEAK = 1 << 13;
        /// With `extern inline`, the body is only for inlining and the symbol is defined elsewhere.
        const GNU_INLINE = 1 << 14;
        const CONSTRUCTOR = 1 << 15;
        const DESTRUCTOR = 1 << 16;
        const PACKED = 1 << 17;
        const NO_UNIQUE_ADDRESS = 1 << 18;
        const RETURNS_TWICE = 1 << 19;
        /// On a parameter of an OpenCL kernel, that it points to `__local` memory.
        const LOCAL_POINTER = 1 << 30;
        const UNUSED = 1 << 29;
        const DEVICE_MEMORY = Self::DEVICE.bits() | Self::SHARED.bits() | Self::CONSTANT.bits() | Self::MANAGED.bits();
        const EXECUTION_SPACE = Self::HOST.bits() | Self::DEVICE.bits() | Self::GLOBAL.bits();
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Visibility {
    Default,
    Protected,
    Hidden,
}

impl Visibility {
    pub fn parse(word: &str) -> Option<Visibility> {
        match word {
            "default" => Some(Visibility::Default),
            "protected" => Some(Visibility::Protected),
            "hidden" | "internal" => Some(Visibility::Hidden),
            _ => None,
        }
    }
}

/// The attributes written on a declaration, merged over its redeclarations.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attrs {
    pub flags: AttrFlags,
    pub align: Option<u32>,
    pub visibility: Option<Visibility>,
    /// The symbol's name, from `asm("name")`.
    pub asm_label: Option<Symbol>,
    pub section: Option<Symbol>,
    /// Of a `constructor` or `destructor` function, or of a variable's initializer. Lower starts first and ends last.
    pub priority: Option<u16>,
    pub abi_tags: Vec<Symbol>,
    /// The most threads in a block, then the fewest blocks on a multiprocessor, as far as they are given.
    pub launch_bounds: Vec<u32>,
}

impl Attrs {
    pub fn has(&self, flags: AttrFlags) -> bool {
        self.flags.intersects(flags)
    }

    pub fn merge(&mut self, other: &Attrs) {
        self.flags |= other.flags;
        self.align = self.align.max(other.align);
        self.visibility = self.visibility.or(other.visibility);
        self.asm_label = self.asm_label.or(other.asm_label);
        self.section = self.section.or(other.section);
        self.priority = self.priority.or(other.priority);
        if self.abi_tags.is_empty() {
            self.abi_tags.clone_from(&other.abi_tags);
        }
        if !other.launch_bounds.is_empty() {
            self.launch_bounds.clone_from(&other.launch_bounds);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DeclKind {
    Function,
    Variable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TemplateKind {
    /// Not from a template, or an explicit specialization.
    None,
    Implicit,
    /// Covered by `extern template`.
    ExplicitDeclaration,
    ExplicitDefinition,
}

/// A function, or a variable with static or thread storage, as plain data.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DeclAttrs {
    pub kind: DeclKind,
    pub attrs: Attrs,
    pub template: TemplateKind,
    pub is_defined: bool,
    /// It is defined, or else declared, in a system header.
    pub is_system: bool,
    /// Its name or type cannot be spelled in another unit.
    pub is_internal: bool,
    /// Declared or implicitly inline; for a local entity, that its function is inline or a template instance.
    pub is_inline: bool,
    /// A `constexpr` function, a lambda or a defaulted member: usable on both sides unless it is marked.
    pub is_implicitly_host_device: bool,
    /// The side that a defaulted member takes from the members that it calls.
    pub inferred_target: Option<crate::CudaTarget>,
    /// A `const` variable with a constant initializer, of which the device can have a copy.
    pub is_constant: bool,
    /// A static local, which is on whichever side its function is.
    pub is_local: bool,
    /// A variable whose initialization or destruction runs code.
    pub has_side_effects: bool,
}
