#pragma once

// All that the kernels need from the GPU. The tests' block emulator supplies the same names on the CPU.

#include "complex.cuh"

namespace fftune::kernels {

FFTUNE_INLINE unsigned thread_index() { return threadIdx.x; }
/// Nothing that is computed from it is shared with an earlier call.
FFTUNE_INLINE unsigned fresh_thread_index() {
  unsigned index = 0;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(index));
  return index;
}
FFTUNE_INLINE unsigned block_index() { return blockIdx.x; }
FFTUNE_INLINE unsigned block_count() { return gridDim.x; }
FFTUNE_INLINE void assume(bool fact) { __builtin_assume(fact); }
FFTUNE_INLINE void block_barrier() { __syncthreads(); }
FFTUNE_INLINE void cluster_arrive() { asm volatile("barrier.cluster.arrive;" ::: "memory"); }
/// Says only that this block is done with its own shared memory, which needs no fence on device memory.
FFTUNE_INLINE void cluster_arrive_after_reads() {
  asm volatile("fence.release.sync_restrict::shared::cta.cluster; barrier.cluster.arrive.relaxed;" ::
                   : "memory");
}
FFTUNE_INLINE void cluster_wait() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

/// A launch may overlap the kernel before it. This waits for that one's results, and lets the next one start.
FFTUNE_INLINE void follow_earlier_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

// Counters in device memory. What a block wrote before count_up(), another may read after await_count().

FFTUNE_INLINE unsigned draw_number(unsigned* counter) {
  unsigned number = 0;
  asm volatile("atom.relaxed.gpu.global.add.u32 %0, [%1], 1;" : "=r"(number) : "l"(counter));
  return number;
}

FFTUNE_INLINE void count_up(unsigned* counter) {
  asm volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(counter) : "memory");
}

FFTUNE_INLINE void await_count(const unsigned* counter, unsigned least) {
  for (unsigned count = 0; count < least;) {
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(count) : "l"(counter) : "memory");
  }
}

// Additions to device memory, in any order.

FFTUNE_INLINE void add_atomically(float* address, float value) {
  asm volatile("red.global.add.f32 [%0], %1;" ::"l"(address), "f"(value));
}

FFTUNE_INLINE void add_atomically(double* address, double value) {
  asm volatile("red.global.add.f64 [%0], %1;" ::"l"(address), "d"(value));
}

template <class Real>
FFTUNE_INLINE void add_atomically(Complex<Real>* address, Complex<Real> value) {
#if __CUDA_ARCH__ >= 900
  if constexpr (sizeof(Real) == 4) {
    asm volatile("red.global.add.v2.f32 [%0], {%1, %2};" ::"l"(address), "f"(value.re), "f"(value.im));
    return;
  }
#endif
  add_atomically(&address->re, value.re);
  add_atomically(&address->im, value.im);
}

extern __shared__ __align__(16) char shared_bytes[];

template <class T>
FFTUNE_INLINE T& shared_object(int offset) {
  return *reinterpret_cast<T*>(shared_bytes + offset);
}

/// Hides where a value came from. A constant that is added to it then folds into the memory instruction,
/// where the compiler would otherwise work out each address on its own.
FFTUNE_INLINE unsigned opaque(unsigned value) {
  asm("" : "+r"(value));
  return value;
}

FFTUNE_INLINE long long opaque(long long value) {
  asm("" : "+l"(value));
  return value;
}

template <class Real, unsigned Size = sizeof(Complex<Real>)>
FFTUNE_INLINE unsigned shared_address(unsigned index, unsigned offset) {
  return opaque(static_cast<unsigned>(__cvta_generic_to_shared(shared_bytes)) + index * Size) + offset * Size;
}

template <class Real>
FFTUNE_INLINE Complex<Real> load_shared(unsigned index, unsigned offset = 0) {
  const unsigned address = shared_address<Real>(index, offset);
  Complex<Real> value;
  if constexpr (sizeof(Real) == 4) {
    asm volatile("ld.shared.v2.f32 {%0, %1}, [%2];" : "=f"(value.re), "=f"(value.im) : "r"(address));
  } else {
    asm volatile("ld.shared.v2.f64 {%0, %1}, [%2];" : "=d"(value.re), "=d"(value.im) : "r"(address));
  }
  return value;
}

