//! What one provider may use up. Steps and bytes are counted, so a verdict does not depend on the machine's load.

use std::cell::{Cell, RefCell};
use std::ptr;
use std::rc::Rc;

use clausal_clauses::core::text::MIB;
use clausal_kit::protocol::Thrown;
use rquickjs::Runtime;
use rquickjs::allocator::{Allocator, RustAllocator};

/// A step is a jump, a call or a move of the regular expression matcher. QuickJS reports them in such batches.
const STEPS_PER_POLL: u64 = 10_000;
/// Making or settling a promise takes about as long as this many jumps.
const STEPS_PER_PROMISE: u64 = 20;
const STEPS_PER_CALL: u64 = 10_000_000;
/// A parser that walks its input by character, several times over, stays well within this.
const STEPS_PER_BYTE: u64 = 100;
/// Well inside the main thread's stack.
const STACK_BYTES: usize = if cfg!(windows) { 768 << 10 } else { 4 << 20 };
/// Past the limit, enough to build the error that says where.
const RESERVE_BYTES: usize = 256 << 10;

pub struct Meter {
    steps_used: Cell<u64>,
    steps_allowed: Cell<u64>,
    memory_bytes: u64,
    halted: RefCell<Option<Thrown>>,
}

pub fn runaway(message: impl Into<String>) -> Thrown {
    Thrown { message: message.into(), runaway: true, ..Thrown::default() }
}

impl Meter {
    pub fn new(memory_bytes: u64) -> Rc<Self> {
        let steps_allowed = Cell::new(STEPS_PER_CALL);
        Rc::new(Self { steps_used: Cell::new(0), steps_allowed, memory_bytes, halted: RefCell::default() })
    }

    /// A runtime that this meter stops.
    pub fn runtime(self: &Rc<Self>) -> rquickjs::Result<Runtime> {
        // The rest of the process's memory is for the program itself, and for messages in transit.
        let most = usize::try_from(self.memory_bytes / 4 * 3).unwrap_or(usize::MAX);
        let runtime = Runtime::new_with_alloc(Heap { meter: Rc::clone(self), used: 0, most })?;
        runtime.set_max_stack_size(STACK_BYTES);
        let meter = Rc::clone(self);
        runtime.set_interrupt_handler(Some(Box::new(move || !meter.spend(STEPS_PER_POLL))));
        let meter = Rc::clone(self);
        runtime.set_promise_hook(Some(Box::new(move |_, _, _, _| _ = meter.spend(STEPS_PER_PROMISE))));
        Ok(runtime)
    }

    pub fn start_call(&self) {
        self.steps_used.set(0);
        self.steps_allowed.set(STEPS_PER_CALL);
        self.halted.take();
    }

    /// Raises the budget for text that the provider is handed.
    pub fn allow_for(&self, text: &str) {
        self.steps_allowed.update(|steps| steps + STEPS_PER_BYTE * text.len() as u64);
    }

    /// Whether the call may go on after these steps.
    pub fn spend(&self, steps: u64) -> bool {
        self.steps_used.update(|used| used + steps);
        if self.is_spent() && !self.is_halted() {
            let millions = self.steps_allowed.get() / 1_000_000;
            self.halt(runaway(format!("was stopped after {millions} million steps: a loop does not end")));
        }
        !self.is_halted()
    }

    /// Makes this the call's answer, whatever the provider catches. The first reason stands.
    pub fn halt(&self, reason: Thrown) {
        self.halted.borrow_mut().get_or_insert(reason);
    }

    pub fn is_spent(&self) -> bool {
        self.steps_used.get() > self.steps_allowed.get()
    }

    pub fn is_halted(&self) -> bool {
        self.halted.borrow().is_some()
    }

    pub fn take_halt(&self) -> Option<Thrown> {
        self.halted.take()
    }
}

/// QuickJS's own limit throws what a provider can catch, and at times a bare `null`. This one tells the meter.
struct Heap {
    meter: Rc<Meter>,
    used: usize,
    most: usize,
}

impl Heap {
    /// Runs `allocate` if a block of `size` bytes fits in place of one of `replaced` bytes.
    fn grant(&mut self, size: usize, replaced: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
        let most = self.most.saturating_add(if self.meter.is_halted() { RESERVE_BYTES } else { 0 });
        let block = if (self.used - replaced).saturating_add(size) <= most { allocate() } else { ptr::null_mut() };
        if !block.is_null() {
            // SAFETY: `RustAllocator` has just made this block.
            self.used = self.used - replaced + unsafe { RustAllocator::usable_size(block) };
        } else if size > 0 {
            let limit = self.meter.memory_bytes / MIB;
            self.meter.halt(runaway(format!("ran out of memory: the limit is {limit} MiB")));
        }
        block
    }
}

// SAFETY: every block comes from `RustAllocator` and goes back to it.
unsafe impl Allocator for Heap {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        self.grant(size, 0, || RustAllocator.alloc(size))
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        self.grant(count.saturating_mul(size), 0, || RustAllocator.calloc(count, size))
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        // SAFETY: the caller passes a live block of this allocator.
        unsafe {
            self.used -= RustAllocator::usable_size(block);
            RustAllocator.dealloc(block);
        }
    }

    unsafe fn realloc(&mut self, block: *mut u8, size: usize) -> *mut u8 {
        if block.is_null() {
            return self.alloc(size);
        }
        // SAFETY: the caller passes a live block of this allocator.
        unsafe { self.grant(size, RustAllocator::usable_size(block), || RustAllocator.realloc(block, size)) }
    }

    unsafe fn usable_size(block: *mut u8) -> usize {
        // SAFETY: the caller passes a live block of this allocator.
        unsafe { RustAllocator::usable_size(block) }
    }
}
