//! The modules, kernels and variables that a program's constructors register.
//!
//! The PTX of a module is not read from its fatbin, but from a record that cumbia puts after the fatbin's wrapper.
//! A module is decoded when it is first needed.

use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_int};

use cumbia_ptx::{Memory, Module, Slot};

use crate::error::{Error, Result};
use crate::{process, runtime};

#[repr(C)]
struct Wrapper {
    fatbin: [u64; 3],
    magic: [u8; 8],
    ptx: *const u8,
    ptx_length: usize,
}

struct Image {
    ptx: Option<&'static [u8]>,
    module: Option<Result<Module>>,
    /// The host's pointers to managed variables, with the variables' names.
    managed: Vec<(usize, String)>,
}

pub(crate) struct Symbol {
    /// The module's handle, which is its index plus one.
    handle: usize,
    pub(crate) name: String,
    /// For a kernel, what `cudaFuncSetAttribute` has allowed.
    pub(crate) dynamic_shared_limit: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Registry {
    images: Vec<Image>,
    /// By the address of the host's stub or shadow.
    pub(crate) symbols: HashMap<usize, Symbol>,
}

impl Image {
    fn module(&mut self, memory: &mut Memory, wanted: &str) -> Result<&Module> {
        let load = || {
            let ptx = self.ptx.ok_or_else(|| {
                process::report(format_args!("there is no PTX for `{wanted}`: its object was not compiled by cumbia"));
                Error::NO_KERNEL_IMAGE
            })?;
            Module::load(&String::from_utf8_lossy(ptx), memory).map_err(|message| {
                process::report(format_args!("cannot load the module of `{wanted}`: {message}"));
                Error::INVALID_PTX
            })
        };
        self.module.get_or_insert_with(load).as_ref().map_err(|&error| error)
    }
}

impl Registry {
    /// The symbol registered for a host address and its module, or else `unknown`.
    pub(crate) fn find(&mut self, memory: &mut Memory, host: usize, unknown: Error) -> Result<(&mut Symbol, &Module)> {
        let symbol = self.symbols.get_mut(&host).ok_or(unknown)?;
        let module = self.images[symbol.handle - 1].module(memory, &symbol.name)?;
        Ok((symbol, module))
    }

    pub(crate) fn variable(&mut self, memory: &mut Memory, host: usize) -> Result<Slot> {
        let (symbol, module) = self.find(memory, host, Error::INVALID_SYMBOL)?;
        module.variable(&symbol.name).ok_or(Error::INVALID_SYMBOL)
    }

    pub(crate) fn unload(&mut self) {
        self.images.iter_mut().for_each(|image| image.module = None);
    }

    pub(crate) fn bind_managed_variables(&mut self, memory: &mut Memory) {
        (1..=self.images.len()).for_each(|handle| self.bind_managed(memory, handle));
    }

    fn bind_managed(&mut self, memory: &mut Memory, handle: usize) {
        for (pointer, name) in self.images[handle - 1].managed.clone() {
            let Ok(Slot { offset: address, .. }) = self.variable(memory, pointer) else { continue };
            // SAFETY: The program registered this pointer for the runtime to fill in.
            unsafe { *(pointer as *mut u64) = address };
            // Host code names a managed variable by its managed address.
            self.symbols.insert(address as usize, Symbol { handle, name, dynamic_shared_limit: None });
        }
    }
}

unsafe fn register(handle: usize, host: usize, name: *const c_char) -> String {
    // SAFETY: Registration passes a C string.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy().into_owned();
    let symbol = Symbol { handle, name: name.clone(), dynamic_shared_limit: None };
    runtime::lock().registry.symbols.entry(host).or_insert(symbol);
    name
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __cudaRegisterFatBinary(wrapper: *const Wrapper) -> usize {
    // SAFETY: A wrapper is followed by more of the program's data, and the magic tells whether that is a record.
    let ptx = unsafe {
        ((*wrapper).magic == *b"CUMBIA01").then(|| std::slice::from_raw_parts((*wrapper).ptx, (*wrapper).ptx_length))
    };
    let images = &mut runtime::lock().registry.images;
    images.push(Image { ptx, module: None, managed: Vec::new() });
    images.len()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __cudaRegisterFunction(handle: usize, stub: usize, _: usize, name: *const c_char) {
    // SAFETY: Registration passes a C string.
    unsafe { register(handle, stub, name) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __cudaRegisterVar(handle: usize, shadow: usize, _: usize, name: *const c_char) {
    // SAFETY: Registration passes a C string.
    unsafe { register(handle, shadow, name) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __cudaRegisterManagedVar(handle: usize, pointer: usize, _: usize, name: *const c_char) {
    // SAFETY: Registration passes a C string.
    let name = unsafe { register(handle, pointer, name) };
    runtime::lock().registry.images[handle - 1].managed.push((pointer, name));
}

#[unsafe(no_mangle)]
extern "C" fn __cudaRegisterFatBinaryEnd(handle: usize) {
    let runtime = &mut *runtime::lock();
    runtime.registry.bind_managed(&mut runtime.memory, handle);
}

/// Managed variables are bound as soon as their module is registered.
#[unsafe(no_mangle)]
extern "C" fn __cudaInitModule(_handle: usize) -> c_int {
    1
}

#[unsafe(no_mangle)]
extern "C" fn __cudaUnregisterFatBinary(handle: usize) {
    // The object may be about to be unmapped.
    runtime::lock().registry.images[handle - 1] =
        Image { ptx: None, module: Some(Err(Error::INVALID_FUNCTION)), managed: Vec::new() };
}
