//! Where the time of a build went.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::lock;

pub(crate) struct Timings {
    start: Instant,
    phases: Mutex<Vec<Phase>>,
}

/// All the jobs of one kind. They may overlap with each other and with other phases.
#[derive(Clone, Debug)]
pub struct Phase {
    pub name: &'static str,
    pub jobs: usize,
    /// From the start of the build to that of the first job, and to the end of the last.
    pub start: Duration,
    pub end: Duration,
    /// The sum over the jobs.
    pub busy: Duration,
}

impl Timings {
    pub(crate) fn new() -> Timings {
        Timings { start: Instant::now(), phases: Mutex::default() }
    }

    pub(crate) fn measure<T>(&self, name: &'static str, job: impl FnOnce() -> T) -> T {
        let start = self.start.elapsed();
        let result = job();
        let end = self.start.elapsed();
        let mut phases = lock(&self.phases);
        match phases.iter_mut().find(|phase| phase.name == name) {
            Some(phase) => {
                *phase = Phase {
                    name,
                    jobs: phase.jobs + 1,
                    start: phase.start.min(start),
                    end,
                    busy: phase.busy + (end - start),
                };
            }
            None => phases.push(Phase { name, jobs: 1, start, end, busy: end - start }),
        }
        result
    }

    pub(crate) fn finish(self) -> Vec<Phase> {
        let mut phases = std::mem::take(&mut *lock(&self.phases));
        phases.sort_by_key(|phase| phase.start);
        phases
    }
}
