#include "server/scheduler/model.hpp"

#include <algorithm>

namespace reeve::scheduler {

Duration RequestClass::goal() const {
  const auto* response_time = std::get_if<ResponseTime>(&settings);
  return response_time != nullptr ? std::max(response_time->goal, Duration::zero()) : Duration::zero();
}

int RequestClass::share() const {
  const auto* fair_share = std::get_if<FairShare>(&settings);
  return fair_share != nullptr ? std::max(fair_share->share, 1) : default_share;
}

double RequestClass::tolerable_wait() const {
  // A class that cannot meet its goal even without waiting is urgent, but not infinitely so.
  return std::max(to_seconds(goal() - mean_thread_use), to_seconds(goal()) / 10);
}

void RequestClass::count_completion(Duration wait, Duration use) {
  constexpr int remembered = 16;
  thread_time += use;
  if (++completed == 1) {
    mean_thread_use = use;
    mean_response = wait + use;
  }
  mean_thread_use += (use - mean_thread_use) / remembered;
  mean_response += (wait + use - mean_response) / remembered;
}

}  // namespace reeve::scheduler
