//! Streams, events and host callbacks. Work is done as it is submitted, so these only keep handles and times.

use std::collections::HashMap;
use std::time::Instant;

use crate::error::{self, Error, Result, put, require};
use crate::runtime;

/// Handles up to this one name the default, the legacy and the per-thread stream.
const LAST_BUILTIN_STREAM: usize = 2;
const EVENT_DISABLE_TIMING: u32 = 2;
const GREATEST_PRIORITY: i32 = -5;

#[derive(Clone, Copy, Default)]
struct Stream {
    flags: u32,
    priority: i32,
}

struct Event {
    flags: u32,
    recorded: Option<Instant>,
}

#[derive(Default)]
pub(crate) struct Streams {
    streams: HashMap<usize, Stream>,
    events: HashMap<usize, Event>,
    handles_made: usize,
}

impl Streams {
    pub(crate) fn check(&self, handle: usize) -> Result {
        self.stream(handle).map(drop)
    }

    fn stream(&self, handle: usize) -> Result<Stream> {
        let builtin = (handle <= LAST_BUILTIN_STREAM).then(Stream::default);
        builtin.or(self.streams.get(&handle).copied()).ok_or(Error::INVALID_HANDLE)
    }

    fn event(&mut self, handle: usize) -> Result<&mut Event> {
        self.events.get_mut(&handle).ok_or(Error::INVALID_HANDLE)
    }

    fn new_handle(&mut self) -> usize {
        self.handles_made += 1;
        self.handles_made * 16
    }
}

fn create_stream(result: Option<&mut usize>, flags: u32, priority: i32) -> Result {
    let streams = &mut runtime::usable()?.streams;
    let handle = streams.new_handle();
    streams.streams.insert(handle, Stream { flags, priority: priority.clamp(GREATEST_PRIORITY, 0) });
    put(result, handle)
}

fn create_event(result: Option<&mut usize>, flags: u32) -> Result {
    let streams = &mut runtime::usable()?.streams;
    let handle = streams.new_handle();
    streams.events.insert(handle, Event { flags, recorded: None });
    put(result, handle)
}

fn record_event(event: usize, stream: usize) -> Result {
    let streams = &mut runtime::usable()?.streams;
    streams.check(stream)?;
    streams.event(event)?.recorded = Some(Instant::now());
    Ok(())
}

fn synchronize(stream: usize) -> Result {
    runtime::synchronized()?.streams.check(stream)
}

api! {
    fn cudaStreamCreate(result: Option<&mut usize>) {
        create_stream(result, 0, 0)
    }
    fn cudaStreamCreateWithFlags(result: Option<&mut usize>, flags: u32) {
        create_stream(result, flags, 0)
    }
    fn cudaStreamCreateWithPriority(result: Option<&mut usize>, flags: u32, priority: i32) {
        create_stream(result, flags, priority)
    }
    fn cudaStreamDestroy(stream: usize) {
        require(runtime::usable()?.streams.streams.remove(&stream).is_some(), Error::INVALID_HANDLE)
    }
    fn cudaStreamSynchronize[cudaStreamSynchronize_ptsz](stream: usize) {
        synchronize(stream)
    }
    fn cudaStreamQuery[cudaStreamQuery_ptsz](stream: usize) {
        synchronize(stream)
    }
    fn cudaStreamGetFlags[cudaStreamGetFlags_ptsz](stream: usize, result: Option<&mut u32>) {
        put(result, runtime::usable()?.streams.stream(stream)?.flags)
    }
    fn cudaStreamGetPriority[cudaStreamGetPriority_ptsz](stream: usize, result: Option<&mut i32>) {
        put(result, runtime::usable()?.streams.stream(stream)?.priority)
    }
    fn cudaStreamIsCapturing[cudaStreamIsCapturing_ptsz](stream: usize, result: Option<&mut u32>) {
        runtime::usable()?.streams.check(stream).and(put(result, 0))
    }
    fn cudaStreamGetDevice[cudaStreamGetDevice_ptsz](stream: usize, result: Option<&mut u32>) {
        runtime::usable()?.streams.check(stream).and(put(result, 0))
    }
    fn cudaStreamWaitEvent[cudaStreamWaitEvent_ptsz](stream: usize, event: usize) {
        let streams = &mut runtime::usable()?.streams;
        streams.check(stream).and(streams.event(event).map(drop))
    }
    fn cudaDeviceGetStreamPriorityRange(least: Option<&mut i32>, greatest: Option<&mut i32>) {
        // Either may be null.
        let _ = (put(least, 0), put(greatest, GREATEST_PRIORITY));
        Ok(())
    }
    fn cudaLaunchHostFunc[cudaLaunchHostFunc_ptsz](stream: usize, function: Option<extern "C" fn(usize)>, data: usize) {
        synchronize(stream)?;
        function.ok_or(Error::INVALID_VALUE)?(data);
        Ok(())
    }
    fn cudaStreamAddCallback[cudaStreamAddCallback_ptsz](
        stream: usize, function: Option<extern "C" fn(usize, Error, usize)>, data: usize
    ) {
        runtime::usable()?.streams.check(stream)?;
        function.ok_or(Error::INVALID_VALUE)?(stream, error::record(|| synchronize(stream)), data);
        Ok(())
    }
    fn cudaEventCreate(result: Option<&mut usize>) {
        create_event(result, 0)
    }
    fn cudaEventCreateWithFlags(result: Option<&mut usize>, flags: u32) {
        create_event(result, flags)
    }
    fn cudaEventDestroy(event: usize) {
        require(runtime::usable()?.streams.events.remove(&event).is_some(), Error::INVALID_HANDLE)
    }
    fn cudaEventRecord[cudaEventRecord_ptsz](event: usize, stream: usize) {
        record_event(event, stream)
    }
    fn cudaEventRecordWithFlags[cudaEventRecordWithFlags_ptsz](event: usize, stream: usize) {
        record_event(event, stream)
    }
    fn cudaEventSynchronize[cudaEventQuery](event: usize) {
        runtime::synchronized()?.streams.event(event).map(drop)
    }
    fn cudaEventElapsedTime(milliseconds: Option<&mut f32>, start: usize, end: usize) {
        let streams = &mut runtime::usable()?.streams;
        let mut time = |handle| {
            let event = streams.event(handle)?;
            event.recorded.filter(|_| event.flags & EVENT_DISABLE_TIMING == 0).ok_or(Error::INVALID_HANDLE)
        };
        let (start, end) = (time(start)?, time(end)?);
        // One of the two differences saturates to zero.
        put(milliseconds, ((end - start).as_secs_f32() - (start - end).as_secs_f32()) * 1000.0)
    }
}
