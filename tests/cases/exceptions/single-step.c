/* Single-steps `subject`. At each instruction, unwinding must reach `main` and restore its register values. */
#include <signal.h>
#include <unwind.h>

void subject(void);
int main(void);

enum { MARK = 0x5eed, RBX = 3 };
static volatile int steps, failures;

static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *found) {
    if (_Unwind_GetRegionStart(frame) != (_Unwind_Ptr)main) return _URC_NO_REASON;
    *(int *)found = _Unwind_GetGR(frame, RBX) == MARK;
    return _URC_END_OF_STACK;
}

static void on_step(int signal) {
    int found = 0;
    _Unwind_Backtrace(visit, &found);
    steps++;
    failures += !found;
}

int main(void) {
    signal(SIGTRAP, on_step);
    __asm__ volatile("pushfq; orq $0x100, (%%rsp); popfq; call subject; pushfq; andq $~0x100, (%%rsp); popfq"
                     :
                     : "b"(MARK)
                     : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "memory");
    return steps < 100 ? 255 : failures;
}
