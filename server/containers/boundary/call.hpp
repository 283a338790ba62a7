// A call across the module boundary, as the server's side sees it.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include <reeve/detail/wire.hpp>
#include <reeve/operations.h>

#include "server/support/clock.hpp"

namespace reeve::containers {

class Library;

/// Thrown when a module fails a call, and to fail a module's call.
class Failure : public std::runtime_error {
 public:
  Failure(std::uint32_t status, const std::string& reason) : std::runtime_error{reason}, status_(status) {}

  std::uint32_t status() const { return status_; }

 private:
  std::uint32_t status_;
};

/// A call that a module makes to the server.
struct Call {
  Library& library;
  std::uint32_t operation;
  wire::Reader message;  ///< the fields that follow the handle
  std::string& answer;

  template <typename... Fields>
  void reply(const Fields&... fields) const {
    wire::append(answer, fields...);
  }

  /// Reads the next field as a timeout, and returns when it ends.
  TimePoint next_deadline() {
    const auto timeout = message.next<std::chrono::nanoseconds>();
    return timeout.count() < 0 ? never : after(Clock::now(), timeout);
  }
};

/// Something that a module holds a handle on. Its calls come from any thread.
class HandleTarget {
 public:
  virtual ~HandleTarget() = default;

  /// Returns false for an operation that is not this resource's.
  virtual bool receive(Call& call) = 0;
};

}  // namespace reeve::containers
