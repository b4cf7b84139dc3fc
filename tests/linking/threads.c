#include <pthread.h>
#include <stdio.h>

#ifdef USE_DLOPEN
#include <dlfcn.h>
#define increment_counters ((int (*)(void))dlsym(dlopen("./libtls.so", RTLD_NOW), "increment_counters"))
#else
int increment_counters(void);
#endif

static void *print_counters(void *unused) {
    int first = increment_counters();
    printf("%d %d\n", first, increment_counters());
    return unused;
}

int main(void) {
    pthread_t thread;
    print_counters(0);
    pthread_create(&thread, 0, print_counters, 0);
    pthread_join(thread, 0);
    print_counters(0);
}
