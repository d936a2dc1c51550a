#pragma once

// The GPU, as far as the kernels see it, on one CPU thread. Each CUDA thread is a fibre that runs until it
// waits at a barrier, so a missing barrier shows as a wrong result.

#include <math.h>  // NOLINT(modernize-deprecated-headers): expressions call its functions without std::
#include <ucontext.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "fft/kernels/device/complex.cuh"
#include "fft/kernels/device/spec.hpp"

namespace fftune::emulator {

constexpr unsigned kMostBlocks = 16;
constexpr unsigned kMostThreads = kMostBlocks * 1024;
constexpr std::size_t kStackBytes = 1 << 18;

struct Fibre {
  ucontext_t context;
  unsigned block_barriers;
  unsigned cluster_barriers;
  bool finished;
};

/// It lies in shared memory, as the real one does, so it suffers from the same stray writes.
struct Mailbox {
  int missing : 31;
  unsigned is_told : 1;
  unsigned exchanges;

  void add(int count) {
    missing += count;
    if (!is_told || missing != 0) return;
    is_told = 0;
    ++exchanges;
  }
};

struct Shape {
  unsigned threads;
  unsigned cluster;
  unsigned grid;
  std::size_t shared_bytes;
  bool draws_tickets;
};

/// The blocks that are running: a cluster, or a few that draw tickets.
struct Cluster {
  void (*kernel)(const void*);
  const void* arguments;
  /// The first block then runs slowly, so that the others get ahead of it wherever they do not wait.
  bool draws_tickets;
  unsigned threads;
  unsigned blocks;
  unsigned grid;
  unsigned first_block;
  std::size_t shared_bytes;
  char* shared;
  unsigned block_arrivals[kMostBlocks];
  unsigned cluster_arrivals;
  unsigned current;
  ucontext_t scheduler;
  Fibre fibres[kMostThreads];
};

inline Cluster cluster;

inline void require(bool holds, const char* fault) {
  if (holds) return;
  std::fprintf(stderr, "emulated kernel: %s\n", fault);
  std::abort();
}

inline Fibre& fibre() { return cluster.fibres[cluster.current]; }
inline unsigned rank() { return cluster.current / cluster.threads; }

inline void wait_for(const unsigned& arrivals, unsigned count) {
  int turns = 0;
  while (arrivals < count) {
    require(turns++ < (cluster.draws_tickets ? 100000 : 100), "a barrier is never reached by some thread");
    swapcontext(&fibre().context, &cluster.scheduler);
  }
}

template <class T>
T& shared_of(unsigned block, unsigned index) {
  require(block < cluster.blocks && (index + 1ULL) * sizeof(T) <= cluster.shared_bytes,
          "shared memory is accessed out of bounds");
  return reinterpret_cast<T*>(cluster.shared + block * cluster.shared_bytes)[index];
}

inline void run_fibre() {
  cluster.kernel(cluster.arguments);
  fibre().finished = true;
}

inline void run_cluster(char* stacks) {
  const unsigned count = cluster.threads * cluster.blocks;
  std::memset(cluster.shared, 0xff, cluster.blocks * cluster.shared_bytes);  // NaNs
  std::memset(cluster.block_arrivals, 0, sizeof cluster.block_arrivals);
  cluster.cluster_arrivals = 0;
  for (unsigned i = 0; i < count; ++i) {
    Fibre& made = cluster.fibres[i] = {};
    getcontext(&made.context);
    made.context.uc_stack = {stacks + i * kStackBytes, 0, kStackBytes};
    made.context.uc_link = &cluster.scheduler;
    makecontext(&made.context, run_fibre, 0);
  }
  unsigned turn = 0;
  for (bool running = true; running; ++turn) {
    running = false;
    for (cluster.current = 0; cluster.current < count; ++cluster.current) {
      if (fibre().finished) continue;
      running = true;
      if (cluster.draws_tickets && rank() == 0 && turn % 16 != 0) continue;
      swapcontext(&cluster.scheduler, &fibre().context);
    }
  }
}

inline void launch(void (*kernel)(const void*), const void* arguments, const Shape& shape) {
  // Those that start once the first have ended find no ticket, as on a GPU with little room.
  const unsigned grid = shape.draws_tickets && shape.grid > 6 ? 6 : shape.grid;
  cluster.kernel = kernel;
  cluster.arguments = arguments;
  cluster.draws_tickets = shape.draws_tickets;
  cluster.threads = shape.threads;
  cluster.blocks = shape.draws_tickets ? (grid + 1) / 2 : shape.cluster;
  cluster.grid = grid;
  cluster.shared_bytes = shape.shared_bytes;
  cluster.shared = static_cast<char*>(std::malloc(cluster.blocks * shape.shared_bytes + 1));
  auto* stacks = static_cast<char*>(std::malloc(kStackBytes * cluster.threads * cluster.blocks));
  for (cluster.first_block = 0; cluster.first_block < grid; cluster.first_block += cluster.blocks) {
    run_cluster(stacks);
  }
  std::free(stacks);
  std::free(cluster.shared);
}

template <class T>
T* aligned(T* address) {
  require(reinterpret_cast<std::uintptr_t>(address) % sizeof(T) == 0, "an access is misaligned");
  return address;
}

}  // namespace fftune::emulator

