// Lists each work manager once, with the components that run on it and the work managers that share its request class
// and constraints. Both reports use it. It points into the resolutions that it is made from.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "descriptors/resolution.hpp"

namespace reeve::descriptors {

inline constexpr std::string_view unbounded_pool_risk =
    "its queue is unbounded, so under overload waits and memory grow and nothing is refused";

class WorkManagerUsage {
 public:
  WorkManagerUsage(const Domain* domain, std::span<const Resolution> applications);
  WorkManagerUsage(const WorkManagerUsage&) = delete;
  WorkManagerUsage& operator=(const WorkManagerUsage&) = delete;

  // The applications', then the domain's.
  const std::vector<const ResolvedWorkManager*>& work_managers() const { return work_managers_; }

  // The other work managers that name this class or constraint. If there are many, the last entry says how many are
  // left out.
  std::vector<std::string> shared_with(const Identity& part, const ResolvedWorkManager& user) const;
  // The components that run on it, as application/module/component.
  std::vector<std::string> components_on(const Identity& work_manager) const;

 private:
  void add(const ResolvedWorkManager& manager);

  std::optional<Resolution> domain_;
  std::vector<const ResolvedWorkManager*> work_managers_;
  std::map<Identity, std::vector<const ResolvedWorkManager*>> users_;
  std::map<Identity, std::vector<std::string>> components_;
};

// "file:line", and whether a plan has set the value.
std::string describe_location(const Location& location);

// Such as "shared by header:X-Tenant, at most 4 threads each".
std::string describe_share_by(const ShareBy& share_by);

// "module shop/store", "application shop", "domain" or "built in".
std::string describe_scope(const Identity& id);

}  // namespace reeve::descriptors
