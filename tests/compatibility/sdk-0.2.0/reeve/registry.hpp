// Registering a library's components and hooks.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <reeve/detail/components.hpp>
#include <reeve/detail/registrations.hpp>
#include <reeve/filter.hpp>
#include <reeve/remote_work.hpp>
#include <reeve/route.hpp>

namespace reeve::inline v1 {

template <typename Class>
class BeanRegistration {
 public:
  explicit BeanRegistration(std::shared_ptr<detail::Methods<Class>> methods) : methods_(std::move(methods)) {}

  /// A member function or a plain one. It takes a std::string_view or nothing, and returns text or nothing.
  template <typename Function>
  BeanRegistration& method(const std::string& name, Function function) {
    auto adapted = [function](Class& bean, std::string_view argument) -> std::string {
      if constexpr (std::is_invocable_v<const Function&, Class&, std::string_view>) {
        return as_text(function, bean, argument);
      } else if constexpr (std::is_member_function_pointer_v<Function>) {
        return as_text(function, bean);
      } else if constexpr (std::is_invocable_v<const Function&, std::string_view>) {
        return as_text(function, argument);
      } else {
        return as_text(function);
      }
    };
    if (!methods_->emplace(name, adapted).second) throw Error{"method '" + name + "' is registered twice"};
    return *this;
  }

 private:
  template <typename Function, typename... Arguments>
  static std::string as_text(const Function& function, Arguments&... arguments) {
    if constexpr (std::is_void_v<std::invoke_result_t<const Function&, Arguments&...>>) {
      std::invoke(function, arguments...);
      return {};
    } else {
      return std::string{std::invoke(function, arguments...)};
    }
  }

  std::shared_ptr<detail::Methods<Class>> methods_;
};

/// The argument of REEVE_MODULE. A component's name here is what `servlet-class` or `ejb-class` holds.
///
/// A component is a function or a class. A class is built from `arguments`, after a `const Config&` if it takes one;
/// an argument made by inject() is looked up first. It is destroyed when the application stops.
class Registry {
 public:
  explicit Registry(detail::Registrations& registrations) : registrations_(registrations) {}

  /// A route: a handler for one method at one path. In the path, `{name}` stands for one segment, and a last `*` for
  /// all that follows. `handler` is called by many threads at once. get() also answers HEAD.
  RouteRegistration get(const std::string& path, detail::ServletHandler handler) {
    return route("GET", path, std::move(handler));
  }
  RouteRegistration put(const std::string& path, detail::ServletHandler handler) {
    return route("PUT", path, std::move(handler));
  }
  RouteRegistration post(const std::string& path, detail::ServletHandler handler) {
    return route("POST", path, std::move(handler));
  }
  RouteRegistration patch(const std::string& path, detail::ServletHandler handler) {
    return route("PATCH", path, std::move(handler));
  }
  RouteRegistration del(const std::string& path, detail::ServletHandler handler) {
    return route("DELETE", path, std::move(handler));
  }

  /// A route for WebSockets. `on_message` is called for each message, one at a time and in order for each socket.
  WebSocketRegistration websocket(const std::string& path,
                                  std::function<void(WebSocket&, std::string_view message)> on_message) {
    const auto callbacks = std::make_shared<detail::SocketCallbacks>();
    callbacks->on_message = std::move(on_message);
    const auto handshake = [callbacks](Request& request, Response& /*response*/) {
      detail::SocketObject::accept(callbacks, request);
    };
    return {add_handler(REEVE_WEBSOCKET, "WEBSOCKET " + path, path, handshake), callbacks};
  }

  /// A filter runs around whatever answers at the paths of a URL pattern, unless web.xml maps it elsewhere. It is
  /// called by many threads at once.
  void filter(std::string name, std::string pattern, detail::FilterFunction function) {
    add(REEVE_FILTER, std::move(name), [function = std::move(function)](const auto& config) {
      return std::make_unique<detail::FilterObject>(config, function);
    }).path = std::move(pattern);
  }

  /// A filter that runs only where web.xml maps it.
  void filter(std::string name, detail::FilterFunction function) { filter(std::move(name), {}, std::move(function)); }

  /// Built once for each declaration. It has `filter(Request&, Response&, const Next&)`. `pattern` may be empty.
  template <typename Class, typename... Arguments>
  void filter(std::string name, std::string pattern = {}, Arguments... arguments) {
    add(REEVE_FILTER, std::move(name), [arguments...](const auto& config) {
      return std::make_unique<detail::FilterObject>(
          config, std::bind_front(&Class::filter, detail::build<Class>(*config, arguments...)));
    }).path = std::move(pattern);
  }

  /// Says who sent a request, from its head. It runs before the body is read and before the request is queued. It
  /// returns nothing for an anonymous caller, or throws an HttpError to refuse the request. A module has at most one.
  AuthenticatorRegistration authenticator(detail::AuthenticatorFunction function) {
    return AuthenticatorRegistration{
        add(REEVE_AUTHENTICATOR, "authenticator", [function = std::move(function)](const auto& config) {
          return std::make_unique<detail::AuthenticatorObject>(config, function);
        })};
  }

