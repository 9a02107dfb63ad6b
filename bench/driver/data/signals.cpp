#include "bench/driver/data/signals.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <tuple>
#include <utility>

namespace gemm8::driver {
namespace {

constexpr std::array kSignals = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};

std::array<struct sigaction, kSignals.size()> previous;
std::atomic<bool (*)(void*)> absorber = nullptr;
std::string crash_note;

void restore_handlers() {
  for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &previous[i], nullptr);
}

void on_signal(int signal, siginfo_t* info, void* /*context*/) {
  if (signal == SIGSEGV && absorber.load()(info->si_addr)) return;
  restore_handlers();
  std::ignore = write(STDERR_FILENO, crash_note.data(), crash_note.size());
  // A fault comes again when its instruction does; a signal that was sent does not.
  if (info->si_code <= 0) raise(signal);
}

}  // namespace

FaultHandler::FaultHandler(bool (*absorb)(void*)) {
  absorber = absorb;
  struct sigaction action = {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO;
  for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &action, &previous[i]);
}

FaultHandler::~FaultHandler() { restore_handlers(); }

void set_crash_note(std::string note) { crash_note = std::move(note); }

}  // namespace gemm8::driver