namespace fftune::kernels {

inline unsigned thread_index() { return emulator::cluster.current % emulator::cluster.threads; }
inline unsigned fresh_thread_index() { return thread_index(); }
inline long long opaque(long long value) { return value; }
inline void assume(bool fact) { emulator::require(fact, "an assumption is false"); }
inline unsigned block_index() { return emulator::cluster.first_block + emulator::rank(); }
inline unsigned block_count() { return emulator::cluster.grid; }

inline void block_barrier() {
  emulator::wait_for(++emulator::cluster.block_arrivals[emulator::rank()],
                     ++emulator::fibre().block_barriers * emulator::cluster.threads);
}

inline void cluster_arrive() { ++emulator::cluster.cluster_arrivals; }
inline void cluster_arrive_after_reads() { cluster_arrive(); }

inline void cluster_wait() {
  emulator::wait_for(
      emulator::cluster.cluster_arrivals,
      ++emulator::fibre().cluster_barriers * emulator::cluster.threads * emulator::cluster.blocks);
}

inline void follow_earlier_kernel() {}
inline void prefetch(const void* address) { static_cast<void>(*static_cast<const volatile char*>(address)); }
inline unsigned draw_number(unsigned* counter) { return (*counter)++; }
inline void count_up(unsigned* counter) { ++*counter; }
inline void await_count(const unsigned* counter, unsigned least) { emulator::wait_for(*counter, least); }

template <class T>
T& shared_object(int offset) {
  emulator::require(offset >= 0 && offset % alignof(T) == 0, "shared memory is misaligned");
  emulator::shared_of<char>(emulator::rank(), offset + sizeof(T) - 1);
  return reinterpret_cast<T&>(emulator::shared_of<char>(emulator::rank(), offset));
}

template <class Real>
Complex<Real> load_shared(unsigned index, unsigned offset = 0) {
  return emulator::shared_of<Complex<Real>>(emulator::rank(), index + offset);
}

template <class Real>
emulator::Mailbox& mailbox_of(unsigned rank, unsigned index) {
  return emulator::shared_of<emulator::Mailbox>(rank, index * sizeof(Real) / 4);
}

template <int Mailbox, class Real>
void store_in_block(Complex<Real> value, unsigned rank, unsigned index, unsigned offset = 0) {
  emulator::shared_of<Complex<Real>>(rank, index + offset) = value;
  if (Mailbox != 0) mailbox_of<Real>(rank, Mailbox).add(-1);
}

template <class Real>
void open_mailbox(unsigned index) {
  mailbox_of<Real>(emulator::rank(), index) = {};
}

template <class Real>
void expect_values(unsigned index, unsigned count) {
  emulator::Mailbox& mailbox = mailbox_of<Real>(emulator::rank(), index);
  emulator::require(!mailbox.is_told, "an exchange starts before the last has ended");
  mailbox.is_told = 1;
  mailbox.add(static_cast<int>(count));
}

template <class Real>
void await_values(unsigned index, unsigned exchange) {
  const emulator::Mailbox& mailbox = mailbox_of<Real>(emulator::rank(), index);
  emulator::wait_for(mailbox.exchanges, exchange + 1);
  // The GPU keeps only the parity of that count.
  emulator::require(mailbox.exchanges == exchange + 1 && mailbox.missing == 0,
                    "a thread misses an exchange, or a block is sent too much");
}

template <class Real>
void store_shared(Complex<Real> value, unsigned index, unsigned offset = 0) {
  store_in_block<0>(value, emulator::rank(), index, offset);
}

template <class Real>
Real load_shared_real(unsigned index, unsigned offset) {
  return emulator::shared_of<Real>(emulator::rank(), index + offset);
}

template <class Real>
void store_shared_real(Real value, unsigned index, unsigned offset) {
  emulator::shared_of<Real>(emulator::rank(), index + offset) = value;
}

template <class T>
void add_atomically(T* address, T value) {
  *address = *emulator::aligned(address) + value;
}

template <class T>
T load_global(const T* address) {
  return *emulator::aligned(address);
}

template <class T>
T load_constant(const T* address) {
  return *emulator::aligned(address);
}

template <class Real>
Complex<Real> load_streaming(const Complex<Real>* address) {
  return *emulator::aligned(address);
}

template <bool Streaming, class Real>
Complex<Real> load_wide(const Complex<Real>* address) {
  return *emulator::aligned(address);
}

template <class Real>
void store_streaming(Complex<Real>* address, Complex<Real> value) {
  *emulator::aligned(address) = value;
}

template <class Real>
void store_whole(Complex<Real>* address, Complex<Real> value) {
  *emulator::aligned(address) = value;
}

}  // namespace fftune::kernels
