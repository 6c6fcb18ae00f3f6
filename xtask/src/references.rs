//! The toolkit that cumbia and the compilers it is compared with all use.

use std::path::PathBuf;

use anyhow::{Result, ensure};

#[derive(clap::Args)]
pub(crate) struct Toolkit {
    /// A CUDA 13.0 toolkit with a working nvcc, which the one that cumbia fetches lacks
    #[arg(long, env = "CUDA_PATH", default_value = "/usr/local/cuda", value_name = "DIR")]
    pub(crate) cuda_path: PathBuf,
}

impl Toolkit {
    pub(crate) fn nvcc(&self) -> Result<PathBuf> {
        ensure!(
            ["bin/nvcc", "nvvm/bin/cicc"].iter().all(|tool| self.cuda_path.join(tool).is_file()),
            "{} has no working nvcc: name a whole CUDA 13.0 toolkit with --cuda-path",
            self.cuda_path.display()
        );
        Ok(self.cuda_path.join("bin/nvcc"))
    }
}
