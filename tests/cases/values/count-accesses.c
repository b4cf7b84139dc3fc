// Calls each function of `accessors` with an inaccessible page, and checks that it accesses the page once.
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>

extern void (*const accessors[])(void *);

static void *page;
static volatile int access_count;

// On x86-64, single-steps the access and protects the page again. Elsewhere, only the first access is counted.
static void handle_signal(int signal_number, siginfo_t *info, void *context) {
    int is_access = signal_number == SIGSEGV;
    access_count += is_access;
    mprotect(page, 4096, is_access ? PROT_READ | PROT_WRITE : PROT_NONE);
#ifdef __x86_64__
    enum { TRAP_FLAG = 0x100 };
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
    *flags = is_access ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
#endif
}

int main(void) {
    struct sigaction action = {.sa_sigaction = handle_signal, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGTRAP, &action, NULL);
    page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int index = 0; accessors[index]; index++) {
        access_count = 0;
        mprotect(page, 4096, PROT_NONE);
        accessors[index](page);
        if (access_count == 1) continue;
        printf("accessor %d: found %d accesses, expected 1\n", index, access_count);
        return 1;
    }
}
