//! Loading a module: its variables, its functions and their signatures.

use std::collections::{BTreeSet, HashMap};

use crate::decode;
use crate::instruction::{Function, Operation, Source};
use crate::memory::{FUNCTION_WINDOW, Memory, MemoryKind};
use crate::scope::{Binding, Scopes};
use crate::syntax::{Cursor, Operand, Result, Specifiers, tokenize};

/// Unused addresses around each shared variable, so that an overrun is seen.
const SHARED_GAP: u64 = 4096;
/// Where dynamic shared memory starts, which is above every static variable.
pub(crate) const DYNAMIC_SHARED: u64 = 1 << 30;

/// A run of bytes: a parameter, or a variable at its address.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub offset: u64,
    pub size: u64,
}

#[derive(Debug)]
pub struct Kernel {
    pub(crate) function: usize,
    /// The static shared variables that the kernel can reach, by address.
    pub(crate) shared: Vec<Slot>,
    pub parameters: Vec<Slot>,
    pub max_threads: u64,
    pub required_block: Option<[u32; 3]>,
    pub local_size: u64,
}

impl Kernel {
    pub fn shared_size(&self) -> u64 {
        self.shared.iter().map(|variable| variable.size).sum()
    }
}

#[derive(Default)]
pub struct Module {
    pub(crate) functions: Vec<Function>,
    pub(crate) files: HashMap<u32, String>,
    pub(crate) shared: Vec<Slot>,
    kernels: HashMap<String, Kernel>,
    variables: HashMap<String, Slot>,
    /// The number in `.target sm_NN`.
    pub architecture: u32,
}

/// A function's parameters and body, waiting for all of the module's names to be known.
struct Definition<'a> {
    index: usize,
    scopes: Scopes<'a>,
    body: Cursor<'a>,
}

pub(crate) struct Loader<'a, 'm> {
    pub(crate) module: Module,
    pub(crate) globals: HashMap<&'a str, Binding>,
    memory: &'m mut Memory,
    definitions: Vec<Definition<'a>>,
    initializers: Vec<(u64, Specifiers, Cursor<'a>)>,
    addresses_in_data: BTreeSet<usize>,
}

impl Module {
    /// Decodes PTX text and puts its variables in `memory`. An unsupported instruction faults only if it is reached.
    pub fn load(text: &str, memory: &mut Memory) -> std::result::Result<Module, String> {
        let tokens = tokenize(text);
        let mut loader = Loader {
            module: Module::default(),
            globals: HashMap::new(),
            memory,
            definitions: Vec::new(),
            initializers: Vec::new(),
            addresses_in_data: BTreeSet::new(),
        };
        loader.items(Cursor(&tokens))?;
        for (address, specifiers, cursor) in std::mem::take(&mut loader.initializers) {
            loader.initialize(address, specifiers, cursor)?;
        }
        for Definition { index, scopes, body } in std::mem::take(&mut loader.definitions) {
            loader.module.functions[index] = decode::function(&mut loader, scopes, body)?;
        }
        let Loader { mut module, addresses_in_data, .. } = loader;
        for kernel in module.kernels.values_mut() {
            let shared = reachable_shared(&module.functions, kernel.function, &addresses_in_data);
            kernel.shared = shared.into_iter().map(|index| module.shared[index]).collect();
            kernel.local_size = module.functions[kernel.function].frame_size;
        }
        Ok(module)
    }

    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.get(name)
    }

    pub fn variable(&self, name: &str) -> Option<Slot> {
        self.variables.get(name).copied()
    }
}

fn reachable_shared(functions: &[Function], root: usize, addresses_in_data: &BTreeSet<usize>) -> BTreeSet<usize> {
    let (mut seen, mut pending, mut shared) = (BTreeSet::new(), vec![root], BTreeSet::new());
    while let Some(index) = pending.pop() {
        if !seen.insert(index) {
            continue;
        }
        let function = &functions[index];
        shared.extend(&function.shared_used);
        pending.extend(&function.functions_used);
        let is_indirect = |operation: &_| matches!(operation, Operation::Call { callee: Source::Register(_), .. });
        if function.code.iter().any(|instruction| is_indirect(&instruction.operation)) {
            pending.extend(addresses_in_data);
            pending.extend(functions.iter().flat_map(|other| &other.addresses_taken));
        }
    }
    shared
}

