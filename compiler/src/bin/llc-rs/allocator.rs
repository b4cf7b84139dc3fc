//! The executable's global allocator, tuned for a short-lived process.
//!
//! Cranelift allocates about 100 small blocks per function, and a page fault costs as much as 20 such allocations.
//! Small blocks are therefore bump-allocated from huge pages shared by all threads, and recycled through per-thread
//! free lists, one per size class. They are never returned to the system. mimalloc is as fast only with its own
//! huge pages, which add 13 MB or more to every process; without them it is 4 to 10% slower.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::{self, NonNull};
use std::sync::{Mutex, PoisonError};

use memmap2::MmapMut;

/// The alignment of every block, and the spacing of the smallest size classes.
const GRANULE_BYTES: usize = 16;
/// Larger blocks use the system allocator, which can reuse their memory for other sizes.
const MAX_BLOCK_BYTES: usize = 32 << 10;
const CLASSES_PER_DOUBLING: usize = 4;
const CLASS_COUNT: usize = SizeClass::from_size(MAX_BLOCK_BYTES).index + 1;
/// Number of bytes that a thread takes from the shared segment per refill.
const CHUNK_BYTES: usize = 64 << 10;
const SEGMENT_BYTES: usize = 32 << 20;
const HUGE_PAGE_BYTES: usize = 2 << 20;

pub struct SizeClassAllocator;

/// A size class: its free list index and its block size in bytes.
#[derive(Clone, Copy, PartialEq)]
struct SizeClass {
    index: usize,
    size: usize,
}

impl SizeClass {
    #[inline]
    const fn from_size(size: usize) -> Self {
        let doublings = ((size - 1) | (GRANULE_BYTES * CLASSES_PER_DOUBLING)).ilog2()
            - (GRANULE_BYTES * CLASSES_PER_DOUBLING).ilog2();
        let shift = GRANULE_BYTES.ilog2() + doublings;
        let steps = (size - 1) >> shift;
        Self { index: doublings as usize * CLASSES_PER_DOUBLING + steps, size: (steps + 1) << shift }
    }

    #[inline]
    fn from_layout(size: usize, align: usize) -> Option<Self> {
        ((1..=MAX_BLOCK_BYTES).contains(&size) && align <= GRANULE_BYTES).then(|| Self::from_size(size))
    }
}

/// A range of unallocated memory for bump allocation.
#[derive(Clone, Copy)]
struct BumpRegion(NonNull<[u8]>);

// SAFETY: the region has exclusive ownership of its memory.
unsafe impl Send for BumpRegion {}

impl BumpRegion {
    const EMPTY: Self = Self(NonNull::slice_from_raw_parts(NonNull::dangling(), 0));

    fn map_segment() -> Option<Self> {
        let map = MmapMut::map_anon(SEGMENT_BYTES + HUGE_PAGE_BYTES).ok()?;
        #[cfg(target_os = "linux")]
        drop(map.advise(memmap2::Advice::HugePage));
        let mut map = std::mem::ManuallyDrop::new(map);
        let alignment_offset = map.as_ptr().align_offset(HUGE_PAGE_BYTES);
        Some(Self(NonNull::from(&mut map[alignment_offset..][..SEGMENT_BYTES])))
    }

    /// Splits off `size` bytes. If fewer remain, they are discarded and the region is replaced by the result of
    /// `refill`.
    fn allocate_bytes(&mut self, size: usize, refill: impl FnOnce() -> Option<Self>) -> Option<Self> {
        if self.0.len() < size {
            *self = refill()?;
        }
        let start = self.0.cast::<u8>();
        // SAFETY: at least `size` bytes follow `start`, because `refill` returns a region large enough for any block.
        self.0 = NonNull::slice_from_raw_parts(unsafe { start.add(size) }, self.0.len().checked_sub(size)?);
        Some(Self(NonNull::slice_from_raw_parts(start, size)))
    }
}

static SHARED_REGION: Mutex<BumpRegion> = Mutex::new(BumpRegion::EMPTY);

thread_local! {
    static LOCAL_REGION: Cell<BumpRegion> = const { Cell::new(BumpRegion::EMPTY) };
    /// Free list heads by size class. The first word of a free block points to the next free block.
    static FREE_LISTS: [Cell<*mut u8>; CLASS_COUNT] = const { [const { Cell::new(ptr::null_mut()) }; CLASS_COUNT] };
}

