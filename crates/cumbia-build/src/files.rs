//! The file system, and beside it the headers that are part of cumbia.

use std::path::Path;
use std::sync::Arc;

use cumbia_db::Disk;
use cumbia_preprocess::Files;
use cumbia_source::FileId;

/// A directory that exists only here. Its `cuda_runtime.h` is what device code for an AMD GPU starts from.
pub const AMD_INCLUDE_DIR: &str = "/<cumbia>/amdgpu";

pub(crate) struct Sources;

impl Files for Sources {
    fn read(&self, file: FileId) -> Option<Arc<[u8]>> {
        let name = file.symbol().as_bytes().starts_with(b"/<").then(|| file.path().strip_prefix(AMD_INCLUDE_DIR));
        match name {
            Some(Ok(name)) if name == Path::new("cuda_runtime.h") => {
                Some(include_bytes!("../include/amdgpu.h")[..].into())
            }
            Some(Ok(name)) if ["cuda.h", "device_launch_parameters.h"].map(Path::new).contains(&name) => {
                Some(Arc::default())
            }
            _ => Disk.read(file),
        }
    }

    fn is_same_file(&self, first: FileId, second: FileId) -> bool {
        first == second || Disk.is_same_file(first, second)
    }
}
