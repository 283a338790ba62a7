// The probe is one servlet. The last segment of a request's path says what it is to do.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "tests/system/modules/latch.hpp"

struct Exchange {
  std::string operator[](std::string_view name) const { return std::string{request.parameter(name).value_or("")}; }
  int number(std::string_view name) const { return std::stoi((*this)[name]); }

  reeve::Request& request;
  reeve::Response& response;
};

/// What an action returns is the reply's body.
using Actions = std::map<std::string, std::function<std::string(const Exchange&)>, std::less<>>;

Actions web_actions();
Actions greed_actions();
Actions reply_actions();
Actions work_actions();
Actions resource_actions();
Actions fault_actions();

/// Returns unless `how` is null, abort, exit or stack.
void crash(const std::string& how);

/// Starts what the context parameters ask for.
void start_timers();
void start_listeners();
