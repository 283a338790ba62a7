// Generated code registers its messages in one pool for the whole process, which refuses a second registration.
#include <string>

#include "order.pb.h"

std::string use_library() {
  Order sent;
  sent.set_item("ok");
  Order received;
  received.ParseFromString(sent.SerializeAsString());
  return Order::descriptor()->name() == "Order" ? received.item() : "no descriptor";
}
