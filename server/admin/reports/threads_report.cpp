#include "server/admin/reports/threads_report.hpp"

#include <unistd.h>

#include <utility>

#include "descriptors/text.hpp"
#include "server/admin/api/replies.hpp"
#include "server/admin/reports/field_writer.hpp"
#include "server/admin/why/wait_answers.hpp"
#include "server/threads/stuck/thread_stack.hpp"

namespace reeve::admin {
namespace {

json::object task_json(const threads::TaskSnapshot& task) {
  return {{"application", task.application},
          {"work_manager", task.work_manager},
          {"request", task.request},
          {"task", task.serial},
          {"age_ms", milliseconds_of(task.age)}};
}

bool wants_stack(const ThreadQuery& query, const threads::ThreadSnapshot& thread) {
  if (query.stacks_of) return descriptors::contains(*query.stacks_of, thread.thread_id);
  return query.all_stacks || thread.state == threads::ThreadState::stuck;
}

}  // namespace

json::array threads_report(const threads::Workers& workers, const ThreadQuery& query) {
  json::array all;
  for (const threads::ThreadSnapshot& thread : workers.snapshot()) {
    if ((query.only_stuck && thread.state != threads::ThreadState::stuck) || thread.thread_id == ::gettid()) continue;
    json::object row{
        {"name", thread.name}, {"id", thread.thread_id}, {"pool", thread.pool}, {"state", name_of(thread.state)}};
    if (thread.state != threads::ThreadState::idle) {
      for (const auto& field : task_json(thread.task)) row.insert(field);
      if (const auto& wait = thread.innermost().wait) row["waits_for"] = describe_wait(*wait);
      row["nested"] = array_of(thread.nested, task_json);
      if (wants_stack(query, thread)) row["stack"] = array_of(threads::stack_of(thread.thread_id));
    }
    all.push_back(std::move(row));
  }
  return all;
}

}  // namespace reeve::admin
