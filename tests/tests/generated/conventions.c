// Runs each caller, and prints a line with a hash of each leaf that it and its callee received.
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { LEAF_SLOT_BYTES = 64, MAX_LEAF_COUNT = 256 };

uint8_t input_leaves[MAX_LEAF_COUNT][LEAF_SLOT_BYTES], output_leaves[MAX_LEAF_COUNT][LEAF_SLOT_BYTES];
extern void (*const callers[])(void);

typedef float Vector __attribute__((vector_size(16)));

void read_variadic_argument(va_list *list, int type_index, void *destination) {
    switch (type_index) {
    case 0: *(int32_t *)destination = va_arg(*list, int32_t); break;
    case 1: *(int64_t *)destination = va_arg(*list, int64_t); break;
    case 2: *(double *)destination = va_arg(*list, double); break;
    case 3: *(_Float128 *)destination = va_arg(*list, _Float128); break;
    case 4: *(Vector *)destination = va_arg(*list, Vector); break;
    }
}

// Overwrites every caller-saved register of the C calling convention.
void clobber_registers(void) {
#ifdef __x86_64__
    __asm__ volatile(".irp r,ax,cx,dx,si,di,8,9,10,11\n mov $-1, %r\\r\n .endr\n"
                     ".irp r,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n pcmpeqb %xmm\\r, %xmm\\r\n .endr");
#else
    __asm__ volatile(".irp r,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17\n mov x\\r, -1\n .endr\n"
                     ".irp r,8,9,10,11,12,13,14,15\n mov v\\r\\().d[1], x0\n .endr\n"
                     ".irp r,0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
                     "dup v\\r\\().2d, x0\n .endr");
#endif
}

int main(void) {
    if (!fread(input_leaves, sizeof input_leaves, 1, fopen("inputs.bin", "rb"))) return 1;
    for (size_t caller = 0; callers[caller]; caller++) {
        memset(output_leaves, 0, sizeof output_leaves);
        callers[caller]();
        for (size_t leaf = 0; leaf < MAX_LEAF_COUNT; leaf++) {
            uint32_t hash = 0;
            for (size_t offset = 0; offset < LEAF_SLOT_BYTES; offset++) hash = hash * 257 + output_leaves[leaf][offset];
            printf("%x ", hash);
        }
        puts("");
        fflush(stdout);
    }
}
