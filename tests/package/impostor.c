/* Stands for MKL and for other copies of what we bundle. fftune must never call it. */

#include <stdio.h>
#include <stdlib.h>

#define IMPOSTOR(function, symbol)                  \
  void function(void) __asm__(symbol);              \
  void function(void) {                             \
    fputs("the impostor got " symbol "\n", stderr); \
    abort();                                        \
  }

/* Functions that we call, and ones that FFTW and SQLite call themselves. */
IMPOSTOR(plan_single, "fftwf_plan_guru64_dft")
IMPOSTOR(plan_double, "fftw_plan_guru64_dft")
IMPOSTOR(allocate_single, "fftwf_malloc_plain")
IMPOSTOR(allocate_double, "fftw_malloc_plain")
IMPOSTOR(open_database, "sqlite3_open_v2")
IMPOSTOR(start_sqlite, "sqlite3_initialize")
IMPOSTOR(read_log_level, "_ZN6spdlog5level8from_strERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE")

const char* sqlite3_libversion(void) { return "impostor"; }
