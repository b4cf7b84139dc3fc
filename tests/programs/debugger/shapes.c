#include <stdio.h>

enum color { RED = -1, GREEN, BLUE = 7 };
struct point { int x, y; unsigned visible : 1; enum color color; };

struct point origin = {3, 4, 1, BLUE};
_Thread_local long calls = 40;

__attribute__((noinline)) void report(long value) {
    printf("%ld\n", value);
}

static inline long scale(struct point point, int factor) {
    long scaled = (long)point.x * factor;
    report(scaled);
    return scaled * point.y + factor;
}

__attribute__((noinline)) long measure(int count) {
    static int runs;
    int squares[LENGTH];
    long total = 0;
    for (int i = 0; i < count; i++) {
        squares[i] = i * i;
        total += squares[i];
    }
    calls += ++runs;
    const int limit = 12;
    {
        long total = scale(origin, count);
        report(total + limit);
    }
    return total;
}

int main(int argc, char **argv) {
    return measure(argc + 3) != 14;
}
