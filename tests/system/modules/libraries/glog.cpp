// glog aborts if it is initialised twice in a process, and gflags exits if a flag is defined twice.
#include <gflags/gflags.h>
#include <glog/logging.h>

#include <mutex>
#include <string>

DEFINE_string(answer, "ok", "what use_library() returns");

std::string use_library() {
  static std::once_flag initialised;
  std::call_once(initialised, google::InitGoogleLogging, "shop");
  return FLAGS_answer;
}
