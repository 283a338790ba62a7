#include "server/tracing/span_queue.hpp"

#include <utility>

namespace reeve::tracing {

void SpanQueue::push(SpanData span) {
  OwnSpans& own = applications_.try_emplace(span.application, places_, accounts::Owner{span.application}).first->second;
  while (!own.may_take()) {
    ++dropped_;
    auto* larger = static_cast<OwnSpans*>(own.larger_borrower(1, [](const accounts::Account&) { return true; }));
    if (larger == nullptr) return own.count_refusal();
    larger->spans.pop_back();
    larger->give_back();
    larger->count_refusal();
  }
  own.spans.push_back(std::move(span));
  own.take();
}

std::vector<SpanData> SpanQueue::take(std::size_t most) {
  std::erase_if(applications_, [](const auto& each) { return each.second.spans.empty(); });
  std::vector<SpanData> batch;
  while (batch.size() < most && size() > 0) {
    for (auto& [name, own] : applications_) {
      if (own.spans.empty() || batch.size() == most) continue;
      batch.push_back(std::move(own.spans.front()));
      own.spans.pop_front();
      own.give_back();
    }
  }
  return batch;
}

}  // namespace reeve::tracing
