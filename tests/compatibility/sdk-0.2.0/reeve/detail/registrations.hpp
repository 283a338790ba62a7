// What REEVE_MODULE has registered.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <reeve/context.hpp>
#include <reeve/detail/boundary.hpp>

namespace reeve::inline v1::detail {

using Factory = std::function<std::unique_ptr<Object>(const std::shared_ptr<const Config>&)>;

struct Component {
  reeve_component_kind kind;
  std::string class_name;
  std::string path;
  Factory create;
  std::string dispatch_policy{};
  std::optional<std::uint64_t> max_size{};  ///< of a request's body, or of a WebSocket's message
  std::vector<std::string> protocols{};
  std::vector<std::string> origins{};

  /// Whether the first release would ignore it, or a part of it, without a word.
  bool needs_later_server() const { return kind > REEVE_REMOTE_WORK || !dispatch_policy.empty() || max_size; }
};

struct Hook {
  bool at_start;
  std::function<void()> run;
};

struct Registrations {
  std::vector<std::unique_ptr<Component>> components;
  std::vector<Hook> hooks;
};

}  // namespace reeve::inline v1::detail
