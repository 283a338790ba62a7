#include "server/logging/log_queue.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace reeve {
namespace {

/// A short line takes more memory than its text. With this least charge, 16 MiB hold at most 65,536 lines.
constexpr std::size_t least_bytes_of_a_line = 256;

std::size_t bytes_of(const LogLine& line) { return std::max(line.text.size(), least_bytes_of_a_line); }

}  // namespace

bool LogQueue::try_push(const accounts::OwnerRef& owner, LogLine& line) {
  OwnLines& own = owners_.of(owner);
  const std::size_t bytes = bytes_of(line);
  // An empty queue takes a line of any size. Otherwise a blocking handler could wait for room that never comes.
  if (!empty() && (own.lines.size() >= line.queueing.length || !make_room(own, bytes))) return false;
  line.serial = ++last_serial_;
  own.lines.push_back(std::move(line));
  own.take(bytes);
  return true;
}

bool LogQueue::make_room(const OwnLines& needy, std::size_t bytes) {
  const auto can_give = [](const OwnLines& other) {
    return other.lines.back().queueing.overflow == LogOverflow::discard;
  };
  while (!needy.may_take(bytes)) {
    OwnLines* larger = owners_.larger_borrower(needy, bytes, can_give);
    if (larger == nullptr) return false;
    larger->give_back(bytes_of(larger->lines.back()));
    larger->lines.pop_back();
    count_dropped(*larger);
  }
  return true;
}

void LogQueue::count_dropped(const accounts::OwnerRef& owner) { count_dropped(owners_.of(owner)); }

void LogQueue::count_dropped(OwnLines& owner) {
  owner.count_refusal();
  ++dropped_[owner.owner().application];
}

LogQueue::Contents LogQueue::take_all() {
  Contents contents{.dropped = std::exchange(dropped_, {})};
  owners_.for_each([&contents](OwnLines& owner) {
    if (owner.lines.empty()) return;
    contents.lines_of_each_owner.push_back(std::exchange(owner.lines, {}));
    owner.give_back(owner.used());
  });
  owners_.close_unused();
  return contents;
}

std::vector<LogLine> LogQueue::Contents::merge() {
  if (lines_of_each_owner.size() == 1) return std::move(lines_of_each_owner.front());
  std::vector<LogLine> all;
  for (std::vector<LogLine>& lines : lines_of_each_owner) std::ranges::move(lines, std::back_inserter(all));
  std::ranges::sort(all, {}, &LogLine::serial);
  return all;
}

}  // namespace reeve
