#include "domain.hpp"

#include <algorithm>
#include <cctype>

#include "atomics.hpp"

namespace shim {
namespace {

int close_region(fid* face) {
  auto& region = behind<Region>(face);
  const Visit visit(region.domain);
  region.domain.has_operation_without_region |= region.operations > 0;
  region.domain.regions.erase(&region);
  delete &region;
  return 0;
}

int bind_region(fid* face, fid* endpoint, std::uint64_t) {
  auto& region = behind<Region>(face);
  const Visit visit(region.domain);
  demand(!region.is_enabled, "only a disabled region may be bound");
  region.endpoint = endpoint;
  return 0;
}

int enable_region(fid* face, int command, void*) {
  auto& region = behind<Region>(face);
  const Visit visit(region.domain);
  demand(command == FI_ENABLE && region.endpoint, "a region must be bound before it is enabled");
  region.is_enabled = true;
  if (region.domain.profile.mr_mode & FI_MR_PROV_KEY) region.face.key = region.domain.next_key++;
  return 0;
}

int register_with_attributes(fid* face, const fi_mr_attr* attributes, std::uint64_t, fid_mr** made) {
  const auto [buffer, length] = *attributes->mr_iov;
  const std::uint64_t access = attributes->access, offset = attributes->offset;
  std::uint64_t key = attributes->requested_key;
  static fi_ops operations{sizeof operations, close_region, bind_region, enable_region};
  auto& domain = behind<Domain>(face);
  const Visit visit(domain);
  const int mode = domain.profile.mr_mode;
  demand(length > 0 && offset == 0, "a region must have a length and no offset");
  if (mode & FI_MR_PROV_KEY) {
    // A region that must be bound has no key until it is enabled.
    key = mode & FI_MR_ENDPOINT ? FI_KEY_NOTAVAIL : domain.next_key++;
  } else {
    demand(key <= UINT32_MAX, "a key must fit in 32 bits");
    for (const Region* other : domain.regions) demand(other->face.key != key, "keys must be unique");
  }
  // Without the capability, the kind is ignored.
  const bool is_on_gpu = attributes->iface != FI_HMEM_SYSTEM && domain.caps & FI_HMEM;
  demand(!is_on_gpu || attributes->iface == (gpus::are_cuda() ? FI_HMEM_CUDA : FI_HMEM_ROCR),
         "the vendor must be the memory's");
  if (is_on_gpu && domain.card.has("refusing_gpus")) return -FI_EFAULT;
  const std::uint64_t allocation = gpus::register_memory(
      buffer, length, is_on_gpu, domain.profile.hmem == Hmem::needs_synchronous_operations_too && gpus::are_cuda());
  std::shared_ptr<Pin> pin;
  if (mode & FI_MR_ALLOCATED && !is_on_gpu) {
    const bool for_writing = domain.profile.pins_for_writing || access & (FI_RECV | FI_READ | FI_REMOTE_WRITE);
    if (const int error = domain.cache.pin(buffer, length, for_writing, pin)) return error;
    pin->hold_pages();
  }
  char* const begin = static_cast<char*>(buffer);
  auto* region = new Region{{}, domain, begin, begin + length, access, !(mode & FI_MR_ENDPOINT), pin};
  region->face = {{FI_CLASS_MR, nullptr, &operations}, region, key};
  region->allocation = allocation;
  region->is_on_gpu = is_on_gpu;
  domain.regions.insert(region);
  *made = &region->face;
  return 0;
}

int register_memory(fid* face, const void* buffer, std::size_t length, std::uint64_t access, std::uint64_t offset,
                    std::uint64_t key, std::uint64_t flags, fid_mr** made, void*) {
  const iovec bytes{const_cast<void*>(buffer), length};
  const fi_mr_attr attributes{&bytes, 1, access, offset, key};
  return register_with_attributes(face, &attributes, flags, made);
}

int insert_address(fid_av* face, const void* bytes, std::size_t count, fi_addr_t* entry, std::uint64_t, void*) {
  auto& table = behind<AddressTable>(face);
  const Visit visit(table.domain);
  demand(count == 1, "the shim inserts one address at a time");
  Address address;
  std::copy_n(static_cast<const char*>(bytes), sizeof address, reinterpret_cast<char*>(&address));
  demand(address.job == table.domain.job, "peers must have the same provider and UUID");
  *entry = table.addresses.size();
  table.addresses.push_back(address);
  return 1;
}

int close_table(fid* face) {
  auto& table = behind<AddressTable>(face);
  const Visit visit(table.domain);
  --table.domain.children;
  delete &table;
  return 0;
}

int open_table(fid_domain* face, fi_av_attr*, fid_av** made, void* context) {
  static fi_ops operations{sizeof operations, close_table};
  static fi_ops_av calls{sizeof calls, insert_address};
  auto& domain = behind<Domain>(face);
  const Visit visit(domain);
  ++domain.children;
  *made = &(new AddressTable{{{FI_CLASS_AV, context, &operations}, &calls}, domain})->face;
  return 0;
}

int close_domain(fid* face) {
  const std::lock_guard lock(the_lock);
  auto& domain = behind<Domain>(face);
  demand(domain.regions.empty(), "regions must be closed before their domain");
  demand(domain.children == 0, "an object must be closed after its users");
  delete &domain;
  return 0;
}

// Real providers fall back to a constant UUID, which all jobs then share.
std::string job_uuid(const Profile& profile) {
  if (!profile.uuid_variable) return {};
  std::string uuid = variable(profile.uuid_variable), shape = uuid;
  std::replace_if(
      shape.begin(), shape.end(), [](unsigned char letter) { return std::isxdigit(letter); }, 'x');
  demand(shape == profile.uuid_shape, "the job must have a UUID in the provider's form");
  demand(std::stoi(variable("MPI_LOCALRANKID", "0")) < std::stoi(variable("MPI_LOCALNRANKS", "0")),
         "ranks that share a card must say how many they are");
  return uuid;
}

// ofi_rxm rejects a peer whose buffers have another size, and the peer tries again for ever.
std::string wire_of(const Card& card) {
  const std::string ip = card.has("routed") ? "" : card.get("ip");
  return ip.substr(0, ip.rfind('.')) + " " + card.get("switch") + " " + card.get("ethernet") + " " +
         (card.profile->needs_connections ? std::to_string(rxm.buffer) : "");
}

bool has_rdma(const Card& card, std::uint32_t version) {
  if (card.profile->provider != "efa") return card.profile->has_offload;
  const bool follows_hardware = version >= FI_VERSION(1, 18);
  demand(follows_hardware || !card.has("no_rdma") || fi_version() < FI_VERSION(1, 18),
         "a newer efa without RDMA must be asked for interface 1.18");
  return !card.has("no_rdma") && (follows_hardware || !card.has("older"));
}

int query_atomic(fid_domain* face, fi_datatype type, fi_op operation, fi_atomic_attr* attributes, std::uint64_t flags) {
  if (!(behind<Domain>(face).caps & FI_ATOMIC) || !supports_atomic(type, operation, flags)) return -FI_EOPNOTSUPP;
  *attributes = {.count = 1, .size = size_of(type)};
  return 0;
}

int open_domain(fid_fabric* face, fi_info* info, fid_domain** made, void* context) {
  static fi_ops operations{sizeof operations, close_domain};
  static fi_ops_domain calls{.size = sizeof calls,
                             .av_open = open_table,
                             .cq_open = open_queue,
                             .endpoint = open_endpoint,
                             .query_atomic = query_atomic};
  static fi_ops_mr memory_calls{sizeof memory_calls, register_memory, nullptr, register_with_attributes};
  const std::lock_guard lock(the_lock);
  const Card& card = card_of(*info);
  if (card.has("refusing")) return -FI_ENOSYS;
  const std::hash<std::string> hash;
  std::unique_ptr<Domain> domain(new Domain{{{FI_CLASS_DOMAIN, context, &operations}, &calls, &memory_calls},
                                            card,
                                            *card.profile,
                                            info->caps,
                                            hash(std::string(card.profile->provider) + job_uuid(*card.profile)),
                                            hash(wire_of(card)),
                                            has_rdma(card, face->api_version)});
  if (const int error = domain->cache.start(*card.profile)) return error;
  *made = &domain.release()->face;
  return 0;
}

}  // namespace

char* Domain::resolve(const fi_rma_iov& there, std::uint64_t access, const fid* endpoint) const {
  for (const Region* region : regions) {
    if (region->face.key != there.key || !region->is_enabled || (region->endpoint && region->endpoint != endpoint))
      continue;
    const std::size_t size = region->end - region->begin;
    const std::size_t offset =
        there.addr - (profile.mr_mode & FI_MR_VIRT_ADDR ? reinterpret_cast<std::uintptr_t>(region->begin) : 0);
    if ((region->access & access) != access || offset > size || there.len > size - offset) return nullptr;
    if (region->pin) region->pin->check_use(region->begin + offset, there.len);
    return gpus::access(region->begin + offset, there.len, region->allocation, access == FI_REMOTE_WRITE);
  }
  return nullptr;
}

fid_fabric* open_fabric(const fi_fabric_attr& attributes) {
  static fi_ops operations{sizeof operations, [](fid* face) {
                             delete &behind<fid_fabric>(face);
                             return 0;
                           }};
  static fi_ops_fabric calls{.size = sizeof calls, .domain = open_domain, .trywait = try_wait};
  return new fid_fabric{{FI_CLASS_FABRIC, nullptr, &operations}, &calls, attributes.api_version};
}

}  // namespace shim