#[cold]
fn allocate_new_block(size: usize) -> *mut u8 {
    let allocate_shared = |size| {
        SHARED_REGION.lock().unwrap_or_else(PoisonError::into_inner).allocate_bytes(size, BumpRegion::map_segment)
    };
    let mut local_region = LOCAL_REGION.get();
    // Large blocks come from the shared region, because they would waste much of the end of a chunk.
    let block = if size > CHUNK_BYTES / 16 {
        allocate_shared(size)
    } else {
        local_region.allocate_bytes(size, || allocate_shared(CHUNK_BYTES))
    };
    LOCAL_REGION.set(local_region);
    block.map_or(ptr::null_mut(), |block| block.0.as_ptr().cast())
}

// SAFETY: a block is at least as large and as aligned as any layout of its size class, and is either allocated or on
// one free list. The layout alone selects the system allocator, so each block is freed by the allocator that allocated
// it.
unsafe impl GlobalAlloc for SizeClassAllocator {
    // Inlining these methods would add a megabyte of code, and therefore page faults.
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Some(class) = SizeClass::from_layout(layout.size(), layout.align()) else {
            // SAFETY: `System.alloc` has the same preconditions as this method.
            return unsafe { System.alloc(layout) };
        };
        FREE_LISTS.with(|lists| {
            let block = lists[class.index].get();
            if block.is_null() {
                return allocate_new_block(class.size);
            }
            // SAFETY: `dealloc` stored the next pointer in the first word of `block`.
            lists[class.index].set(unsafe { block.cast::<*mut u8>().read() });
            block
        })
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match SizeClass::from_layout(layout.size(), layout.align()) {
            Some(class) => {
                let next = FREE_LISTS.with(|lists| lists[class.index].replace(block));
                // SAFETY: the caller has released `block`, which is large enough for a pointer.
                unsafe { block.cast::<*mut u8>().write(next) }
            }
            // SAFETY: `System.dealloc` has the same preconditions as this method.
            None => unsafe { System.dealloc(block, layout) },
        }
    }

    #[inline(never)]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the callees have the same preconditions as this method, and the block holds at least `layout.size()`
        // bytes.
        unsafe {
            if SizeClass::from_layout(layout.size(), layout.align()).is_none() {
                return System.alloc_zeroed(layout);
            }
            NonNull::new(self.alloc(layout)).inspect(|block| block.write_bytes(0, layout.size()))
        }
        .map_or(ptr::null_mut(), NonNull::as_ptr)
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller guarantees that `block` and `size` are valid, and two live blocks do not overlap.
        unsafe {
            match [layout.size(), size].map(|size| SizeClass::from_layout(size, layout.align())) {
                [None, None] => System.realloc(block, layout, size),
                [old, new] if old == new => block,
                _ => {
                    let new_block = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                    if !new_block.is_null() {
                        new_block.copy_from_nonoverlapping(block, size.min(layout.size()));
                        self.dealloc(block, layout);
                    }
                    new_block
                }
            }
        }
    }
}

/// Makes glibc's allocator grow the heap in large steps. Each address space change blocks page faults in other threads,
/// and the default settings cause hundreds of changes.
pub fn configure_system_allocator() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (parameter, bytes) in
        [(libc::M_TOP_PAD, 16 << 20), (libc::M_TRIM_THRESHOLD, 64 << 20), (libc::M_MMAP_THRESHOLD, 4 << 20)]
    {
        // SAFETY: no other thread is running yet.
        unsafe { libc::mallopt(parameter, bytes) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn size_classes_are_unique_aligned_and_bound_fragmentation() {
        let mut sizes = [0; CLASS_COUNT];
        for size in 1..=MAX_BLOCK_BYTES {
            let class = SizeClass::from_size(size);
            assert!(class.size >= size && class.size < size + GRANULE_BYTES.max(size / CLASSES_PER_DOUBLING + 1));
            assert_eq!(class.size % GRANULE_BYTES, 0);
            assert!([0, class.size].contains(&std::mem::replace(&mut sizes[class.index], class.size)));
        }
    }

    /// The test binary also uses this global allocator.
    #[test]
    fn contents_are_preserved_across_realloc_and_cross_thread_free() {
        let fill = |fill_byte: u8| {
            let mut lists = vec![Vec::new(); 200];
            for (index, list) in lists.iter_mut().enumerate() {
                (0..index * index * 3).for_each(|_| list.push(fill_byte));
                list.truncate(list.len() / (1 + index % 5));
                list.shrink_to_fit();
            }
            lists
        };
        let threads = [1, 2, 3].map(|fill_byte| (fill_byte, std::thread::spawn(move || fill(fill_byte))));
        for (fill_byte, thread) in threads {
            for list in thread.join().expect("the thread does not panic") {
                assert!(list.iter().all(|&byte| byte == fill_byte));
                let length = list.len();
                drop(list);
                assert!(vec![0u8; length].iter().all(|&byte| byte == 0));
            }
        }
    }
}
