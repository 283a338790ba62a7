// What `reeve rehearse` does: replay the unchanged configuration to see how far it can be trusted, and then the changed
// one.
#pragma once

#include <optional>
#include <vector>

#include <boost/json/object.hpp>

#include "descriptors/model/domain.hpp"
#include "server/rehearsal/edit.hpp"
#include "server/rehearsal/recording.hpp"

namespace reeve::rehearsal {

/// The changes apply in this order.
struct Question {
  std::optional<descriptors::Domain> domain;
  std::vector<Edit> edits;
  std::vector<Edit> variations;  ///< each is tried by itself, after the edits
  std::optional<double> cpus;
  double load = 1;
};

/// Returns what --json prints. Throws std::runtime_error if a change is not valid.
boost::json::object rehearse(const Recording& recording, const Question& question);

/// Lets the server's threads go first, on a machine that is busy. For a process that does nothing but rehearse.
void lower_own_priority();

}  // namespace reeve::rehearsal
