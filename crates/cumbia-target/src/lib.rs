//! Descriptions of the machines that cumbia compiles for.
//!
//! Everything here is plain data. The host is x86-64 Linux, and the GPUs are those of CUDA 13.0.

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

    pub fn triple(self) -> &'static str {
        match self {
            Target::Host => "x86_64-pc-linux-gnu",
            Target::Gpu(_) => "nvptx64-nvidia-cuda",
        }
    }

    /// The data layout string of LLVM 22.
    pub fn data_layout(self) -> &'static str {
        match self {
            Target::Host => "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128",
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

/// An NVIDIA architecture, such as `sm_90` or `sm_90a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GpuArch {
    number: u32,
    variant: ArchVariant,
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

    pub fn new(number: u32, variant: ArchVariant) -> Option<GpuArch> {
        let oldest = match variant {
            ArchVariant::Portable => 75,
            ArchVariant::Specific => 90,
            ArchVariant::Family => 100,
        };
        (Self::NUMBERS.contains(&number) && number >= oldest).then_some(GpuArch { number, variant })
    }

    /// Reads `sm_90`, `sm_90a`, `sm_100f`, or the same with `compute_`.
    pub fn parse(text: &str) -> Option<GpuArch> {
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
        GpuArch { number: 75, variant: ArchVariant::Portable }
    }
}

impl fmt::Display for GpuArch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sm_{}", self.suffix())
    }
}

impl FromStr for GpuArch {
    type Err = String;

    fn from_str(text: &str) -> Result<GpuArch, String> {
        GpuArch::parse(text).ok_or_else(|| {
            let known = GpuArch::NUMBERS.map(|number| format!("sm_{number}")).join(", ");
            format!("unknown GPU architecture '{text}'; the choices are {known}")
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
        for name in ["sm_75", "sm_90a", "sm_100f", "sm_121"] {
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
