// For whom the calling thread is working.
//
// A task carries a CallContext, and the worker that runs the task opens a CallScope with it. Code that passes work on,
// to a work item, a timer or a bean, gives that work CallContext::current(). So a field that is added to CallContext
// follows a request everywhere, with no change at any of those places.
#pragma once

#include <string_view>
#include <utility>

#include "server/support/caller.hpp"
#include "server/support/log_fields.hpp"
#include "server/support/trace_context.hpp"

namespace reeve::descriptors {
struct Naming;
}

namespace reeve {

/// What work inherits from the code that started it. A plain value: copying an empty one allocates nothing.
struct CallContext {
  CallerRef caller;

  /// The env-entries and references of the bean that is running, which are searched before those of its module. Null
  /// outside a bean. They belong to a version of an application, so a context with names must not outlive that version.
  const descriptors::Naming* naming = nullptr;

  TraceContext trace;
  LogFields log_fields;

  /// The calling thread's context. It is empty outside any CallScope, as on a thread that a module has started.
  static const CallContext& current();

  /// The same context, for code that runs in the bean with these names.
  CallContext with_naming(const descriptors::Naming* bean_names) const {
    CallContext copy = *this;
    copy.naming = bean_names;
    return copy;
  }
};

/// Makes a context the calling thread's current one while it lives. Scopes live on the stack, and nest.
///
/// What is valid for one call only, and must not be inherited, goes in a derived class. current_as() finds it.
class CallScope {
 public:
  /// The scope of a task. The two names outlive it.
  CallScope(CallContext context, std::string_view application, std::string_view work_manager)
      : context_(std::move(context)),
        application_(application),
        work_manager_(work_manager),
        outer_(std::exchange(innermost, this)) {}

  /// A part of the current task that runs with another context.
  explicit CallScope(CallContext context)
      : CallScope{std::move(context), current_application(), current_work_manager()} {
    passes_log_fields_out_ = outer_ != nullptr && outer_->context_.log_fields == context_.log_fields;
  }

  virtual ~CallScope() { innermost = outer_; }
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;

  /// Both are empty outside a task. The application is also empty in the server's own tasks.
  static std::string_view current_application() { return innermost != nullptr ? innermost->application_ : ""; }
  static std::string_view current_work_manager() { return innermost != nullptr ? innermost->work_manager_ : ""; }

  /// The innermost scope if it is a `Derived`, and otherwise null.
  template <typename Derived>
  static const Derived* current_as() {
    return dynamic_cast<const Derived*>(innermost);
  }

  /// Replaces the current log fields until the task ends, so that the server's last lines about it have them too. Does
  /// nothing outside a task.
  static void set_log_fields(const LogFields& fields) {
    for (CallScope* scope = innermost; scope != nullptr; scope = scope->outer_) {
      scope->context_.log_fields = fields;
      if (!scope->passes_log_fields_out_) break;
    }
  }

  /// Puts the rest of the innermost scope in a trace, for a task that starts one only once it runs.
  static void set_trace(TraceContext trace) {
    if (innermost != nullptr) innermost->context_.trace = std::move(trace);
  }

 protected:
  /// Makes the log fields that are set within this scope end with it.
  void confine_log_fields() { passes_log_fields_out_ = false; }

 private:
  friend struct CallContext;

  static inline thread_local CallScope* innermost = nullptr;

  mutable CallContext context_;  ///< mutable, since the two setters also reach scopes that are declared const
  const std::string_view application_;
  const std::string_view work_manager_;
  CallScope* const outer_;
  bool passes_log_fields_out_ = false;  ///< whether set_log_fields() goes on to the outer scope
};

inline const CallContext& CallContext::current() {
  static const CallContext empty;
  return CallScope::innermost != nullptr ? CallScope::innermost->context_ : empty;
}

}  // namespace reeve
