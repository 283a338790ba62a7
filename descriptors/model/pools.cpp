#include "descriptors/model/pools.hpp"

namespace reeve::descriptors {

std::string_view to_string(PoolKind kind) {
  switch (kind) {
    case PoolKind::bounded: return "bounded";
    case PoolKind::unbounded: return "unbounded";
    case PoolKind::queueless: return "queueless";
    case PoolKind::scheduled: break;
  }
  return "scheduled";
}

}  // namespace reeve::descriptors
