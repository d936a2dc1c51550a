#include "device/nvrtc.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "device/bytes.hpp"
#include "device/host_room.hpp"
#include "device/jit.hpp"
#include "device/jit_work.hpp"
#include "device/symbol.hpp"
#include "fftune/error.hpp"

// Weak for the reason that device/cuda.hpp gives.
extern "C" [[gnu::weak]] decltype(nvrtcSetFlowCallback)
    nvrtcSetFlowCallback;                                       // NOLINT(readability-redundant-declaration)
extern "C" [[gnu::weak]] void __sanitizer_print_stack_trace();  // NOLINT(bugprone-reserved-identifier)

namespace fftune::detail {
namespace {

constexpr int kCompilesPerLibrary = 5;
constexpr std::size_t kMostLibraries = 3;
/// A copy holds about 110 MB until the process ends.
constexpr std::size_t kRoomForACopy = 4096 * kMiB;

struct NvrtcSlot {
  std::once_flag has_started;
  std::optional<Nvrtc> nvrtc;  ///< nothing for a copy that could not be made
  int compiles = 0;
};

struct NvrtcSlots {
  std::mutex mutex;
  std::array<NvrtcSlot, kMostLibraries> all;  ///< the first is the library that we are linked to
  std::size_t open = 1;
  rlimit stack{};  ///< from when it was last idle
  std::mutex rehearsing;
  std::atomic<bool> has_exited = false;  ///< NVRTC's static objects are being destroyed

  bool is_idle() const {
    return std::ranges::all_of(all, [](const NvrtcSlot& slot) { return slot.compiles == 0; });
  }
};

/// Never destroyed: a compile may still be ending when the process exits.
NvrtcSlots& nvrtc_slots() {
  static auto& slots = *new NvrtcSlots;
  return slots;
}

Nvrtc linked_nvrtc() {
  // Only a call is bound late. With its address taken, a program that mold linked would need it to start.
  const auto set_callback = [](auto... arguments) { return nvrtcSetFlowCallback(arguments...); };
  return {nvrtcCreateProgram,     nvrtcDestroyProgram, set_callback,      nvrtcCompileProgram,
          nvrtcGetProgramLogSize, nvrtcGetProgramLog,  nvrtcGetCUBINSize, nvrtcGetCUBIN};
}

bool has_room_for_a_copy() {
  // A write beyond `ulimit -f` would end the process.
  rlimit file_size{};
  return getrlimit(RLIMIT_FSIZE, &file_size) == 0 && file_size.rlim_cur >= kRoomForACopy &&
         available_ram().value_or(0) >= kRoomForACopy && !available_address_space();
}

/// The loader gives one file one set of variables, so a second set takes a second file. Null on failure.
void* load_copy_of(const char* path) {
  const int original = open(path, O_RDONLY | O_CLOEXEC);
  const int copy = memfd_create("fftune-nvrtc", MFD_CLOEXEC);
  ssize_t sent = 1;
  while (sent > 0) sent = sendfile(copy, original, nullptr, 1024 * kMiB);
  close(original);
  // To a debugger, /proc/self would mean itself.
  std::error_code ignored;
  const auto name = std::filesystem::canonical("/proc/self", ignored) / "fd" / std::to_string(copy);
  void* const library =
      sent == 0 && name.is_absolute() ? dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL) : nullptr;
  // Else it stays open, since the loader would take the next file of that name for this one.
  if (library == nullptr) close(copy);
  return library;
}

std::optional<Nvrtc> copied_nvrtc() {
  Dl_info file{};
  if (!has_room_for_a_copy() || dladdr(reinterpret_cast<void*>(&nvrtcCompileProgram), &file) == 0) return {};
  // A program may define the calls itself.
  if (!std::filesystem::path(file.dli_fname).filename().string().starts_with("libnvrtc")) return {};
  void* const library = load_copy_of(file.dli_fname);
  if (library == nullptr) return {};
  // The file may have been replaced since it was loaded.
  decltype(&nvrtcVersion) get_version = nullptr;
  std::pair<int, int> version;
  if (!find_function(library, get_version, "nvrtcVersion") ||
      get_version(&version.first, &version.second) != NVRTC_SUCCESS || version != nvrtc_version())
    return {};
  Nvrtc copy{};
  find_function(library, copy.create, "nvrtcCreateProgram");
  find_function(library, copy.destroy, "nvrtcDestroyProgram");
  find_function(library, copy.set_flow_callback, "nvrtcSetFlowCallback");
  find_function(library, copy.compile, "nvrtcCompileProgram");
  find_function(library, copy.get_log_size, "nvrtcGetProgramLogSize");
  find_function(library, copy.get_log, "nvrtcGetProgramLog");
  find_function(library, copy.get_cubin_size, "nvrtcGetCUBINSize");
  find_function(library, copy.get_cubin, "nvrtcGetCUBIN");
  return copy;
}

/// Runs `work` in a process that shares our memory but not our signal handlers, while this thread waits. If
/// there can be no such process, or a sanitizer would lose track of it, `work` runs here.
void run_with_own_handlers(std::function<void()> work) {
  constexpr std::size_t kStackBytes = 8 * kMiB;
  const auto stack = std::make_unique_for_overwrite<char[]>(kStackBytes);
  const auto start = [](void* its_work) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // it might wait for a lock of a thread that is gone
    (*static_cast<std::function<void()>*>(its_work))();
    return 0;
  };
  // It inherits the mask, and so outlasts a signal to the whole group.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  const bool is_sanitized = &__sanitizer_print_stack_trace != nullptr;
  const pid_t child =
      is_sanitized ? -1
                   : clone(start, stack.get() + kStackBytes, CLONE_VM | CLONE_VFORK | CLONE_FILES, &work);
  if (child > 0) waitpid(child, nullptr, __WCLONE);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (child < 0) work();
}

