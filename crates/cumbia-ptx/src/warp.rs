//! Executes one warp.
//!
//! Lanes at the same instruction of the same call form a group. The group that is furthest behind runs first, which
//! makes diverged lanes meet again. A group that keeps polling memory in a loop steps aside, so that whoever it
//! waits for can run.

use std::sync::atomic::{Ordering, fence};

use crate::access::{self, Direction, Stacks, View};
use crate::fault::{Fault, FaultKind, LaneFault};
use crate::grid::{Block, coordinates};
use crate::instruction::{
    Address, Barrier, BarrierMode, Collective, Function, Lanes, Operation, Register, Source, Space, Special, lanes,
    mask_where,
};
use crate::memory::{FUNCTION_WINDOW, LOCAL_WINDOW, SHARED_WINDOW};
use crate::module::Slot;
use crate::{collective, library};

const STACK_LIMIT: u64 = 512 << 10;
const DEPTH_LIMIT: usize = 8192;
const POLLS_PER_TURN: u32 = 64;

/// One call, shared by the lanes that made it together.
struct Frame<'a> {
    function: &'a Function,
    registers: Vec<Lanes>,
    /// The caller's frame and the index of its call instruction.
    caller: Option<(usize, usize)>,
    depth: usize,
    base: u64,
    /// The lanes that have not returned. A frame with none is free.
    inside: u32,
}

impl Frame<'_> {
    #[inline(always)]
    fn get(&self, source: Source) -> &Lanes {
        match source {
            Source::Register(register) => &self.registers[register],
            Source::Constant(index) => &self.function.constants[index],
        }
    }

    #[inline(always)]
    fn set(&mut self, register: Register, mask: u32, values: &Lanes) {
        let register = &mut self.registers[register];
        if mask == u32::MAX {
            *register = *values;
            return;
        }
        for lane in 0..32 {
            let chosen = (u64::from(mask) >> lane & 1).wrapping_neg();
            register[lane] = values[lane] & chosen | register[lane] & !chosen;
        }
    }

    #[inline(always)]
    fn lanes_where_set(&self, predicate: Source) -> u32 {
        let values = self.get(predicate);
        mask_where(|lane| values[lane] & 1 != 0)
    }

    #[inline(always)]
    fn addresses(&self, address: Address) -> Lanes {
        let (window, kept) = match address.space {
            Space::Generic | Space::Global => (0, u64::MAX),
            Space::Shared => (SHARED_WINDOW, u32::MAX.into()),
            Space::Local => (LOCAL_WINDOW, u32::MAX.into()),
            Space::Frame => (LOCAL_WINDOW + self.base, u32::MAX.into()),
        };
        let base = self.get(address.base);
        std::array::from_fn(|lane| window + (base[lane].wrapping_add(address.offset) & kept))
    }

    fn top(&self) -> u64 {
        self.base + self.function.frame_size
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Ready,
    /// Polling, and done for this turn.
    Resting,
    AtCollective,
    AtBarrier(usize),
}

#[derive(Clone, Copy)]
struct Group {
    mask: u32,
    frame: usize,
    pc: usize,
    state: State,
}

/// The threads that have reached one of a block's barriers.
#[derive(Clone, Copy, Default)]
pub(crate) struct Arrivals {
    pub(crate) count: u32,
    pub(crate) expected: u32,
    votes: u32,
}

#[derive(Default)]
pub(crate) struct Warp<'a> {
    index: usize,
    /// The lanes that have not exited.
    pub(crate) live: u32,
    groups: Vec<Group>,
    frames: Vec<Frame<'a>>,
    free_frames: Vec<usize>,
    stacks: Stacks,
    thread_indices: [Lanes; 3],
    polls: u32,
}

