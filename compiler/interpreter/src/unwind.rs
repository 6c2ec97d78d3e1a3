//! Leaves several frames at once: to a landing pad, or to where `setjmp` was called.

use crate::library::Call;
use crate::machine::Machine;
use crate::{Result, Stop, fault};

/// A call of `setjmp` in a function that has not returned.
#[derive(Clone, Copy)]
struct JumpPoint {
    /// What a `jmp_buf` holds of it. No other point ever has the same, so a stale buffer is noticed.
    ticket: u64,
    frame: usize,
    next: usize,
}

#[derive(Default)]
pub(crate) struct JumpPoints {
    /// In the order of their tickets, and so of their frames.
    live: Vec<JumpPoint>,
    last_ticket: u64,
}

impl JumpPoints {
    /// Forgets the points of this frame and of the newer ones.
    #[inline]
    pub fn forget_from(&mut self, frame: usize) {
        while self.live.last().is_some_and(|point| point.frame >= frame) {
            self.live.pop();
        }
    }

    /// A loop that calls `setjmp` gets the same ticket each time, so the list stays short.
    fn ticket_for(&mut self, frame: usize, next: usize) -> u64 {
        let mut in_frame = self.live.iter().rev().take_while(|point| point.frame == frame);
        if let Some(known) = in_frame.find(|point| point.next == next) {
            return known.ticket;
        }
        self.last_ticket += 1;
        self.live.push(JumpPoint { ticket: self.last_ticket, frame, next });
        self.last_ticket
    }
}

impl Machine<'_, '_> {
    /// Makes this frame the newest.
    fn drop_frames_above(&mut self, frame: usize) {
        while self.frames.len() > frame + 1 {
            self.pop_frame();
        }
    }

    /// Goes on at the landing pad of the `invoke` that a frame is waiting in, which gets these registers.
    pub fn land<T>(&mut self, frame: usize, exception: &[u64]) -> Result<T> {
        self.drop_frames_above(frame);
        let frame = &mut self.frames[frame];
        let pad = frame.call_site().and_then(|site| site.unwind.as_ref()).expect("the frame is in an invoke");
        let count = exception.len().min(pad.result_registers as usize);
        self.registers[frame.base + pad.result as usize..][..count].copy_from_slice(&exception[..count]);
        frame.next = pad.target as usize;
        Err(Stop::Transferred)
    }

    /// The instruction `resume`, of the value in these registers.
    pub fn resume(&mut self, value: usize, count: u32) -> Result<()> {
        let exception = self.registers[value..][..count as usize].to_vec();
        if let Some(&handle) = exception.first()
            && self.library.exceptions.is_in_flight(handle)
        {
            return self.unwind_to_next_pad(handle);
        }
        // Nothing threw this value, so it has no type for a clause to match. Old IR's `unwind` is such a `resume`.
        for frame in (0..self.frames.len()).rev() {
            if self.frames[frame].call_site().is_some_and(|site| site.unwind.is_some()) {
                return self.land(frame, &exception);
            }
        }
        fault("an exception was not caught")
    }

    /// `setjmp`. The buffer gets a ticket, and the height of the stack.
    pub fn set_jump(&mut self, call: &Call) -> Result<u64> {
        let Some(frame) = self.frames.last().filter(|frame| frame.base == call.base) else {
            return fault("setjmp was called by the library");
        };
        let ticket = self.jumps.ticket_for(self.frames.len() - 1, frame.next);
        self.memory.store(call[0], 16, &[ticket, self.stack.len() as u64])?;
        Ok(0)
    }

    /// `longjmp`
    pub fn long_jump(&mut self, buffer: u64, value: i32) -> Result<u64> {
        let mut saved = [0; 2];
        self.memory.load(buffer, 16, &mut saved)?;
        let [ticket, stack_height] = saved;
        let point = match self.jumps.live.binary_search_by_key(&ticket, |point| point.ticket) {
            Ok(index) => self.jumps.live[index],
            Err(_) if (1..=self.jumps.last_ticket).contains(&ticket) => {
                return fault("longjmp to a function that has returned");
            }
            Err(_) => return fault("longjmp with a buffer that setjmp has not filled"),
        };
        self.drop_frames_above(point.frame);
        self.pop_stack(self.frames[point.frame].stack_height.max(stack_height as usize));
        let frame = &mut self.frames[point.frame];
        frame.next = point.next;
        let site = frame.call_site().expect("a jump point follows a call");
        if site.result_registers > 0 {
            self.registers[frame.base + site.result as usize] = (value as u32).max(1).into();
        }
        Err(Stop::Transferred)
    }
}
