#include <cuda_runtime_api.h>
#include <fftune/fftune.h>
#include <stdio.h>

static int fail(void) {
  fprintf(stderr, "%s\n", fftune_last_error());
  return 1;
}

int main(void) {
  fftune_options options;
  fftune_options_init(&options, sizeof options);
  options.memory = "256MiB";

  fftune_plan* plan = NULL;
  fftune_plan_info info = {.size = sizeof info};
  if (fftune_plan_create(&plan, "c2c f32 4093 batch=1000 inplace", &options, NULL)) return fail();
  if (fftune_plan_get_info(plan, &info)) return fail();

  void* data = NULL;
  if (cudaMalloc(&data, info.input_bytes) || cudaMemset(data, 0, info.input_bytes)) return 1;
  if (fftune_plan_execute(plan, data, data, NULL)) return fail();
  printf("%s: %.3f ms\n", info.recipe, info.time_ms);
  fftune_plan_destroy(plan);
  return cudaFree(data);
}
