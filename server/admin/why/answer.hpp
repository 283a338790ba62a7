// One answer of `reeve why`: the one limit that binds something now, who holds it, and what would lift it.
#pragma once

#include <string>
#include <vector>

#include "server/containers/messaging/consumers.hpp"
#include "server/deployment/dispatch/executors.hpp"
#include "server/resources/data/data_source.hpp"

namespace reeve::admin {

struct Answer {
  std::string kind;  ///< "work-manager", "pool", "queue", "data-source" or "application"
  std::string name;
  std::string application;
  descriptors::Location location;
  std::string subject;  ///< a sentence that says what this is about
  std::string limit = "none";
  std::string constraint;
  std::string reason;  ///< a sentence
  std::vector<scheduler::Holder> holders;
  std::string remedy;
};

/// For a work manager or a lane. `limits` finds the lane's pool.
Answer answer_for(const deployment::ExecutorInfo& instance, const deployment::SharedLimits& limits);
Answer answer_for(const resources::DataSourceStatus& source);
Answer answer_for(const resources::DestinationStatus& destination, const containers::ConsumerReport* consumer);

}  // namespace reeve::admin
