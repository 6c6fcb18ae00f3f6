//! Descriptions of the machines that cumbia compiles for.
//!
//! Everything here is plain data. The host is x86-64 Linux, and the GPUs are those of CUDA 13.0 and AMD's since Vega.

use std::fmt;
use std::str::FromStr;

/// Which half of a CUDA program some code belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Side {
    Host,
    Device,
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Side::Host => "host",
            Side::Device => "device",
        })
    }
}

/// The machine that one view of a translation unit is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    Host,
    Gpu(GpuArch),
}

impl Target {
    pub fn side(self) -> Side {
        match self {
            Target::Host => Side::Host,
            Target::Gpu(_) => Side::Device,
        }
    }

    pub fn is_device(self) -> bool {
        self != Target::Host
    }

    pub fn gpu(self) -> Option<GpuArch> {
        match self {
            Target::Host => None,
            Target::Gpu(arch) => Some(arch),
        }
    }

    pub fn is_amd(self) -> bool {
        self.gpu().is_some_and(GpuArch::is_amd)
    }

    pub fn triple(self) -> &'static str {
        match self {
            Target::Host => "x86_64-pc-linux-gnu",
            Target::Gpu(arch) if arch.is_amd() => "amdgcn-amd-amdhsa",
            Target::Gpu(_) => "nvptx64-nvidia-cuda",
        }
    }

    /// The data layout string of LLVM 22.
    pub fn data_layout(self) -> &'static str {
        match self {
            Target::Host => "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128",
            Target::Gpu(arch) if arch.is_amd() => {
                "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-\
                 p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-\
                 v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
            }
            Target::Gpu(_) => "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64",
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Target::Host => f.write_str("host"),
            Target::Gpu(arch) => arch.fmt(f),
        }
    }
}

/// A GPU architecture, such as `sm_90`, `sm_90a` or `gfx942`. To CUDA code, one of AMD's looks like `sm_75`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GpuArch {
    number: u32,
    variant: ArchVariant,
    /// An index into `AMD_NAMES`.
    amd: Option<u8>,
}

/// How far the instructions of an architecture carry over to later ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ArchVariant {
    /// No suffix: to all of them.
    Portable,
    /// `f`: to those with the same major version.
    Family,
    /// `a`: to none.
    Specific,
}

impl GpuArch {
    /// The compute capabilities that CUDA 13.0 compiles for.
    pub const NUMBERS: [u32; 12] = [75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121];

    pub const AMD_NAMES: [&str; 28] = [
        "gfx900", "gfx902", "gfx904", "gfx906", "gfx908", "gfx909", "gfx90a", "gfx90c", "gfx942", "gfx950", "gfx1010",
        "gfx1011", "gfx1012", "gfx1030", "gfx1031", "gfx1032", "gfx1034", "gfx1035", "gfx1036", "gfx1100", "gfx1101",
        "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1200", "gfx1201",
    ];

    pub fn new(number: u32, variant: ArchVariant) -> Option<GpuArch> {
        let oldest = match variant {
            ArchVariant::Portable => 75,
            ArchVariant::Specific => 90,
            ArchVariant::Family => 100,
        };
        (Self::NUMBERS.contains(&number) && number >= oldest).then_some(GpuArch { number, variant, amd: None })
    }

    /// Reads `sm_90`, `sm_90a`, `sm_100f`, the same with `compute_`, or `gfx942`.
    pub fn parse(text: &str) -> Option<GpuArch> {
        if let Some(index) = Self::AMD_NAMES.iter().position(|&name| name == text) {
            return Some(GpuArch { amd: Some(index as u8), ..GpuArch::default() });
        }
        let rest = text.strip_prefix("sm_").or_else(|| text.strip_prefix("compute_"))?;
        let digits = rest.trim_end_matches(|c: char| !c.is_ascii_digit());
        let variant = match &rest[digits.len()..] {
            "" => ArchVariant::Portable,
            "f" => ArchVariant::Family,
            "a" => ArchVariant::Specific,
            _ => return None,
        };
        let number = Self::NUMBERS.into_iter().find(|number| number.to_string() == digits)?;
        GpuArch::new(number, variant)
    }

    pub fn is_amd(self) -> bool {
        self.amd.is_some()
    }

    /// 90 for `sm_90a`.
    pub fn number(self) -> u32 {
        self.number
    }

    pub fn variant(self) -> ArchVariant {
        self.variant
    }

    /// The value of `__CUDA_ARCH__`.
    pub fn cuda_arch(self) -> u32 {
        self.number * 10
    }

    /// The PTX version to write, times ten: the newest that ptxas 13.0 reads, since inline PTX in its headers needs it.
    pub fn ptx_version(self) -> u32 {
        90
    }

    /// `90a` for `sm_90a`: what follows `sm_` and `compute_`.
    pub fn suffix(self) -> String {
        let letter = match self.variant {
            ArchVariant::Portable => "",
            ArchVariant::Family => "f",
            ArchVariant::Specific => "a",
        };
        format!("{}{letter}", self.number)
    }
}

impl Default for GpuArch {
    fn default() -> GpuArch {
        GpuArch { number: 75, variant: ArchVariant::Portable, amd: None }
    }
}

impl fmt::Display for GpuArch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.amd {
            Some(index) => f.write_str(Self::AMD_NAMES[usize::from(index)]),
            None => write!(f, "sm_{}", self.suffix()),
        }
    }
}

impl FromStr for GpuArch {
    type Err = String;

    fn from_str(text: &str) -> Result<GpuArch, String> {
        GpuArch::parse(text).ok_or_else(|| {
            let known = GpuArch::NUMBERS.map(|number| format!("sm_{number}")).join(", ");
            format!("unknown GPU architecture '{text}'; the choices are {known}, {}", GpuArch::AMD_NAMES.join(", "))
        })
    }
}

/// The digit of `-O`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum OptLevel {
    #[default]
    O0,
    O1,
    O2,
    O3,
}

impl OptLevel {
    pub fn number(self) -> u32 {
        self as u32
    }
}

/// Reads what follows `-O`.
impl FromStr for OptLevel {
    type Err = String;

    fn from_str(text: &str) -> Result<OptLevel, String> {
        match text {
            "0" => Ok(OptLevel::O0),
            "" | "1" | "g" => Ok(OptLevel::O1),
            "2" | "s" | "z" => Ok(OptLevel::O2),
            "3" | "fast" => Ok(OptLevel::O3),
            _ => Err(format!("unknown optimisation level '{text}'; the choices are 0, 1, 2, 3")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn architectures_round_trip() {
        for name in ["sm_75", "sm_90a", "sm_100f", "sm_121", "gfx90a"] {
            assert_eq!(GpuArch::parse(name).unwrap().to_string(), name);
        }
        assert_eq!(GpuArch::parse("compute_90").unwrap().cuda_arch(), 900);
    }

    #[test]
    fn unknown_architectures_are_refused() {
        for name in ["sm_70", "sm_80a", "sm_90f", "sm_090", "sm_", "90", "sm_90aa", "sm_90é"] {
            assert_eq!(GpuArch::parse(name), None, "{name}");
        }
    }
}
