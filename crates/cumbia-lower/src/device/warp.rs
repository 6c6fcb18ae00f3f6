//! The functions through which threads cooperate: barriers, fences, shuffles, votes and clusters.

use crate::prelude::*;

impl Lowering<'_, '_> {
    fn nvvm(&mut self, name: &str, result: ir::Type, arguments: &[Value]) -> Value {
        self.b.intrinsic(&format!("llvm.nvvm.{name}"), result, arguments)
    }

    pub(super) fn warp_function(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        use ir::Type::Void;
        const I32: ir::Type = ir::Type::I32;
        let words: Vec<_> = name.strip_prefix("__")?.split('_').collect();
        Some(match (&words[..], arguments) {
            (["syncthreads"], []) => {
                let barrier = self.b.i32(0);
                self.nvvm("barrier.cta.sync.aligned.all", Void, &[barrier])
            }
            (["syncthreads", operation @ ("count" | "and" | "or")], &[predicate]) => {
                let (operation, ty) = if *operation == "count" { ("popc", I32) } else { (*operation, ir::Type::BOOL) };
                let operands = [self.b.i32(0), self.b.is_nonzero(predicate)];
                self.nvvm(&format!("barrier.cta.red.{operation}.aligned.all"), ty, &operands)
            }
            (["threadfence"], []) => self.nvvm("membar.gl", Void, &[]),
            (["threadfence", "block"], []) => self.nvvm("membar.cta", Void, &[]),
            (["threadfence", "system"], []) => self.nvvm("membar.sys", Void, &[]),
            (["nvvm", "barrier", "sync"], [_]) => self.nvvm("barrier.cta.sync.all", Void, arguments),
            (["nvvm", "barrier", "sync", "cnt"], [_, _]) => self.nvvm("barrier.cta.sync.count", Void, arguments),
            (["nvvm", "bar", "warp", "sync"], [_]) => self.nvvm("bar.warp.sync", Void, arguments),
            (["nvvm", "fns"], [_, _, _]) => self.nvvm("fns", I32, arguments),
            (["nvvm", "shfl", mode @ ("idx" | "up" | "down" | "bfly"), "sync"], [_, _, _, _]) => {
                self.nvvm(&format!("shfl.sync.{mode}.i32"), I32, arguments)
            }
            (["nvvm", "vote", mode @ ("all" | "any" | "uni" | "ballot"), "sync"], &[mask, predicate]) => {
                let predicate = self.b.is_nonzero(predicate);
                self.nvvm(
                    &format!("vote.{mode}.sync"),
                    if *mode == "ballot" { I32 } else { ir::Type::BOOL },
                    &[mask, predicate],
                )
            }
            ([width @ ("match32" | "match64"), mode @ ("any" | "all"), "sync"], &[mask, value, ref rest @ ..]) => {
                let ty = if *width == "match32" { I32 } else { ir::Type::I64 };
                let operands = [self.reinterpret(mask, I32, false), self.reinterpret(value, ty.clone(), false)];
                let ("all", &[output]) = (*mode, rest) else {
                    return Some(self.nvvm(&format!("match.any.sync.{ty}"), I32, &operands));
                };
                let outcome =
                    self.nvvm(&format!("match.all.sync.{ty}p"), ir::Type::tuple([I32, ir::Type::BOOL]), &operands);
                let all_agree = self.b.extract(outcome, 1);
                let all_agree = self.b.resize(all_agree, I32, false);
                self.b.store(output, all_agree);
                self.b.extract(outcome, 0)
            }
            (["reduce", operation, "sync", sign, "impl"], &[mask, value]) => {
                self.require_architecture(&format!("__reduce_{operation}_sync"), 80);
                let prefix = if *sign == "unsigned" && matches!(*operation, "min" | "max") { "u" } else { "" };
                self.nvvm(&format!("redux.sync.{prefix}{operation}"), I32, &[value, mask])
            }
            _ => {
                let value = self.cluster_function(name.strip_prefix("__nv_")?.strip_suffix("_impl")?, arguments)?;
                self.require_architecture("a thread block cluster", 90);
                value
            }
        })
    }

    fn cluster_function(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        use ir::Type::Void;
        let register = match name {
            "clusterDim" => "cluster.nctaid",
            "clusterRelativeBlockIdx" => "cluster.ctaid",
            "clusterGridDimInClusters" => "nclusterid",
            "clusterIdx" => "clusterid",
            "clusterRelativeBlockRank" => return Some(self.special_register("cluster.ctarank", ir::Type::I32)),
            "clusterSizeInBlocks" => return Some(self.special_register("cluster.nctarank", ir::Type::I32)),
            "clusterDimIsSpecifed" => return Some(self.nvvm("is_explicit_cluster", ir::Type::BOOL, arguments)),
            "isClusterShared" => return Some(self.nvvm("isspacep.shared.cluster", ir::Type::BOOL, arguments)),
            "cluster_map_shared_rank" => return Some(self.nvvm("mapa", ir::Type::PTR, arguments)),
            "cluster_query_shared_rank" => return Some(self.nvvm("getctarank", ir::Type::I32, arguments)),
            "cluster_barrier_arrive" => return Some(self.nvvm("barrier.cluster.arrive", Void, arguments)),
            "cluster_barrier_arrive_relaxed" => {
                return Some(self.nvvm("barrier.cluster.arrive.relaxed", Void, arguments));
            }
            "cluster_barrier_wait" => return Some(self.nvvm("barrier.cluster.wait", Void, arguments)),
            "threadfence_cluster" => return Some(self.nvvm("fence.sc.cluster", Void, arguments)),
            _ => return None,
        };
        for (axis, &output) in (0..3).zip(arguments) {
            let value = self.axis_register(register, axis);
            self.b.store(output, value);
        }
        Some(self.nothing())
    }
}
