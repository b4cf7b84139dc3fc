#include <unwind.h>

int main(void);

static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *found) {
    if (_Unwind_GetRegionStart(frame) == (_Unwind_Ptr)main) *(int *)found = 1;
    return _URC_NO_REASON;
}

int reaches_main(void) {
    int found = 0;
    _Unwind_Backtrace(visit, &found);
    return found;
}
