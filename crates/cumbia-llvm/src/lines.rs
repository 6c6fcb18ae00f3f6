//! Makes LLVM carry the places of instructions through to `.loc` directives.
//!
//! No real position is involved, so moving code does not change its PTX. The "file" of a place is the index of its
//! definition among those compiled, and its "line" is its number. The caller rewrites the directives.

use std::ffi::c_char;
use std::ptr::null_mut;

use inkwell::llvm_sys::LLVMModuleFlagBehavior;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::*;
use inkwell::llvm_sys::prelude::*;

/// The emission kind that writes `.file` and `.loc` and no DWARF sections, with which ptxas would not optimise.
const DIRECTIVES_ONLY: u32 = 3;
const NOTHING: *const c_char = c"".as_ptr();

// Declared again, because llvm-sys's enumeration lacks that kind.
#[allow(clashing_extern_declarations)]
unsafe extern "C" {
    fn LLVMDIBuilderCreateCompileUnit(
        builder: LLVMDIBuilderRef,
        language: LLVMDWARFSourceLanguage,
        file: LLVMMetadataRef,
        producer: *const c_char,
        producer_length: usize,
        is_optimized: LLVMBool,
        flags: *const c_char,
        flags_length: usize,
        runtime_version: u32,
        split_name: *const c_char,
        split_name_length: usize,
        kind: u32,
        dwo_id: u32,
        split_debug_inlining: LLVMBool,
        for_profiling: LLVMBool,
        sysroot: *const c_char,
        sysroot_length: usize,
        sdk: *const c_char,
        sdk_length: usize,
    ) -> LLVMMetadataRef;
}

pub(crate) struct Lines(LLVMDIBuilderRef);

impl Lines {
    /// # Safety
    /// `module` must outlive the result.
    pub(crate) unsafe fn new(module: LLVMModuleRef) -> Lines {
        unsafe {
            let (lines, key) = (Lines(LLVMCreateDIBuilder(module)), "Debug Info Version");
            let version = LLVMConstInt(
                LLVMInt32TypeInContext(LLVMGetModuleContext(module)),
                LLVMDebugMetadataVersion().into(),
                0,
            );
            let behavior = LLVMModuleFlagBehavior::LLVMModuleFlagBehaviorWarning;
            LLVMAddModuleFlag(module, behavior, key.as_ptr().cast(), key.len(), LLVMValueAsMetadata(version));
            let (language, file, n) =
                (LLVMDWARFSourceLanguage::LLVMDWARFSourceLanguageC_plus_plus, lines.file(0), NOTHING);
            LLVMDIBuilderCreateCompileUnit(
                lines.0,
                language,
                file,
                n,
                0,
                1,
                n,
                0,
                0,
                n,
                0,
                DIRECTIVES_ONLY,
                0,
                0,
                0,
                n,
                0,
                n,
                0,
            );
            lines
        }
    }

    fn file(&self, index: usize) -> LLVMMetadataRef {
        let name = index.to_string();
        // SAFETY: the builder is alive, and copies the name.
        unsafe { LLVMDIBuilderCreateFile(self.0, name.as_ptr().cast(), name.len(), NOTHING, 0) }
    }

    /// Returns the scope of the places in `function`, the definition with this index.
    ///
    /// # Safety
    /// `function` must be in the module.
    pub(crate) unsafe fn describe(&self, function: LLVMValueRef, index: usize) -> LLVMMetadataRef {
        unsafe {
            let file = self.file(index);
            let ty = LLVMDIBuilderCreateSubroutineType(self.0, file, null_mut(), 0, LLVMDIFlagZero);
            let scope = LLVMDIBuilderCreateFunction(
                self.0,
                file,
                NOTHING,
                0,
                NOTHING,
                0,
                file,
                0,
                ty,
                0,
                1,
                0,
                LLVMDIFlagZero,
                1,
            );
            LLVMSetSubprogram(function, scope);
            scope
        }
    }
}

impl Drop for Lines {
    fn drop(&mut self) {
        // SAFETY: the builder and its module are alive.
        unsafe {
            LLVMDIBuilderFinalize(self.0);
            LLVMDisposeDIBuilder(self.0);
        }
    }
}