template <class Real>
FFTUNE_INLINE void store_shared(Complex<Real> value, unsigned index, unsigned offset = 0) {
  const unsigned address = shared_address<Real>(index, offset);
  if constexpr (sizeof(Real) == 4) {
    asm volatile("st.shared.v2.f32 [%0], {%1, %2};" ::"r"(address), "f"(value.re), "f"(value.im));
  } else {
    asm volatile("st.shared.v2.f64 [%0], {%1, %2};" ::"r"(address), "d"(value.re), "d"(value.im));
  }
}

/// These two count reals.
template <class Real>
FFTUNE_INLINE Real load_shared_real(unsigned index, unsigned offset) {
  const unsigned address = shared_address<Real, sizeof(Real)>(index, offset);
  Real value;
  if constexpr (sizeof(Real) == 4) {
    asm volatile("ld.shared.f32 %0, [%1];" : "=f"(value) : "r"(address));
  } else {
    asm volatile("ld.shared.f64 %0, [%1];" : "=d"(value) : "r"(address));
  }
  return value;
}

template <class Real>
FFTUNE_INLINE void store_shared_real(Real value, unsigned index, unsigned offset) {
  const unsigned address = shared_address<Real, sizeof(Real)>(index, offset);
  if constexpr (sizeof(Real) == 4) {
    asm volatile("st.shared.f32 [%0], %1;" ::"r"(address), "f"(value));
  } else {
    asm volatile("st.shared.f64 [%0], %1;" ::"r"(address), "d"(value));
  }
}

FFTUNE_INLINE unsigned address_in_block(unsigned address, unsigned rank) {
  asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
  return address;
}

/// Unless it is 0, that block's mailbox counts the bytes.
template <int Mailbox, class Real>
FFTUNE_INLINE void store_in_block(Complex<Real> value, unsigned rank, unsigned index, unsigned offset = 0) {
  const unsigned address =
      address_in_block(shared_address<Real>(index, 0), rank) + offset * unsigned(sizeof value);
  const unsigned mailbox = address_in_block(shared_address<Real>(Mailbox, 0), rank);
  if constexpr (Mailbox != 0 && sizeof(Real) == 4) {
    asm volatile(
        "st.async.shared::cluster.mbarrier::complete_tx::bytes.v2.f32 [%0], {%1, %2}, [%3];" ::"r"(address),
        "f"(value.re), "f"(value.im), "r"(mailbox));
  } else if constexpr (Mailbox != 0) {
    asm volatile(
        "st.async.shared::cluster.mbarrier::complete_tx::bytes.v2.f64 [%0], {%1, %2}, [%3];" ::"r"(address),
        "d"(value.re), "d"(value.im), "r"(mailbox));
  } else if constexpr (sizeof(Real) == 4) {
    asm volatile("st.shared::cluster.v2.f32 [%0], {%1, %2};" ::"r"(address), "f"(value.re), "f"(value.im));
  } else {
    asm volatile("st.shared::cluster.v2.f64 [%0], {%1, %2};" ::"r"(address), "d"(value.re), "d"(value.im));
  }
}

// One thread opens the mailbox, before the barrier that lets the cluster send. It also says what to expect in
// each exchange, by which time some of that may have arrived.

template <class Real>
FFTUNE_INLINE void open_mailbox(unsigned index) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; fence.mbarrier_init.release.cluster;" ::"r"(
                   shared_address<Real>(index, 0))
               : "memory");
}

template <class Real>
FFTUNE_INLINE void expect_values(unsigned mailbox, unsigned count) {
  asm volatile("mbarrier.arrive.expect_tx.relaxed.cta.shared::cta.b64 _, [%0], %1;" ::"r"(
                   shared_address<Real>(mailbox, 0)),
               "r"(count * unsigned(sizeof(Complex<Real>)))
               : "memory");
}

