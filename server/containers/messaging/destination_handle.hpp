#pragma once

#include <string>
#include <utility>

#include "server/containers/messaging/consumers.hpp"

namespace reeve::containers {

/// What lookup<Queue>() and lookup<Topic>() give.
class DestinationHandle final : public HandleTarget {
 public:
  DestinationHandle(Consumers& consumers, std::string name) : consumers_(consumers), name_(std::move(name)) {}

  bool receive(Call& call) override;

 private:
  void send(Call& call) const;
  void listen(Call& call) const;

  Consumers& consumers_;
  const std::string name_;
};

}  // namespace reeve::containers