/// While NVRTC 12.8 to 13.0 parses its first program, it makes SIGINT and SIGTERM end the process. It then
/// puts the handlers back without their flags. So that first program is empty, and is compiled apart.
bool passes_rehearsal(const Nvrtc& nvrtc, const std::function<void(const Nvrtc&)>& rehearse) {
  constexpr std::array kSignals{SIGINT, SIGTERM, SIGXFSZ};
  const std::scoped_lock lock(nvrtc_slots().rehearsing);
  std::array<struct sigaction, kSignals.size()> actions{};
  for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], nullptr, &actions[i]);
  bool has_passed = true;
  run_with_own_handlers([&] {
    try {
      rehearse(nvrtc);
    } catch (const std::exception&) {
      has_passed = false;
    }
  });
  for (std::size_t i = 0; i < kSignals.size(); ++i) {
    struct sigaction now{};
    sigaction(kSignals[i], nullptr, &now);
    // Unless the program has set another meanwhile.
    if (now.sa_handler == actions[i].sa_handler) sigaction(kSignals[i], &actions[i], nullptr);
  }
  // Only now, so that it runs before the destructors that NVRTC has just registered.
  std::atexit([] { nvrtc_slots().has_exited = true; });
  return has_passed;
}

std::size_t take_slot() {
  NvrtcSlots& slots = nvrtc_slots();
  if (slots.has_exited) throw DeviceError(std::string(kCompileFailure) + "the process is exiting");
  const std::scoped_lock lock(slots.mutex);
  if (slots.is_idle()) getrlimit(RLIMIT_STACK, &slots.stack);
  const std::span open = std::span(slots.all).first(slots.open);
  auto index =
      static_cast<std::size_t>(std::ranges::min_element(open, {}, &NvrtcSlot::compiles) - open.begin());
  const bool is_crowded = open[index].compiles >= kCompilesPerLibrary;
  if (is_crowded && slots.open < kMostLibraries && !BackgroundWork::uses_spare_cores()) index = slots.open++;
  ++slots.all[index].compiles;
  return index;
}

}  // namespace

NvrtcLease::NvrtcLease(const std::function<void(const Nvrtc&)>& rehearse) : index_(take_slot()) {
  NvrtcSlot& first = nvrtc_slots().all.front();
  NvrtcSlot& own = nvrtc_slots().all[index_];
  // This comes first, for it finds NVRTC's library of built-ins, which a copy cannot. If it fails here, the
  // compile itself will say why.
  std::call_once(first.has_started, [&] { passes_rehearsal(first.nvrtc.emplace(linked_nvrtc()), rehearse); });
  std::call_once(own.has_started, [&] {
    if (const auto copy = copied_nvrtc(); copy && passes_rehearsal(*copy, rehearse)) own.nvrtc = copy;
  });
  nvrtc_ = own.nvrtc ? &*own.nvrtc : &*first.nvrtc;
}

NvrtcLease::~NvrtcLease() {
  NvrtcSlots& slots = nvrtc_slots();
  const std::scoped_lock lock(slots.mutex);
  --slots.all[index_].compiles;
  // NVRTC lifts this limit while it parses, and leaves it so after an error or a race with a copy.
  rlimit now{};
  if (slots.is_idle() && getrlimit(RLIMIT_STACK, &now) == 0 && now.rlim_cur == now.rlim_max)
    setrlimit(RLIMIT_STACK, &slots.stack);
}

}  // namespace fftune::detail
