// The reports of `reeve explain`. Pure functions.
//
// `domain` may be null. `applications` were resolved against it; with several, the report shows what they share.
#pragma once

#include <span>
#include <string>

#include "descriptors/resolution.hpp"

namespace boost::json {
class array;
class object;
}  // namespace boost::json

namespace reeve::descriptors {

// The report as text. It leaves out the diagnostics, which the caller prints after it.
std::string explain_text(const Domain* domain, std::span<const Resolution> applications);

// work_managers, components, thread_pools and diagnostics, and the domain's resources.
boost::json::object explain_json(const Domain* domain, std::span<const Resolution> applications,
                                 const Diagnostics& diagnostics);

boost::json::array diagnostics_json(const Diagnostics& diagnostics);

// Such as "dispatch policy reads (WEB-INF/weblogic.xml:3)". It says so if a plan or the code has named the policy.
std::string describe_policy(const Name& policy);

// One line, such as "fair share 80 (High); at most 5 threads (M); capacity 7 (C)".
std::string describe(const ResolvedWorkManager& work_manager);
std::string describe(const ThreadPool& pool);
std::string describe(const ResolvedClass& request_class);
std::string describe(const ResolvedConstraint& constraint);

}  // namespace reeve::descriptors
