// An event loop on a thread of the module's own, which runs until the statics are destroyed.
#include <future>
#include <string>

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

std::string use_library() {
  static boost::asio::thread_pool loop{1};
  std::packaged_task<std::string()> task{[] { return "ok"; }};
  std::future<std::string> result = task.get_future();
  boost::asio::post(loop, std::move(task));
  return result.get();
}
