#include "server/deployment/lifecycle/holders.hpp"

#include <algorithm>
#include <functional>

#include <fmt/format.h>

namespace reeve::deployment {

std::vector<std::string> describe_holders(std::vector<Holder> holders) {
  constexpr std::size_t most_lines = 5;
  const bool sums_up = holders.size() > most_lines;
  std::ranges::stable_sort(holders, std::greater{}, &Holder::age);

  std::vector<std::string> lines;
  while (!holders.empty() && lines.size() < most_lines) {
    const Holder oldest = std::move(holders.front());
    holders.erase(holders.begin());
    const std::size_t others = std::erase_if(holders, [&](const Holder& other) {
      return sums_up && other.request == oldest.request && other.work_manager == oldest.work_manager;
    });
    lines.push_back(fmt::format("{} under '{}'{} on thread '{}' for {:.0f} s", oldest.request, oldest.work_manager,
                                others > 0 ? fmt::format(", {} times, the oldest", others + 1) : "", oldest.thread,
                                to_seconds(oldest.age)));
  }
  if (!holders.empty()) lines.push_back(fmt::format("and {} more", holders.size()));
  return lines;
}

}  // namespace reeve::deployment
