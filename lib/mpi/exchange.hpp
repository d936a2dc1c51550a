#pragma once

#include <mpi.h>

#include <cstring>
#include <exception>
#include <functional>
#include <string>
#include <vector>

namespace fftune::detail {}

namespace fftune::mpi::detail {

namespace core = fftune::detail;

using Message = std::vector<std::string>;

/// A plain value's bytes as a word of a message, and back.
template <class Value>
std::string word_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <class Value>
Value value_in(const std::string& word) {
  Value value{};
  std::memcpy(static_cast<void*>(&value), word.data(), sizeof value);
  return value;
}

/// Throws Error, naming `what`.
void check_mpi(int status, const char* what);

/// Throws InputError unless MPI is running and the communicator is usable.
int rank_in(MPI_Comm ranks);
int size_of(MPI_Comm ranks);

/// Collective: gives each rank's message. If `compose` throws on any rank, this throws on all, with the same
/// type where it is one of fftune's. A rank sleeps while it waits, so that it does not disturb one that
/// times.
std::vector<Message> exchange(MPI_Comm ranks, const std::function<Message()>& compose);
/// The same for work that has nothing to say.
void on_all(MPI_Comm ranks, const std::function<void()>& work);

/// Keeps a rank's first exception while the rank goes on communicating, so that no other waits in vain.
class FirstFailure {
 public:
  /// Does nothing after a failure.
  template <class Work>
  void attempt(const Work& work) {
    if (!failure_) always(work);
  }

  template <class Work>
  void always(const Work& work) {
    try {
      work();
    } catch (...) {
      if (!failure_) failure_ = std::current_exception();
    }
  }

  explicit operator bool() const noexcept { return failure_ != nullptr; }
  /// Does nothing if there is none.
  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }
  /// Collective: throws on all ranks if any has failed. Otherwise it costs one small message, and no sleep.
  void share(MPI_Comm ranks) const;

 private:
  std::exception_ptr failure_;
};

}  // namespace fftune::mpi::detail
