/* The C API of amdc. Generated from runtime/capi/src; `UPDATE_HEADER=1 cargo test -p amdc-embedding-tests` rewrites it.
 *
 * A function that can fail returns NULL, or an error that the caller frees; its results are then left untouched.
 * Strings are UTF-8 and end with NUL. A list of strings ends with NULL, and NULL is an empty list.
 * What an object hands out lives as long as the object. Objects may be freed in any order, and used from any thread.
 *
 * A program built with this header works with every later library. The structs that the library hands out may grow at
 * their ends, so keep to the pointers that it gives. Those that the caller makes keep their size.
 */

#ifndef AMDC_H
#define AMDC_H

#include <stddef.h>
#include <stdint.h>

// A parameter that takes a value.
#define AMDC_PARAMETER_VALUE 0

// A parameter that takes a device address.
#define AMDC_PARAMETER_POINTER 1

// A parameter that takes LDS, of a size that the launch chooses.
#define AMDC_PARAMETER_LOCAL 2

// A parameter that takes the address of an image descriptor.
#define AMDC_PARAMETER_IMAGE 3

// A parameter that takes the address of a sampler descriptor.
#define AMDC_PARAMETER_SAMPLER 4

// `pointer` is an `AmdcBuffer`, and `number` an offset into it.
#define AMDC_ARG_BUFFER 0

// `pointer` is a value of `number` bytes.
#define AMDC_ARG_VALUE 1

// `number` is a device address of the host's own, or 0 for a null pointer.
#define AMDC_ARG_ADDRESS 2

// `number` is the bytes of LDS for each workgroup. One more, after the last argument, sizes `extern __shared__`.
#define AMDC_ARG_LOCAL 3

// Memory on a device.
typedef struct AmdcBuffer AmdcBuffer;

// A loadable code object.
typedef struct AmdcCode AmdcCode;

// A compiler. It reuses its memory from kernel to kernel, and many threads may use it at once.
typedef struct AmdcCompiler AmdcCompiler;

// The interpreter, the emulator or a GPU.
typedef struct AmdcDevice AmdcDevice;

// Why a call failed.
typedef struct AmdcError AmdcError;

// Kernels that are loaded on a device.
typedef struct AmdcLibrary AmdcLibrary;

// A program that has been read and verified.
typedef struct AmdcProgram AmdcProgram;

// The contents of a code object. Later versions may add fields at the end.
typedef struct AmdcCodeInfo {
  // The ELF file, for `hipModuleLoadData` or a `.hsaco`.
  const void *bytes;
  // Its size.
  size_t size;
  // Its target id.
  const char *target;
  // The number of kernels.
  size_t kernel_count;
  // A line for each kernel that was left out.
  const char *notes;
  // The assembly; empty without the option `listing`.
  const char *listing;
  // The IR after a pass; empty without the option `print-after`.
  const char *dump;
  // The control flow for Graphviz; empty without the option `dot`.
  const char *dot;
} AmdcCodeInfo;

// A kernel's limits and resources. Later versions may add fields at the end.
typedef struct AmdcKernelInfo {
  // Its name.
  const char *name;
  // The number of explicit parameters.
  size_t parameter_count;
  // Lanes in a wave.
  uint32_t wave_size;
  // The workgroup size that it requires, or zeros.
  uint32_t group_size[3];
  // The most work-items in a workgroup.
  uint32_t max_group_size;
  // 1 if a grid must be a whole number of workgroups, else 0.
  uint32_t whole_groups;
  // Scalar registers.
  uint32_t sgprs;
  // Vector registers.
  uint32_t vgprs;
  // Spilled scalar registers.
  uint32_t sgpr_spills;
  // Spilled vector registers.
  uint32_t vgpr_spills;
  // Bytes of LDS for each workgroup.
  uint32_t local_bytes;
  // Bytes of scratch for each work-item.
  uint32_t scratch_bytes;
  // Bytes of machine code.
  uint32_t code_bytes;
  // The waves that one SIMD can hold.
  uint32_t occupancy;
  // Accumulation registers. Where they share a file with the vector registers, `vgprs` counts them too.
  uint32_t agprs;
} AmdcKernelInfo;

