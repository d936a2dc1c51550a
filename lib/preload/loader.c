#include "preload/loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/report.h"

typedef void* (*LookUp)(void* library, const char* name);

static bool looked_up_callbacks;
static const struct PreloadHooks* hooks;
static char engine_path[PATH_MAX];

static LookUp system_dlsym(void) {
  static const char* const versions[] = {"GLIBC_2.34", "GLIBC_2.17", "GLIBC_2.2.5"};
  static LookUp known;
  LookUp found = __atomic_load_n(&known, __ATOMIC_RELAXED);
  for (size_t i = 0; found == NULL && i < sizeof versions / sizeof *versions; ++i) {
    found = (LookUp)dlvsym(RTLD_NEXT, "dlsym", versions[i]);
    __atomic_store_n(&known, found, __ATOMIC_RELAXED);
  }
  return found;
}

/* CuPy links most of cuFFT but looks its callback setter up by name, which no preloaded definition sees.
   This must stay a tail call: RTLD_NEXT and RTLD_DEFAULT depend on the caller's return address. */
__attribute__((visibility("default"))) void* dlsym(void* restrict handle, const char* restrict name) {
  if (strstr(name, "cufftXtSet") != NULL && strstr(name, "Callback") != NULL) {
    __atomic_store_n(&looked_up_callbacks, true, __ATOMIC_RELAXED);
  }
  return system_dlsym()(handle, name);
}

bool has_hidden_callbacks(void) { return __atomic_load_n(&looked_up_callbacks, __ATOMIC_RELAXED); }

/* By name, since RTLD_NEXT misses a cuFFT that came in with a Python module. The caller is linked to it, so
   this finds the copy that is already loaded. */
void* real_cufft(void** slot, const char* name) {
  void* function = __atomic_load_n(slot, __ATOMIC_RELAXED);
  if (function != NULL) return function;
  void* library = dlopen(FFTUNE_CUFFT_SONAME, RTLD_LAZY | RTLD_LOCAL);
  if (library != NULL) function = system_dlsym()(library, name);
  if (function == NULL) {
    fprintf(stderr, "fftune: critical: the program calls %s: %s\n", name, dlerror());
    _exit(127);
  }
  __atomic_store_n(slot, function, __ATOMIC_RELAXED);
  return function;
}

/* At start, because the shim's path may be relative and the program may change directory. */
__attribute__((constructor)) static void find_engine(void) {
  Dl_info self;
  char shim[PATH_MAX];
  if (engine_path[0] != '\0' || !dladdr(&hooks, &self) || realpath(self.dli_fname, shim) == NULL) return;
  const size_t folder = (size_t)(strrchr(shim, '/') - shim) + 1;
  if (folder + sizeof FFTUNE_ENGINE_FILE > sizeof engine_path) return;
  memcpy(engine_path, shim, folder);
  memcpy(engine_path + folder, FFTUNE_ENGINE_FILE, sizeof FFTUNE_ENGINE_FILE);
}

/* What C++ calls for a thread_local. The C library declares neither. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
extern int __cxa_thread_atexit_impl(void (*function)(void*), void* argument, void* library);
extern void* __dso_handle;
/* NOLINTEND(bugprone-reserved-identifier) */

static void tell_of_exit(void* unused) {
  (void)unused;
  const struct PreloadHooks* engine = __atomic_load_n(&hooks, __ATOMIC_ACQUIRE);
  if (engine != NULL) engine->exiting();
}

/* This runs before any handler of atexit. The engine cannot arrange it if another thread loads it. */
__attribute__((constructor)) static void watch_main_thread(void) {
  if (syscall(SYS_gettid) == getpid()) __cxa_thread_atexit_impl(tell_of_exit, NULL, &__dso_handle);
}

static int find_cufft(struct dl_phdr_info* library, size_t size, void* name) {
  (void)size;
  const char* found = strstr(library->dlpi_name, "libcufft.so");
  if (found != NULL) *(const char**)name = found;
  return found != NULL;
}

__attribute__((destructor)) static void report_process(void) {
  if (getenv(FFTUNE_REPORT_VARIABLE) == NULL) return;
  const char* cufft = "";
  dl_iterate_phdr(find_cufft, (void*)&cufft);
  char line[NAME_MAX + sizeof FFTUNE_REPORT_PROCESS + 2];
  snprintf(line, sizeof line, FFTUNE_REPORT_PROCESS "\t%.*s\n", NAME_MAX, cufft);
  append_to_report(line);
}

static bool shows_warnings(void) {
  const char* level = getenv("FFTUNE_LOG");
  return level == NULL || (strcasecmp(level, "off") != 0 && strcasecmp(level, "critical") != 0 &&
                           strcasecmp(level, "error") != 0);
}

static void load_engine(void) {
  find_engine(); /* another library's constructor may make a plan before ours has run */
  void* library = dlopen(engine_path[0] != '\0' ? engine_path : FFTUNE_ENGINE_FILE, RTLD_NOW | RTLD_LOCAL);
  if (library != NULL)
    __atomic_store_n(&hooks, system_dlsym()(library, "fftune_preload_hooks"), __ATOMIC_RELEASE);
  if (hooks == NULL && shows_warnings()) {
    fprintf(stderr, "fftune: warning: every call is left to cuFFT: %s\n", dlerror());
  }
}

const struct PreloadHooks* preload_engine(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (__atomic_load_n(&hooks, __ATOMIC_ACQUIRE) == NULL) pthread_once(&once, load_engine);
  return hooks;
}
