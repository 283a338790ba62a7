// The Reeve SDK: all that an application needs, in headers alone.
//
//   REEVE_MODULE(registry) {
//     registry.get("/", [](reeve::Request&, reeve::Response& response) { response.write("Hello\n"); });
//   }
#pragma once

#include <reeve/bean.hpp>
#include <reeve/context.hpp>
#include <reeve/data_source.hpp>
#include <reeve/detail/module.hpp>
#include <reeve/errors.hpp>
#include <reeve/event_stream.hpp>
#include <reeve/filter.hpp>
#include <reeve/messaging.hpp>
#include <reeve/metrics.hpp>
#include <reeve/migration.hpp>
#include <reeve/naming.hpp>
#include <reeve/registry.hpp>
#include <reeve/request.hpp>
#include <reeve/response.hpp>
#include <reeve/session.hpp>
#include <reeve/sign_in.hpp>
#include <reeve/timers.hpp>
#include <reeve/tracing.hpp>
#include <reeve/websocket.hpp>
#include <reeve/work_manager.hpp>

/// Opens the function that registers a library's components. Each library has one.
#define REEVE_MODULE(registry)                                                         \
  static void reeve_register_module(::reeve::Registry&);                               \
  extern "C" [[gnu::visibility("default")]] const reeve_module* reeve_module_entry() { \
    return ::reeve::detail::module_table<reeve_register_module>();                     \
  }                                                                                    \
  static void reeve_register_module([[maybe_unused]] ::reeve::Registry&(registry))