// A kernel's explicit parameter. Later versions may add fields at the end.
typedef struct AmdcParameterInfo {
  // Its name; empty if it has none.
  const char *name;
  // One of `AMDC_PARAMETER_`. Later versions may add kinds.
  uint32_t kind;
  // Its first byte among the kernel's arguments.
  uint32_t offset;
  // Its size.
  uint32_t size;
} AmdcParameterInfo;

// Takes `size` bytes that a kernel has printed, with no final NUL. `stream` is 1 for standard output and 2 for
// standard error.
typedef void (*AmdcOutput)(void *context, uint32_t stream, const char *text, size_t size);

// The parts of an error. Later versions may add fields at the end.
typedef struct AmdcDiagnostic {
  // All of it, as the command line prints it: cause, position, source line and cure.
  const char *report;
  // The cause.
  const char *message;
  // The cure; empty if none is known.
  const char *help;
  // The file; empty if it has no position.
  const char *file;
  // The line, from 1; 0 if it has no position.
  uint32_t line;
  // The column in characters, from 1; 0 if it has no position.
  uint32_t column;
} AmdcDiagnostic;

// The size of a launch.
typedef struct AmdcGrid {
  // Work-items (not workgroups) along each axis.
  uint32_t items[3];
  // The size of a workgroup.
  uint32_t group[3];
} AmdcGrid;

// An argument of a launch.
typedef struct AmdcArg {
  // One of `AMDC_ARG_`, which says what the other fields mean.
  uint32_t kind;
  // A buffer or a value.
  const void *pointer;
  // An offset, a size or an address.
  uint64_t number;
} AmdcArg;

// What a launch cost.
typedef struct AmdcMeasurement {
  // On a GPU, between events around it; on the emulator, one for each modelled cycle.
  uint64_t nanoseconds;
  // Wave instructions run; 0 on a GPU.
  uint64_t instructions;
  // Cycles in the emulator's model; 0 elsewhere.
  uint64_t cycles;
  // Set to zeros. Later versions may report more here.
  uint64_t reserved[5];
} AmdcMeasurement;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Reads a code object, ours or LLVM's, from `size` bytes.
struct AmdcError *amdc_code_read(const void *bytes, size_t size, struct AmdcCode **code);

// The contents of `code`.
const struct AmdcCodeInfo *amdc_code_info(const struct AmdcCode *code);

// A kernel by its index; NULL beyond the last.
const struct AmdcKernelInfo *amdc_code_kernel(const struct AmdcCode *code, size_t kernel);

// A kernel's parameter by their indices; NULL beyond the last.
const struct AmdcParameterInfo *amdc_code_parameter(const struct AmdcCode *code, size_t kernel, size_t parameter);

// Frees a code object.
void amdc_code_free(struct AmdcCode *code);

// The version, such as `0.1.0`. With the text, target, parameters and options, it makes a key for a cache.
const char *amdc_version(void);

// Reads `length` bytes of amdc's IR or LLVM's, with or without a final NUL. Errors call it `name`. `parameters` is a
// list of `NAME=VALUE`.
struct AmdcError *amdc_program_parse(const char *name,
                                     const char *text,
                                     size_t length,
                                     const char *const *parameters,
                                     struct AmdcProgram **program);

// Reads a file, or a library module such as `std:blit`. `parameters` is a list of `NAME=VALUE`.
struct AmdcError *amdc_program_open(const char *path, const char *const *parameters, struct AmdcProgram **program);

// Frees a program.
void amdc_program_free(struct AmdcProgram *program);

// Makes a compiler.
struct AmdcError *amdc_compiler_new(struct AmdcCompiler **compiler);

// Compiles for `target`, such as `gfx1100`. `options` is a list such as `wave-size=64`, `listing=true`, with the
// names of the command line's options; `-g` is `debug-info=true`.
struct AmdcError *amdc_compile(const struct AmdcCompiler *compiler,
                               const struct AmdcProgram *program,
                               const char *target,
                               const char *const *options,
                               struct AmdcCode **code);

// Frees a compiler.
void amdc_compiler_free(struct AmdcCompiler *compiler);