impl<'a> Warp<'a> {
    pub(crate) fn new(index: usize, block_size: [u32; 3]) -> Warp<'a> {
        let axis =
            |axis: usize| std::array::from_fn(|lane| coordinates((32 * index + lane) as u64, block_size)[axis].into());
        Warp { index, thread_indices: std::array::from_fn(axis), ..Warp::default() }
    }

    pub(crate) fn start(&mut self, kernel: &'a Function, mask: u32) {
        self.free_frames.clear();
        self.free_frames.extend((0..self.frames.len()).rev());
        self.groups.clear();
        (self.live, self.polls) = (mask, 0);
        self.enter(kernel, mask, None, 0);
    }

    fn enter(&mut self, function: &'a Function, mask: u32, caller: Option<(usize, usize)>, base: u64) {
        let depth = caller.map_or(0, |(frame, _)| self.frames[frame].depth + 1);
        let mut frame = Frame { function, registers: Vec::new(), caller, depth, base, inside: mask };
        let index = self.free_frames.pop().unwrap_or(self.frames.len());
        if let Some(old) = self.frames.get_mut(index) {
            frame.registers = std::mem::take(&mut old.registers);
        }
        frame.registers.resize(function.register_count.max(frame.registers.len()), [0; 32]);
        self.stacks.reserve(frame.top());
        if index == self.frames.len() {
            self.frames.push(frame)
        } else {
            self.frames[index] = frame
        }
        self.add(Group { mask, frame: index, pc: 0, state: State::Ready });
    }

    fn add(&mut self, group: Group) {
        let is_same = |other: &&mut Group| (other.frame, other.pc, other.state) == (group.frame, group.pc, group.state);
        match self.groups.iter_mut().find(is_same) {
            Some(other) => other.mask |= group.mask,
            None if group.mask != 0 => self.groups.push(group),
            None => {}
        }
    }

    /// Runs until every lane has exited, waits or rests. Returns whether some can go on without a barrier.
    pub(crate) fn run(&mut self, block: &Block<'a>, barriers: &mut [Arrivals; 16]) -> Result<bool, Box<Fault>> {
        loop {
            let ready = self.groups.iter().enumerate().filter(|(_, group)| group.state == State::Ready);
            let next = ready.min_by_key(|(_, group)| (!self.frames[group.frame].depth, group.frame, group.pc));
            let Some((index, _)) = next else { break };
            let mut group = self.groups.swap_remove(index);
            self.execute(block, barriers, &mut group).map_err(|fault| self.place(block, group, fault))?;
        }
        let resting: Vec<_> = self.groups.extract_if(.., |group| group.state == State::Resting).collect();
        resting.iter().for_each(|&group| self.add(Group { state: State::Ready, ..group }));
        Ok(!resting.is_empty())
    }

    /// Runs `group` until it splits, waits or catches up with another, and files what is left of it.
    fn execute(
        &mut self,
        block: &Block<'a>,
        barriers: &mut [Arrivals; 16],
        group: &mut Group,
    ) -> Result<(), LaneFault> {
        let others = self.groups.iter().filter(|other| other.state == State::Ready && other.frame == group.frame);
        let stop = others.map(|other| other.pc).min().unwrap_or(usize::MAX);
        let (frame, mask) = (&mut self.frames[group.frame], group.mask);
        let (function, first) = (frame.function, mask.trailing_zeros() as usize);
        let view = View::new(block, &mut self.stacks, frame.top());
        let mut values = [0; 32];
        while group.pc < stop {
            let instruction = &function.code[group.pc];
            match instruction.operation {
                Operation::Compute { result, sources: [a, b, c, d], ref computation } => {
                    computation(frame.get(a), frame.get(b), frame.get(c), frame.get(d), &mut values);
                    frame.set(result, mask, &values);
                }
                Operation::Combine { ref results, ref sources, ref combination } => {
                    if mask != u32::MAX {
                        let message = "a matrix operation needs all 32 lanes of a warp";
                        return Err(LaneFault::new(FaultKind::Deadlock, first, message));
                    }
                    let mut outputs = vec![[0; 32]; results.len()];
                    combination(&Vec::from_iter(sources.iter().map(|&source| frame.get(source))), &mut outputs);
                    results.iter().zip(&outputs).for_each(|(&result, output)| frame.set(result, mask, output));
                }
                Operation::Read { result, special } => {
                    self.polls += u32::from(matches!(special, Special::Clock));
                    values = match special {
                        Special::Thread(axis) => self.thread_indices[axis],
                        Special::BlockSize(axis) => [block.launch.block[axis].into(); 32],
                        Special::Block(axis) => [block.index[axis].into(); 32],
                        Special::GridSize(axis) => [block.launch.grid[axis].into(); 32],
                        Special::Lane => std::array::from_fn(|lane| lane as u64),
                        Special::Warp => [self.index as u64; 32],
                        Special::DynamicSharedSize => [block.launch.shared_size; 32],
                        Special::Clock => [crate::grid::nanoseconds(); 32],
                        Special::ActiveMask => [mask.into(); 32],
                        Special::Frame => [frame.base; 32],
                    };
                    frame.set(result, mask, &values);
                }
                Operation::Load { ref results, address, ty, is_poll } => {
                    let (mut hosts, size) = (frame.addresses(address), ty.size());
                    view.resolve(&mut hosts, mask, size * results.len() as u64, Direction::Read)?;
                    for (index, &result) in (0..).zip(results) {
                        let register = &mut frame.registers[result];
                        access::for_each_lane(mask, size, |lane, size| {
                            // SAFETY: `resolve` checked the whole vector.
                            register[lane] = unsafe { access::load(hosts[lane] + index * size, size) };
                        });
                        if ty.sign != 0 {
                            lanes(mask).for_each(|lane| register[lane] = ty.extend(register[lane]));
                        }
                    }
                    self.polls += u32::from(is_poll);
                }
                Operation::Store { ref values, address, ty } => {
                    let (mut hosts, size) = (frame.addresses(address), ty.size());
                    view.resolve(&mut hosts, mask, size * values.len() as u64, Direction::Write)?;
                    for (index, &value) in (0..).zip(values) {
                        let value = frame.get(value);
                        // SAFETY: `resolve` checked the whole vector.
                        access::for_each_lane(mask, size, |lane, size| unsafe {
                            access::store(hosts[lane] + index * size, size, value[lane])
                        });
                    }
                }
                Operation::Atomic { result, address, ty, operands: [b, c], ref update } => {
                    let (mut hosts, b, c) = (frame.addresses(address), frame.get(b), frame.get(c));
                    view.resolve(&mut hosts, mask, ty.size(), Direction::Write)?;
                    for lane in lanes(mask) {
                        // SAFETY: `resolve` checked the address.
                        values[lane] =
                            unsafe { access::update(hosts[lane], ty.size(), |old| update(old, b[lane], c[lane])) };
                    }
                    frame.set(result, mask, &values);
                    self.polls += 1;
                }
                Operation::Fence => {
                    fence(Ordering::SeqCst);
                    self.polls += 1;
                }
                Operation::Branch(target) => {
                    let taken = instruction.guard.map_or(mask, |(predicate, wanted)| {
                        mask & (frame.lanes_where_set(Source::Register(predicate)) ^ if wanted { 0 } else { u32::MAX })
                    });
                    let rests = target <= group.pc && self.polls >= POLLS_PER_TURN;
                    if taken == mask && !rests {
                        group.pc = target;
                        continue;
                    }
                    if taken != 0 {
                        self.polls *= u32::from(!rests);
                        let state = if rests { State::Resting } else { State::Ready };
                        self.add(Group { mask: taken, pc: target, state, ..*group });
                        (group.mask, group.pc) = (mask & !taken, group.pc + 1);
                        break;
                    }
                }
                Operation::Switch { index, ref targets } => {
                    let indices = *frame.get(index);
                    for lane in lanes(mask) {
                        let fault = || LaneFault::new(FaultKind::InvalidCall, lane, "a branch index is out of range");
                        let pc = *targets.get(indices[lane] as u32 as usize).ok_or_else(fault)?;
                        self.add(Group { mask: 1 << lane, pc, ..*group });
                    }
                    return Ok(());
                }
                Operation::Call { callee, ref arguments, ref results } => {
                    let callees = *frame.get(callee);
                    let same = mask & mask_where(|lane| callees[lane] == callees[first]);
                    self.add(Group { mask: mask & !same, ..*group });
                    return self.call(block, Group { mask: same, ..*group }, callees[first], arguments, results);
                }
                Operation::Return if frame.caller.is_some() => {
                    self.leave(*group);
                    return Ok(());
                }
                Operation::Return | Operation::Exit => {
                    self.live &= !mask;
                    self.exchange();
                    return Ok(());
                }
                Operation::Barrier(Barrier { mode, id, threads, vote, .. }) => {
                    let id = frame.get(id)[first] as usize % barriers.len();
                    barriers[id].count += mask.count_ones();
                    barriers[id].expected = frame.get(threads)[first] as u32;
                    barriers[id].votes += (mask & frame.lanes_where_set(vote)).count_ones();
                    if mode != BarrierMode::Arrive {
                        group.state = State::AtBarrier(id);
                        break;
                    }
                }
                Operation::Collective(_) => {
                    self.add(Group { state: State::AtCollective, ..*group });
                    self.exchange();
                    return Ok(());
                }
                Operation::Trap => return Err(LaneFault::new(FaultKind::Trap, first, "the kernel executed a trap")),
                Operation::Unsupported(ref text) => {
                    let message = format!("the simulator does not support this use of the instruction `{text}`");
                    return Err(LaneFault::new(FaultKind::Unsupported, first, message));
                }
            }
            group.pc += 1;
        }
        self.add(*group);
        Ok(())
    }

    fn call(
        &mut self,
        block: &Block<'a>,
        group: Group,
        address: u64,
        arguments: &[Slot],
        results: &[Slot],
    ) -> Result<(), LaneFault> {
        let fault = |kind, message: String| Err(LaneFault::new(kind, group.mask.trailing_zeros() as usize, message));
        let Some(callee) = block.module.functions.get(address.wrapping_sub(FUNCTION_WINDOW) as usize) else {
            return fault(FaultKind::InvalidCall, format!("call to {address:#x}, which is not a device function"));
        };
        let caller = &self.frames[group.frame];
        if callee.code.is_empty() {
            for lane in lanes(group.mask) {
                let view = View::new(block, &mut self.stacks, caller.top());
                let read = |slot: &Slot| {
                    view.read(lane, LOCAL_WINDOW + caller.base + slot.offset, if slot.size < 8 { 4 } else { 8 })
                };
                let arguments = arguments.iter().map(read).collect::<Result<Vec<_>, _>>()?;
                let value = library::call(block, &view, lane, &callee.name, &arguments)?.to_le_bytes();
                for slot in results {
                    let size = value.len().min(slot.size as usize);
                    self.stacks.bytes(lane)[(caller.base + slot.offset) as usize..][..size]
                        .copy_from_slice(&value[..size]);
                }
            }
            self.add(Group { pc: group.pc + 1, ..group });
            return Ok(());
        }
        let (caller_base, base) = (caller.base, caller.top().next_multiple_of(callee.frame_alignment));
        if base + callee.frame_size > STACK_LIMIT || caller.depth >= DEPTH_LIMIT {
            return fault(FaultKind::StackOverflow, format!("stack overflow in a call to `{}`", callee.name));
        }
        self.enter(callee, group.mask, Some((group.frame, group.pc)), base);
        self.copy_slots(group.mask, (caller_base, arguments), (base, &callee.parameters));
        Ok(())
    }

    fn leave(&mut self, group: Group) {
        let callee = &mut self.frames[group.frame];
        callee.inside &= !group.mask;
        if callee.inside == 0 {
            self.free_frames.push(group.frame);
        }
        let Frame { function, base, caller: Some((frame, pc)), .. } = *callee else { return };
        let Frame { function: caller, base: caller_base, .. } = self.frames[frame];
        if let Operation::Call { results, .. } = &caller.code[pc].operation {
            self.copy_slots(group.mask, (base, &function.results), (caller_base, results));
        }
        self.add(Group { frame, pc: pc + 1, ..group });
    }

    fn copy_slots(&mut self, mask: u32, (from_base, from): (u64, &[Slot]), (to_base, to): (u64, &[Slot])) {
        for (from, to) in from.iter().zip(to) {
            let (start, size) = ((from_base + from.offset) as usize, from.size.min(to.size) as usize);
            for lane in lanes(mask) {
                self.stacks.bytes(lane).copy_within(start..start + size, (to_base + to.offset) as usize);
            }
        }
    }

    fn operation(&self, group: Group) -> &'a Operation {
        &self.frames[group.frame].function.code[group.pc].operation
    }

    fn collective_of(&self, group: Group) -> Option<&'a Collective> {
        match self.operation(group) {
            Operation::Collective(collective) if group.state == State::AtCollective => Some(collective),
            _ => None,
        }
    }

    /// Completes every collective operation whose live members have all arrived, even at different instructions.
    fn exchange(&mut self) {
        let waiting: Vec<_> =
            self.groups.iter().filter_map(|&group| Some((group, self.collective_of(group)?))).collect();
        if waiting.is_empty() {
            return;
        }
        let (mut operands, mut members) = ([[0; 32]; 3], [0; 32]);
        for &(group, collective) in &waiting {
            let frame = &self.frames[group.frame];
            for (operand, source) in operands.iter_mut().zip(collective.sources) {
                lanes(group.mask).for_each(|lane| operand[lane] = frame.get(source)[lane]);
            }
            lanes(group.mask).for_each(|lane| members[lane] = frame.get(collective.members)[lane] as u32 & self.live);
        }
        self.groups.retain(|group| group.state != State::AtCollective);
        for &(group, collective) in &waiting {
            let alike = waiting.iter().filter(|(_, other)| other.exchange == collective.exchange);
            let arrived = alike.fold(0, |mask, (other, _)| mask | other.mask);
            // A lane that waits with other members belongs to a different meeting.
            let is_uniform = lanes(arrived).all(|lane| members[lane] == arrived);
            let agrees = |lane: usize| lanes(members[lane]).all(|other| members[other] == members[lane]);
            let done = group.mask & mask_where(|lane| is_uniform || (members[lane] & !arrived == 0 && agrees(lane)));
            let registers = &mut self.frames[group.frame].registers;
            for lane in lanes(done) {
                let (value, predicate) = collective::result(collective.exchange, &operands, lane, members[lane]);
                registers[collective.value][lane] = value;
                registers[collective.predicate][lane] = predicate.into();
            }
            self.add(Group { mask: done, pc: group.pc + 1, state: State::Ready, ..group });
            self.add(Group { mask: group.mask & !done, ..group });
        }
    }

    pub(crate) fn release(&mut self, id: usize, arrivals: Arrivals) {
        while let Some(index) = self.groups.iter().position(|group| group.state == State::AtBarrier(id)) {
            let group = self.groups.swap_remove(index);
            if let Operation::Barrier(barrier) = self.operation(group) {
                let value = match barrier.mode {
                    BarrierMode::All => (arrivals.votes == arrivals.count).into(),
                    BarrierMode::Any => (arrivals.votes != 0).into(),
                    _ => arrivals.votes.into(),
                };
                self.frames[group.frame].set(barrier.result, group.mask, &[value; 32]);
            }
            self.add(Group { pc: group.pc + 1, state: State::Ready, ..group });
        }
    }

    /// Reports the first lane that waits, once nothing in the block can run.
    pub(crate) fn deadlock(&self, block: &Block<'a>) -> Option<Box<Fault>> {
        let group = *self.groups.iter().min_by_key(|group| group.mask.trailing_zeros())?;
        let message = match group.state {
            State::AtBarrier(id) => format!("barrier {id} cannot complete: some of its threads never reach it"),
            _ => "a warp operation cannot complete: some lanes in its mask never reach it".to_owned(),
        };
        Some(self.place(
            block,
            group,
            LaneFault::new(FaultKind::Deadlock, group.mask.trailing_zeros() as usize, message),
        ))
    }

    fn place(&self, block: &Block<'a>, group: Group, LaneFault { kind, lane, message }: LaneFault) -> Box<Fault> {
        let instruction = &self.frames[group.frame].function.code[group.pc];
        let source =
            instruction.source_line.and_then(|(file, line)| Some(format!("{}:{line}", block.module.files.get(&file)?)));
        Box::new(Fault {
            kind,
            message,
            kernel: block.module.functions[block.launch.kernel.function].name.clone(),
            block: block.index,
            thread: self.thread_indices.each_ref().map(|axis| axis[lane] as u32),
            location: source.unwrap_or_else(|| format!("PTX line {}", instruction.ptx_line)),
        })
    }
}
