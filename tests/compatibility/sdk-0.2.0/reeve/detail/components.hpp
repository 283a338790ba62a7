// The objects that stand for a module's components, one for each declaration or instance.
#pragma once

#include <concepts>
#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <reeve/context.hpp>
#include <reeve/detail/boundary.hpp>
#include <reeve/messaging.hpp>
#include <reeve/naming.hpp>
#include <reeve/request.hpp>
#include <reeve/response.hpp>

namespace reeve::inline v1::detail {

using ServletHandler = std::function<void(Request&, Response&)>;
using AdapterFunction = std::function<void(const Config&, const Endpoint&, std::stop_token)>;

template <typename T>
const T& resolve(const T& argument) {
  return argument;  // NOLINT(bugprone-return-const-ref-from-parameter): the registration owns it
}

template <typename T>
T resolve(const Injected<T>& argument) {
  return lookup<T>(argument.name);
}

/// Builds a component's class, with its Config before the arguments if its constructor takes one.
template <typename Class, typename... Arguments>
std::shared_ptr<Class> build(const Config& config, const Arguments&... arguments) {
  if constexpr (std::is_constructible_v<Class, const Config&, decltype(resolve(arguments))...>) {
    return std::make_shared<Class>(config, resolve(arguments)...);
  } else {
    return std::make_shared<Class>(resolve(arguments)...);
  }
}

class ServletObject final : public Object {
 public:
  ServletObject(std::shared_ptr<const Config> config, ServletHandler handler)
      : config_(std::move(config)), handler_(std::move(handler)) {}

  bool receive(std::uint32_t operation, wire::Reader& message, std::string& answer) override {
    if (operation != REEVE_SERVE) return false;
    const auto exchange = message.next<wire::Number>();
    Request request{exchange, message, *config_};
    Response response{exchange};
    try {
      handler_(request, response);
    } catch (const HttpError& error) {
      response.replace_with(error);
    }
    response.pack_into(answer);
    return true;
  }

 private:
  std::shared_ptr<const Config> config_;
  ServletHandler handler_;
};

template <typename Class>
concept Passivating = requires(Class& bean, std::string_view state) {
  { bean.passivate() } -> std::convertible_to<std::string>;
  bean.activate(state);
};

template <typename Class>
using Methods = std::map<std::string, std::function<std::string(Class&, std::string_view)>, std::less<>>;

template <typename Class>
class BeanObject final : public Object {
 public:
  BeanObject(std::shared_ptr<const Config> config, std::shared_ptr<Class> bean,
             std::shared_ptr<const Methods<Class>> methods)
      : config_(std::move(config)), bean_(std::move(bean)), methods_(std::move(methods)) {}

  bool receive(std::uint32_t operation, wire::Reader& message, std::string& answer) override {
    if (operation == REEVE_INVOKE) {
      const auto [method, argument] = message.read<wire::Text, wire::Text>();
      wire::append(answer, find(method)(*bean_, argument));
      return true;
    }
    if constexpr (Passivating<Class>) {
      if (operation == REEVE_PASSIVATE) wire::append(answer, std::string{bean_->passivate()});
      if (operation == REEVE_ACTIVATE) bean_->activate(message.next<wire::Text>());
      return operation == REEVE_PASSIVATE || operation == REEVE_ACTIVATE;
    } else {
      return false;
    }
  }

 private:
  const auto& find(std::string_view method) const {
    if (const auto found = methods_->find(method); found != methods_->end()) return found->second;
    std::string reason = "there is no method '" + std::string{method} + "'; the methods are:";
    for (const auto& known : *methods_) reason.append(" ").append(known.first);
    throw NotFound{reason};
  }

  std::shared_ptr<const Config> config_;
  std::shared_ptr<Class> bean_;
  std::shared_ptr<const Methods<Class>> methods_;
};

class AdapterObject final : public Object {
 public:
  AdapterObject(std::shared_ptr<const Config> config, AdapterFunction run)
      : config_(std::move(config)), run_(std::move(run)) {}

  bool receive(std::uint32_t operation, wire::Reader& message, std::string& /*answer*/) override {
    if (operation != REEVE_RUN_ADAPTER) return false;
    run_(*config_, Endpoint{Resource{message.next<wire::Number>()}}, attachment().release.get_token());
    return true;
  }

 private:
  std::shared_ptr<const Config> config_;
  AdapterFunction run_;
};

}  // namespace reeve::inline v1::detail
