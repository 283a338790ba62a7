// The module's side of the boundary: resources that it calls, and objects that the server calls.
#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <memory>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include <reeve/abi.h>
#include <reeve/detail/wire.hpp>
#include <reeve/errors.hpp>
#include <reeve/operations.h>

namespace reeve::inline v1::detail {

using Pairs = std::vector<std::pair<std::string, std::string>>;

/// The SDK's state. Each loaded copy of a library has its own.
struct Attachment {
  std::stop_source release;
  Pairs context_parameters;
};

[[gnu::visibility("hidden")]] inline Attachment& attachment() {
  static Attachment one;
  return one;
}

/// Plain data, so that it is still there while the library's statics are destroyed.
[[gnu::visibility("hidden")]] inline const reeve_host* host = nullptr;

[[noreturn]] inline void throw_failure(std::uint32_t status, wire::Text answer) {
  const auto [reason, code] = wire::Reader{answer}.read<std::string, std::string>();
  switch (status) {
    case REEVE_NOT_FOUND: throw NotFound{reason};
    case REEVE_REJECTED: throw Rejected{reason};
    case REEVE_DEADLOCK: throw Deadlock{reason};
    case REEVE_CLIENT_GONE: throw ClientGone{reason};
    case REEVE_DATABASE_ERROR: throw DatabaseError{reason, code};
    case REEVE_UNKNOWN_OPERATION: throw Error{"this server is older than the SDK that the module was built with"};
    default: throw Error{reason};
  }
}

/// The server's answer to one call.
class Answer {
 public:
  template <typename... Fields>
  Answer(std::uint32_t operation, wire::Number handle, const Fields&... fields) {
    if (host == nullptr) throw Error{"the SDK cannot be used while the library loads: use a start hook"};
    const std::string message = wire::pack(handle, fields...);
    const auto status = host->call(host->context, operation, wire::bytes_of(message), wire::sink_into(bytes_));
    if (status != REEVE_OK) throw_failure(status, bytes_);
  }

  wire::Reader reader() const { return wire::Reader{bytes_}; }

  template <typename Field>
  Field first() const {
    return reader().next<Field>();
  }

 private:
  std::string bytes_;
};

template <typename... Fields>
Answer call_server(std::uint32_t operation, const Fields&... fields) {
  return Answer{operation, 0, fields...};
}

/// A shared handle on one of the server's resources. Destroying the last copy releases the resource.
class Resource {
 public:
  explicit Resource(wire::Number handle) : owner_(std::make_shared<const Owner>(handle)) {}

  wire::Number handle() const { return owner_->handle; }

  template <typename... Fields>
  Answer call(std::uint32_t operation, const Fields&... fields) const {
    return Answer{operation, handle(), fields...};
  }

 private:
  struct Owner {
    explicit Owner(wire::Number owned) : handle(owned) {}
    Owner(const Owner&) = delete;
    Owner& operator=(const Owner&) = delete;
    ~Owner() {
      std::string ignored;
      const reeve_bytes message{reinterpret_cast<const char*>(&handle), sizeof handle};
      host->call(host->context, REEVE_FORGET, message, wire::sink_into(ignored));
    }
    wire::Number handle;
  };

  std::shared_ptr<const Owner> owner_;
};

/// Something that the server holds a handle on, and destroys when it is done with it.
class Object {
 public:
  Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;

  /// Returns false for an operation that is not this object's.
  virtual bool receive(std::uint32_t operation, wire::Reader& message, std::string& answer) = 0;
};

inline wire::Number hand_over(std::unique_ptr<Object> object) {
  return reinterpret_cast<std::uintptr_t>(object.release());
}

inline std::string describe(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& thrown) {
    return *thrown.what() != '\0' ? thrown.what() : "an exception without a message";
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

/// Rounds up. A negative span becomes zero, and one of more than 100 years becomes no timeout.
template <typename Rep, typename Period>
std::chrono::nanoseconds to_timeout(std::chrono::duration<Rep, Period> span) {
  if (span <= span.zero()) return {};
  if (std::chrono::duration<double>{span} > std::chrono::years{100}) return wire::no_timeout;
  return std::chrono::ceil<std::chrono::nanoseconds>(span);
}

}  // namespace reeve::inline v1::detail
