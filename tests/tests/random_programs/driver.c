// Usage: driver TIMEOUT_MS FUNCTION...
// Runs each FUNCTION in a child process with a CPU time limit of TIMEOUT_MS, and prints one line per function.
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
  long timeout_ms = atol(argv[1]);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  for (int index = 2; index < argc; index++) {
    int (*program)(void) = dlsym(RTLD_DEFAULT, argv[index]);
    printf("%s ", argv[index]);
    fflush(stdout);
    if (fork() == 0) {
      setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {timeout_ms / 1000, timeout_ms % 1000 * 1000}}, NULL);
      program();
      fflush(stdout);
      _exit(0);
    }
    int status;
    wait(&status);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGPROF)
      puts("timed out");
    else if (status != 0)
      printf("crashed with status %d\n", status);
  }
}
