// NFS, whose clients each keep a cache that no other client's write reaches. Linux's client
// - trusts the pages, sizes and missing names that it has cached, for up to a minute;
// - then keeps them if the server's time stamp is the same, which may tick more slowly than the file changes;
// - writes back the whole of a page that it has cached, and so undoes another client's write to that page.
// With O_DIRECT it reads and writes just the bytes asked for, at any alignment, and waits for the server.
#pragma once

#include <string>

namespace weft::io::nfs {

// Whether the descriptor is that of a regular file on NFS.
bool holds(int descriptor);

// Has the client ask whether the names in the folder have changed. On other file systems it does no harm.
void revalidate_folder_of(const std::string& path);
// Opens a file that the client holds for missing although the server has it. Returns as open(2) does.
int open_if_on_server(const std::string& path, int flags);

// These return false, and set errno, if they fail.
bool revalidate_attributes(int descriptor);
bool bypass_cache(int descriptor);

// The kernel keeps any that is in use at this moment.
void drop_pages(int descriptor);

}  // namespace weft::io::nfs
