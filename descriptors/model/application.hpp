// An application and its modules, as plain values with their defaults.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "descriptors/model/beans.hpp"
#include "descriptors/model/naming.hpp"
#include "descriptors/model/scheduling.hpp"
#include "descriptors/model/web.hpp"

namespace reeve::descriptors {

// A module may hold servlets and beans alike.
struct Module {
  std::string name;  // its folder's, without .war or .jar; the application's, for a lone module
  std::filesystem::path folder;
  bool web = false;                              // it has WEB-INF, or is a bare library
  Located<std::string> context_root;             // "/a/b", or empty for the root
  std::vector<std::filesystem::path> libraries;  // sorted

  Scheduling scheduling;
  std::optional<Name> dispatch_policy;  // wl-dispatch-policy: for servlets that have none of their own

  std::vector<Servlet> servlets;
  std::vector<Filter> filters;
  std::vector<FilterMapping> filter_mappings;
  Parameters context_parameters;
  Security security;
  Pages pages;
  ReplyOptions replies;
  SessionSettings sessions;
  Naming naming;  // web.xml's

  std::vector<Bean> beans;
};

// The application runs in a process of its own.
struct Isolation {
  std::optional<std::int64_t> memory_limit;  // bytes
};

struct Application {
  std::string name;
  std::vector<Module> modules;  // in the order of application.xml, else by name
  Scheduling scheduling;
  std::optional<StuckTrigger> admin_mode_trigger;
  Naming naming;  // application.xml's
  std::optional<Isolation> isolation;
  std::string process_reason;  // why it is or is not isolated; deployment sets this, and may set `isolation`
};

}  // namespace reeve::descriptors
