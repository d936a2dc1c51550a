#include "child.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <string>

#include "fftune/error.hpp"

namespace fftune::cli {

int run_in_child(const std::function<int()>& work) {
  sigset_t watched;
  sigset_t before;
  sigfillset(&watched);
  // The shell must see this process stop and go on with its child.
  for (const int signal : {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT}) sigdelset(&watched, signal);
  pthread_sigmask(SIG_BLOCK, &watched, &before);
  // While SIGCHLD is ignored, a child leaves no status.
  const auto on_child = std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  if (child < 0) throw Error(std::string("cannot start a process: ") + std::strerror(errno));
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::signal(SIGCHLD, on_child);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    _exit(work());
  }
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t sent{};
    const int signal = sigwaitinfo(&watched, &sent);
    // The terminal sends its keys and its size to the child too, but a hang-up only to the session's leader.
    const bool has_it =
        sent.si_code == SI_KERNEL && (signal == SIGINT || signal == SIGQUIT || signal == SIGWINCH);
    if (signal > 0 && signal != SIGCHLD && !has_it) kill(child, signal);
  }
  return status;
}

int end_like(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return WEXITSTATUS(wait_status);
  const int signal = WTERMSIG(wait_status);
  const rlimit no_core{0, 0};  // ours would overwrite the program's
  setrlimit(RLIMIT_CORE, &no_core);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  std::signal(signal, SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(signal);
  return 128 + signal;
}

}  // namespace fftune::cli
