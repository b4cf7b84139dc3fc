// A mock collector that finds its caller's record in `.llvm_stackmaps`, prints it, and relocates the pointers.
#include <stdint.h>
#include <stdio.h>
#include <unwind.h>

struct Header { uint32_t version, functions, constants, records; };
struct Function { uint64_t address, frame_size, records; };
struct Record { uint64_t id; uint32_t offset; uint16_t flags, locations; };
struct Location { uint8_t kind, spare; uint16_t size, reg, spare2; int32_t offset; };
enum { DIRECT = 2, INDIRECT, CONSTANT };
#ifdef __x86_64__
enum { FRAME_POINTER = 6 };
#else
enum { FRAME_POINTER = 29 };
#endif

extern const struct Header __LLVM_StackMaps;

static void visit_record(struct _Unwind_Context *frame, const struct Record *record) {
    const struct Location *locations = (const void *)(record + 1);
    int first_pointer = 3 + locations[2].offset;
    printf("id %d:", (int)record->id);
    for (int at = 3; at < record->locations; at++) {
        const struct Location *location = &locations[at];
        char *base = (char *)(location->reg == FRAME_POINTER ? _Unwind_GetGR(frame, FRAME_POINTER) : _Unwind_GetCFA(frame));
        int64_t *place = (int64_t *)(base + location->offset);
        printf(" %ld", location->kind == CONSTANT ? location->offset : *place);
        // The second location of each pair is the derived pointer.
        if (at >= first_pointer && (at - first_pointer) % 2 && location->kind == INDIRECT) *place += 100;
    }
    puts("");
}

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *frame, void *unused) {
    const struct Header *header = &__LLVM_StackMaps;
    const struct Function *functions = (const void *)(header + 1);
    const char *next = (const char *)(functions + header->functions) + 8 * header->constants;
    for (const struct Function *function = functions; function < functions + header->functions; function++) {
        for (uint64_t left = function->records; left; left--) {
            const struct Record *record = (const void *)next;
            if (function->address + record->offset == _Unwind_GetIP(frame)) visit_record(frame, record);
            next += (sizeof *record + record->locations * sizeof(struct Location) + 7) / 8 * 8 + 8;
        }
    }
    return _URC_NO_REASON;
}

int collect(int argument) {
    _Unwind_Backtrace(visit_frame, 0);
    return argument + 1;
}
