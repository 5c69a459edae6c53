// A stand-in for libamdhip64 with two GPUs, each an emulator behind the C API. It is built against HIP's own headers.
// It is stricter than HIP: it aborts where a call uses what belongs to a GPU that is not current.

#include <elf.h>

#include <algorithm>
#include <cassert>
#include <cstdio>
#include <cstring>
#include <map>
#include <vector>

#include <hip/hip_runtime_api.h>

#include "amdc.h"

struct ihipModuleSymbol_t {
    ihipModule_t *module;
    size_t index;
};

struct ihipModule_t {
    int gpu;
    AmdcCode *code;
    AmdcLibrary *library;
    std::vector<ihipModuleSymbol_t> functions;
    std::vector<uint64_t> variables;
};

struct ihipEvent_t {
    uint64_t nanoseconds;
};

namespace {

const char *const TARGETS[] = {"gfx90a:sramecc+:xnack-", "gfx1100"};

struct Gpu {
    AmdcDevice *device;
    std::map<uint64_t, AmdcBuffer *> buffers;
} gpus[2];

thread_local int current;
uint64_t clock_nanoseconds;
hipStream_t last_stream;
int live_objects;
// As on hardware, a kernel's fault shows only when the host next waits.
hipError_t pending = hipSuccess;

hipError_t status(AmdcError *error, hipError_t failure) {
    amdc_error_free(error);
    return error ? failure : hipSuccess;
}

Gpu &gpu() {
    if (!gpus[current].device) amdc_device_emulator(TARGETS[current], &gpus[current].device);
    return gpus[current];
}

// The sections' table ends an ELF file, unless a section lies behind it.
size_t elf_size(const char *image) {
    auto header = reinterpret_cast<const Elf64_Ehdr *>(image);
    auto sections = reinterpret_cast<const Elf64_Shdr *>(image + header->e_shoff);
    size_t size = header->e_shoff + header->e_shnum * sizeof *sections;
    for (int i = 0; i < header->e_shnum; i++)
        if (sections[i].sh_type != SHT_NOBITS) size = std::max(size, sections[i].sh_offset + sections[i].sh_size);
    return size;
}

hipError_t launch(hipFunction_t f, AmdcGrid grid, size_t shared, hipStream_t stream, void **params, void **extra) {
    assert(f->module->gpu == current && !params);
    if (extra[0] != HIP_LAUNCH_PARAM_BUFFER_POINTER || extra[2] != HIP_LAUNCH_PARAM_BUFFER_SIZE ||
        extra[4] != HIP_LAUNCH_PARAM_END)
        return hipErrorInvalidValue;
    const AmdcKernelInfo *kernel = amdc_code_kernel(f->module->code, f->index);
    // HIP shrinks a workgroup to the grid. The emulator would refuse that where a size is required.
    if (!kernel->group_size[0])
        for (int axis = 0; axis < 3; axis++) grid.group[axis] = std::min(grid.group[axis], grid.items[axis]);
    std::vector<AmdcArg> arguments;
    while (auto parameter = amdc_code_parameter(f->module->code, f->index, arguments.size())) {
        assert(parameter->offset + parameter->size <= *static_cast<size_t *>(extra[3]));
        const void *value = static_cast<char *>(extra[1]) + parameter->offset;
        // HIP takes the alignment of a pointer to LDS for an index, and writes outside an array.
        assert(parameter->kind != AMDC_PARAMETER_LOCAL);
        arguments.push_back({AMDC_ARG_VALUE, value, parameter->size});
    }
    arguments.push_back({AMDC_ARG_LOCAL, nullptr, shared});
    AmdcMeasurement cost = {};
    AmdcError *error = amdc_launch(f->module->library, kernel->name, &grid, arguments.data(), arguments.size(), &cost);
    if (error) pending = status(error, hipErrorIllegalAddress);
    clock_nanoseconds += cost.nanoseconds;
    last_stream = stream;
    return hipSuccess;
}

}  // namespace

// What the test asks about the calls so far.
extern "C" int stand_in_live_objects() { return live_objects; }
extern "C" void *stand_in_last_stream() { return last_stream; }

const char *hipGetErrorString(hipError_t error) {
    return error == hipErrorIllegalAddress ? "an illegal memory access was encountered" : "some other failure";
}

hipError_t hipGetDeviceCount(int *count) { return *count = 2, hipSuccess; }
hipError_t hipGetDevice(int *index) { return *index = current, hipSuccess; }
hipError_t hipSetDevice(int index) { return index == 0 || index == 1 ? (current = index, hipSuccess) : hipErrorInvalidDevice; }

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int index) {
    *properties = {};
    snprintf(properties->name, sizeof properties->name, "Stand-in %d (not a gfx803)", index);
    strcpy(properties->gcnArchName, TARGETS[index]);
    return hipSuccess;
}