// Makes an interpreter of the IR, with the wave size and features of `target`.
struct AmdcError *amdc_device_interpreter(const char *target, struct AmdcDevice **device);

// Makes an emulator of `target`.
struct AmdcError *amdc_device_emulator(const char *target, struct AmdcDevice **device);

// Opens the GPU with HIP's `index`, or the thread's current one for -1. `library` is the path of `libamdhip64`, or
// NULL for the one that `AMDC_HIP_LIBRARY` names, else the one in this process, else the system's. `stream` is NULL,
// or a `hipStream_t` that outlives the device and all that is made from it.
struct AmdcError *amdc_device_gpu(int32_t index, const char *library, void *stream, struct AmdcDevice **device);

// The target id to compile for.
const char *amdc_device_target(const struct AmdcDevice *device);

// Makes the interpreter and the emulator stop a launch after this many wave instructions.
struct AmdcError *amdc_device_set_step_limit(const struct AmdcDevice *device, uint64_t steps);

// Ends, with an error, every launch on the interpreter or the emulator that other threads are in now. It takes no
// lock, so a signal handler may call it.
void amdc_device_interrupt(const struct AmdcDevice *device);

// Gives `output` what kernels print on the interpreter or the emulator, in place of the process's own streams. It is
// called during the launch, on its thread, and must not use the device. With NULL, the text is dropped.
struct AmdcError *amdc_device_set_output(const struct AmdcDevice *device, AmdcOutput output, void *context);

// Returns once every launch so far has ended.
struct AmdcError *amdc_device_wait(const struct AmdcDevice *device);

// Frees a device. Its buffers and libraries stay usable.
void amdc_device_free(struct AmdcDevice *device);

// Allocates `size` bytes, whose contents are unspecified.
struct AmdcError *amdc_buffer_new(const struct AmdcDevice *device, size_t size, struct AmdcBuffer **buffer);

// Its address on the device.
uint64_t amdc_buffer_address(const struct AmdcBuffer *buffer);

// Its size in bytes.
size_t amdc_buffer_size(const struct AmdcBuffer *buffer);

// Copies `size` bytes in, from `offset` on, after the launches so far.
struct AmdcError *amdc_buffer_write(const struct AmdcBuffer *buffer, size_t offset, const void *data, size_t size);

// Copies `size` bytes out, from `offset` on, after the launches so far.
struct AmdcError *amdc_buffer_read(const struct AmdcBuffer *buffer, size_t offset, void *data, size_t size);

// Frees a buffer.
void amdc_buffer_free(struct AmdcBuffer *buffer);

// The parts of `error`.
const struct AmdcDiagnostic *amdc_error_diagnostic(const struct AmdcError *error);

// Frees an error. Like every `_free` function, it takes NULL too.
void amdc_error_free(struct AmdcError *error);

// Loads a code object on the emulator or a GPU.
struct AmdcError *amdc_library_load(const struct AmdcDevice *device,
                                    const struct AmdcCode *code,
                                    struct AmdcLibrary **library);

// Loads a program on any device, compiling it unless it is among the last 1,024. `options` are `amdc_compile`'s.
struct AmdcError *amdc_library_jit(const struct AmdcDevice *device,
                                   const struct AmdcProgram *program,
                                   const char *const *options,
                                   struct AmdcLibrary **library);

// Finds a variable by its name. The buffer keeps the library loaded until it is freed, which leaves the variable as
// it is. Whoever gets a library from the device's cache shares its variables.
struct AmdcError *amdc_library_variable(const struct AmdcLibrary *library,
                                        const char *name,
                                        struct AmdcBuffer **buffer);

// Launches `kernel` with one argument for each explicit parameter. Unless `measurement` is NULL, it waits for the
// kernel and measures it.
struct AmdcError *amdc_launch(const struct AmdcLibrary *library,
                              const char *kernel,
                              const struct AmdcGrid *grid,
                              const struct AmdcArg *arguments,
                              size_t argument_count,
                              struct AmdcMeasurement *measurement);

// Lets go of a library, which unloads it unless the device's cache keeps it.
void amdc_library_free(struct AmdcLibrary *library);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* AMDC_H */
