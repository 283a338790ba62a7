// A recording, arranged for replaying: which tasks arrive by themselves, which are scheduled by a task that waits for
// them, and what a task that never ran would have cost. Immutable. It refers to the recording.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "server/rehearsal/figures.hpp"
#include "server/rehearsal/recording.hpp"

namespace reeve::rehearsal {

class Traffic {
 public:
  using Task = const scheduler::TaskRecord*;

  struct Arrival {
    Task task;
    Task cost_from;  ///< the task itself if it ran, and otherwise another of its origin that did
  };

  explicit Traffic(const Recording& recording);

  const Recording& recording() const { return recording_; }

  /// The period that is rehearsed. It starts at the last change of a setting, if tasks have arrived since.
  TimePoint began() const { return began_; }
  Duration length() const { return ended_ - began_; }
  /// Whether no task has arrived since that change, so that all ran under settings which the recording does not have.
  bool is_of_earlier_settings() const { return is_of_earlier_settings_; }

  /// In the order of their arrival. Those that came before the period only make it begin with the right backlog.
  std::span<const Arrival> backlog() const { return std::span{arrivals_}.first(backlog_); }
  std::span<const Arrival> arrivals() const { return std::span{arrivals_}.subspan(backlog_); }
  /// The tasks that `task` waited for, in the order of their arrival.
  std::span<const Arrival> awaited_by(Task task) const;

  const Summaries& recorded() const { return recorded_; }
  /// Sentences about the recorded work that is not rehearsed, or not exactly.
  const std::vector<std::string>& left_out() const { return left_out_; }

 private:
  void choose_period();
  std::vector<Arrival> arrivals_with_work();
  void sum_up();

  const Recording& recording_;
  TimePoint began_;
  TimePoint ended_;
  bool is_of_earlier_settings_ = false;
  std::vector<Arrival> arrivals_;
  std::size_t backlog_ = 0;
  std::unordered_map<Task, std::vector<Arrival>> awaited_;
  Summaries recorded_;
  std::vector<std::string> left_out_;
};

}  // namespace reeve::rehearsal
