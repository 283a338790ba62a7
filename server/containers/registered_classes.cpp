#include "server/containers/registered_classes.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <reeve/detail/wire.hpp>
#include <reeve/operations.h>

namespace reeve::containers {

std::vector<RegisteredClass> read_registered_classes(const std::string& library, std::string_view answer) {
  std::vector<RegisteredClass> classes;
  for (auto fields : wire::Reader{answer}.next<std::vector<wire::Reader>>()) {
    RegisteredClass& each = classes.emplace_back(RegisteredClass{.library = library});
    std::tie(each.kind, each.class_name, each.path, each.dispatch_policy) =
        fields.read<std::uint32_t, std::string, std::string, std::string>();
    if (const auto size = fields.next<std::uint64_t>(); size != 0) each.max_size = size - 1;
    std::tie(each.can_read_body, each.protocols, each.origins) =
        fields.read<bool, std::vector<std::string>, std::vector<std::string>>();
    if (each.kind > REEVE_WEBSOCKET) {
      throw std::runtime_error{fmt::format("{}: '{}' needs a later version of the server", library, each.class_name)};
    }
  }
  return classes;
}

const RegisteredClass* find_class(const std::vector<RegisteredClass>& classes, std::string_view class_name,
                                  const std::vector<std::uint32_t>& kinds) {
  const auto found = std::ranges::find_if(classes, [&](const RegisteredClass& each) {
    return each.class_name == class_name && std::ranges::find(kinds, each.kind) != kinds.end();
  });
  return found != classes.end() ? &*found : nullptr;
}

std::string describe_second_registration(const RegisteredClass& second, const RegisteredClass& first) {
  return fmt::format("{}: '{}' is already registered, by {}", second.library, second.class_name, first.library);
}

std::vector<std::uint32_t> kinds_of_class_for(const descriptors::Bean& bean) {
  if (!bean.kind) return {REEVE_SESSION_BEAN, REEVE_PASSIVATING_BEAN, REEVE_MESSAGE_DRIVEN};
  if (bean.kind == descriptors::BeanKind::message_driven) return {REEVE_MESSAGE_DRIVEN};
  return {REEVE_SESSION_BEAN, REEVE_PASSIVATING_BEAN};
}

void report_unregistered_classes(const descriptors::Module& module, const std::vector<RegisteredClass>& classes,
                                 descriptors::Diagnostics& diagnostics) {
  const auto require = [&](const auto& component, std::string_view what, const std::vector<std::uint32_t>& kinds) {
    if (find_class(classes, component.class_name, kinds) != nullptr) return;
    std::string others;
    for (const RegisteredClass& each : classes) {
      if (std::ranges::find(kinds, each.kind) == kinds.end()) continue;
      others += fmt::format("{}'{}'", others.empty() ? "registered are " : ", ", each.class_name);
    }
    if (others.empty()) others = "the module's libraries register none of this kind";
    if (module.libraries.empty())
      others = fmt::format("module '{}' has no library: put one in its lib folder", module.name);
    diagnostics.error(component.location, fmt::format("no library registers a {} '{}'", what, component.class_name),
                      others);
  };
  for (const descriptors::Bean& bean : module.beans) {
    const bool is_message_driven = bean.kind == descriptors::BeanKind::message_driven;
    const std::string_view declared_kind = is_message_driven ? "message-driven bean" : "session bean";
    require(bean, bean.kind ? declared_kind : "bean", kinds_of_class_for(bean));
  }
  for (const descriptors::Servlet& servlet : module.servlets) {
    if (!servlet.is_file_servlet) require(servlet, "servlet", servlet_kinds);
  }
  for (const descriptors::Filter& filter : module.filters) require(filter, "filter", {REEVE_FILTER});
}

}  // namespace reeve::containers
