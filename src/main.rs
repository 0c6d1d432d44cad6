//! The program: its allocator, and nothing else.

use mimalloc::MiMalloc;
use std::alloc::{GlobalAlloc, Layout};
use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

fn main() -> std::process::ExitCode {
    tfguard::main()
}

#[global_allocator]
static ALLOCATOR: Allocator = Allocator {
    used: AtomicUsize::new(0),
    reserve: UnsafeCell::new([0; RESERVE]),
};

/// Enough for a command that is only passed through.
const RESERVE: usize = 32 << 10;

/// mimalloc, behind a small reserve that is handed out first and never taken back. mimalloc's first allocation has
/// the kernel clear a huge page, which pays only for a run that checks something.
struct Allocator {
    used: AtomicUsize,
    reserve: UnsafeCell<[u8; RESERVE]>,
}

// SAFETY: `used` gives each byte of the reserve to one caller only.
unsafe impl Sync for Allocator {}

impl Allocator {
    #[cold]
    fn take_reserved(&self, layout: Layout) -> Option<*mut u8> {
        let room = layout.size() + layout.align() - 1;
        let offset = self.used.fetch_add(room.min(RESERVE + 1), Relaxed);
        let start = self.reserve.get().cast::<u8>().wrapping_add(offset);
        let padding = start.addr().wrapping_neg() % layout.align();
        (room <= RESERVE.saturating_sub(offset)).then(|| start.wrapping_add(padding))
    }

    fn is_reserved(&self, block: *mut u8) -> bool {
        block.addr().wrapping_sub(self.reserve.get().addr()) < RESERVE
    }
}

// SAFETY: a block is either an aligned part of the reserve that nobody else has, or mimalloc's. Only those that are
// mimalloc's go back to it.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if self.used.load(Relaxed) < RESERVE
            && let Some(block) = self.take_reserved(layout)
        {
            return block;
        }
        unsafe { MiMalloc.alloc(layout) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if !self.is_reserved(block) {
            unsafe { MiMalloc.dealloc(block, layout) }
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if !self.is_reserved(block) {
            return unsafe { MiMalloc.realloc(block, layout, size) };
        }
        let moved = unsafe { self.alloc(Layout::from_size_align_unchecked(size, layout.align())) };
        if !moved.is_null() {
            unsafe { moved.copy_from_nonoverlapping(block, size.min(layout.size())) };
        }
        moved
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_aligned_and_keep_their_bytes_across_the_end_of_the_reserve() {
        let allocator = Allocator {
            used: AtomicUsize::new(0),
            reserve: UnsafeCell::new([0; RESERVE]),
        };
        let filled = |byte: u8| {
            let layout = Layout::from_size_align(300, 1 << (byte % 8)).unwrap();
            let block = unsafe { allocator.alloc(layout) };
            unsafe { block.write_bytes(byte, layout.size()) };
            (byte, block, layout)
        };
        let blocks: Vec<_> = (0..200).map(filled).collect();
        assert!(allocator.is_reserved(blocks[0].1) && !allocator.is_reserved(blocks[199].1));
        for (byte, block, layout) in blocks {
            assert!(block.addr().is_multiple_of(layout.align()));
            let grown = unsafe { allocator.realloc(block, layout, 600) };
            assert_eq!(unsafe { *grown.cast::<[u8; 300]>() }, [byte; 300]);
        }
    }
}
