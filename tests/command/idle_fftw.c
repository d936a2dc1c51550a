/* This stands for a broken FFTW: single-precision complex transforms compute nothing. */

#include <fftw3.h>

void fftwf_execute_dft(const fftwf_plan plan, fftwf_complex* in, fftwf_complex* out) {
  (void)plan;
  (void)in;
  (void)out;
}
