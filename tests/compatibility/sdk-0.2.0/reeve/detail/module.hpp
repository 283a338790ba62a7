// The entry point behind REEVE_MODULE: it routes the server's calls and keeps exceptions on this side.
#pragma once

#include <algorithm>
#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <vector>

#include <reeve/detail/boundary.hpp>
#include <reeve/registry.hpp>

namespace reeve::inline v1::detail {

class RootObject final : public Object {
 public:
  explicit RootObject(void (*register_all)(Registry&)) : register_all_(register_all) {}

  bool receive(std::uint32_t operation, wire::Reader& message, std::string& answer) override {
    switch (operation) {
      case REEVE_REGISTER: register_components(message, answer); break;
      case REEVE_START: start(); break;
      case REEVE_RELEASE: attachment().release.request_stop(); break;
      case REEVE_STOP: stop(); break;
      case REEVE_UNREGISTER: registrations_ = {}; break;
      case REEVE_CREATE: create(message, answer); break;
      default: return false;
    }
    return true;
  }

 private:
  void register_components(wire::Reader& message, std::string& answer) {
    attachment().context_parameters = message.next<Pairs>();
    Registry registry{registrations_};
    register_all_(registry);
    std::vector<std::string> components;
    components.reserve(registrations_.components.size());
    for (const auto& each : registrations_.components) {
      constexpr bool can_read_body = true;
      components.push_back(wire::pack(each->kind, each->class_name, each->path, each->dispatch_policy,
                                      each->max_size ? *each->max_size + 1 : 0, can_read_body, each->protocols,
                                      each->origins));
    }
    wire::append(answer, components);
  }

  void start() {
    // A filter that is skipped would leave the module unguarded, so it must not start on such a server.
    const auto needs_later_server = [](const auto& component) { return component->needs_later_server(); };
    if (std::ranges::any_of(registrations_.components, needs_later_server)) call_server(REEVE_CHECK_SERVER);
    for (; hooks_passed_ < registrations_.hooks.size(); ++hooks_passed_) {
      if (const Hook& hook = registrations_.hooks[hooks_passed_]; hook.at_start) hook.run();
    }
  }

  void stop() {
    while (hooks_passed_ > 0) {
      try {
        if (const Hook& hook = registrations_.hooks[--hooks_passed_]; !hook.at_start) hook.run();
      } catch (...) {
        logger().error("a stop hook threw: " + describe(std::current_exception()));
      }
    }
  }

  void create(wire::Reader& message, std::string& answer) const {
    const auto [index, name, parameters] = message.read<std::size_t, std::string, Pairs>();
    const auto config = std::make_shared<const Config>(name, parameters);
    wire::append(answer, hand_over(registrations_.components.at(index)->create(config)));
  }

  void (*register_all_)(Registry&);
  Registrations registrations_;
  std::size_t hooks_passed_ = 0;
};

inline reeve_status route(Object& module, std::uint32_t operation, wire::Reader message, std::string& answer) {
  const auto handle = message.next<std::uintptr_t>();
  if (handle == 0) return module.receive(operation, message, answer) ? REEVE_OK : REEVE_UNKNOWN_OPERATION;
  auto* object = reinterpret_cast<Object*>(handle);  // NOLINT(performance-no-int-to-ptr): made by hand_over()
  if (operation != REEVE_DESTROY)
    return object->receive(operation, message, answer) ? REEVE_OK : REEVE_UNKNOWN_OPERATION;
  delete object;
  return REEVE_OK;
}

/// The status for the exception that is being handled.
inline reeve_status status_of_exception() {
  try {
    throw;
  } catch (const NotFound&) {
    return REEVE_NOT_FOUND;
  } catch (const Rejected&) {
    return REEVE_REJECTED;
  } catch (const Deadlock&) {
    return REEVE_DEADLOCK;
  } catch (const ClientGone&) {
    return REEVE_CLIENT_GONE;
  } catch (...) {
    return REEVE_FAILED;
  }
}

inline std::uint32_t receive_call(void* context, std::uint32_t operation, reeve_bytes message,
                                  reeve_sink sink) noexcept {
  std::string answer;
  reeve_status status = REEVE_OK;
  try {
    status = route(*static_cast<RootObject*>(context), operation, wire::Reader{wire::text_of(message)}, answer);
  } catch (...) {
    status = status_of_exception();
    answer = wire::pack(describe(std::current_exception()));
  }
  sink.append(sink.state, wire::bytes_of(answer));
  return status;
}

template <void (*register_all)(Registry&)>
const reeve_module* module_table() {
  static constexpr auto attach = [](const reeve_host* server) noexcept -> void* {
    static RootObject module{register_all};
    host = server;
    return &module;
  };
  static constexpr reeve_module table{REEVE_ABI_MAJOR, sizeof(reeve_module), attach, receive_call};
  return &table;
}

}  // namespace reeve::inline v1::detail
