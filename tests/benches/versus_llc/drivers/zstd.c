#include <stdio.h>
#include <string.h>
#include <zstd.h>

#include "text.h"

enum { SIZE = 2 << 20 };
static unsigned char text[SIZE], compressed[SIZE], decompressed[SIZE];

int main(void) {
    fill_with_text(text, SIZE);
    for (int level = 1; level <= 13; level += 3) {
        size_t size = ZSTD_compress(compressed, SIZE, text, SIZE, level);
        if (ZSTD_decompress(decompressed, SIZE, compressed, size) != SIZE || memcmp(text, decompressed, SIZE)) return 1;
        printf("%zu\n", size);
    }
    return 0;
}
