// Preloaded, it starts libfabric before MPI does, as NCCL's plug-in may. It lists the cards if FIRST_USER is "lists",
// and also leaves a domain of the first one open if that is "opens".
#define _GNU_SOURCE
#include <dlfcn.h>
#include <rdma/fi_domain.h>
#include <stdlib.h>
#include <string.h>

#define FIND(name, version) ((__typeof__(&(name)))dlvsym(library, #name, version))

struct fi_info *first_users_hints, *first_users_cards;
struct fid_fabric* first_users_fabric;
struct fid_domain* first_users_domain;

__attribute__((constructor)) static void start_libfabric(void) {
  const char *path = getenv("WEFT_LIBFABRIC"), *how = getenv("FIRST_USER");
  void* library = dlopen(path ? path : "libfabric.so.1", RTLD_NOW);
  if (!library || !how) abort();
  struct fi_info* hints = first_users_hints = FIND(fi_dupinfo, "FABRIC_1.3")(NULL);
  hints->caps = FI_TAGGED;
  hints->ep_attr->type = FI_EP_RDM;
  hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
  if (FIND(fi_getinfo, "FABRIC_1.3")(FI_VERSION(1, 9), NULL, NULL, 0, hints, &first_users_cards) != 0) abort();
  if (strcmp(how, "opens") != 0) return;
  if (FIND(fi_fabric, "FABRIC_1.1")(first_users_cards->fabric_attr, &first_users_fabric, NULL) != 0 ||
      fi_domain(first_users_fabric, first_users_cards, &first_users_domain, NULL) != 0)
    abort();
}
