/* What release 0.2 added to the C API, on a 64-bit host. */
#include "amdc.h"

typedef void (*Output)(void *, uint32_t, const char *, size_t);

void (*const interrupt)(const AmdcDevice *) = amdc_device_interrupt;
AmdcError *(*const set_output)(const AmdcDevice *, Output, void *) = amdc_device_set_output;
size_t (*const buffer_size)(const AmdcBuffer *) = amdc_buffer_size;
AmdcError *(*const variable)(const AmdcLibrary *, const char *, AmdcBuffer **) = amdc_library_variable;

typedef char agprs[offsetof(AmdcKernelInfo, agprs) == 72 && sizeof((AmdcKernelInfo *)0)->agprs == 4 ? 1 : -1];
typedef char sampler[AMDC_PARAMETER_SAMPLER == 4 ? 1 : -1];

int main(void) { return 0; }
