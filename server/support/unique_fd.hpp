#pragma once

#include "modules/base/unique_fd.hpp"