impl<'a> Loader<'a, '_> {
    fn items(&mut self, mut cursor: Cursor<'a>) -> Result<()> {
        while !cursor.peek().is_empty() {
            let (start, line) = (cursor, cursor.line());
            match cursor.bump()? {
                ".visible" | ".weak" | ".extern" | ".common" | ";" => {}
                ".version" | ".address_size" => cursor.skip_line(line),
                ".target" => {
                    let digits = cursor.peek().trim_matches(|letter: char| !letter.is_ascii_digit());
                    self.module.architecture = digits.parse().unwrap_or(0);
                    cursor.skip_line(line);
                }
                ".file" => {
                    let (number, mut path) = (cursor.integer()? as u32, std::path::PathBuf::new());
                    while cursor.peek().starts_with('"') {
                        path.push(unescape(cursor.bump()?.trim_matches('"')));
                    }
                    self.module.files.insert(number, path.display().to_string());
                    cursor.skip_line(line);
                }
                ".section" => cursor.skip_past("{").and_then(|()| cursor.skip_block())?,
                ".pragma" => cursor.skip_past(";")?,
                ".alias" => {
                    let names = cursor.operands(";")?;
                    let [Operand::Name(alias, _), Operand::Name(target, _)] = names[..] else {
                        return start.error("two names after it");
                    };
                    let binding = *self.globals.get(target).ok_or(format!("`{target}` is not declared"))?;
                    self.globals.insert(alias, binding);
                }
                keyword @ (".entry" | ".func") => self.function(&mut cursor, keyword == ".entry")?,
                space @ (".global" | ".const" | ".shared") => {
                    let (name, binding) = self.variable(&mut cursor, space)?;
                    self.globals.insert(name, binding);
                }
                _ => return start.error("a declaration"),
            }
        }
        Ok(())
    }

    pub(crate) fn variable(&mut self, cursor: &mut Cursor<'a>, space: &str) -> Result<(&'a str, Binding)> {
        let specifiers = cursor.specifiers()?;
        let (name, size) = cursor.declarator(specifiers)?;
        let initializer = cursor.eat("=").then_some(*cursor);
        cursor.skip_past(";")?;
        if space == ".shared" {
            if size == 0 {
                return Ok((name, Binding::Address(DYNAMIC_SHARED)));
            }
            let end = self.module.shared.last().map_or(0, |last| last.offset + last.size);
            self.module.shared.push(Slot { offset: (end + SHARED_GAP).next_multiple_of(SHARED_GAP), size });
            return Ok((name, Binding::Shared(self.module.shared.len() - 1)));
        }
        let kind = match space {
            ".const" => MemoryKind::Constant,
            _ if specifiers.is_managed => MemoryKind::Managed,
            _ => MemoryKind::Variable,
        };
        let address = self.memory.allocate(size, kind).ok_or(format!("there is no memory for `{name}`"))?;
        self.initializers.extend(initializer.map(|cursor| (address, specifiers, cursor)));
        self.module.variables.insert(name.to_owned(), Slot { offset: address, size });
        Ok((name, Binding::Address(address)))
    }

    fn initialize(&mut self, mut address: u64, specifiers: Specifiers, mut cursor: Cursor<'a>) -> Result<()> {
        let size = specifiers.ty.size();
        while cursor.peek() != ";" {
            if cursor.eat("{") || cursor.eat("}") || cursor.eat(",") {
                continue;
            }
            let value = self.initial_value(&mut cursor, specifiers)?;
            let Some(host) = self.memory.translate(address, size) else { return cursor.error("fewer values") };
            // SAFETY: `translate` checked the range.
            unsafe { host.copy_from(value.to_le_bytes().as_ptr(), size as usize) };
            address += size;
        }
        Ok(())
    }

    fn initial_value(&mut self, cursor: &mut Cursor<'a>, specifiers: Specifiers) -> Result<u64> {
        let start = *cursor;
        let operand = cursor.operand()?;
        if cursor.eat("(") {
            let inner = self.initial_value(cursor, specifiers)?;
            cursor.expect(")")?;
            return Ok(match operand {
                // `0xff00(name)` picks one byte of an address.
                Operand::Integer(mask) => (inner & mask).unbounded_shr(mask.trailing_zeros()),
                _ if cursor.eat("+") || cursor.peek() == "-" => inner.wrapping_add(cursor.integer()?),
                _ => inner,
            });
        }
        let value = match operand {
            Operand::Name(name, offset) => match self.globals.get(name) {
                Some(&Binding::Address(address)) => Some(address.wrapping_add(offset)),
                Some(&Binding::Function(index)) => {
                    self.addresses_in_data.insert(index);
                    Some(FUNCTION_WINDOW + index as u64)
                }
                _ => None,
            },
            _ => operand.literal(specifiers.ty),
        };
        value.map_or_else(|| start.error("a constant"), Ok)
    }

    fn function(&mut self, cursor: &mut Cursor<'a>, is_kernel: bool) -> Result<()> {
        let mut scopes = Scopes::new(is_kernel);
        scopes.function.results = scopes.parameters(cursor)?;
        let name = cursor.bump()?;
        scopes.function.name = name.to_owned();
        scopes.function.parameters = scopes.parameters(cursor)?;
        let index = match self.globals.get(name) {
            Some(&Binding::Function(index)) => index,
            _ => {
                self.module.functions.push(Function { name: name.to_owned(), ..Function::default() });
                self.module.functions.len() - 1
            }
        };
        self.globals.insert(name, Binding::Function(index));
        let (mut max_threads, mut required_block) = (1024, None);
        loop {
            match cursor.bump()? {
                ";" => return Ok(()),
                "{" => break,
                ".maxntid" => max_threads = dimensions(cursor)?.map(u64::from).into_iter().fold(1, u64::saturating_mul),
                ".reqntid" => required_block = Some(dimensions(cursor)?),
                ".pragma" => cursor.skip_past(";")?,
                _ => {}
            }
        }
        if is_kernel {
            let parameters = scopes.function.parameters.clone();
            let kernel =
                Kernel { function: index, shared: Vec::new(), parameters, max_threads, required_block, local_size: 0 };
            self.module.kernels.insert(name.to_owned(), kernel);
        }
        self.definitions.push(Definition { index, scopes, body: *cursor });
        cursor.skip_block()
    }
}

/// A path's bytes that are not plain ASCII are written in octal.
fn unescape(text: &str) -> String {
    let mut parts = text.split('\\');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        let escaped = part.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok());
        bytes.extend(escaped.into_iter().chain(part.bytes().skip(if escaped.is_some() { 3 } else { 0 })));
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

fn dimensions(cursor: &mut Cursor<'_>) -> Result<[u32; 3]> {
    let mut dimensions = [1; 3];
    for dimension in &mut dimensions {
        *dimension = cursor.integer()? as u32;
        if !cursor.eat(",") {
            break;
        }
    }
    Ok(dimensions)
}
