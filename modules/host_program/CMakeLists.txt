# The program that an application's own process runs. It must link nothing but the C and C++ runtime, so it compiles the
# few files that it shares with the server instead of linking their libraries, which need libelf.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(reeve-host ${sources} ../host/control.cpp ../host/crash.cpp ../host/ipc_channel.cpp ../host/mailbox.cpp ../loader/mapping.cpp
                          ../loader/trial_process.cpp)
target_link_libraries(reeve-host PRIVATE reeve_base reeve_sdk fmt::fmt ${CMAKE_DL_LIBS})
target_link_options(reeve-host PRIVATE LINKER:--as-needed)  # drops fmt, which only the precompiled header uses
reeve_speed_up(reeve-host library_headers)
