// Runs both builds of each probe on the records in inputs.bin, and prints one line per probe: its index and outcome.
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { BUFFER_SIZE = 1024 };

typedef void Probe(const void *input, void *output);
extern Probe *const actual_probes[], *const reference_probes[];

static sigjmp_buf signal_context;

static void handle_signal(int signal) { siglongjmp(signal_context, signal); }

// Returns the signal that `probe` raised, or 0.
static int run_probe(Probe *probe, const uint8_t *input, uint8_t *result) {
    static _Alignas(64) uint8_t output[BUFFER_SIZE];
    memcpy(output, input, BUFFER_SIZE);
    int signal = sigsetjmp(signal_context, 0);
    if (!signal) probe(input, output);
    memcpy(result, output, BUFFER_SIZE);
    return signal;
}

static void print_bytes(const char *label, const uint8_t *bytes, size_t count) {
    printf(" %s=", label);
    for (size_t index = 0; index < count; index++) printf("%02x", bytes[index]);
}

int main(void) {
    // The input is misaligned, so that an instruction that requires alignment faults.
    static _Alignas(64) uint8_t storage[BUFFER_SIZE + 1], actual[BUFFER_SIZE], expected[BUFFER_SIZE];
    uint8_t *input = storage + 1;
    struct sigaction action = {.sa_handler = handle_signal, .sa_flags = SA_NODEFER};
    int signals[] = {SIGILL, SIGSEGV, SIGFPE, SIGBUS, SIGTRAP};
    for (size_t index = 0; index < sizeof signals / sizeof *signals; index++) sigaction(signals[index], &action, NULL);
    FILE *input_file = fopen("inputs.bin", "rb");
    struct { uint32_t probe_index, record_count, record_size; } header;
    while (fread(&header, sizeof header, 1, input_file)) {
        bool has_completed = false, has_mismatch = false;
        int expected_signal = 0;
        printf("%u", header.probe_index);
        for (uint32_t record_index = 0; record_index < header.record_count; record_index++) {
            for (size_t index = 0; index < BUFFER_SIZE; index++) input[index] = index * 37 + 11;
            if (fread(input, 1, header.record_size, input_file) != header.record_size) return 1;
            if (has_mismatch) continue;
            expected_signal = run_probe(reference_probes[header.probe_index], input, expected);
            if (expected_signal == SIGILL) continue;
            int actual_signal = run_probe(actual_probes[header.probe_index], input, actual);
            size_t offset = 0;
            while (offset < BUFFER_SIZE && actual[offset] == expected[offset]) offset++;
            has_completed |= !expected_signal;
            has_mismatch = actual_signal != expected_signal || offset < BUFFER_SIZE;
            if (actual_signal != expected_signal) {
                printf(" raised signal %d, expected %d", actual_signal, expected_signal);
            } else if (has_mismatch) {
                printf(" differs at byte %zu:", offset);
                print_bytes("input", input, header.record_size);
                print_bytes("llc-rs", actual + (offset & ~15), 16);
                print_bytes("llc", expected + (offset & ~15), 16);
            }
        }
        if (has_mismatch) puts("");
        else if (has_completed) puts(" matches");
        else if (expected_signal == SIGILL) puts(" reference raised SIGILL");
        else printf(" reference raised signal %d on every input\n", expected_signal);
    }
}