/// `exchange` counts those that went before.
template <class Real>
FFTUNE_INLINE void await_values(unsigned mailbox, unsigned exchange) {
  for (unsigned done = 0; done == 0;) {
    asm volatile(
        "{ .reg .pred p; mbarrier.try_wait.parity.relaxed.cluster.shared::cta.b64 p, [%1], %2; selp.u32 %0, "
        "1, 0, p; }"
        : "=r"(done)
        : "r"(shared_address<Real>(mailbox, 0)), "r"(exchange % 2)
        : "memory");
  }
  asm volatile("fence.acquire.sync_restrict::shared::cluster.cluster;" ::: "memory");
}

/// For tables, which no kernel writes.
template <class T>
FFTUNE_INLINE T load_constant(const T* address) {
  return __ldg(address);
}

FFTUNE_INLINE Complex<float> load_constant(const Complex<float>* address) {
  const float2 value = __ldg(reinterpret_cast<const float2*>(address));
  return {value.x, value.y};
}

FFTUNE_INLINE Complex<double> load_constant(const Complex<double>* address) {
  const double2 value = __ldg(reinterpret_cast<const double2*>(address));
  return {value.x, value.y};
}

template <class T>
FFTUNE_INLINE T load_global(const T* address) {
  __builtin_assume(__isGlobal(address));
  return *address;
}

FFTUNE_INLINE void prefetch(const void* address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

/// L2 fetches the 256 bytes around it, which the neighbouring tiles will want. It keeps to L1, which helps
/// lines that are not aligned. `Streaming` makes both caches drop it first.
template <bool Streaming, class Real>
FFTUNE_INLINE Complex<Real> load_wide(const Complex<Real>* address) {
#if __CUDA_ARCH__ >= 800
  Complex<Real> v;
  if constexpr (Streaming && sizeof(Real) == 4) {
    asm volatile("ld.global.cs.L2::256B.v2.f32 {%0, %1}, [%2];" : "=f"(v.re), "=f"(v.im) : "l"(address));
  } else if constexpr (Streaming) {
    asm volatile("ld.global.cs.L2::256B.v2.f64 {%0, %1}, [%2];" : "=d"(v.re), "=d"(v.im) : "l"(address));
  } else if constexpr (sizeof(Real) == 4) {
    asm volatile("ld.global.L2::256B.v2.f32 {%0, %1}, [%2];" : "=f"(v.re), "=f"(v.im) : "l"(address));
  } else {
    asm volatile("ld.global.L2::256B.v2.f64 {%0, %1}, [%2];" : "=d"(v.re), "=d"(v.im) : "l"(address));
  }
  return v;
#else
  return *address;
#endif
}

/// For data that is read once: it bypasses L1, and L2 drops it first.
template <class Real>
FFTUNE_INLINE Complex<Real> load_streaming(const Complex<Real>* address) {
  Complex<Real> value;
  if constexpr (sizeof(Real) == 4) {
    asm volatile("ld.global.L1::no_allocate.v2.f32 {%0, %1}, [%2];"
                 : "=f"(value.re), "=f"(value.im)
                 : "l"(address));
  } else {
    asm volatile("ld.global.L1::no_allocate.v2.f64 {%0, %1}, [%2];"
                 : "=d"(value.re), "=d"(value.im)
                 : "l"(address));
  }
  return value;
}

/// For results that no later pass reads: L2 drops them first.
template <class Real>
FFTUNE_INLINE void store_streaming(Complex<Real>* address, Complex<Real> value) {
  if constexpr (sizeof(Real) == 4) {
    asm volatile("st.global.cs.v2.f32 [%0], {%1, %2};" ::"l"(address), "f"(value.re), "f"(value.im));
  } else {
    asm volatile("st.global.cs.v2.f64 [%0], {%1, %2};" ::"l"(address), "d"(value.re), "d"(value.im));
  }
}

/// One wide store, which the compiler may not split to share code with a neighbouring branch.
template <class Real>
FFTUNE_INLINE void store_whole(Complex<Real>* address, Complex<Real> value) {
  if constexpr (sizeof(Real) == 4) {
    asm volatile("st.global.v2.f32 [%0], {%1, %2};" ::"l"(address), "f"(value.re), "f"(value.im));
  } else {
    asm volatile("st.global.v2.f64 [%0], {%1, %2};" ::"l"(address), "d"(value.re), "d"(value.im));
  }
}

}  // namespace fftune::kernels