  /// A servlet gets every method at the paths of a URL pattern. `handler` is called by many threads at once.
  ServletRegistration servlet(std::string name, detail::ServletHandler handler) {
    return servlet(std::move(name), {}, std::move(handler));
  }

  ServletRegistration servlet(std::string name, std::string path, detail::ServletHandler handler) {
    return ServletRegistration{add_handler(REEVE_SERVLET, std::move(name), std::move(path), std::move(handler))};
  }

  /// Built once for each declaration. Its `service(Request&, Response&)` is called by many threads at once.
  template <typename Class, typename... Arguments>
  ServletRegistration servlet(std::string name, Arguments... arguments) {
    return ServletRegistration{add(REEVE_SERVLET, std::move(name), [arguments...](const auto& config) {
      return std::make_unique<detail::ServletObject>(
          config, std::bind_front(&Class::service, detail::build<Class>(*config, arguments...)));
    })};
  }

  /// A session bean; add methods to the result. Each instance of a class serves one call at a time. A stateful bean's
  /// class has `std::string passivate()` and `void activate(std::string_view)`.
  template <typename Class = std::monostate, typename... Arguments>
  BeanRegistration<Class> bean(std::string name, Arguments... arguments) {
    auto methods = std::make_shared<detail::Methods<Class>>();
    const auto kind = detail::Passivating<Class> ? REEVE_PASSIVATING_BEAN : REEVE_SESSION_BEAN;
    add(kind, std::move(name), [methods, arguments...](const auto& config) {
      return std::make_unique<detail::BeanObject<Class>>(config, detail::build<Class>(*config, arguments...), methods);
    });
    return BeanRegistration<Class>{methods};
  }

  /// `handler` is called by many threads at once. If it throws, the message is delivered again.
  void message_driven(std::string name, MessageHandler handler) {
    add(REEVE_MESSAGE_DRIVEN, std::move(name), [handler = std::move(handler)](const auto& /*config*/) {
      return std::make_unique<detail::ConsumerObject>(handler);
    });
  }

  /// Each instance's `on_message(const Message&)` handles one message at a time.
  template <typename Class, typename... Arguments>
  void message_driven(std::string name, Arguments... arguments) {
    add(REEVE_MESSAGE_DRIVEN, std::move(name), [arguments...](const auto& config) {
      return std::make_unique<detail::ConsumerObject>([config, bean = detail::build<Class>(*config, arguments...)](
                                                          const Message& message) { bean->on_message(message); });
    });
  }

  /// A source of messages. `run(config, endpoint, stop_token)` runs as daemon work for each message-driven bean whose
  /// `resource-adapter-jndi-name` is `name`, with that bean's activation properties, until the token is set.
  void adapter(std::string name, detail::AdapterFunction run) {
    add(REEVE_ADAPTER, std::move(name),
        [run = std::move(run)](const auto& config) { return std::make_unique<detail::AdapterObject>(config, run); });
  }

  /// A kind of work for WorkManager::schedule_remote(). `work` takes a std::string_view, and a std::stop_token if it
  /// wants one, and returns bytes. It is called by many threads at once.
  template <typename Work>
  void remote_work(std::string kind, Work work) {
    const auto run = std::make_shared<const detail::RemoteWorkFunction>(
        [work = std::move(work)](std::string_view argument, [[maybe_unused]] const std::stop_token& token) {
          if constexpr (std::is_invocable_v<const Work&, std::string_view, std::stop_token>) {
            return std::string{work(argument, token)};
          } else {
            return std::string{work(argument)};
          }
        });
    add(REEVE_REMOTE_WORK, std::move(kind),
        [run](const auto& /*config*/) { return std::make_unique<detail::RemoteWorkObject>(run); });
  }

  /// Start hooks run in order, before any component is built. One that throws fails the start.
  void on_start(std::function<void()> hook) { registrations_.hooks.push_back({true, std::move(hook)}); }

  /// Stop hooks run in reverse order, after all work has ended. If a start hook throws, only the stop hooks that were
  /// registered before it run.
  void on_stop(std::function<void()> hook) { registrations_.hooks.push_back({false, std::move(hook)}); }

 private:
  RouteRegistration route(const std::string& method, const std::string& path, detail::ServletHandler handler) {
    return RouteRegistration{add_handler(REEVE_ROUTE, method + " " + path, path, std::move(handler))};
  }

  detail::Component& add_handler(reeve_component_kind kind, std::string name, std::string path,
                                 detail::ServletHandler handler) {
    detail::Component& component = add(kind, std::move(name), [handler = std::move(handler)](const auto& config) {
      return std::make_unique<detail::ServletObject>(config, handler);
    });
    component.path = std::move(path);
    return component;
  }

  detail::Component& add(reeve_component_kind kind, std::string name, detail::Factory create) {
    return *registrations_.components.emplace_back(
        std::make_unique<detail::Component>(detail::Component{kind, std::move(name), {}, std::move(create)}));
  }

  detail::Registrations& registrations_;
};

}  // namespace reeve::inline v1
