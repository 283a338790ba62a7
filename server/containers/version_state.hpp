// Where one loaded version of an application is in its life. Thread-safe, and takes no lock.
//
// A version goes through three phases, in order: starting, started, and answering. Three more things can happen to it
// in any phase: it is put in admin mode, it is forced to stop, or its process crashes. Only admin mode can be undone.
#pragma once

#include <atomic>
#include <cstdint>

namespace reeve::containers {

class VersionState {
 public:
  /// Its libraries are being loaded, or its start hooks and constructors are running. A failed start never leaves this
  /// phase.
  bool is_starting() const { return phase_.load() == Phase::starting; }
  void finish_start() { phase_ = Phase::started; }

  /// Some call into it has returned since it started. This tells a version that works from one that crashes at once.
  bool has_answered() const { return phase_.load() == Phase::answering; }
  void note_answer() {
    if (phase_.load() == Phase::started) phase_ = Phase::answering;
  }

  /// It refuses calls from outside, because too many of its threads are stuck.
  bool in_admin_mode() const { return in_admin_mode_; }
  void set_admin_mode(bool in_admin_mode) { in_admin_mode_ = in_admin_mode; }

  /// It is being stopped without waiting for its work.
  bool is_forced() const { return is_forced_; }
  void force() { is_forced_ = true; }

  /// It is isolated, and its process has ended unasked.
  bool has_crashed() const { return has_crashed_; }
  void note_crash() { has_crashed_ = true; }

 private:
  enum class Phase : std::uint8_t { starting, started, answering };

  std::atomic<Phase> phase_{Phase::starting};
  std::atomic<bool> in_admin_mode_{false};
  std::atomic<bool> is_forced_{false};
  std::atomic<bool> has_crashed_{false};
};

}  // namespace reeve::containers
