#include <stdio.h>
#include <zlib.h>

#include "text.h"

enum { SIZE = 3 << 20 };
static unsigned char text[SIZE], compressed[SIZE], decompressed[SIZE];

int main(void) {
    fill_with_text(text, SIZE);
    for (int level = 1; level <= 7; level += 3) {
        uLongf compressed_size = SIZE, size = SIZE;
        if (compress2(compressed, &compressed_size, text, SIZE, level) || uncompress(decompressed, &size, compressed, compressed_size)) return 1;
        printf("%lu %lx\n", compressed_size, crc32(0, decompressed, size));
    }
    return 0;
}
