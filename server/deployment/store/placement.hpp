// Which process a version runs in, and why. That is decided once, when the version is deployed, and stored with it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "descriptors/diagnostics.hpp"
#include "descriptors/model/application.hpp"

namespace reeve::deployment {

struct Placement {
  bool isolate = false;     ///< the operator said --isolate
  bool no_isolate = false;  ///< the operator said --no-isolate, and that overrides `need`

  /// Why its libraries should have a process of their own; empty if they need none. A version from a manifest of format
  /// 1 was never examined, and has no value.
  std::optional<std::string> need{};

  /// The files outside the application that were copied into it, because its modules need them.
  std::vector<std::string> copied_libraries{};

  bool operator==(const Placement&) const = default;

  /// For the next version. Without a flag, what the operator said before still holds.
  Placement next(std::optional<bool> isolate_flag) const;

  /// Isolates `application` if need be, sets its `process_reason`, and tells the operator what was overridden or
  /// copied.
  void apply_to(descriptors::Application& application, descriptors::Diagnostics& diagnostics) const;

  /// Sets `need` and `copied_libraries` from the application's files in `folder`, which it does not change.
  void examine(const descriptors::Application& application, const std::filesystem::path& folder);

  /// The same for a copy of `source` that is about to be stored. It first copies in the libraries from outside.
  void complete(const descriptors::Application& application, const std::filesystem::path& folder,
                const std::filesystem::path& source);
};

/// After Placement::apply_to(): "runs in a process of its own, because WEB-INF/lib/shop.so needs libcurl.so.4", or the
/// like.
std::string describe_process(const descriptors::Application& application);

}  // namespace reeve::deployment
