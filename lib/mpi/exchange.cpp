#include "mpi/exchange.hpp"

#include <array>
#include <chrono>
#include <numeric>
#include <thread>

#include "fftune/error.hpp"

namespace fftune::mpi::detail {
namespace {

/// Each word as its length, a colon and its bytes.
std::string packed(const Message& message) {
  std::string text;
  for (const std::string& word : message) text += std::to_string(word.size()) + ":" + word;
  return text;
}

Message unpacked(const std::string& text) {
  Message message;
  for (std::size_t at = 0; at < text.size(); at += message.back().size()) {
    const std::size_t colon = text.find(':', at);
    message.push_back(text.substr(colon + 1, std::stoull(text.substr(at, colon - at))));
    at = colon + 1;
  }
  return message;
}

Message failure_message(const FirstFailure& failure) {
  try {
    failure.rethrow();
    return {};
  } catch (const OutOfMemory& error) {
    return {"memory", error.what(), std::to_string(error.needed()), std::to_string(error.available())};
  } catch (const InputError& error) {
    return {"input", error.what()};
  } catch (const DeviceError& error) {
    return {"device", error.what()};
  } catch (const CacheMiss& error) {
    return {"miss", error.what()};
  } catch (const std::exception& error) {
    return {"other", error.what()};
  } catch (...) {
    return {"other", "an unknown exception"};
  }
}

[[noreturn]] void throw_failure_of(std::size_t rank, const Message& failure) {
  const std::string subject = "rank " + std::to_string(rank);
  const std::string text = subject + ": " + failure[1];
  if (failure[0] == "memory") throw OutOfMemory(subject, std::stoull(failure[2]), std::stoull(failure[3]));
  if (failure[0] == "input") throw InputError(text);
  if (failure[0] == "device") throw DeviceError(text);
  if (failure[0] == "miss") throw CacheMiss(text);
  throw Error(text);
}

void sleep_until_done(MPI_Request& request) {
  constexpr int kEagerPolls = 1000;
  for (int done = 0, polls = 0; done == 0; polls = std::min(polls + 1, kEagerPolls)) {
    if (polls == kEagerPolls) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    check_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE), "MPI_Test");
  }
}

std::vector<std::string> gather_texts(MPI_Comm ranks, const std::string& own) {
  const int own_size = static_cast<int>(own.size());
  std::vector<int> sizes(static_cast<std::size_t>(size_of(ranks)));
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Iallgather(&own_size, 1, MPI_INT, sizes.data(), 1, MPI_INT, ranks, &request),
            "MPI_Iallgather");
  sleep_until_done(request);

  std::vector<int> starts(sizes.size());
  std::exclusive_scan(sizes.begin(), sizes.end(), starts.begin(), 0);
  std::string all(static_cast<std::size_t>(starts.back() + sizes.back()), '\0');
  check_mpi(MPI_Allgatherv(own.data(), own_size, MPI_CHAR, all.data(), sizes.data(), starts.data(), MPI_CHAR,
                           ranks),
            "MPI_Allgatherv");
  std::vector<std::string> texts;
  for (std::size_t rank = 0; rank < sizes.size(); ++rank) {
    texts.push_back(
        all.substr(static_cast<std::size_t>(starts[rank]), static_cast<std::size_t>(sizes[rank])));
  }
  return texts;
}

}  // namespace

void check_mpi(int status, const char* what) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw Error(std::string(what) + ": " + text.data());
}

int size_of(MPI_Comm ranks) {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  if (started == 0 || ended != 0)
    throw InputError("fftune::mpi works only between MPI_Init and MPI_Finalize");
  if (ranks == MPI_COMM_NULL) throw InputError("fftune::mpi was given MPI_COMM_NULL");
  int size = 0;
  check_mpi(MPI_Comm_size(ranks, &size), "MPI_Comm_size");
  return size;
}

int rank_in(MPI_Comm ranks) {
  int rank = 0;
  if (size_of(ranks) > 1) check_mpi(MPI_Comm_rank(ranks, &rank), "MPI_Comm_rank");
  return rank;
}

std::vector<Message> exchange(MPI_Comm ranks, const std::function<Message()>& compose) {
  constexpr char kDone = '+';
  constexpr char kFailed = '-';
  std::string own;
  FirstFailure failure;
  failure.attempt([&] { own = kDone + packed(compose()); });
  if (failure) own = kFailed + packed(failure_message(failure));
  const std::vector<std::string> texts = gather_texts(ranks, own);
  failure.rethrow();
  std::vector<Message> messages;
  for (const std::string& text : texts) {
    if (text[0] == kFailed) throw_failure_of(messages.size(), unpacked(text.substr(1)));
    messages.push_back(unpacked(text.substr(1)));
  }
  return messages;
}

void on_all(MPI_Comm ranks, const std::function<void()>& work) {
  exchange(ranks, [&] {
    work();
    return Message{};
  });
}

void FirstFailure::share(MPI_Comm ranks) const {
  int any = failure_ ? 1 : 0;
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_INT, MPI_MAX, ranks), "MPI_Allreduce");
  if (any != 0) on_all(ranks, [this] { rethrow(); });
}

}  // namespace fftune::mpi::detail
