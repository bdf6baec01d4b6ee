// What Linux's NFS client does to a program that counts on more than it promises. It serves reads and a file's size
// from its cache, writes the whole of a page that it has cached, and remembers that a name was missing. The server's
// time stamps never change here, so only what is thrown away is read anew.
#pragma once

#include <sys/types.h>

#include <map>
#include <set>
#include <string>

namespace weft::test {

class NfsClient {
 public:
  int open(const char* path, int flags, mode_t permissions);
  int unlink(const char* path);
  ssize_t read(int file, void* bytes, size_t length, off_t offset);
  ssize_t write(int file, const void* bytes, size_t length, off_t offset);
  int truncate(int file, off_t size);
  off_t size_of(int file) { return cache_of(file).size; }

  void refresh_size(int file);
  void drop_pages(int file) { cache_of(file).pages.clear(); }

  // The descriptors that have O_DIRECT.
  std::set<int> direct;

 private:
  struct Cache {
    off_t size = 0;
    std::map<off_t, std::string> pages;
  };

  Cache& cache_of(int file);
  std::string& page_at(int file, off_t start);

  std::map<ino_t, Cache> caches_;
  std::set<std::string> missing_;
};

}  // namespace weft::test
