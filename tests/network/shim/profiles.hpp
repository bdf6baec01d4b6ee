// What each provider demands, from libfabric's manual and source. Sizes are scaled down so that tests reach them.
#pragma once

#include <rdma/fabric.h>

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace shim {

enum class Caching { none, registrations, every_buffer };

// How a provider takes GPU memory. Where it wants a descriptor, the hints must offer FI_MR_HMEM.
enum class Hmem { none, classifies_pointers, needs_descriptor, needs_synchronous_operations_too };

struct Profile {
  std::string_view provider;
  int mr_mode = 0;
  std::uint64_t mode = 0;
  int tag_bits = 64;
  std::size_t inject_size = 64;
  std::size_t most_open_sends = 24;
  bool keeps_send_order = false;  // completions may come in any order even so
  bool pins_for_writing = false;  // even a buffer that it only reads
  bool has_offload = false;       // the card sends, acknowledges, reads and writes while nobody polls
  bool matches_in_card = false;
  bool has_atomics = false;
  bool needs_connections = false;  // which the target accepts when it polls
  bool has_wait_descriptor = false;
  bool has_one_context = false;  // for each process
  Caching caching = Caching::none;
  Hmem hmem = Hmem::none;
  const char* uuid_variable = nullptr;
  std::string_view uuid_shape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
};

inline constexpr std::size_t largest_message = 256 * 1024 - 1;
inline constexpr std::size_t most_open_receives = 96, most_unread_messages = 16;

inline constexpr int basic_mr = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;

inline constexpr Profile profiles[] = {
    {.provider = "cxi",
     .mr_mode = FI_MR_ENDPOINT | FI_MR_ALLOCATED | FI_MR_PROV_KEY,
     .tag_bits = 48,
     .inject_size = 192,
     .most_open_sends = 256,
     .pins_for_writing = true,
     .has_offload = true,
     .matches_in_card = true,
     .has_atomics = true,
     .has_wait_descriptor = true,
     .caching = Caching::every_buffer,
     .hmem = Hmem::classifies_pointers},
    {.provider = "gni", .mr_mode = basic_mr | FI_MR_LOCAL, .keeps_send_order = true, .has_offload = true},
    {.provider = "opx",
     .mode = FI_CONTEXT2 | FI_ASYNC_IOV,
     .inject_size = 16,
     .has_one_context = true,
     .caching = Caching::registrations,
     .uuid_variable = "FI_OPX_UUID",
     .uuid_shape = "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"},
    {.provider = "psm2",
     .mode = FI_CONTEXT,
     .tag_bits = 60,
     .keeps_send_order = true,
     .has_one_context = true,
     .uuid_variable = "FI_PSM2_UUID"},
    {.provider = "psm3", .mode = FI_CONTEXT, .tag_bits = 60, .keeps_send_order = true, .uuid_variable = "FI_PSM3_UUID"},
    // It injects as much as its buffer holds.
    {.provider = "verbs;ofi_rxm",
     .mr_mode = basic_mr | FI_MR_LOCAL,
     .keeps_send_order = true,
     .has_offload = true,
     .needs_connections = true,
     .has_wait_descriptor = true,
     .caching = Caching::registrations,
     .hmem = Hmem::needs_synchronous_operations_too},
    {.provider = "verbs;ofi_rxd", .mr_mode = basic_mr},
    {.provider = "efa",
     .mr_mode = basic_mr | FI_MR_LOCAL,
     .inject_size = 4096,
     .pins_for_writing = true,
     .has_offload = true,
     .hmem = Hmem::needs_descriptor},
    // No real provider makes all of these demands at once, but the interface allows it.
    {.provider = "strictest",
     .mr_mode = FI_MR_LOCAL | FI_MR_ENDPOINT | FI_MR_ALLOCATED,
     .mode = FI_CONTEXT2,
     .tag_bits = 48,
     .inject_size = 0},
};

}  // namespace shim
