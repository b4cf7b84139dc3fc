// Converts the module `argv[1]` to bitcode (`argv[2]`) and to canonical text (`argv[3]`) with rustc's LLVM library.
#include <stdio.h>

void *LLVMContextCreate(void);
int LLVMCreateMemoryBufferWithContentsOfFile(const char *path, void **buffer, char **message);
int LLVMParseIRInContext2(void *context, void *buffer, void **module, char **message);
int LLVMWriteBitcodeToFile(void *module, const char *path);
int LLVMPrintModuleToFile(void *module, const char *path, char **message);

int main(int argc, char **argv) {
    void *buffer, *module;
    char *message = "cannot write the bitcode";
    int has_failed = argc != 4 || LLVMCreateMemoryBufferWithContentsOfFile(argv[1], &buffer, &message) ||
                     LLVMParseIRInContext2(LLVMContextCreate(), buffer, &module, &message) ||
                     LLVMWriteBitcodeToFile(module, argv[2]) || LLVMPrintModuleToFile(module, argv[3], &message);
    if (has_failed) fputs(message, stderr);
    return has_failed;
}
