/* The C API of release 0.1, on a 64-bit host. This builds for as long as a program built with that release links and runs. */
#include "amdc.h"

#define FUNCTION(result, name, parameters) result(*const kept_##name) parameters = name;
#define FIELD(type, name, offset, size) \
    typedef char type##_##name[offsetof(type, name) == offset && sizeof((type *)0)->name == size ? 1 : -1];
#define HOLDS(name, claim) typedef char name[(claim) ? 1 : -1];

typedef const char *const *List;

FUNCTION(AmdcError *, amdc_code_read, (const void *, size_t, AmdcCode **))
FUNCTION(const AmdcCodeInfo *, amdc_code_info, (const AmdcCode *))
FUNCTION(const AmdcKernelInfo *, amdc_code_kernel, (const AmdcCode *, size_t))
FUNCTION(const AmdcParameterInfo *, amdc_code_parameter, (const AmdcCode *, size_t, size_t))
FUNCTION(void, amdc_code_free, (AmdcCode *))
FUNCTION(const char *, amdc_version, (void))
FUNCTION(AmdcError *, amdc_program_parse, (const char *, const char *, size_t, List, AmdcProgram **))
FUNCTION(AmdcError *, amdc_program_open, (const char *, List, AmdcProgram **))
FUNCTION(void, amdc_program_free, (AmdcProgram *))
FUNCTION(AmdcError *, amdc_compiler_new, (AmdcCompiler **))
FUNCTION(AmdcError *, amdc_compile, (const AmdcCompiler *, const AmdcProgram *, const char *, List, AmdcCode **))
FUNCTION(void, amdc_compiler_free, (AmdcCompiler *))
FUNCTION(AmdcError *, amdc_device_interpreter, (const char *, AmdcDevice **))
FUNCTION(AmdcError *, amdc_device_emulator, (const char *, AmdcDevice **))
FUNCTION(AmdcError *, amdc_device_gpu, (int32_t, const char *, void *, AmdcDevice **))
FUNCTION(const char *, amdc_device_target, (const AmdcDevice *))
FUNCTION(AmdcError *, amdc_device_set_step_limit, (const AmdcDevice *, uint64_t))
FUNCTION(AmdcError *, amdc_device_wait, (const AmdcDevice *))
FUNCTION(void, amdc_device_free, (AmdcDevice *))
FUNCTION(AmdcError *, amdc_buffer_new, (const AmdcDevice *, size_t, AmdcBuffer **))
FUNCTION(uint64_t, amdc_buffer_address, (const AmdcBuffer *))
FUNCTION(AmdcError *, amdc_buffer_write, (const AmdcBuffer *, size_t, const void *, size_t))
FUNCTION(AmdcError *, amdc_buffer_read, (const AmdcBuffer *, size_t, void *, size_t))
FUNCTION(void, amdc_buffer_free, (AmdcBuffer *))
FUNCTION(const AmdcDiagnostic *, amdc_error_diagnostic, (const AmdcError *))
FUNCTION(void, amdc_error_free, (AmdcError *))
FUNCTION(AmdcError *, amdc_library_load, (const AmdcDevice *, const AmdcCode *, AmdcLibrary **))
FUNCTION(AmdcError *, amdc_library_jit, (const AmdcDevice *, const AmdcProgram *, List, AmdcLibrary **))
FUNCTION(AmdcError *, amdc_launch,
         (const AmdcLibrary *, const char *, const AmdcGrid *, const AmdcArg *, size_t, AmdcMeasurement *))
FUNCTION(void, amdc_library_free, (AmdcLibrary *))

FIELD(AmdcCodeInfo, bytes, 0, 8)
FIELD(AmdcCodeInfo, size, 8, 8)
FIELD(AmdcCodeInfo, target, 16, 8)
FIELD(AmdcCodeInfo, kernel_count, 24, 8)
FIELD(AmdcCodeInfo, notes, 32, 8)
FIELD(AmdcCodeInfo, listing, 40, 8)
FIELD(AmdcCodeInfo, dump, 48, 8)
FIELD(AmdcCodeInfo, dot, 56, 8)

FIELD(AmdcKernelInfo, name, 0, 8)
FIELD(AmdcKernelInfo, parameter_count, 8, 8)
FIELD(AmdcKernelInfo, wave_size, 16, 4)
FIELD(AmdcKernelInfo, group_size, 20, 12)
FIELD(AmdcKernelInfo, max_group_size, 32, 4)
FIELD(AmdcKernelInfo, whole_groups, 36, 4)
FIELD(AmdcKernelInfo, sgprs, 40, 4)
FIELD(AmdcKernelInfo, vgprs, 44, 4)
FIELD(AmdcKernelInfo, sgpr_spills, 48, 4)
FIELD(AmdcKernelInfo, vgpr_spills, 52, 4)
FIELD(AmdcKernelInfo, local_bytes, 56, 4)
FIELD(AmdcKernelInfo, scratch_bytes, 60, 4)
FIELD(AmdcKernelInfo, code_bytes, 64, 4)
FIELD(AmdcKernelInfo, occupancy, 68, 4)

FIELD(AmdcParameterInfo, name, 0, 8)
FIELD(AmdcParameterInfo, kind, 8, 4)
FIELD(AmdcParameterInfo, offset, 12, 4)
FIELD(AmdcParameterInfo, size, 16, 4)

FIELD(AmdcDiagnostic, report, 0, 8)
FIELD(AmdcDiagnostic, message, 8, 8)
FIELD(AmdcDiagnostic, help, 16, 8)
FIELD(AmdcDiagnostic, file, 24, 8)
FIELD(AmdcDiagnostic, line, 32, 4)
FIELD(AmdcDiagnostic, column, 36, 4)

FIELD(AmdcGrid, items, 0, 12)
FIELD(AmdcGrid, group, 12, 12)

FIELD(AmdcArg, kind, 0, 4)
FIELD(AmdcArg, pointer, 8, 8)
FIELD(AmdcArg, number, 16, 8)

FIELD(AmdcMeasurement, nanoseconds, 0, 8)
FIELD(AmdcMeasurement, instructions, 8, 8)
FIELD(AmdcMeasurement, cycles, 16, 8)

HOLDS(what_callers_make, sizeof(AmdcGrid) == 24 && sizeof(AmdcArg) == 24 && sizeof(AmdcMeasurement) == 64)
HOLDS(parameters, AMDC_PARAMETER_VALUE == 0 && AMDC_PARAMETER_POINTER == 1 && AMDC_PARAMETER_LOCAL == 2 &&
                      AMDC_PARAMETER_IMAGE == 3)
HOLDS(arguments, AMDC_ARG_BUFFER == 0 && AMDC_ARG_VALUE == 1 && AMDC_ARG_ADDRESS == 2 && AMDC_ARG_LOCAL == 3)

int main(void) { return !*kept_amdc_version(); }
