#include "server/containers/beans/bean_lookup.hpp"

namespace reeve::containers {

std::vector<std::string> global_names(const std::string& application, const descriptors::Bean& bean) {
  std::vector<std::string> names = bean.jndi_names;
  names.push_back(application + "/" + bean.name);
  return names;
}

Failure no_such_bean(const std::string& name) {
  return {REEVE_NOT_FOUND,
          fmt::format("there is no bean '{}'; another application's goes by its jndi-name or by APPLICATION/EJB-NAME",
                      name)};
}

NameTable<SessionBean>::Entry enter_bean(const NameTable<SessionBean>& beans, const std::string& name) {
  auto entry = beans.enter(name);
  if (entry.target == nullptr && entry.stopped_application.empty()) entry = beans.enter(any_bean_of(name));
  if (!entry.stopped_application.empty()) {
    throw Failure{REEVE_REJECTED, fmt::format("bean '{}' belongs to application '{}', which is stopped", name,
                                              entry.stopped_application)};
  }
  if (entry.target == nullptr) throw no_such_bean(name);
  if (!entry.target->is_in_service()) {
    throw Failure{REEVE_REJECTED, fmt::format("the application of bean '{}' is in admin mode", name)};
  }
  return entry;
}

bool BeanHandle::receive(Call& call) {
  NameTable<SessionBean>::Entry entry{own_};
  if (own_ == nullptr) entry = enter_bean(call.library.context().services.beans, global_name_);
  SessionBean& bean = *entry.target;
  switch (call.operation) {
    case REEVE_BEAN_CREATE: call.reply(bean.create_instance()); break;
    case REEVE_BEAN_REMOVE: bean.remove_instance(call.message.next<std::string>()); break;
    case REEVE_BEAN_CALL: {
      auto [instance, method, argument] = call.message.read<std::string, std::string, std::string>();
      call.reply(bean.call({std::move(instance), std::move(method), std::move(argument)}));
      break;
    }
    default: return false;
  }
  return true;
}

}  // namespace reeve::containers
