// The classes that a module's libraries register, as plain values, and the check that the descriptors name only those.
// A deployment gets them from the running libraries, and `check` from a trial process.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <reeve/operations.h>

#include "descriptors/diagnostics.hpp"
#include "descriptors/model/application.hpp"

namespace reeve::containers {

struct RegisteredClass {
  std::string library;     ///< its path within the application
  std::uint32_t kind = 0;  ///< a reeve_component_kind
  std::string class_name;
  std::string path;
  std::string dispatch_policy;
  std::optional<std::uint64_t> max_size;  ///< of a request's body, or of a WebSocket's message
  bool can_read_body = false;             ///< it can fetch a body that is not in the request's message
  std::vector<std::string> protocols;     ///< a WebSocket's sub-protocols
  std::vector<std::string> origins;       ///< the other sites that may open a WebSocket

  bool is_route() const { return kind == REEVE_ROUTE || kind == REEVE_WEBSOCKET; }
};

/// The kinds of class that answer requests. Descriptors call each of them a servlet.
inline const std::vector<std::uint32_t> servlet_kinds{REEVE_SERVLET, REEVE_ROUTE, REEVE_WEBSOCKET};

/// Reads a library's answer to REEVE_REGISTER. Throws if that is cut short, or has a kind that is unknown here.
std::vector<RegisteredClass> read_registered_classes(const std::string& library, std::string_view answer);

/// The first class of that name and of one of those kinds, or null.
const RegisteredClass* find_class(const std::vector<RegisteredClass>& classes, std::string_view class_name,
                                  const std::vector<std::uint32_t>& kinds);

/// The error for a class that one module registers twice.
std::string describe_second_registration(const RegisteredClass& second, const RegisteredClass& first);

/// The kinds of class that can serve as this bean.
std::vector<std::uint32_t> kinds_of_class_for(const descriptors::Bean& bean);

/// Gives an error for each servlet, filter and bean of `module` whose class is not among `classes`.
void report_unregistered_classes(const descriptors::Module& module, const std::vector<RegisteredClass>& classes,
                                 descriptors::Diagnostics& diagnostics);

}  // namespace reeve::containers
