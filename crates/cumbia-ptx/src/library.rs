//! The functions that the driver supplies to kernels: `vprintf`, `__assertfail`, `malloc` and `free`.

use std::ffi::{c_char, c_int};

use crate::access::View;
use crate::fault::{FaultKind, LaneFault};
use crate::grid::Block;
use crate::memory::MemoryKind;

unsafe extern "C" {
    fn snprintf(buffer: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
}

pub(crate) fn call(
    block: &Block<'_>,
    view: &View<'_>,
    lane: usize,
    name: &str,
    arguments: &[u64],
) -> Result<u64, LaneFault> {
    let text =
        |address| string(view, lane, address, usize::MAX).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    match (name, arguments) {
        ("vprintf", &[0, _]) => Ok(u64::MAX),
        ("vprintf", &[format, buffer]) => print(view, lane, format, buffer, &mut block.output.borrow_mut()),
        ("__assertfail", &[condition, file, line, function, _]) => {
            let message =
                format!("{}:{line}: {}: Assertion `{}` failed.", text(file)?, text(function)?, text(condition)?);
            Err(LaneFault::new(FaultKind::Assertion, lane, message))
        }
        ("malloc", &[size]) => {
            let mut heap = block.memory.heap();
            let fits = heap.used.saturating_add(size) <= block.memory.heap_limit;
            Ok(fits.then(|| heap.allocate(size, MemoryKind::Device)).flatten().unwrap_or(0))
        }
        ("free", &[address]) if address == 0 || block.memory.heap().free(address) => Ok(0),
        ("free", _) => {
            Err(LaneFault::new(FaultKind::IllegalAddress, lane, "`free` of a pointer that is not live on the heap"))
        }
        _ => Err(LaneFault::new(FaultKind::Unsupported, lane, format!("the function `{name}` is not defined"))),
    }
}

fn string(view: &View<'_>, lane: usize, address: u64, limit: usize) -> Result<Vec<u8>, LaneFault> {
    let bytes = (0..limit as u64).map(|index| view.read(lane, address.wrapping_add(index), 1).map(|byte| byte as u8));
    bytes.take_while(|byte| !matches!(byte, Ok(0))).collect()
}

/// Returns the number of arguments, as CUDA's `printf` does.
fn print(view: &View<'_>, lane: usize, format: u64, mut buffer: u64, output: &mut Vec<u8>) -> Result<u64, LaneFault> {
    let mut count = 0;
    let mut argument = |size: u64| {
        count += 1;
        buffer = buffer.wrapping_add(2 * size - 1) & !(size - 1);
        view.read(lane, buffer.wrapping_sub(size), size)
    };
    let mut format = string(view, lane, format, usize::MAX)?.into_iter();
    while let Some(byte) = format.next() {
        if byte != b'%' {
            output.push(byte);
            continue;
        }
        let (mut directive, mut size) = (String::from("%"), 4);
        let conversion = loop {
            match format.next() {
                Some(b'*') => directive += &(argument(4)? as i32).to_string(),
                Some(b'l' | b'z' | b'j' | b't') => size = 8,
                Some(byte @ (b'0'..=b'9' | b'.' | b'-' | b'+' | b' ' | b'#' | b'h')) => directive.push(byte.into()),
                other => break other,
            }
        };
        macro_rules! append {
            ($length:expr, $conversion:expr, $value:expr) => {{
                let (directive, value) = (format!("{directive}{}{}\0", $length, char::from($conversion)), $value);
                // SAFETY: The directive takes one argument of this type, and the size is that of the buffer.
                let write = |to: &mut [u8]| unsafe {
                    snprintf(to.as_mut_ptr().cast(), to.len(), directive.as_ptr().cast(), value)
                };
                let (start, length) = (output.len(), write(&mut []).max(0) as usize);
                output.resize(start + length + 1, 0);
                write(&mut output[start..]);
                output.pop();
            }};
        }
        match conversion {
            Some(b'%') => output.push(b'%'),
            Some(b'c') => append!("", b'c', argument(4)?),
            Some(b'p') => append!("", b'p', argument(8)?),
            Some(letter @ (b'd' | b'i' | b'u' | b'o' | b'x' | b'X')) => {
                append!(if size == 8 { "ll" } else { "" }, letter, argument(size)?)
            }
            Some(letter) if b"aAeEfFgG".contains(&letter) => append!("", letter, f64::from_bits(argument(8)?)),
            Some(b's') => {
                let precision = directive.split_once('.').and_then(|(_, digits)| digits.parse().ok());
                let mut text = match argument(8)? {
                    0 => b"(null)".to_vec(),
                    address => string(view, lane, address, precision.unwrap_or(usize::MAX))?,
                };
                text.push(0);
                append!("", b's', text.as_ptr());
            }
            other => output.extend(directive.bytes().chain(other)),
        }
    }
    Ok(count)
}
