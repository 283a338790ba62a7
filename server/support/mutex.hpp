#pragma once

#include "modules/base/mutex.hpp"
#include "server/support/clock.hpp"
