#pragma once

/* What the shim tells the engine. The shim is C, so that preloading it brings no library into a process. */

#include <cufft.h>
#include <stdbool.h>
#include <stddef.h>

enum { kPreloadMostAxes = 3 };

/* One side of cuFFT's advanced layout. Without an embedding, the rest means nothing. */
struct PreloadSide {
  bool is_embedded;
  long long embed[kPreloadMostAxes];
  long long stride;
  long long distance;
};

/* The arguments of whichever call made a plan. */
struct PreloadGeometry {
  int rank;
  long long n[kPreloadMostAxes];
  struct PreloadSide in;
  struct PreloadSide out;
  long long batch;
  int type; /* a cufftType, or 0 if there is none for its data types */
  size_t work_bytes;
};

struct PreloadCall {
  cufftHandle handle;
  int type; /* a cufftType, or 0 for cufftXtExec */
  void* in;
  void* out;
  int direction;
  cufftResult (*run_on_cufft)(const struct PreloadCall* call);
};

/* All but destroying, execute and exiting follow a call that succeeded in the real library. */
struct PreloadHooks {
  void (*created)(cufftHandle handle);
  void (*planned)(cufftHandle handle, const struct PreloadGeometry* geometry);
  void (*excluded)(cufftHandle handle, const char* reason);
  void (*set_stream)(cufftHandle handle, cudaStream_t stream);
  void (*set_work_area)(cufftHandle handle, void* area);
  void (*set_auto_allocation)(cufftHandle handle, bool is_on);
  void (*set_patient)(cufftHandle handle, bool is_on);
  void (*destroying)(cufftHandle handle);
  cufftResult (*execute)(const struct PreloadCall* call);
  void (*exiting)(void); /* NOLINT(modernize-redundant-void-arg) */
};
