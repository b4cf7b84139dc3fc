// Finds the caller's roots through its frame table, and adds 1 to each.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef OCAML
extern const uint16_t camlRoots__frametable[];

static void visit_roots(uintptr_t return_address, char *stack_pointer) {
    const uint16_t *descriptor = camlRoots__frametable + 4;
    for (int index = 0; index < camlRoots__frametable[0]; index++) {
        int root_count = descriptor[5];
        if (memcmp(descriptor, &return_address, 8) == 0) {
            for (int root = 0; root < root_count; root++) *(uintptr_t *)(stack_pointer + descriptor[6 + root]) += 1;
            return;
        }
        descriptor += (6 + root_count + 3) & ~3;
    }
    abort();
}
#else
// The test renames `.note.gc` to `frame_maps`, and makes it allocated.
extern const uint16_t __start_frame_maps[];

static void visit_roots(uintptr_t return_address, char *stack_pointer) {
    int safepoint_count = __start_frame_maps[0];
    const uint16_t *frame = __start_frame_maps + 1 + 2 * safepoint_count;
    for (int index = 0; index < safepoint_count; index++) {
        if (memcmp(__start_frame_maps + 1 + 2 * index, &return_address, 4) != 0) continue;
        for (int root = 0; root < frame[2]; root++) ((uintptr_t *)stack_pointer)[frame[3 + root]] += 1;
        return;
    }
    abort();
}
#endif

void collect(void) { visit_roots((uintptr_t)__builtin_return_address(0), __builtin_dwarf_cfa()); }