hipError_t hipMalloc(void **pointer, size_t size) {
    AmdcBuffer *buffer;
    if (auto error = amdc_buffer_new(gpu().device, size, &buffer)) return status(error, hipErrorOutOfMemory);
    gpu().buffers[amdc_buffer_address(buffer)] = buffer;
    *pointer = reinterpret_cast<void *>(amdc_buffer_address(buffer));
    return live_objects++, hipSuccess;
}

hipError_t hipFree(void *pointer) {
    auto entry = gpu().buffers.extract(reinterpret_cast<uint64_t>(pointer));
    assert(entry);
    amdc_buffer_free(entry.mapped());
    return live_objects--, hipSuccess;
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
    last_stream = stream;
    hipError_t result = pending;
    return pending = hipSuccess, result;
}

hipError_t hipMemcpyWithStream(void *to, const void *from, size_t size, hipMemcpyKind kind, hipStream_t stream) {
    if (hipError_t fault = hipStreamSynchronize(stream)) return fault;
    assert(kind == hipMemcpyHostToDevice || kind == hipMemcpyDeviceToHost);
    auto address = reinterpret_cast<uint64_t>(kind == hipMemcpyHostToDevice ? to : from);
    auto above = gpu().buffers.upper_bound(address);
    assert(above != gpu().buffers.begin());
    auto [base, buffer] = *std::prev(above);
    return status(kind == hipMemcpyHostToDevice ? amdc_buffer_write(buffer, address - base, from, size)
                                                : amdc_buffer_read(buffer, address - base, to, size),
                  hipErrorInvalidValue);
}

hipError_t hipModuleLoadData(hipModule_t *module, const void *image) {
    AmdcCode *code;
    AmdcLibrary *library;
    size_t size = elf_size(static_cast<const char *>(image));
    if (auto error = amdc_code_read(image, size, &code)) return status(error, hipErrorInvalidImage);
    if (auto error = amdc_library_load(gpu().device, code, &library)) return status(error, hipErrorNoBinaryForGpu);
    *module = new ihipModule_t{current, code, library, {}, {}};
    for (size_t i = 0; amdc_code_kernel(code, i); i++) (*module)->functions.push_back({*module, i});
    return live_objects++, hipSuccess;
}

hipError_t hipModuleUnload(hipModule_t module) {
    assert(module->gpu == current);
    for (uint64_t address : module->variables) amdc_buffer_free(gpu().buffers.extract(address).mapped());
    amdc_library_free(module->library);
    amdc_code_free(module->code);
    delete module;
    return live_objects--, hipSuccess;
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name) {
    for (auto &candidate : module->functions)
        if (!strcmp(amdc_code_kernel(module->code, candidate.index)->name, name)) return *function = &candidate, hipSuccess;
    return hipErrorNotFound;
}

hipError_t hipModuleGetGlobal(hipDeviceptr_t *pointer, size_t *bytes, hipModule_t module, const char *name) {
    assert(module->gpu == current);
    AmdcBuffer *buffer;
    if (auto error = amdc_library_variable(module->library, name, &buffer)) return status(error, hipErrorNotFound);
    uint64_t address = amdc_buffer_address(buffer);
    *pointer = reinterpret_cast<void *>(address), *bytes = amdc_buffer_size(buffer);
    if (gpu().buffers.emplace(address, buffer).second)
        module->variables.push_back(address);
    else
        amdc_buffer_free(buffer);
    return hipSuccess;
}

hipError_t hipExtModuleLaunchKernel(hipFunction_t f, uint32_t x, uint32_t y, uint32_t z, uint32_t width,
                                    uint32_t height, uint32_t depth, size_t shared, hipStream_t stream, void **params,
                                    void **extra, hipEvent_t start, hipEvent_t stop, uint32_t flags) {
    assert(!start && !stop && !flags);
    return launch(f, {{x, y, z}, {width, height, depth}}, shared, stream, params, extra);
}

hipError_t hipEventCreate(hipEvent_t *event) { return *event = new ihipEvent_t{}, live_objects++, hipSuccess; }
hipError_t hipEventDestroy(hipEvent_t event) { return delete event, live_objects--, hipSuccess; }
hipError_t hipEventRecord(hipEvent_t event, hipStream_t) { return event->nanoseconds = clock_nanoseconds, hipSuccess; }
hipError_t hipEventSynchronize(hipEvent_t) { return hipStreamSynchronize(last_stream); }

hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t start, hipEvent_t stop) {
    return *milliseconds = (stop->nanoseconds - start->nanoseconds) * 1e-6f, hipSuccess;
}
