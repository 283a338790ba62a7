#include "server/scheduler/refusal.hpp"

namespace reeve::scheduler {
namespace {

struct RefusalWords {
  std::string_view name;
  std::string_view phrase;
};

RefusalWords words_for(Refusal refusal) {
  switch (refusal) {
    case Refusal::capacity: return {"capacity", "the work manager's capacity is in use"};
    case Refusal::capacity_each: return {"capacity-each", "this caller has as much work in progress as one may have"};
    case Refusal::queue_size: return {"queue-size", "the queue behind the maximum-threads constraint is full"};
    case Refusal::shared_capacity: return {"shared-capacity", "the server's shared capacity is in use"};
    case Refusal::pool_full: return {"pool-full", "the thread pool is full"};
    case Refusal::expired: return {"expired", "the work waited longer than its work manager allows"};
    case Refusal::abandoned: return {"abandoned", "the client has gone"};
    case Refusal::stuck_threads: return {"stuck-threads", "no new work is taken because of stuck threads"};
    case Refusal::no_thread: return {"no-thread", "the server could not start a thread"};
    case Refusal::stopped: break;
  }
  return {"stopped", "the application is stopped"};
}

}  // namespace

std::string_view name_of(Refusal refusal) { return words_for(refusal).name; }

std::string_view describe(Refusal refusal) { return words_for(refusal).phrase; }

}  // namespace reeve::scheduler
