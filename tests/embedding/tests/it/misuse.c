/* Wrong calls of the C API. It prints each that does not end in the right error. */
#include <stdio.h>
#include <string.h>

#include "amdc.h"

#define FAILS(call, text) expect(call, text, __LINE__)
#define WORKS(call) expect(call, NULL, __LINE__)
#define HOLDS(claim) ((claim) || printf("line %d does not hold\n", __LINE__))

static void expect(AmdcError *error, const char *text, int line) {
    const char *report = error ? amdc_error_diagnostic(error)->report : "no error";
    if (text ? !strstr(report, text) : error != NULL) printf("line %d: %s\n", line, report);
    amdc_error_free(error);
}

static const char GOOD[] = "param n = 1\nkernel k(p: ptr.global) {\nentry:\n    v = iadd.i32 n, 0\n    store p, v\n    return\n}";
static const char BAD[] = "kernel k() {\nentry:\n    v = frobnicate 1\n    return\n}";

static const char TALK[] = "global n: i32 = 5\nkernel k() { print \"n is %d\", (load.i32 n) }";

static void keep(void *context, uint32_t stream, const char *text, size_t size) {
    snprintf(context, 32, "%u: %.*s", (unsigned)stream, (int)size, text);
}

static void variables_and_printing(void) {
    AmdcProgram *program;
    AmdcDevice *device;
    AmdcLibrary *library;
    AmdcBuffer *variable;
    AmdcGrid grid = {{1, 1, 1}, {1, 1, 1}};
    char printed[32] = "";
    int32_t value = 6;

    WORKS(amdc_program_parse("talk.ir", TALK, sizeof TALK, NULL, &program));
    WORKS(amdc_device_emulator("gfx942", &device));
    WORKS(amdc_library_jit(device, program, NULL, &library));
    FAILS(amdc_library_variable(library, "m", &variable), "no variable `m`");
    FAILS(amdc_library_variable(library, NULL, &variable), "is NULL");
    WORKS(amdc_library_variable(library, "n", &variable));
    WORKS(amdc_buffer_write(variable, 0, &value, amdc_buffer_size(variable)));
    amdc_buffer_free(variable);

    FAILS(amdc_device_set_output(NULL, keep, printed), "is NULL");
    WORKS(amdc_device_set_output(device, keep, printed));
    amdc_device_interrupt(NULL);
    amdc_device_interrupt(device);
    WORKS(amdc_launch(library, "k", &grid, NULL, 0, NULL));
    WORKS(amdc_device_set_output(device, NULL, NULL));
    WORKS(amdc_launch(library, "k", &grid, NULL, 0, NULL));
    (void)HOLDS(!strncmp(printed, "1: n is 6", 9));

    amdc_library_free(library);
    amdc_device_free(device);
    amdc_program_free(program);
}

int main(void) {
    const char *seven[] = {"n=7", NULL}, *unknown[] = {"speed=11", NULL}, *bare[] = {"cumode", NULL};
    const char *narrow[] = {"wave-size=32", NULL}, *listing[] = {"listing=true", "dot=true", "whole-groups=true", NULL};
    AmdcProgram *program = NULL;
    AmdcCompiler *compiler;
    AmdcCode *code = NULL;

    AmdcError *error = amdc_program_parse("bad.ir", BAD, strlen(BAD), NULL, &program);
    const AmdcDiagnostic *diagnostic = amdc_error_diagnostic(error);
    (void)HOLDS(!program && !strcmp(diagnostic->file, "bad.ir") && diagnostic->line == 3 && diagnostic->column == 9);
    amdc_error_free(error);
    FAILS(amdc_program_parse("a.ir", NULL, 5, NULL, &program), "the text is NULL");
    FAILS(amdc_program_parse("\xff", GOOD, strlen(GOOD), NULL, &program), "not UTF-8");
    FAILS(amdc_program_parse("a.ir", GOOD, strlen(GOOD), NULL, NULL), "is NULL");
    FAILS(amdc_program_open("std:nothing", NULL, &program), "std:nothing");
    WORKS(amdc_program_parse("a.ir", GOOD, sizeof GOOD, seven, &program));

    WORKS(amdc_compiler_new(&compiler));
    FAILS(amdc_compile(NULL, program, "gfx803", NULL, &code), "the compiler is NULL");
    FAILS(amdc_compile(compiler, program, "gfx804", NULL, &code), "gfx803");
    FAILS(amdc_compile(compiler, program, "gfx803", unknown, &code), "no option `speed`");
    FAILS(amdc_compile(compiler, program, "gfx803", bare, &code), "NAME=VALUE");
    FAILS(amdc_compile(compiler, program, "gfx803", narrow, &code), "gfx803");
    FAILS(amdc_code_read("\177ELF", 4, &code), "error");
    WORKS(amdc_compile(compiler, program, "gfx803", listing, &code));
    (void)HOLDS(strstr(amdc_code_info(code)->listing, "s_endpgm") && strstr(amdc_code_info(code)->dot, "digraph"));
    (void)HOLDS(amdc_code_kernel(code, 0)->whole_groups == 1);
    (void)HOLDS(!amdc_code_kernel(code, 1) && !amdc_code_parameter(code, 0, 1) && !amdc_code_info(NULL));

    AmdcDevice *device;
    AmdcLibrary *library;
    AmdcBuffer *buffer;
    int value = 0;
    FAILS(amdc_device_gpu(-2, "/no/such/library.so", NULL, &device), "no GPU -2");
    WORKS(amdc_device_interpreter("gfx803", &device));
    FAILS(amdc_library_load(device, code, &library), "interpreter");
    WORKS(amdc_library_jit(device, program, NULL, &library));
    FAILS(amdc_buffer_new(device, (size_t)-1, &buffer), "cannot allocate");
    WORKS(amdc_buffer_new(device, sizeof value, &buffer));
    FAILS(amdc_buffer_write(buffer, 1, &value, sizeof value), "overrun");
    FAILS(amdc_buffer_read(buffer, 0, NULL, sizeof value), "is NULL");

    /* What a device has made outlives it. */
    amdc_device_free(device);
    AmdcGrid grid = {{1, 1, 1}, {1, 1, 1}};
    AmdcArg good = {AMDC_ARG_BUFFER, buffer, 0}, bad = {99, NULL, 0};
    FAILS(amdc_launch(library, "j", &grid, &good, 1, NULL), "no kernel `j`");
    FAILS(amdc_launch(library, "k", &grid, &bad, 1, NULL), "no kind of argument");
    FAILS(amdc_launch(library, "k", &grid, NULL, 0, NULL), "takes 1 argument, not 0");
    WORKS(amdc_launch(library, "k", &grid, &good, 1, NULL));
    WORKS(amdc_buffer_read(buffer, 0, &value, sizeof value));
    (void)HOLDS(value == 7);

    amdc_buffer_free(buffer);
    amdc_library_free(library);
    amdc_code_free(code);
    amdc_compiler_free(compiler);
    amdc_program_free(program);
    amdc_program_free(NULL);
    variables_and_printing();
    return 0;
}
