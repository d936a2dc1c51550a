#include "mpi/job.hpp"

#include <algorithm>
#include <map>

#include "device/identity.hpp"
#include "mpi/exchange.hpp"

namespace fftune::mpi::detail {

MpiJob::MpiJob() {
  int provided = 0;
  check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided), "MPI_Init_thread");
  MPI_Comm machine = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine),
            "MPI_Comm_split_type");
  local_rank_ = rank_in(machine);
  MPI_Comm_free(&machine);
}

MpiJob::~MpiJob() { MPI_Finalize(); }

void MpiJob::on_all(const std::function<void()>& work) { detail::on_all(MPI_COMM_WORLD, work); }

std::vector<std::string> MpiJob::from_first(const std::function<std::vector<std::string>()>& work) {
  return exchange(MPI_COMM_WORLD, [&] { return rank_in(MPI_COMM_WORLD) == 0 ? work() : Message{}; }).front();
}

int MpiJob::share_out(std::size_t count, int device,
                      const std::function<int(const std::vector<std::size_t>&)>& work) {
  const std::vector<Message> devices = exchange(MPI_COMM_WORLD, [&] {
    const fftune::detail::DeviceIdentity& identity = fftune::detail::identity_of(device);
    return Message{identity.text(true), identity.instance};
  });
  const auto own = devices.begin() + rank_in(MPI_COMM_WORLD);
  const auto is_alike = [&](const Message& other) { return other[0] == (*own)[0]; };
  const auto is_same = [&](const Message& other) { return other[1] == (*own)[1]; };
  std::vector<std::size_t> share;
  const auto peers = static_cast<std::size_t>(std::ranges::count_if(devices, is_alike));
  for (auto index = static_cast<std::size_t>(std::count_if(devices.begin(), own, is_alike)); index < count;
       index += peers) {
    share.push_back(index);
  }

  std::map<std::string, std::ptrdiff_t> sharers;
  std::ptrdiff_t shifts = 0;
  for (const Message& other : devices) shifts = std::max(shifts, ++sharers[other[1]]);
  int status = 0;
  for (std::ptrdiff_t shift = 0; shift < shifts; ++shift) {
    const bool is_own_shift = shift == std::count_if(devices.begin(), own, is_same);
    const auto run = [&] { return Message{std::to_string(is_own_shift ? work(share) : 0)}; };
    for (const Message& words : exchange(MPI_COMM_WORLD, run)) status = std::max(status, std::stoi(words[0]));
  }
  return status;
}

}  // namespace fftune::mpi::detail
