#include <cstdint>
#include <cstdio>

struct Map { int32_t roots, described; const char *metadata[1]; };
struct Entry { Entry *next; const Map *map; intptr_t roots[1]; };
extern "C" Entry *llvm_gc_root_chain;

// Prints and relocates each GC root.
extern "C" void collect() {
    for (Entry *entry = llvm_gc_root_chain; entry; entry = entry->next) {
        for (int at = 0; at < entry->map->roots; at++) {
            intptr_t &root = *(entry->roots + at);
            std::printf("%s=%ld ", at < entry->map->described ? *(entry->map->metadata + at) : "root", long(root));
            root *= 2;
        }
    }
    std::puts(".");
}

extern "C" void fail() { throw 1; }

extern "C" void guard(void (*run)()) {
    try { run(); } catch (int) {}
}
